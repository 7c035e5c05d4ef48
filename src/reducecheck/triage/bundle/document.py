"""Reruns a failing case, looks for its workarounds and its pass, and writes its bundle."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import Array, Tensor, dtype_of
from reducecheck.core.program import Config
from reducecheck.core.report import Finding
from reducecheck.core.verdict import Stage, Status, Verdict
from reducecheck.engine.execute import Engine, Outcome
from reducecheck.generate.source import Source
from reducecheck.oracle.symptoms import number
from reducecheck.toolchain.interface import Skip
from reducecheck.triage.blame import FailedCall
from reducecheck.triage.blame.finding import blamed
from reducecheck.triage.bundle.folder import Bundle, write_bundle
from reducecheck.triage.bundle.retry import portable, rerun, simplified, workarounds
from reducecheck.triage.bundle.texts import shown_mlir
from reducecheck.triage.case import Case
from reducecheck.triage.name.catalogue import catalogue

_SHOWN_VALUES = 48


@dataclass(frozen=True)
class Failure:
    """A case that was seen to fail."""

    case: Case
    verdict: Verdict  # with the finding's symptom first
    outputs: Sequence[Array] = ()  # as they were seen, in case it does not fail a second time
    source: Source | None = None  # the kernel that makes this case, if one does
    # Whether a config that cures this case also cures the larger one that it was shrunk from.
    cures_original: Callable[[Config], bool] = lambda _: True


def _shown(values: Array) -> str:
    dtype, flat = dtype_of(values), values.reshape(-1)
    bits = flat.view(dtype.unsigned)
    if flat.size > 1 and (bits == bits[0]).all():
        return f"{Tensor(values.shape, dtype)}: all {number(np.asarray(flat[0]), dtype)}"
    texts = [number(np.asarray(value), dtype) for value in flat[:_SHOWN_VALUES]]
    return f"{Tensor(values.shape, dtype)}: {' '.join(texts)}{' ...' * (flat.size > len(texts))}"


def _values(case: Case, actual: Sequence[Array]) -> tuple[tuple[str, str], ...]:
    tensors = {"input": case.arguments, "expected": case.expected, "actual": actual}
    return tuple(
        (f"{name} {index}" if len(own) > 1 else name, _shown(tensor))
        for name, own in tensors.items()
        for index, tensor in enumerate(own)
    )


def _retried(engine: Engine, finding: Finding, failure: Failure, thorough: bool) -> Finding:
    verdicts = rerun(engine, failure.case, failure.verdict)
    reproduced = sum(verdict.shows(finding.status, finding.symptom) for verdict in verdicts)
    finding = replace(finding, reruns=len(verdicts), reproduced=reproduced)
    # An intermittent fault goes away by itself, and each try of a hang costs the whole timeout.
    if thorough and reproduced == len(verdicts) and finding.status is not Status.TIMEOUT:
        cure = catalogue()[finding.fault].cure if finding.fault in catalogue() else ""
        found, tried = workarounds(engine, failure.case, failure.cures_original, cure)
        finding = replace(finding, workarounds=tuple(found), workarounds_tried=tried)
    return finding


def document(
    folder: Path, engine: Engine, finding: Finding, failure: Failure, thorough: bool,
    upstream: bool = False,
) -> Finding:  # fmt: skip
    """Write the bundle of a failure into `folder`, and add to the finding what it shows.

    With `thorough` the case is rerun and tried with other flags, and its pass is looked for. With
    `upstream` as well, the bundle gets a reproducer for upstream MLIR if there is one.
    """
    if thorough and finding.status is not Status.TIMEOUT:
        failure = replace(failure, case=simplified(engine, failure.case, failure.verdict))
    case, verdict, outputs = failure.case, failure.verdict, failure.outputs
    afresh = replace(engine, cache=None)  # a compiler may differ from one run to the next
    # Each look at a hang costs the whole timeout, so only a thorough one takes another.
    trusted = finding.status is Status.TIMEOUT and not thorough
    again = Outcome(verdict) if trusted else case.run(afresh, Skip.NOTHING)
    if repeats := again.verdict.shows(finding.status, finding.symptom):
        verdict, outputs = again.verdict.led_by(finding.symptom), again.outputs
    else:
        engine = afresh
    actual = [stack[0, ...] for stack in outputs]
    finding = replace(
        finding, example=verdict.example, stderr=verdict.stderr, mlir=shown_mlir(case.program.mlir),
        values=_values(case, actual) if verdict.stage is Stage.RUN else (),
    )  # fmt: skip
    if thorough or not repeats:
        finding = _retried(engine, finding, failure, thorough)
    # The pass of a hang is left for `reducecheck blame`.
    if thorough and (upstream or finding.status is not Status.TIMEOUT):
        failed = FailedCall(case, verdict, outputs, finding.reproduced == finding.reruns)
        finding = blamed(folder, engine, finding, failed, upstream)
    config = portable(engine, case, verdict)
    minimal = failure.source.on_target(config.target).id if failure.source else ""
    finding = replace(finding, minimal=minimal)
    bundle = Bundle(case.with_config(config), verdict, case.config.target)
    write_bundle(folder, engine, finding, bundle, actual)
    return finding


def bundle_name(index: int, finding: Finding) -> str:
    words = re.findall(r"[a-z0-9]+", finding.title.lower())
    return f"findings/{index + 1:02}-{'-'.join(words[:7])[:60]}"
