"""A whole sweep: from a plan to the files under --out."""

import itertools
import time
from dataclasses import dataclass, replace
from pathlib import Path

from reducecheck.core.report import Report, Result, Run, counted
from reducecheck.engine.checks import Settings
from reducecheck.engine.journal import JOURNAL, PREVIOUS, Journal
from reducecheck.engine.pool import Pool
from reducecheck.engine.run import describe, sweep, sweep_for
from reducecheck.generate.cost import shard
from reducecheck.generate.explore import explore
from reducecheck.generate.selection import Plan, Selection
from reducecheck.report.folder import out_folder
from reducecheck.report.progress import Progress
from reducecheck.report.write import FILES, write_report
from reducecheck.toolchain.find import Toolchain
from reducecheck.triage.evidence import findings_of
from reducecheck.triage.investigate import investigate_all
from reducecheck.triage.known import Entry, apply_known


@dataclass(frozen=True)
class Request:
    selection: Selection
    plan: Plan
    settings: Settings
    out: Path
    jobs: int
    known: tuple[Entry, ...] = ()
    shrink: bool = True
    resume: bool = False
    shard: tuple[int, int] | None = None
    budget: float = 0
    strict_known: bool = False


def concluded(report: Report, known: tuple[Entry, ...]) -> Report:
    """With its results in order, known failures marked, and findings grouped."""
    results = tuple(sorted(report.results, key=lambda result: result.kernel.id))
    report = apply_known(replace(report, results=results), known)
    return replace(report, findings=tuple(findings_of(report.results)))


def run_sweep(request: Request, toolchain: Toolchain, progress: Progress) -> Report:
    """Whatever stops it, the finished results are written. After Ctrl-C it returns them."""
    started, settings, plan = time.monotonic(), request.settings, request.plan
    kernels = shard(plan.kernels, *request.shard) if request.shard else plan.kernels
    run = Run(
        request.selection.suite,
        plan.fingerprint,
        settings.seed,
        plan.patterns,
        request.shard,
        False,
    )
    report = Report(describe(toolchain), run, ())

    with out_folder(request.out, (*FILES, JOURNAL)) as out, Pool(request.jobs) as pool:
        journal = Journal(out, report.toolchain.identity, settings)
        earlier, refusal = journal.recover() if request.resume else ([], "")
        wanted = set(kernels)
        planned = set(plan.kernels)
        results: list[Result] = [
            r for r in earlier if r.kernel in wanted or (request.budget and r.kernel not in planned)
        ]
        if request.resume:
            progress.say(
                f"Starting afresh: {refusal}."
                if refusal
                else f"Resuming: {counted(len(results), 'kernel')} done."
            )
        out.clear(keep=[JOURNAL, PREVIOUS] if request.resume else [])
        journal.begin(earlier)
        try:
            done = {result.kernel for result in results}
            todo = [kernel for kernel in kernels if kernel not in done]
            progress.begin(f"Sweeping IREE {toolchain.version}", len(todo), "kernel")
            for result in sweep(toolchain, todo, settings, pool):
                journal.append(result)
                results.append(result)
                progress.advance(result.status.failed)
            if request.budget:
                seen = {kernel.id for kernel in itertools.chain(plan.kernels, done)}
                source = explore(
                    request.selection.only, plan.patterns, seen, settings.seed, request.shard
                )
                progress.begin(f"Exploring for {request.budget:g} s", None, "kernel")
                for result in sweep_for(request.budget, toolchain, source, settings, pool):
                    journal.append(result)
                    results.append(result)
                    progress.advance(result.status.failed)

            whole = replace(report, run=replace(run, complete=True), results=tuple(results))
            report = concluded(whole, request.known)
            progress.begin("Reproducing", len(report.findings), "finding")
            for so_far in investigate_all(report, toolchain, settings, request.shrink, out, pool):
                report = so_far
                progress.advance()
            run = replace(run, complete=True)
        except KeyboardInterrupt:
            pass
        finally:
            pool.close()
            progress.end()
            if not report.results:
                report = concluded(replace(report, results=tuple(results)), request.known)
            report = replace(report, run=replace(run, seconds=round(time.monotonic() - started, 1)))
            write_report(report, out, request.strict_known)
    return report
