"""From a function that failed to a finding with its bundle."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from reducecheck.core.feed import Witness
from reducecheck.core.report import Finding, counted
from reducecheck.core.verdict import Stage, Status
from reducecheck.engine.execute import Engine
from reducecheck.report.progress import Progress
from reducecheck.runs.check.examine import OWN_INPUT, Examination, Function
from reducecheck.runs.check.oracle import NoOracle
from reducecheck.runs.check.reference import Doubt
from reducecheck.triage.case import Case
from reducecheck.triage.document import Failure, document
from reducecheck.triage.evidence import listed, predicate, ragged_width
from reducecheck.triage.minimal import first_call, witness_of
from reducecheck.triage.spread import spread

_LARGE = 2**20  # elements, past which the user's function is not run again for each workaround
_DOUBTS = {
    Doubt.RESULT: "the oracle's f64 value agrees with the reference",
    Doubt.ANSWER: "the oracle accepts this result, so doubt the reference",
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
    if patterns != [OWN_INPUT]:
        plain = "" if "normal" in patterns or comparison else ", but not on normal"
        failed = counted(verdict.failed_checks, "check")
        yield f"{failed} failed, on patterns {listed(patterns, 6)}{plain}"
    elif accepted and verdict.symptom != "wrong-shape":
        yield from spread(accepted(), witness.outputs)
    failed_extents = set(found.outcome.failed_extents)
    if (width := ragged_width(failed_extents)) and any(n % width == 0 for n in found.extents):
        yield f"only when the reduced extent is not a multiple of {width}"
    if others := [predicate(verdict, symptom) for symptom in verdict.symptoms[1:]]:
        yield f"it also {listed(others)}"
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


def explain(
    folder: Path, engine: Engine, function: Function, found: Examination, progress: Progress
) -> Finding:
    """Write the bundle into `folder`."""
    verdict, shrinking = found.verdict, function.request.shrink
    case, witness = _case(engine, function, found)
    title = found.title or f"{function.name} {predicate(verdict, verdict.symptoms[0])}"
    evidence = tuple(_evidence(found, witness))
    finding = Finding(title, verdict.status, verdict.symptom, (function.name,), evidence=evidence)
    failure = Failure(case, verdict, witness.outputs if witness else ())
    return document(folder, engine, finding, failure, shrinking and not found.title)
