"""From a finding to something that can be acted on: a minimal case, its workarounds, a bundle."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import Array, Tensor, dtype_of
from reducecheck.core.program import Config
from reducecheck.core.report import Finding, Report, Result
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.checks import Settings
from reducecheck.engine.pool import Pool
from reducecheck.oracle.symptoms import number
from reducecheck.report.folder import OutFolder
from reducecheck.toolchain import process
from reducecheck.toolchain.find import Toolchain
from reducecheck.triage.bundle import write_bundle
from reducecheck.triage.case import Case
from reducecheck.triage.minimal import minimal_case
from reducecheck.triage.retry import rerun, workarounds

_SHOWN_VALUES = 48
_MOST_SHRUNK = 24  # with more findings than this the compiler is broken outright


def _shown(values: Array) -> str:
    dtype, flat = dtype_of(values), values.reshape(-1)
    bits = flat.view(dtype.unsigned)
    if flat.size > 1 and (bits == bits[0]).all():
        return f"{Tensor(values.shape, dtype)}: all {number(np.asarray(flat[0]), dtype)}"
    texts = [number(np.asarray(value), dtype) for value in flat[:_SHOWN_VALUES]]
    return f"{Tensor(values.shape, dtype)}: {' '.join(texts)}{' ...' * (flat.size > len(texts))}"


def document(
    folder: Path,
    toolchain: Toolchain,
    finding: Finding,
    case: Case,
    failure: Verdict,
    timeout: float,
    retrying: bool,
    also: Callable[[Config], bool] = lambda _: True,
) -> Finding:
    """Write the bundle of a case that fails as `failure` did, and say so in the finding.

    With `retrying` it is rerun and tried with other flags; a workaround must satisfy `also`.
    """
    outcome = case.run(toolchain, timeout)
    if outcome.verdict.shows(finding.status, finding.symptom):
        failure = outcome.verdict
    symptoms = sorted(failure.symptoms, key=lambda symptom: symptom.name != finding.symptom)
    outcome = replace(outcome, verdict=replace(failure, symptoms=tuple(symptoms)))
    tensors = {
        "input": [stack[0, ...] for stack in case.feed.arguments] if case.feed else [],
        "expected": case.expected,
        "actual": [stack[0, ...] for stack in outcome.outputs],
    }
    values = [
        (f"{name} {index}" if len(own) > 1 else name, _shown(tensor))
        for name, own in tensors.items()
        for index, tensor in enumerate(own if failure.stage == "run" else ())
    ]
    finding = replace(
        finding, example=symptoms[0].example, stderr=failure.stderr, mlir=case.mlir[:20_000],
        values=tuple(values),
    )  # fmt: skip
    if retrying:
        verdicts = rerun(toolchain, case, failure, timeout)
        reproduced = sum(verdict.shows(finding.status, finding.symptom) for verdict in verdicts)
        finding = replace(finding, reruns=len(verdicts), reproduced=reproduced)
        # A flaky fault goes away by itself, and each try of a hang costs the whole timeout.
        if reproduced == len(verdicts) and finding.status is not Status.TIMEOUT:
            found, tried = workarounds(toolchain, case, timeout, also)
            finding = replace(finding, workarounds=tuple(found), workarounds_tried=tried)
    write_bundle(folder, toolchain, finding, case, outcome, timeout)
    return finding


def investigate(
    folder: Path,
    toolchain: Toolchain,
    finding: Finding,
    failure: Result,
    settings: Settings,
    shrinking: bool,
) -> Finding:
    kernel, case = minimal_case(toolchain, failure, finding.symptom, settings, shrinking)
    original = None
    if kernel != failure.kernel and math.prod(failure.kernel.shape) <= 2**20:
        original = minimal_case(toolchain, failure, finding.symptom, settings, False)[1]

    def cures_original(config: Config) -> bool:
        """A flag can cure a tiny case and leave the real one as wrong as it was."""
        if original is None or original.config != case.config:
            return True
        return (
            replace(original, config=config).run(toolchain, settings.timeout).verdict.status
            is Status.PASS
        )

    finding = replace(finding, minimal=kernel.id, shrunk=shrinking)
    return document(
        folder,
        toolchain,
        finding,
        case,
        failure.verdict,
        settings.timeout,
        shrinking,
        cures_original,
    )


def bundle_name(index: int, finding: Finding) -> str:
    words = re.findall(r"[a-z0-9]+", finding.title.lower())
    return f"findings/{index + 1:02}-{'-'.join(words[:7])[:60]}"


def _numbered(index: int, job: Callable[[], Finding]) -> Iterator[tuple[int, Finding]]:
    yield index, job()


def investigate_all(
    report: Report,
    toolchain: Toolchain,
    settings: Settings,
    shrinking: bool,
    out: OutFolder,
    pool: Pool,
) -> Iterator[Report]:
    """The report again each time that a finding has its bundle. Known ones are not shrunk."""
    by_id = {result.kernel.id: result for result in report.results}
    findings: list[Finding] = list(report.findings)
    with process.scratch() as staging:
        tasks: Sequence[Callable[[], Iterator[tuple[int, Finding]]]] = [
            partial(_numbered, index, partial(
                investigate, staging / str(index), toolchain, finding, by_id[finding.minimal],
                settings, shrinking and not finding.known and index < _MOST_SHRUNK,
            ))
            for index, finding in enumerate(findings)
        ]  # fmt: skip
        for index, finding in pool.run(tasks):
            name = out.adopt(staging / str(index), bundle_name(index, finding))
            findings[index] = replace(finding, bundle=name)
            yield replace(report, findings=tuple(findings))
