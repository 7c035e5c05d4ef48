"""Gives each finding of a sweep its minimal case and its bundle."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from reducecheck.core.program import Config
from reducecheck.core.report import Finding, Report, Result, counted
from reducecheck.core.verdict import Status
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Settings
from reducecheck.engine.pool import Pool
from reducecheck.generate.ids import parse_id
from reducecheck.report.folder import OutFolder
from reducecheck.toolchain import process
from reducecheck.toolchain.cache import ModuleCache
from reducecheck.toolchain.interface import Toolchain
from reducecheck.triage.bundle.document import Failure, bundle_name, document
from reducecheck.triage.group.failing_ops import is_program, parts_of
from reducecheck.triage.shrink.composed import program_case
from reducecheck.triage.shrink.kernels import batch_case, minimal_case

_MOST_SHRUNK = 24  # with more findings than this the compiler is broken outright
_LARGE = 2**20  # elements of a kernel that is too dear to run again for every workaround


def _of_batch(
    engine: Engine, finding: Finding, result: Result, settings: Settings, shrinking: bool
) -> tuple[Finding, Failure]:
    sources, case, seen = batch_case(engine, result, settings, shrinking)
    note = f"the bundle's module has {counted(len(sources), 'function')}"
    finding = replace(finding, evidence=(*finding.evidence, note))
    return finding, Failure(case, result.verdict, seen.outputs if seen else ())


def _of_kernel(engine: Engine, result: Result, settings: Settings, shrinking: bool) -> Failure:
    source, case, seen = minimal_case(engine, result, settings, shrinking)
    failure = Failure(case, result.verdict, seen.outputs if seen else (), source)
    if source.id == result.id or math.prod(result.parameters.get("shape", ())) > _LARGE:
        return failure
    original = minimal_case(engine, result, settings, False)[1]

    def cures_original(config: Config) -> bool:
        """A flag can cure a tiny case and leave the real one as wrong as it was."""
        return original.config != case.config or original.passes_with(engine, config)

    return replace(failure, cures_original=cures_original)


def _of_program(engine: Engine, result: Result, settings: Settings, shrinking: bool) -> Failure:
    shrunk, original = program_case(engine, result, settings, shrinking)
    cures_original = partial(original.passes_with, engine)
    return Failure(shrunk.case, shrunk.verdict, shrunk.outputs, parse_id(result.id), cures_original)


def _failure_of(
    engine: Engine, finding: Finding, result: Result, settings: Settings, shrinking: bool
) -> tuple[Finding, Failure]:
    if result.verdict.symptom != finding.symptom and not parts_of(result):
        # The witness shows another symptom.
        result = replace(result, verdict=result.verdict.led_by(finding.symptom), witness=None)
    if result.batch:
        finding, failure = _of_batch(engine, finding, result, settings, shrinking)
    elif is_program(result):
        failure = _of_program(engine, result, settings, shrinking)
        finding = replace(finding, status=failure.verdict.status, symptom=failure.verdict.symptom)
    else:
        failure = _of_kernel(engine, result, settings, shrinking)
    return finding, failure


def investigate(
    folder: Path, toolchain: Toolchain, finding: Finding, result: Result, settings: Settings,
    shrinking: bool, upstream: bool = False,
) -> Finding:  # fmt: skip
    """Write the finding's bundle into `folder`, starting from one of its results."""
    with process.scratch() as modules:
        # The minimal case of a wrong result is needed several times, and compiled only twice.
        wrong = finding.status is Status.MISMATCH
        cache = ModuleCache.temporary(toolchain, modules) if wrong else None
        engine = Engine(toolchain, settings.timeout, cache)
        finding, failure = _failure_of(engine, finding, result, settings, shrinking)
        finding = replace(finding, shrunk=shrinking)
        return document(folder, engine, finding, failure, shrinking, upstream)


@dataclass(frozen=True)
class _Investigator:
    staging: Path
    toolchain: Toolchain
    settings: Settings
    shrinking: bool

    def __call__(self, task: tuple[int, Finding, Result]) -> Iterator[tuple[int, Finding]]:
        index, finding, result = task
        shrinking = self.shrinking and not finding.known and index < _MOST_SHRUNK
        folder = self.staging / str(index)
        yield index, investigate(folder, self.toolchain, finding, result, self.settings, shrinking)


def investigate_all(
    report: Report, toolchain: Toolchain, settings: Settings, shrinking: bool,
    out: OutFolder | None, pool: Pool,
) -> Iterator[Report]:  # fmt: skip
    """Yield the report each time that a finding has its bundle. Known ones are not shrunk."""
    by_id = {result.id: result for result in report.results}
    findings = list(report.findings)
    tasks = [(index, finding, by_id[finding.minimal]) for index, finding in enumerate(findings)]
    with process.scratch() as staging:
        for index, finding in pool.run(
            _Investigator(staging, toolchain, settings, shrinking), tasks
        ):
            name = out.adopt(staging / str(index), bundle_name(index, finding)) if out else None
            findings[index] = replace(finding, bundle=name)
            yield replace(report, findings=tuple(findings))
