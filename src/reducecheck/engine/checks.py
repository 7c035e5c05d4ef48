"""One loaded kernel against the oracle."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import Array, Shape, Tensor
from reducecheck.core.feed import Feed
from reducecheck.core.report import Result
from reducecheck.core.verdict import Status, Symptom, Verdict
from reducecheck.generate.kernel import Kernel
from reducecheck.oracle.diff import Diff, diff
from reducecheck.oracle.golden import expectations
from reducecheck.oracle.symptoms import NAMES
from reducecheck.toolchain.fault import Fault, unsupported
from reducecheck.toolchain.runner import Call

_CARRIED_CALLS = 3


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    patterns: tuple[str, ...] = ()
    timeout: float = 120


@dataclass(frozen=True)
class Checked:
    feed: Feed  # with the carried init, if there is one
    outputs: list[Array]
    diff: Diff


def output_types(kernel: Kernel, shape: Shape) -> list[Tensor]:
    return kernel.results(shape) + (kernel.arguments(shape) if kernel.aliases else [])


def check_feed(kernel: Kernel, call: Call, feed: Feed) -> Checked:
    types = output_types(kernel, feed.shape)
    outputs = call(feed.arguments, feed.calls, types)
    return Checked(feed, outputs, diff(feed, types, expectations(kernel, feed), outputs))


def with_inits(kernel: Kernel, feed: Feed) -> Feed:
    """A carried init starts from the identity."""
    if kernel.init != "carried":
        return feed
    starts = zip(kernel.results(feed.shape), kernel.inits(), strict=True)
    inits = [np.full((feed.calls, *result.shape), init) for result, init in starts]
    return replace(feed, arguments=[*feed.arguments, *inits])


def check_feeds(kernel: Kernel, call: Call, feeds: Iterable[Feed]) -> Iterator[Checked]:
    for feed in feeds:
        checked = check_feed(kernel, call, with_inits(kernel, feed))
        yield checked
        for _ in range(_CARRIED_CALLS - 1 if kernel.init == "carried" else 0):
            if "wrong-shape" in checked.diff.symptoms:
                break
            # What came back is the next init, moved on by a row so that it meets new values.
            state = [np.roll(output, 1) for output in checked.outputs[: len(kernel.form.combiners)]]
            checked = check_feed(kernel, call, replace(feed, arguments=[*feed.arguments, *state]))
            yield checked
        del checked  # or two large tensors' worth would be alive at once


def verdict_of(diffs: Sequence[Diff]) -> Verdict:
    symptoms: dict[str, Symptom] = {}
    for symptom in (symptom for found in diffs for symptom in found.symptoms.values()):
        symptoms[symptom.name] = (
            symptoms[symptom.name].merged(symptom) if symptom.name in symptoms else symptom
        )
    checks = sum(int(found.checked.sum()) for found in diffs)
    if not checks:
        return unsupported("the oracle would accept anything on these inputs", "run").verdict()
    if not symptoms:
        return Verdict(Status.PASS, checks)
    # By patterns rather than elements, which the thousands of needle rows would decide alone.
    ranked = sorted(
        symptoms.values(),
        key=lambda s: (s.name == NAMES[-1], -len(s.patterns), NAMES.index(s.name)),
    )
    failed = sum(int(found.failed.sum()) for found in diffs)
    return Verdict(Status.MISMATCH, checks, failed, tuple(ranked), "run")


def judge(kernel: Kernel, checks: Iterator[Checked], stop_early: bool = False) -> Result:
    diffs, extents = [], set()
    try:
        for checked in checks:
            diffs.append(checked.diff)
            if checked.diff.symptoms:
                extents.add(math.prod(checked.feed.shape[axis] for axis in kernel.axes))
            del checked
            if extents and stop_early:
                break
    except Fault as fault:
        stopped = fault.verdict(sum(int(found.checked.sum()) for found in diffs))
        if not extents:
            return Result(kernel, stopped)
        # Wrong values outrank a later crash: they are the failure that nobody would notice.
        wrong = verdict_of(diffs)
        both = replace(wrong, symptoms=wrong.symptoms + stopped.symptoms, stderr=stopped.stderr)
        return Result(kernel, both, tuple(sorted(extents)))
    return Result(kernel, verdict_of(diffs), tuple(sorted(extents)))
