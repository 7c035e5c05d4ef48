"""A whole check: from a file and its options to its report, and to the files under --out."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from reducecheck.core.dispatch import Standing
from reducecheck.core.report import Finding, Report, Result, Run
from reducecheck.core.verdict import Stage, Status, Verdict
from reducecheck.engine.execute import Engine, Outcome
from reducecheck.engine.run import describe
from reducecheck.errors import BadInput, CannotCheck, heed
from reducecheck.load.lit import Loaded, load_parts
from reducecheck.oracle.interpreter.promises import unchecked_on
from reducecheck.report.folder import OutFolder, out_folder
from reducecheck.report.progress import Progress
from reducecheck.report.write import FILES, write_report
from reducecheck.runs.check.against import Rival, judged_by_rival, no_reference, other_toolchain
from reducecheck.runs.check.dispatches import judged_closely, with_own_nans
from reducecheck.runs.check.examine import (
    Examination,
    Function,
    judged_by_answer,
    judged_by_oracle,
)
from reducecheck.runs.check.explain import explain
from reducecheck.runs.check.importer import judged_by_front_end
from reducecheck.runs.check.in_place import judged_in_place
from reducecheck.runs.check.observer import Observer
from reducecheck.runs.check.oracle import NoOracle
from reducecheck.runs.check.request import CheckRequest
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.interface import Toolchain
from reducecheck.toolchain.machine import cpu_name
from reducecheck.triage.bundle.document import bundle_name
from reducecheck.triage.name.known import Entry, apply_known

_DUMPED = (
    "the file is a dumped dispatch, and was compiled as a function of the tensors that it reads: "
    "without its buffer offsets and lowering config, and for --target and not for its own CPU"
)


def _functions(request: CheckRequest, loaded: Loaded) -> list[list[Function]]:
    """List the functions to check, for each module that is compiled."""
    given = bool(request.inputs or request.expected)
    if given and len(loaded.models) > 1:
        names = ", ".join(own.function for model in loaded.models for own in model.programs)
        raise BadInput(f"{loaded.name} has several functions; pass --function: {names}")
    return [
        [
            Function(model, own, request)
            for own in ([model.only_program()] if given else model.programs)
        ]
        for model in loaded.models
    ]


def _not_compiled(function: Function, fault: Fault) -> Examination:
    try:
        job = function.job(function.oracle())
    except NoOracle:
        job = function.unjudged_job()
    return Examination(job, Outcome(fault.verdict()))


def _examined(
    engine: Engine, other: Engine | None, functions: Sequence[Function]
) -> Iterator[Examination]:
    """The functions share one module, so it is compiled once."""
    program, rival = functions[0].program, None
    with contextlib.ExitStack() as stack:
        observer = Observer(engine, functions, stack)
        _ = functions[0].model.module  # lowered here, while the observer's thread compiles
        try:
            module = stack.enter_context(engine.compiled(program))
        except Fault as fault:
            yield from (_not_compiled(function, fault) for function in functions)
            observer.wait()
            return
        for function in functions:
            found = judged_by_oracle(engine, module, function)
            found = judged_closely(observer, module, function, found)
            found = with_own_nans(function, judged_by_front_end(engine, function, found))
            found = judged_in_place(engine, function, found)
            if other and not found.verdict.status.failed:
                try:
                    rival = rival or Rival(other, stack.enter_context(other.compiled(program)))
                except Fault as fault:
                    raise no_reference(other, fault) from None
                found = judged_by_rival(engine, module, rival, function, found)
            elif not found.verdict.status.failed:
                found = judged_by_answer(engine, module, function, found)
            yield found
        observer.wait()


def _verdict(found: Examination) -> Verdict:
    if found.verdict.status is not Status.PASS:
        return found.verdict
    return replace(found.verdict, probes=found.probes, weakness=found.weakness)


def _notes(examined: Sequence[tuple[Function, Examination]]) -> Iterator[str]:
    first = examined[0][0]
    for function, found in examined:
        called = function.name.replace(f" in {first.model.name}", "")
        prefix = f"{called}: " if len(examined) > 1 else ""
        passed = found.verdict.status is Status.PASS
        yield from (prefix + note for note in (*found.dispatch_notes, *found.notes * passed))
    yield from unchecked_on(config.target for config in first.request.configs)
    if first.model.dumped:
        yield _DUMPED
    if first.request.has_tolerance and not first.request.has_reference:
        yield "--rtol and --atol were not used: the oracle derives its bounds"


def _findings(
    engine: Engine, examined: Sequence[tuple[Function, Examination]], out: OutFolder | None,
    progress: Progress,
) -> Iterator[Finding]:  # fmt: skip
    failed = [(function, found) for function, found in examined if found.verdict.status.failed]
    # Functions that fail to compile together are one finding.
    sharing: dict[object, list[tuple[Function, Examination]]] = {}
    for function, found in failed:
        shared = found.verdict.stage is Stage.COMPILE
        key = (function.program.mlir, function.program.config) if shared else function.name
        sharing.setdefault(key, []).append((function, found))
    for index, ((function, found), *others) in enumerate(sharing.values()):
        progress.say(f"{function.name} fails: {found.verdict}. Making a reproducer.")
        with process.scratch() as staging:
            finding, interrupted = explain(staging, engine, function, found, progress)
            finding = replace(finding, kernels=(function.name, *(own.name for own, _ in others)))
            brief = finding.title.replace(function.name, function.program.function)
            name = bundle_name(index, replace(finding, title=brief))
            yield replace(finding, bundle=out.adopt(staging, name)) if out else finding
        if interrupted:
            raise KeyboardInterrupt


def _with_known(report: Report, entries: Sequence[Entry]) -> Report:
    """Only a model's first wrong dispatch is explained, so one with several is never known."""
    wrong = sum(own.standing is Standing.WRONG for own in report.dispatches)
    faults = {name: own.fault or "" for own in report.findings for name in own.kernels if wrong < 2}
    results = tuple(replace(own, fault=faults.get(own.id, "")) for own in report.results)
    report = apply_known(replace(report, results=results), entries)
    reasons = {own.id: own.known for own in report.results}
    each = ((own, reasons[own.kernels[0]]) for own in report.findings)
    return replace(
        report, findings=tuple(replace(f, known=bool(why), reason=why) for f, why in each)
    )


def _in_use(request: CheckRequest, out: Path) -> list[str]:
    """List the folders under --out that hold this check's own files, as an earlier bundle does."""
    out, folders = out.resolve(), {file.resolve().parent for file in request.files}
    return [f"{folder.relative_to(out)}/" for folder in folders if out in folder.parents]


def run_check(request: CheckRequest, toolchain: Toolchain, progress: Progress) -> Report:
    started, engine = time.monotonic(), Engine(toolchain, request.settings.timeout)
    other = None
    if request.against is not None:
        other = replace(engine, toolchain=other_toolchain(request.against, toolchain))
    examined: list[tuple[Function, Examination]] = []
    for config in request.configs:
        toolchain.require_valid(config, engine.timeout)
        loaded = load_parts(request.mlir, request.function, config, engine, request.archives)
        for functions in _functions(request, loaded):
            examined += zip(functions, _examined(engine, other, functions), strict=True)
    if all(found.verdict.status is Status.UNSUPPORTED for _, found in examined):
        function, found = examined[0]
        reason = "; ".join([found.verdict.symptom, *found.dispatch_notes[:2]])
        raise CannotCheck(f"could not judge {function.name}: {reason}")
    share = round((time.monotonic() - started) / len(examined), 3)
    results = tuple(
        Result(
            function.name, _verdict(found), {}, found.extents, found.patterns,
            found.outcome.failed_extents, seconds=share,
        )
        for function, found in examined
    )  # fmt: skip
    results += tuple(
        Result(name, Verdict.unjudged(why), {}) for name, why in loaded.left_out.items()
    )
    with contextlib.ExitStack() as stack:
        out = None
        if request.out:
            out = stack.enter_context(out_folder(request.out, FILES, "check"))
            out.outdate(keep=_in_use(request, request.out))
        findings, complete = list[Finding](), True
        try:
            findings.extend(_findings(engine, examined, out, progress))
        except KeyboardInterrupt as interrupt:
            if not findings or not out:
                raise
            heed(interrupt)
            complete = False  # the smallest case so far is in its bundle
        seconds = round(time.monotonic() - started, 1)
        run = Run(
            f"check of {loaded.name}",
            seed=request.settings.seed,
            complete=complete,
            seconds=seconds,
            strict=request.strict,
        )
        notes = tuple(_notes(examined))
        dispatches = tuple(own for _, found in examined for own in found.dispatches)
        report = Report(
            describe(toolchain),
            run,
            results,
            tuple(findings),
            cpu=cpu_name(),
            notes=notes,
            dispatches=dispatches,
        )
        report = _with_known(report, request.known)
        if out:
            write_report(report, out)
            out.clear()
    return report
