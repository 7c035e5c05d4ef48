"""Tells whether picks are safe, by comparing a sweep of the base with one that has the picks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from reducecheck.bisect.answer import Answer, Section
from reducecheck.bisect.judge import Untestable
from reducecheck.bisect.session import Point, Session, say
from reducecheck.core.report import Result, counted
from reducecheck.engine.job import Settings
from reducecheck.engine.pool import Pool
from reducecheck.engine.run import sweep
from reducecheck.engine.stored import result_from_json
from reducecheck.errors import CannotCheck
from reducecheck.generate.selection import Plan
from reducecheck.report.store import result_to_json
from reducecheck.triage.changes import REGRESSIONS, Change, comparable, compare, describe


@dataclass(frozen=True)
class Safety:
    session: Session
    plan: Plan
    jobs: int

    def results(self, point: Point) -> list[Result]:
        sweeps, experiment = self.session.journal.sweeps, self.session.experiment
        key = f"{point.key} {self.plan.fingerprint}"
        if key not in sweeps:
            say(f"Sweeping {counted(len(self.plan.kernels), 'kernel')} on {point.title}")
            try:
                toolchain = experiment.placed(point.toolchain())
            except Untestable as why:
                raise CannotCheck(f"cannot sweep {point.title}: {why}") from None
            settings = Settings(experiment.seed, self.plan.patterns, experiment.timeout)
            with Pool(self.jobs) as pool:
                results = sweep(toolchain, self.plan.kernels, settings, pool)
                sweeps[key] = [result_to_json(result) for result in results]
            self.session.save()
        return [result_from_json(entry, self.plan.patterns) for entry in sweeps[key]]


def with_changes(
    answer: Answer, old: Sequence[Result], new: Sequence[Result], optional: bool
) -> Answer:
    """The sweep is `optional` for an mlir-opt that may have been built with only a few passes."""
    changes = compare(old, new)
    if not comparable(changes) and optional:
        note = (
            "Whether they break anything else was not checked: these tools run no selected kernel."
        )
        return replace(answer.noting(note), headline=f"{answer.headline}; safety not checked")
    if not comparable(changes):
        raise CannotCheck(
            f"{answer.headline}, but no selected kernel runs both with and without, so it cannot "
            "be called safe; select other kernels"
        )
    answer = replace(answer, changes=changes)
    fixed = answer.kernels(Change.FIXED)
    broken = [name for change in REGRESSIONS for name in answer.kernels(change)]
    swept = counted(len(old), "kernel")
    verdict = f"not safe: {len(broken)} of {swept}" if broken else f"none of {swept}"
    others = "".join(f" or {change}" for change in REGRESSIONS[1:] if changes[change])
    section = Section(
        "The base against the base with these picks", tuple(describe(changes)), whole=True
    )
    return replace(
        answer,
        headline=f"{answer.headline}; {verdict} newly broken{others}",
        sections=(*answer.sections, section),
        details={**answer.details, "fixed": fixed, "newly_broken": broken, "swept": True},
    )
