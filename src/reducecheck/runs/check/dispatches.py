"""Judges a function dispatch by dispatch, where bounds on the whole of it would say little."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from reducecheck.core.dispatch import Dispatch, Standing
from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Feed
from reducecheck.core.report import counted, falling_short, some
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.execute import Engine
from reducecheck.errors import CannotCheck
from reducecheck.probes import BRIEF, THOROUGH
from reducecheck.runs.check.examine import OWN_INPUT, Examination, Function
from reducecheck.runs.check.observer import Observer
from reducecheck.runs.check.probing import probed
from reducecheck.toolchain.fault import Fault
from reducecheck.triage.locate import nonfinite
from reducecheck.triage.locate.accuse import Accusation, accuse, accuse_on_probe, accuse_unrepeated
from reducecheck.triage.locate.probing import DispatchProbing
from reducecheck.triage.locate.repeat import first_unrepeated
from reducecheck.triage.locate.watch import Misstep, Watch

# Inputs on which a model means the same in f64 as in its own types: nothing overflows.
_TAME = (OWN_INPUT, "normal", "negative", "positive")
_MOST_OBSERVED = 2**24  # elements, after which no further generated call is observed
_FEW_DISPATCHES = 8  # up to this many, the whole function is probed too
_MOST_SHORTFALLS = 4  # that are listed in the notes
_NEARLY_ALL = 0.95  # of a dispatch's elements; a few of any sum nearly cancel
_UNOBSERVED = "the dispatches could not be observed"
_UNPLACED = "every dispatch is right on its own inputs, so the fault lies before dispatch creation"


def _calls(
    engine: Engine, module: Path, function: Function, found: Examination
) -> Iterator[tuple[Feed, Sequence[Array]]]:
    """Yield the calls to observe, each with what the untouched model returns for it."""
    if witness := found.outcome.witnesses.get(found.verdict.symptom):
        yield witness.feed, witness.outputs
    elif function.feed:
        yield function.feed, found.outcome.outputs
    else:
        for feed in sorted(found.samples, key=lambda own: own.labels[0, 0] not in _TAME):
            with engine.loaded(module, function.program) as call:
                outputs = call(feed.arguments, 1, function.program.results)
            yield feed, outputs


def _examined(
    watch: Watch, calls: Iterator[tuple[Feed, Sequence[Array]]], failed: bool
) -> tuple[Misstep | None, int]:
    count = 0
    for count, (feed, outputs) in enumerate(calls, 1):
        in_f64 = failed or all(label in _TAME for label in feed.labels.flat)
        if culprit := watch.examine(feed, [stack[0, ...] for stack in outputs], in_f64):
            return culprit, count
        if sum(entry.elements for entry in watch.ledger.entries.values()) > _MOST_OBSERVED:
            break
    return None, count


def _tally(entries: Sequence[Dispatch], probes: int) -> str:
    counts = Counter(entry.standing for entry in entries)
    standings = ", ".join(f"{counts[own]:,} {own}" for own in Standing if counts[own])
    held, total = (sum(getattr(e, name) for e in entries) for name in ("constrained", "elements"))
    probing = f"with {counted(probes, 'probe')}, " if probes else ""
    return (
        f"dispatches, each judged on its own inputs: {standings}; {probing}"
        f"the oracle constrained {held:,} of the {total:,} elements that they gave"
    )


def _shortfalls(entries: Sequence[Dispatch]) -> Iterator[tuple[str, str, str]]:
    """Yield how some dispatches fall short, their names, and why."""
    names: dict[tuple[str, str], list[str]] = {}
    for entry in entries:
        if entry.standing is Standing.NOT_JUDGED:
            names.setdefault(("not judged", entry.reason), []).append(entry.name)
        elif entry.standing is Standing.RIGHT and entry.weakness:
            names.setdefault(("judged without power", entry.weakness), []).append(entry.name)
    for (how, why), own in sorted(names.items(), key=lambda item: -len(item[1])):
        yield how, some(own), why


def _weakness(entries: Sequence[Dispatch], gaps: Iterable[str]) -> str:
    skipped = [e.name for e in entries if e.standing is Standing.NOT_JUDGED]
    weak = [e.name for e in entries if e.standing is Standing.RIGHT and e.weakness]
    return ", and ".join(filter(None, [falling_short(skipped, weak), *gaps]))


def _concluded(
    found: Examination, watch: Watch, accusation: Accusation | None, calls: int, probes: int
) -> Examination:
    entries = tuple(watch.ledger.entries.values())
    short = [": ".join(parts) for parts in _shortfalls(entries)]
    notes = (_tally(entries, probes), *short[:_MOST_SHORTFALLS], *watch.gaps)
    ran = [entry for entry in entries if entry.runs]
    vouched = bool(ran) and not _weakness(ran, watch.gaps)
    found = replace(found, dispatches=entries, accusation=accusation, dispatch_notes=notes)
    if found.verdict.status is Status.MISMATCH:
        cleared = vouched and all(e.constrained >= _NEARLY_ALL * e.elements for e in ran)
        return replace(found, dispatch_notes=(*notes, *[_UNPLACED] * (cleared and not accusation)))
    if accusation:
        verdict = replace(accusation.verdict, checks=max(found.verdict.checks, calls))
        return replace(found, outcome=replace(found.outcome, verdict=verdict), notes=())
    if found.unknown_op or not any(entry.standing is Standing.RIGHT for entry in entries):
        return found
    verdict = Verdict(Status.PASS, max(found.verdict.checks, calls))
    return replace(
        found, outcome=replace(found.outcome, verdict=verdict), vouched=vouched,
        notes=found.notes if found.verdict.checks else (), probes=found.probes + probes,
        weakness=found.weakness and _weakness(entries, watch.gaps),
    )  # fmt: skip


def _judged_by_dispatches(
    observer: Observer, module: Path, function: Function, found: Examination
) -> Examination:
    failed, watch = found.verdict.status is Status.MISMATCH, observer.watch(function)
    culprit, calls = _examined(watch, _calls(observer.engine, module, function, found), failed)
    if culprit or failed:  # a fault that a probe shows need not be the one that was seen
        return _concluded(found, watch, accuse(watch, culprit) if culprit else None, calls, 0)
    probing = DispatchProbing(watch, function.request.settings.seed)
    accusation = None
    if failure := probing.first_failure():
        accusation = accuse_on_probe(watch, failure)
    elif unrepeated := first_unrepeated(watch):
        accusation = accuse_unrepeated(watch, unrepeated)
    return _concluded(found, watch, accusation, calls, probing.probes)


def judged_closely(
    observer: Observer, module: Path, function: Function, found: Examination
) -> Examination:
    """Go on from what the oracle said of the whole function, to probes and to its dispatches.

    `module` is the untouched model. Probes of it are the best evidence, but have power only if few
    ops lie between its arguments and its results.
    """

    def ran(own: Examination) -> bool:
        status = own.verdict.status
        return bool(own.outcome.outputs) and (status is Status.MISMATCH or not status.failed)

    if not ran(found):
        return found
    if function.model.dumped or not observer.engine.toolchain.forms_dispatches:
        return probed(observer.engine, module, function, found, THOROUGH)
    try:
        count = observer.dispatches(function)
    except (Fault, CannotCheck) as error:
        found = replace(found, dispatch_notes=(f"{_UNOBSERVED}: {error}",))
        return probed(observer.engine, module, function, found, THOROUGH)
    if count <= _FEW_DISPATCHES:
        found = probed(observer.engine, module, function, found, BRIEF if count > 1 else THOROUGH)
    # A single dispatch is looked at only to name it, or to set the weights that are constants.
    complete = not (
        found.weakness or found.outcome.power.unreached or observer.has_weights(function)
    )
    if not ran(found) or count <= (1 if found.verdict.status is Status.PASS and complete else 0):
        return found
    try:
        return _judged_by_dispatches(observer, module, function, found)
    except (Fault, CannotCheck) as error:
        note = f"{_UNOBSERVED}: {error}"
        return replace(found, dispatch_notes=(note,), weakness=found.weakness and _UNOBSERVED)


def with_own_nans(function: Function, found: Examination) -> Examination:
    """If a right result holds a NaN or an infinity, say where the model makes it."""
    outputs, feed, model = found.outcome.outputs, function.feed, function.model
    special = nonfinite.special_in(outputs) if feed else None
    if not special or not feed or not model.module or found.verdict.status is not Status.PASS:
        return found
    arguments, lines = [stack[0, ...] for stack in feed.arguments], []
    with contextlib.suppress(CannotCheck), np.errstate(all="ignore"):
        name = function.program.function
        lines = nonfinite.explain(
            model.module, name, arguments, special, model.source_ops, model.weights
        )
    if lines and model.imported and not found.import_judged:
        doubt = "so it is the model's own or the importer's, not the compiler's"
        return found.noting(f"the imported IR gives the {special} in the result, {doubt}", *lines)
    if lines:
        return found.noting(
            f"the {special} in the result is the model's own, not the compiler's", *lines
        )
    if found.dispatch_notes and not found.vouched:
        reason = f"its result has {special} that the source does not give, and no bound places it"
        return replace(found, outcome=replace(found.outcome, verdict=Verdict.unjudged(reason)))
    makers = (entry for entry in found.dispatches if entry.makes == special)
    where = next((f", first in {e.name} ({', '.join(e.sources[:3])})" for e in makers), "")
    return found.noting(
        f"the {special} in the result is one that the model allows{where}: it comes from the order "
        "of a sum, from rounding, or from a value that the model leaves undefined"
    )
