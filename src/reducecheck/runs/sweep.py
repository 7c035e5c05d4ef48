"""A whole sweep: from a selection to its report, and to the files under --out."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from reducecheck.core.report import Report, Result, Run, counted
from reducecheck.engine.job import Settings
from reducecheck.engine.journal import JOURNAL, PREVIOUS, Journal
from reducecheck.engine.pool import Pool
from reducecheck.engine.run import describe, sweep, sweep_for
from reducecheck.errors import CannotCheck, message_of
from reducecheck.generate.cost import shard
from reducecheck.generate.explore import explore
from reducecheck.generate.schedules.cross import at_random
from reducecheck.generate.selection import Plan, Selection
from reducecheck.generate.source import Source
from reducecheck.oracle.interpreter.promises import unchecked_on
from reducecheck.report.folder import OutFolder, out_folder
from reducecheck.report.progress import Progress
from reducecheck.report.write import FILES, write_report
from reducecheck.toolchain.interface import Toolchain
from reducecheck.toolchain.machine import cpu_name
from reducecheck.triage.diagnose import Diagnosis, to_diagnose
from reducecheck.triage.group.findings import findings_of
from reducecheck.triage.investigate import investigate_all
from reducecheck.triage.name.known import Entry, apply_known
from reducecheck.triage.name.recognise import Cause, named


@dataclass(frozen=True)
class SweepRequest:
    selection: Selection
    plan: Plan
    settings: Settings
    out: Path | None
    jobs: int
    known: tuple[Entry, ...] = ()
    shrink: bool = True
    resume: bool = False
    shard: tuple[int, int] | None = None
    budget: float = 0
    strict_known: bool = False
    strict: bool = False

    @property
    def sources(self) -> list[Source]:
        return shard(self.plan.kernels, *self.shard) if self.shard else list(self.plan.kernels)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep. `report` has what had finished."""

    def __init__(self, report: Report) -> None:
        self.report = report


def concluded(report: Report, known: tuple[Entry, ...]) -> Report:
    """Put the results in order, mark the known failures, and group the findings."""
    results = tuple(sorted(report.results, key=lambda result: result.id))
    report = apply_known(replace(report, results=results), known)
    fixed, product = {r.id: r.fixed_fault for r in results}, report.toolchain.product
    findings = (
        named(own, Cause(own.fault or "", fixed_fault=fixed[own.minimal]), product)
        for own in findings_of(report.results)
    )
    return replace(report, findings=tuple(findings))


def _resumed(
    request: SweepRequest, out: OutFolder, journal: Journal, progress: Progress
) -> list[Result]:
    """Make `out` ready, and give the earlier results that this run takes over."""
    earlier, refusal = journal.recover() if request.resume else ([], "")
    wanted, planned = (
        {s.id for s in sources} for sources in (request.sources, request.plan.kernels)
    )
    kept = [r for r in earlier if r.id in wanted or (request.budget and r.id not in planned)]
    if request.resume:
        done = f"Resuming: {counted(len(kept), 'kernel')} done."
        progress.say(f"Starting afresh: {refusal}." if refusal else done)
    for name in () if request.resume else (JOURNAL, PREVIOUS):
        out.remove(name)
    out.outdate(keep=[JOURNAL, PREVIOUS])
    journal.begin(earlier)
    return kept


def _fresh_results(
    request: SweepRequest, toolchain: Toolchain, done: set[str], pool: Pool, progress: Progress
) -> Iterator[Result]:
    settings, plan = request.settings, request.plan
    todo = [source for source in request.sources if source.id not in done]
    progress.begin(f"Sweeping {toolchain.title}", len(todo), "kernel")
    yield from sweep(toolchain, todo, settings, pool)
    if request.budget:
        seen = set(itertools.chain((source.id for source in plan.kernels), done))
        only, just_programs = request.selection.only, request.selection.programs is not None
        endless = explore(only, plan.patterns, seen, settings.seed, request.shard, just_programs)
        if plan.scheduled and not just_programs:
            endless = filter(None, (at_random(batch, only.target) for batch in endless))
        progress.begin(f"Exploring for {request.budget:g} s", None, "kernel")
        yield from sweep_for(request.budget, toolchain, endless, settings, pool)


def _with_causes(
    results: list[Result], request: SweepRequest, toolchain: Toolchain, pool: Pool,
    progress: Progress,
) -> list[Result]:  # fmt: skip
    """Find what each failure comes down to. A composed program is cut to its ops for that."""
    cutting = request.shrink or any(entry.ops or entry.fault for entry in request.known)
    by_id, (failed, few) = {result.id: result for result in results}, to_diagnose(results, cutting)
    if failed:
        progress.begin("Finding causes", len(failed), "failure")
        for result in pool.run(
            Diagnosis(toolchain, request.settings, request.shrink and few), failed
        ):
            by_id[result.id] = result
            progress.advance()
    return list(by_id.values())


def run_sweep(request: SweepRequest, toolchain: Toolchain, progress: Progress) -> Report:
    """Whatever stops the sweep, the finished results are written."""
    started, settings, plan = time.monotonic(), request.settings, request.plan
    run = Run(
        request.selection.suite, plan.fingerprint, settings.seed, plan.patterns, request.shard,
        strict=request.strict,
    )  # fmt: skip
    report = Report(
        describe(toolchain),
        run,
        (),
        cpu=cpu_name(),
        notes=unchecked_on({own.target for own in plan.kernels}),
    )
    stopped: BaseException | None = None
    with contextlib.ExitStack() as stack:
        out, journal, results = None, None, []
        if request.out:
            out = stack.enter_context(out_folder(request.out, (*FILES, JOURNAL)))
            journal = Journal(out, report, settings, toolchain.device)
            results = _resumed(request, out, journal, progress)
        try:
            with Pool(request.jobs) as pool:
                for result in _fresh_results(
                    request, toolchain, {r.id for r in results}, pool, progress
                ):
                    if journal:
                        journal.append(result)
                    results.append(result)
                    progress.advance(result.status.failed)
                results = _with_causes(results, request, toolchain, pool, progress)
                report = concluded(replace(report, results=tuple(results)), request.known)
                progress.begin("Reproducing", len(report.findings), "finding")
                for so_far in investigate_all(
                    report, toolchain, settings, request.shrink, out, pool
                ):
                    report = so_far
                    progress.advance()
        except (KeyboardInterrupt, Exception) as error:
            stopped, expected = error, isinstance(error, KeyboardInterrupt | CannotCheck | OSError)
            cause = " ".join(message_of(error).split()) if expected else "internal error"
            run = replace(run, complete=False, error=cause)
            if not report.results:
                report = concluded(replace(report, run=run, results=tuple(results)), request.known)
        progress.end()
        report = replace(report, run=replace(run, seconds=round(time.monotonic() - started, 1)))
        if out:
            write_report(report, out, request.strict_known)
        if out and not stopped:
            out.clear()
    if isinstance(stopped, KeyboardInterrupt):
        raise Interrupted(report) from stopped
    if stopped:
        raise stopped
    return report
