"""Drives the shrinker with a real compiler, from a failing kernel to a minimal case."""

import contextlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from reducecheck.core.feed import Witness
from reducecheck.core.program import Program
from reducecheck.core.report import Result
from reducecheck.core.verdict import Stage, Status, Verdict
from reducecheck.engine.batch import skippable
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Job, Settings, job_for
from reducecheck.generate.ids import parse_id
from reducecheck.generate.source import Source, programs_of
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.interface import Skip
from reducecheck.triage.blame.stray import guilty_call
from reducecheck.triage.case import Case
from reducecheck.triage.shrink.loop import fewer, one_by_one, shrink
from reducecheck.triage.shrink.values import round_values

FINDING_SECONDS = 60  # to shrink each finding of a sweep


def first_call(job: Job) -> Witness | None:
    feed = next(iter(job.feeds()), None)
    return Witness(feed.call(0), []) if feed else None


def witness_in(engine: Engine, job: Job, module: Path, failure: Verdict) -> Witness | None:
    """Find a call of a compiled job that shows the main symptom of `failure`."""
    if failure.stage is Stage.COMPILE:
        return None
    job = job if failure.status is Status.MISMATCH else job.call_by_call()
    outcome = engine.judge(job, module, until=lambda found: failure.symptom in found.symptoms)
    shown = outcome.verdict.shows(failure.status, failure.symptom)
    return outcome.witnesses.get(failure.symptom) if shown else None


def witness_of(engine: Engine, job: Job, failure: Verdict) -> Witness | None:
    """Compile a job, and find a call that shows the main symptom. Any shows a compile failure."""
    try:
        with engine.compiled(job.program) as module:
            return witness_in(engine, job, module, failure)
    except Fault as fault:
        return first_call(job) if fault.verdict().shows(failure.status, failure.symptom) else None


class _Search:
    """Looks for one symptom among the simpler relatives of a kernel."""

    def __init__(self, engine: Engine, failure: Verdict, settings: Settings) -> None:
        self._engine, self._failure, self._settings = engine, failure, settings
        self._deadline = time.monotonic() + FINDING_SECONDS
        self.best: tuple[Source, Witness] | None = None

    def job(self, source: Source, program: Program | None = None) -> Job:
        return job_for(source, self._settings, program)

    def fails(self, source: Source) -> bool:
        if found := witness_of(self._engine, self.job(source), self._failure):
            self.best = source, found
        return found is not None

    def first_failing(self, candidates: Iterable[Source]) -> Source | None:
        """The boldest candidate goes alone, as it often fails. The rest share a module."""
        sources = [source for source in candidates if source.patterns(self._settings.patterns)]
        return self._first(sources[:1]) or self._first(sources[1:])

    def _first(self, sources: Sequence[Source]) -> Source | None:
        if not sources or time.monotonic() > self._deadline:
            return None
        if len(sources) == 1:
            return sources[0] if self.fails(sources[0]) else None
        if len({source.config for source in sources}) == 1:
            programs = programs_of(sources)
            engine = self._engine.with_time_for(programs)
            skip = skippable(sources)
            if self._failure.status is Status.MISMATCH:
                skip |= Skip.VERIFIER  # the winner is confirmed alone
            with contextlib.suppress(Fault), engine.compiled(*programs, skip=skip) as module:
                for source, program in zip(sources, programs, strict=True):
                    job = self.job(source, program)
                    if witness_in(engine, job, module, self._failure) and self.fails(source):
                        return source
                return None
        half = len(sources) // 2
        return self._first(sources[:half]) or self._first(sources[half:])


def _shrunk(engine: Engine, search: _Search, source: Source, failure: Verdict) -> None:
    pinned = search.first_failing(source.pinned(search.best[1].feed)) if search.best else None
    start = pinned or source
    shrink(start, start.passes(), lambda candidate: candidate.complexity(), search.first_failing)
    if search.best and failure.status is Status.MISMATCH:
        best, found = search.best
        job = search.job(best)
        search.best = best, round_values(engine, job, found, failure.symptom, best.admissible)


def minimal_case(
    engine: Engine, result: Result, settings: Settings, shrinking: bool
) -> tuple[Source, Case, Witness | None]:
    """Make a case that shows the result's main symptom, with its source and the call as seen."""
    source, failure = parse_id(result.id), result.verdict
    search, hangs = _Search(engine, failure, settings), failure.status is Status.TIMEOUT
    if result.witness and failure.status is Status.MISMATCH:
        search.best = source, result.witness
    elif not hangs:
        search.fails(source)
    if shrinking and (search.best or hangs):
        patterns = failure.symptoms[0].patterns
        if patterns and max(source.extents()) > 256:
            # Fewer patterns are quicker, but pack differently, so they must still show it.
            narrowed = _Search(engine, failure, replace(settings, patterns=patterns))
            search = narrowed if narrowed.fails(source) else search
        _shrunk(engine, search, source, failure)
    source, found = search.best or (source, first_call(search.job(source)))
    if found and failure.status is Status.CRASH and failure.stage is Stage.RUN:
        found = guilty_call(engine, search.job(source), failure, found)
    return source, Case.of(search.job(source), found), found


def batch_case(
    engine: Engine, result: Result, settings: Settings, shrinking: bool
) -> tuple[tuple[Source, ...], Case, Witness | None]:
    """Do the same for a kernel that failed only beside others: keep the functions that it needs."""
    own, failure = parse_id(result.id), result.verdict
    found = result.witness

    def job_in(sources: tuple[Source, ...]) -> Job:
        programs = programs_of(sources)
        at = sources.index(own) if own in sources else 0
        job = job_for(sources[at], settings, programs[at])
        whole = "".join(program.mlir for program in programs)
        return replace(job, program=replace(programs[at], mlir=whole))

    def fails(sources: tuple[Source, ...]) -> bool:
        nonlocal found
        if not sources or (own not in sources and failure.stage is not Stage.COMPILE):
            return False
        witness = witness_of(engine, job_in(sources), failure)
        found = witness or found
        return witness is not None

    sources = tuple(map(parse_id, result.batch))
    if failure.status is not Status.TIMEOUT and fails(sources) and shrinking:
        sources = shrink(sources, [fewer], len, one_by_one(fails))
    job = job_in(sources)
    return sources, Case.of(job, found or first_call(job)), found
