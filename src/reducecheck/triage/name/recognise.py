"""Names a failure by its cause, after the verdict. When in doubt, it gives no name."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from reducecheck.core.program import Program
from reducecheck.core.report import Finding
from reducecheck.core.verdict import Stage, Verdict
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Job
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.triage.blame import FailedCall, blame
from reducecheck.triage.name.catalogue import catalogue
from reducecheck.triage.name.features import features_of


@dataclass(frozen=True)
class Cause:
    fault: str = ""  # its id in the catalogue
    passes: tuple[str, ...] = ()  # as blame gave them, if it was asked
    fixed_fault: str = ""  # one that it looks like, though this toolchain should not have it


def matching(
    verdict: Verdict, features: Sequence[str], passes: Callable[[], Sequence[str]]
) -> list[str]:
    """List the faults that have a sign of this failure, those with the most telling sign first."""
    signs = [(name, sign) for name, own in catalogue().items() for sign in own.sign]
    shown = [
        (name, sign)
        for name, sign in signs
        if sign.could_be(verdict)
        and sign.fit(features)
        and (not sign.passes or sign.blames(passes()))
    ]
    return [name for name, _ in sorted(shown, key=lambda own: -own[1].fit(features))]


def _fails_as_published(engine: Engine, job: Job) -> bool:
    """Hold a wrapper script to the release that it claims to be. It could add a fault."""
    tested = engine.toolchain
    if not tested.release or tested.identity() is not None:
        return True
    with contextlib.suppress(BadInput, CannotCheck):
        both = tested, tested.published()
        ours, theirs = (replace(engine, toolchain=own).run(job) for own in both)
        values = (
            [a.tobytes() for w in own.witnesses.values() for a in w.outputs]
            for own in (ours, theirs)
        )
        return _counts(ours.verdict) == _counts(theirs.verdict) and next(values) == next(values)
    return False


def _counts(verdict: Verdict) -> object:
    return (
        verdict.status,
        verdict.failed_checks,
        [(own.name, own.count) for own in verdict.symptoms],
    )


def cause_of(
    engine: Engine, job: Job, verdict: Verdict, passes: Callable[[], tuple[str, ...]],
    program: Program | None = None,
) -> Cause:  # fmt: skip
    """`job` gave `verdict`. `passes` blames it, and is called only if a sign needs that."""
    asked: list[tuple[str, ...]] = []

    @cache
    def blamed() -> tuple[str, ...]:
        asked.append(passes())
        return asked[0]

    product, release = engine.toolchain.product, engine.toolchain.release
    executor = engine.inspect(job.program).executor if verdict.stage is Stage.RUN else ""
    names = matching(verdict, features_of(program or job.program, executor), blamed)
    live = [name for name in names if catalogue()[name].is_live_in(product, release)]
    fixed = [name for name in names if catalogue()[name].fixed_in(product) and not live]
    fault = live[0] if live and _fails_as_published(engine, job) else ""
    return Cause(fault, asked[0] if asked else (), fixed[0] if fixed else "")


def cause_of_call(engine: Engine, failed: FailedCall, job: Job | None = None) -> Cause:
    """`job` is the one in which the call was found, if there is more to it."""
    job = replace(job, program=failed.case.program) if job else failed.case.job
    return cause_of(engine, job, failed.verdict, lambda: blame(engine, failed).passes)


def named(finding: Finding, cause: Cause, product: str) -> Finding:
    """Add to a finding what the catalogue says of its cause."""
    lines: tuple[str, ...] = ()
    if cause.fault in catalogue():
        lines = catalogue()[cause.fault].facts(cause.fault, product)
    elif cause.fixed_fault:
        fixed = catalogue()[cause.fixed_fault].fixed_in(product)
        lines = (
            f"it may be a regression of {cause.fixed_fault}, which {product} {fixed} had fixed",
        )
    return replace(finding, fault=cause.fault or None, catalogued=lines)
