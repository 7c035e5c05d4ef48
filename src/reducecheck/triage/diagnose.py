"""Finds the cause of each failure of a sweep, so that failures can be grouped and recognised."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reducecheck.core.report import Result
from reducecheck.core.verdict import Stage, Status
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Job, Settings, job_for
from reducecheck.generate.ids import parse_id
from reducecheck.toolchain.interface import Toolchain
from reducecheck.triage.blame import FailedCall, blame
from reducecheck.triage.case import Case
from reducecheck.triage.group.failing_ops import FailingPart, is_program, parts_of, with_parts
from reducecheck.triage.name.recognise import cause_of, cause_of_call
from reducecheck.triage.shrink.composed import failing_parts
from reducecheck.triage.shrink.kernels import minimal_case

MOST_CUT = 150  # with more failing programs than this the compiler is broken outright
_MOST_BLAMED = 300  # failures of a sweep, past which only those that a sign asks for are blamed


def guilty_passes(engine: Engine, result: Result, settings: Settings) -> tuple[str, ...]:
    """A kernel is shrunk first only if it is too large or too tangled to be blamed as it is."""
    if result.status is Status.TIMEOUT:
        return ()
    if result.verdict.stage is Stage.COMPILE:
        case = Case(parse_id(result.id).program())
        return blame(engine, FailedCall(case, result.verdict)).passes
    passes: tuple[str, ...] = ()
    for shrinking, seconds in ((False, 3), (True, 10)):
        _, case, seen = minimal_case(engine, result, settings, shrinking)
        failed = FailedCall(case, result.verdict, seen.outputs if seen else (), seconds=seconds)
        passes = blame(engine, failed).passes
        # Where a driver runs the code, no snapshot may be wrong, however small the kernel is.
        if 0 < len(passes) <= 4 or engine.inspect(case.program).executor:
            break
    return passes


@dataclass(frozen=True)
class Diagnosis:
    """Work for a pool: it gives each result again, with its cause."""

    toolchain: Toolchain
    settings: Settings
    blames_all: bool  # also a wrong result that no catalogued fault could explain

    def _of_program(self, engine: Engine, job: Job, result: Result) -> Result:
        parts: list[FailingPart] = []
        for part, cut in failing_parts(engine, job, result.verdict):
            failed = cut and FailedCall(cut.case, cut.verdict, cut.outputs)
            if not cut and not parts and part.verdict.stage is Stage.COMPILE:
                failed = FailedCall(Case(job.program), part.verdict)  # a diagnostic may be enough
            parts.append(replace(part, fault=cause_of_call(engine, failed).fault if failed else ""))
        return with_parts(result, parts)

    def __call__(self, result: Result) -> Iterator[Result]:
        engine = Engine(self.toolchain, self.settings.timeout)
        job = job_for(parse_id(result.id), self.settings)
        if is_program(result) and result.status is not Status.TIMEOUT:
            yield self._of_program(engine, job, result)
            return
        cause = cause_of(
            engine, job, result.verdict, lambda: guilty_passes(engine, result, self.settings)
        )
        passes, silent = cause.passes, not result.verdict.diagnosed
        if self.blames_all and silent and not (cause.fault or passes):
            passes = guilty_passes(engine, result, self.settings)
        yield replace(result, fault=cause.fault, passes=passes, fixed_fault=cause.fixed_fault)


def to_diagnose(results: Sequence[Result], cutting: bool) -> tuple[list[Result], bool]:
    """Pick the results that failed alone, and tell whether they are few enough to blame all."""
    failed = sorted((r for r in results if r.status.failed and not r.batch), key=lambda r: r.id)
    programs = [r for r in failed if is_program(r) and not parts_of(r)]
    kernels = [r for r in failed if not is_program(r)]
    return [*programs[: MOST_CUT * cutting], *kernels], len(kernels) <= _MOST_BLAMED
