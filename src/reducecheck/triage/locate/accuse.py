"""From the place where a model goes wrong to the words of a finding, and a case that shows it."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Witness
from reducecheck.core.program import Program
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.expect import Expected
from reducecheck.engine.job import Job
from reducecheck.errors import CannotCheck
from reducecheck.oracle.interpreter.terms import Lazy
from reducecheck.toolchain.interface import Phase
from reducecheck.triage.bundle.document import Failure
from reducecheck.triage.case import Case
from reducecheck.triage.group.findings import listed, predicate
from reducecheck.triage.locate.drift import types_of
from reducecheck.triage.locate.isolate import cases_of
from reducecheck.triage.locate.probing import FailedProbe
from reducecheck.triage.locate.repeat import Unrepeated
from reducecheck.triage.locate.replay import DispatchRun, wrong_buffer
from reducecheck.triage.locate.watch import Misstep, Sighting, Watch, Where

FOUND_BY_PROBE = (
    "found by a probe: the same compiled code is wrong on an input that has one right answer, "
    "though its results on the other inputs were within their bounds"
)
_UNREPEATED = (
    "its code passes the probes, and called alone on the same values it gives the expected ones, "
    "so the fault lies in this call of it: in a buffer, a constant, or the code that it reaches"
)
_PLACES = {
    Where.BEFORE: (
        "the fault lies before dispatch creation: the dispatches no longer compute what the source "
        "does, even in f64",
        "it does what its IR says, but it is the first whose result the source does not compute",
    ),
    Where.BETWEEN: (
        "every dispatch is right, so the fault lies between dispatches: in a buffer, a copy or "
        "their order",
        "it does not run as often as the program says",
    ),
    Where.HIDDEN: (
        "the fault goes away when the dispatches are observed at the flow stage, so it may lie "
        "between dispatches: in a buffer, a copy or their order",
        "it is the first whose result differs when the untouched model is only traced",
    ),
}


@dataclass(frozen=True)
class Accusation:
    dispatch: str  # IREE's name for it, if one can be named
    verdict: Verdict
    evidence: tuple[str, ...]
    failure: Failure
    inside: bool = False  # the dispatch is wrong on the inputs that the data flow gives it
    visible: Failure | None = None  # of the whole model, if its results show the fault

    @property
    def predicate(self) -> str:
        """What it does wrong, such as "returns wrong values"."""
        return predicate(self.verdict, self.verdict.symptoms[0])


def _failure(
    program: Program,
    sighting: Sighting,
    expected: Expected,
    outputs: Sequence[Array],
    verdict: Verdict,
) -> Failure:
    stacks = [values[None] for values in outputs]
    case = Case.of(Job(program, list, lambda _: expected), Witness(sighting.feed, stacks))
    return Failure(case, verdict, stacks)


def _alone(watch: Watch, step: DispatchRun) -> Failure | None:
    subject = watch.subject
    config = watch.engine.toolchain.starting_at(subject.program.config, Phase.SOURCE)
    for case in cases_of(subject.flow, step, config):
        outcome = case.run(watch.engine)
        if outcome.verdict.status is Status.MISMATCH:
            return Failure(case, outcome.verdict.led_by(step.verdict.symptom), outcome.outputs)
    return None


def _in_results(watch: Watch, sighting: Sighting) -> Failure | None:
    """The failure of the untouched model, if its results are far enough off to show one."""
    with contextlib.suppress(CannotCheck):
        expected = sighting.sides.around_source(sighting.defined)
        if (verdict := sighting.verdict_by(expected)).status is Status.MISMATCH:
            return _failure(watch.subject.program, sighting, expected, sighting.outputs, verdict)
    return None


def _in_copy(
    watch: Watch, sighting: Sighting, step: DispatchRun, right: Sequence[Lazy] = ()
) -> Failure:
    logs = enumerate(watch.logs, len(sighting.outputs))
    positions = {log.result: at for at, log in logs if log.site is step.site}
    expected = Expected(
        types_of(sighting.seen), lambda: sighting.replay.accepted_in_logs(step, positions, right)
    )
    return _failure(watch.copy, sighting, expected, sighting.seen, step.verdict)


def _confirmation(sighting: Sighting, visible: Failure | None) -> str:
    if not sighting.faithful:
        how = "is wrong too, but in another way" if visible else "does not show it"
        return f"seen with the dispatches observed; the untouched model {how}"
    effect = (
        f", wrong at {visible.verdict.example}"
        if visible
        else ", which are still near the right ones"
    )
    return f"confirmed: the untouched model returns the same values as the observed one{effect}"


def _wrong_run(watch: Watch, step: DispatchRun) -> Iterator[str]:
    entry = watch.ledger.entries[step.site]
    yield from _made_from(entry.sources)
    yield f"in: {'; '.join(entry.inputs) or 'nothing'}"
    if entry.outputs:
        yield f"out: {'; '.join(entry.outputs)}; {step.verdict.example}"


def accuse_on_probe(watch: Watch, probe: FailedProbe) -> Accusation:
    step, witness = probe.step, probe.witness
    evidence = (FOUND_BY_PROBE, *_wrong_run(watch, step))
    failure = _alone(watch, step) or Failure(
        Case.of(probe.job, witness), step.verdict, witness.outputs
    )
    return Accusation(step.site.name, step.verdict, evidence, failure, inside=True)


def accuse_unrepeated(watch: Watch, found: Unrepeated) -> Accusation:
    step, sighting = found.step, found.sighting
    watch.ledger.add([step])
    visible = _in_results(watch, sighting)
    evidence = (*_wrong_run(watch, step), _UNREPEATED, _confirmation(sighting, visible))
    failure = visible or _in_copy(watch, sighting, step, found.alone)
    return Accusation(step.site.name, step.verdict, evidence, failure, True, visible)


def _inside(watch: Watch, sighting: Sighting, step: DispatchRun) -> Accusation:
    visible = _in_results(watch, sighting)
    evidence = [*_wrong_run(watch, step), _confirmation(sighting, visible)]
    alone, mix_up = _alone(watch, step), wrong_buffer(sighting.replay, step)
    if mix_up:
        evidence.append(f"the fault may lie between dispatches: {mix_up}")
    elif not alone:
        evidence.append(
            "it is right when it is compiled alone, so the fault may lie between dispatches: in a "
            "buffer, a copy or their order"
        )
    failure = alone or visible or _in_copy(watch, sighting, step)
    return Accusation(step.site.name, step.verdict, tuple(evidence), failure, True, visible)


def _made_from(sources: Sequence[str]) -> Iterator[str]:
    if sources:
        yield f"made from {listed(list(sources), 6)}"


def accuse(watch: Watch, culprit: Misstep) -> Accusation:
    sighting, site = culprit.sighting, culprit.site
    if culprit.step:
        return _inside(watch, sighting, culprit.step)
    assert culprit.expected
    place, reason = _PLACES[culprit.where]
    evidence = [place]
    if site:
        watch.ledger.blame(site, reason)
        evidence += [f"{site.name}: {reason}", *_made_from(watch.ledger.entries[site].sources)]
    program, verdict = watch.subject.program, culprit.verdict
    failure = _failure(program, sighting, culprit.expected, sighting.outputs, verdict)
    return Accusation(site.name if site else "", verdict, tuple(evidence), failure)
