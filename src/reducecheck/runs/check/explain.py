"""From a function that failed to a finding with its bundle."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from reducecheck.core.feed import Witness
from reducecheck.core.program import Config
from reducecheck.core.projects import project_of
from reducecheck.core.report import Finding, counted
from reducecheck.core.verdict import Stage, Status
from reducecheck.engine.execute import Engine
from reducecheck.errors import heed
from reducecheck.probes import PROBE
from reducecheck.report.progress import Progress
from reducecheck.runs.check.examine import OWN_INPUT, Examination, Function
from reducecheck.runs.check.oracle import NoOracle
from reducecheck.runs.check.reference import Doubt
from reducecheck.toolchain.interface import Phase
from reducecheck.triage.blame import FailedCall
from reducecheck.triage.bundle.document import Failure, document
from reducecheck.triage.case import Case
from reducecheck.triage.group.findings import listed, predicate, ragged_width
from reducecheck.triage.locate.accuse import FOUND_BY_PROBE
from reducecheck.triage.locate.wrong_elements import wrong_elements
from reducecheck.triage.name.recognise import cause_of_call, named
from reducecheck.triage.shrink.ir import SHRINK_SECONDS, Ending, Shrunk, shrink_case
from reducecheck.triage.shrink.kernels import first_call, witness_of

_LARGE = 2**20  # elements or characters, past which a case is too dear to run many times
_SHOWN_SECONDS = 2  # between two lines of progress
_OF_SMALL = "; the example is from that case"
_DOUBTS = {
    Doubt.RESULT: "the oracle's f64 value agrees with the reference",
    Doubt.ANSWER: "the oracle accepts this result, so doubt the reference",
    Doubt.TIE: "the IR allows both results, so state the rule for ties in it if you rely on one",
}


def _witness(engine: Engine, found: Examination) -> Witness | None:
    """A compile error needs no input, but with one the bundle can judge a fixed compiler."""
    verdict = found.verdict
    if verdict.status is Status.MISMATCH and verdict.symptom in found.outcome.witnesses:
        return found.outcome.witnesses[verdict.symptom]
    crashed = verdict.status is Status.CRASH and verdict.stage is Stage.RUN
    seen = (
        witness_of(engine, found.job, verdict)
        if crashed or verdict.status is Status.MISMATCH
        else None
    )
    return seen or found.outcome.witnesses.get(verdict.symptom) or first_call(found.job)


def _evidence(found: Examination, witness: Witness | None) -> Iterator[str]:
    verdict, comparison = found.verdict, found.comparison
    if verdict.status is not Status.MISMATCH or witness is None:
        return
    yield from (f"compared with {comparison.reference}",) if comparison else found.notes[-1:]
    accepted, patterns = found.job.expect(witness.feed).accepted, verdict.failed_patterns
    if patterns == [PROBE]:
        yield FOUND_BY_PROBE
    elif patterns != [OWN_INPUT]:
        plain = "" if "normal" in patterns or comparison else ", but not on normal"
        failed = counted(verdict.failed_checks, "check")
        yield f"{failed} failed, on patterns {listed(patterns, 6)}{plain}"
    elif accepted and verdict.symptom != "wrong-shape":
        yield from wrong_elements(accepted(), witness.outputs)
    failed_extents = set(found.outcome.failed_extents)
    if (width := ragged_width(failed_extents)) and any(n % width == 0 for n in found.extents):
        yield f"only when the reduced extent is not a multiple of {width}"
    if others := [predicate(verdict, symptom) for symptom in verdict.symptoms[1:]]:
        yield f"it also {listed(others)}"
    if comparison and comparison.tie_note:
        yield comparison.tie_note
    if comparison and comparison.doubt in _DOUBTS:
        yield _DOUBTS[comparison.doubt]
    elif comparison and comparison.explanation and not comparison.explanation.answer_strays:
        yield "the oracle accepts this result: rounding explains it, but the tolerance forbids it"


def _case(engine: Engine, function: Function, found: Examination) -> tuple[Case, Witness | None]:
    with contextlib.suppress(NoOracle):
        witness = _witness(engine, found)
        return Case.of(found.job, witness), witness
    job = function.unjudged_job()
    return Case.of(job, witness := first_call(job)), witness


def _of_function(engine: Engine, function: Function, found: Examination) -> tuple[Finding, Failure]:
    verdict = found.verdict
    case, witness = _case(engine, function, found)
    title = found.title or f"{function.name} {predicate(verdict, verdict.symptoms[0])}"
    evidence = tuple(_evidence(found, witness))
    finding = Finding(
        title, verdict.status, verdict.symptom, (function.name,), evidence=evidence,
        dispatch=function.program.function if function.model.dumped and not found.title else "",
    )  # fmt: skip
    return finding, Failure(case, verdict, witness.outputs if witness else ())


def _of_import(function: Function, found: Examination) -> tuple[Finding, Failure]:
    assert found.misimported
    (place, ops), verdict = found.misimported, found.verdict
    witness = found.outcome.witnesses[verdict.symptom]
    evidence = (
        "the fault is the importer's: the imported IR gives what the front end does not allow",
        f"cut to {counted(ops, 'op')} of the source; the example is from that case",
    )
    what = predicate(verdict, verdict.symptoms[0])
    title = f"{function.name}: {place} is imported wrongly, and {what}"
    finding = Finding(
        title, verdict.status, verdict.symptom, (function.name,), evidence=evidence, shrunk=True,
        project=project_of(place),
    )  # fmt: skip
    return finding, Failure(Case.of(found.job, witness), verdict, witness.outputs)


def _located(engine: Engine, function: Function, found: Examination) -> tuple[Finding, Failure]:
    """Join what the whole function showed with what its dispatches did."""
    accused, as_it_is = found.accusation, not function.request.shrink
    if found.misimported:
        return _of_import(function, found)
    if not accused:
        return _of_function(engine, function, found)
    generated = not function.feed and FOUND_BY_PROBE not in accused.evidence
    evidence = ("on generated inputs", *accused.evidence) if generated else accused.evidence
    if found.outcome.witnesses:
        finding, failure = _of_function(engine, function, found)
        only = accused.inside and len(found.dispatches) == 1
        evidence = (*finding.evidence, *accused.evidence * (not only))
        if only or as_it_is or not accused.inside:
            named = (f"the first wrong dispatch is {accused.dispatch}",) * accused.inside
            evidence = (*finding.evidence, *named, *accused.evidence * (not only))
            return replace(finding, evidence=evidence, dispatch=accused.dispatch), failure
    failure = accused.visible if as_it_is and accused.visible else accused.failure
    subject = f"{function.name}: {accused.dispatch}" if accused.inside else function.name
    finding = Finding(
        f"{subject} {accused.predicate}", failure.verdict.status, failure.verdict.symptom,
        (function.name,), evidence=evidence, dispatch=accused.dispatch,
    )  # fmt: skip
    return finding, failure


def _shrunk(engine: Engine, function: Function, failure: Failure, progress: Progress) -> Shrunk:
    progress.say(f"Shrinking, for at most {SHRINK_SECONDS:g} s. Ctrl-C keeps the best case so far.")
    case = failure.case.with_config(engine.toolchain.starting_at(failure.case.config, Phase.SOURCE))
    shown, size = time.monotonic(), ""

    def show(better: Shrunk) -> None:
        nonlocal shown, size
        if better.size != size and time.monotonic() - shown > _SHOWN_SECONDS:
            shown, size = time.monotonic(), better.size
            progress.say(f"  {size}")

    weights = function.model.weights
    return shrink_case(engine, case, failure.verdict, parameters=weights, progress=show)


def _curing(engine: Engine, original: Case) -> Callable[[Config], bool]:
    """A flag can cure a tiny case and leave the one that it was shrunk from as wrong as it was."""
    large = sum(values.size for values in original.arguments) > _LARGE
    resumed = engine.toolchain.start_of(original.config) is Phase.DISPATCHES
    if large or len(original.program.mlir) > _LARGE or resumed:
        return lambda _: True
    return lambda config: original.passes_with(engine, config)


def explain(
    folder: Path, engine: Engine, function: Function, found: Examination, progress: Progress
) -> tuple[Finding, bool]:
    """Write the bundle into `folder`. Also tell whether the user interrupted the work on it."""
    finding, failure = _located(engine, function, found)
    case = replace(failure.case, program=function.model.with_reference(failure.case.program))
    failure = replace(failure, case=case)
    thorough, interrupted = function.request.shrink and not found.title, False
    # What only a given answer shows cannot be shrunk, since there is no answer for a part.
    has_oracle = not found.comparison or found.comparison.doubt is Doubt.RESULT
    if thorough and has_oracle and not found.misimported and not case.program.echo:
        small = _shrunk(engine, function, failure, progress)
        interrupted = small.ending is Ending.INTERRUPTED
        summary = small.summary + _OF_SMALL * bool(small.ops and small.verdict.example)
        finding = replace(finding, evidence=(*finding.evidence, summary))
        if small.ops:
            finding = replace(finding, symptom=small.verdict.symptom, shrunk=True)
            cures = _curing(engine, failure.case)
            failure = Failure(small.case, small.verdict, small.outputs, cures_original=cures)
    doubts_answer = found.comparison is not None and found.comparison.doubt is Doubt.ANSWER
    if function.request.shrink and doubts_answer and function.model.imported:
        caveat = "a pass of the importer is to blame only if the answer is right"
        thorough, finding = True, replace(finding, evidence=(caveat, *finding.evidence))
    if not found.title and not interrupted:
        failed = FailedCall(failure.case, failure.verdict, failure.outputs)
        whole = found.job if found.job.program.mlir == failure.case.program.mlir else None
        finding = named(finding, cause_of_call(engine, failed, whole), engine.toolchain.product)
    # Reruns, workarounds and blame take dozens of compiles, which a whole model cannot afford.
    thorough = thorough and not interrupted and len(failure.case.program.mlir) <= _LARGE
    try:
        return document(folder, engine, finding, failure, thorough), interrupted
    except KeyboardInterrupt as interrupt:
        if not thorough:
            raise
        heed(interrupt)
        return document(folder, engine, finding, failure, thorough=False), True
