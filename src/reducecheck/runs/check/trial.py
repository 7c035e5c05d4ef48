"""Run the user's own function and judge it. Our templates have no part in the verdict."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import Array, Shape, Tensor
from reducecheck.core.feed import Feed
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.checks import Checked, Settings, check_feed, judge, verdict_of
from reducecheck.generate.inputs import feeds, shapes_for
from reducecheck.generate.kernel import Kernel
from reducecheck.oracle.accepted import Accepted
from reducecheck.oracle.diff import diff
from reducecheck.oracle.golden import expectations
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.find import Toolchain
from reducecheck.toolchain.runner import Call, loaded
from reducecheck.triage.case import Case, digest

OWN_INPUT = "input"  # stands where a pattern's name would
LARGE = 2**20  # elements, past which a tensor is neither held twice nor run again without need
_ROW_COUNTS = (1, 2, 3, 8, 17, 64)


@dataclass(frozen=True)
class Question:
    """One call, and what may come back."""

    feed: Feed
    types: tuple[Tensor, ...]
    accepted: Callable[[], Iterator[Accepted]]
    reference: tuple[Array, ...] = ()  # none if the oracle answers

    @staticmethod
    def of_oracle(kernel: Kernel, feed: Feed) -> "Question":
        types = tuple(kernel.results(feed.shape))
        return Question(feed, types, partial(expectations, kernel, feed))

    def verdict(self, outputs: Sequence[Array]) -> Verdict:
        return verdict_of([diff(self.feed, self.types, self.accepted(), outputs)])


@dataclass(frozen=True)
class Trial:
    verdict: Verdict
    question: Question | None = None  # a call that shows the first symptom
    outputs: list[Array] = field(default_factory=list)  # of that call
    failed_extents: tuple[int, ...] = ()

    def case(self, bare: Case) -> Case:
        if self.question is None:
            return bare
        feed, types = self.question.feed, self.question.types
        accepted, expected = digest(types, self.question.accepted(), self.outputs)
        expected = self.question.reference or expected  # the same values, not held twice
        return replace(bare, feed=feed, types=types, accepted=accepted, expected=expected)


def own_feed(inputs: Sequence[Array]) -> Feed:
    labels = np.full((1, 1), OWN_INPUT, object)
    return Feed(inputs[0].shape if inputs else (), [values[None] for values in inputs], labels)


def outputs_of(
    toolchain: Toolchain, bare: Case, feed: Feed, types: Sequence[Tensor], timeout: float
) -> list[Array]:
    with (
        bare.compiled(toolchain, timeout) as module,
        loaded(toolchain, module, bare.function, bare.config, timeout) as call,
    ):
        return call(feed.arguments, 1, types)


def on_input(toolchain: Toolchain, bare: Case, question: Question, timeout: float) -> Trial:
    try:
        outputs = outputs_of(toolchain, bare, question.feed, question.types, timeout)
    except Fault as fault:
        return Trial(fault.verdict(), question)
    return Trial(question.verdict(outputs), question, outputs)


def _shapes(kernel: Kernel, declared: Tensor) -> list[Shape]:
    """A dynamic reduced extent is swept; failing that, the first dynamic one is."""
    if kernel.many_extents:
        return shapes_for(kernel)
    axis = declared.shape.index(-1)
    others = [(*kernel.shape[:axis], n, *kernel.shape[axis + 1 :]) for n in _ROW_COUNTS]
    small = [shape for shape in others if Tensor(shape, declared.dtype).size <= 16 * LARGE]
    return list(dict.fromkeys([kernel.shape, *small]))


def _feeds(kernel: Kernel, declared: Tensor, seed: int) -> Iterator[Feed]:
    """Our kernels are static or wholly dynamic, but a user's may fix some extents only."""
    if -1 not in declared.shape or (kernel.many_extents and set(declared.shape) == {-1}):
        yield from feeds(kernel, seed)
        return
    for shape in _shapes(kernel, declared):
        yield from feeds(replace(kernel, shape=shape, many_extents=False), seed)


def _one_call(feed: Feed, index: int) -> Feed:
    return feed if feed.calls == 1 else feed.call(index)


def _first_call(kernel: Kernel, feed: Feed | None) -> Question | None:
    return Question.of_oracle(kernel, _one_call(feed, 0)) if feed else None


class _Patterns:
    """The function on all our patterns, keeping a call that shows each symptom."""

    def __init__(self, kernel: Kernel, declared: Tensor, seed: int) -> None:
        self._kernel, self._feeds = kernel, _feeds(kernel, declared, seed)
        self.latest: Feed | None = None
        self.witnesses: dict[str, tuple[Feed, list[Array]]] = {}

    def checks(self, call: Call) -> Iterator[Checked]:
        for feed in self._feeds:
            self.latest = feed
            checked = check_feed(self._kernel, call, feed)
            if not self.witnesses or self._kernel.operand.size <= LARGE:
                for name, at in checked.diff.first_call.items():
                    outputs = [output[at : at + 1] for output in checked.outputs]
                    self.witnesses.setdefault(name, (_one_call(checked.feed, at), outputs))
            yield checked
            del checked


def _crashing_call(
    toolchain: Toolchain, module: Path, bare: Case, kernel: Kernel, feed: Feed, timeout: float
) -> Feed:
    """A crash does not say which of many calls it was."""
    one = _one_call(feed, 0)
    with (
        contextlib.suppress(Fault),
        loaded(toolchain, module, bare.function, bare.config, timeout) as call,
    ):
        for one in map(feed.call, range(feed.calls)):
            call(one.arguments, 1, kernel.results(one.shape))
    return one


def on_patterns(
    toolchain: Toolchain, bare: Case, kernel: Kernel, declared: Tensor, settings: Settings
) -> Trial:
    patterns, timeout = _Patterns(kernel, declared, settings.seed), settings.timeout
    try:
        with bare.compiled(toolchain, timeout) as module:
            with loaded(toolchain, module, bare.function, bare.config, timeout) as call:
                result = judge(kernel, patterns.checks(call))
            feed = patterns.latest
            if feed and feed.calls > 1 and result.status is Status.CRASH:
                feed = _crashing_call(toolchain, module, bare, kernel, feed, timeout)
    except Fault as fault:
        # A compile error needs no input, but a small one lets the bundle judge a fixed compiler.
        wanted = fault.stage == "run" or (fault.status.failed and kernel.operand.size <= LARGE)
        first = next(_feeds(kernel, declared, settings.seed), None) if wanted else None
        return Trial(fault.verdict(), _first_call(kernel, first))
    verdict = result.verdict
    if verdict.status is not Status.MISMATCH:
        return Trial(verdict, _first_call(kernel, feed))
    ranked = sorted(verdict.symptoms, key=lambda symptom: symptom.name not in patterns.witnesses)
    feed, outputs = patterns.witnesses[ranked[0].name]
    return Trial(
        replace(verdict, symptoms=tuple(ranked)), Question.of_oracle(kernel, feed), outputs,
        result.failed_extents,
    )  # fmt: skip
