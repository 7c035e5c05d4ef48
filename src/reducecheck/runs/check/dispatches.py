"""Judges a function dispatch by dispatch, where bounds on the whole of it would say little."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from reducecheck.core.dispatch import Dispatch, Standing
from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Feed
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.execute import Engine
from reducecheck.errors import CannotCheck
from reducecheck.runs.check.examine import OWN_INPUT, Examination, Function
from reducecheck.runs.check.observer import Observer
from reducecheck.toolchain.fault import Fault
from reducecheck.triage.locate import nonfinite
from reducecheck.triage.locate.accuse import accuse
from reducecheck.triage.locate.watch import Misstep, Watch

# Inputs on which a model means the same in f64 as in its own types: nothing overflows.
_TAME = (OWN_INPUT, "normal", "negative", "positive")
_MOST_OBSERVED = 2**24  # elements, after which no further generated call is observed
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


def _tally(entries: Sequence[Dispatch]) -> str:
    counts = Counter(entry.standing for entry in entries)
    standings = ", ".join(f"{counts[own]:,} {own}" for own in Standing if counts[own])
    held, total = (sum(getattr(e, name) for e in entries) for name in ("constrained", "elements"))
    return (
        f"dispatches, each judged on its own inputs: {standings}; "
        f"the oracle constrained {held:,} of the {total:,} elements that they gave"
    )


def _left_out(entries: Sequence[Dispatch]) -> Iterator[str]:
    skipped = [entry for entry in entries if entry.standing is Standing.NOT_JUDGED]
    for reason, count in Counter(entry.reason for entry in skipped).most_common(3):
        first = next(entry.name for entry in skipped if entry.reason == reason)
        yield f"not judged: {first}{f' and {count - 1} more' * (count > 1)}: {reason}"


def _concluded(
    found: Examination, watch: Watch, culprit: Misstep | None, calls: int
) -> Examination:
    accusation = accuse(watch, culprit) if culprit else None
    entries = tuple(watch.ledger.entries.values())
    notes = (_tally(entries), *_left_out(entries), *watch.gaps)
    ran = [entry for entry in entries if entry.runs]
    vouched = bool(ran) and not watch.gaps and all(0 < e.constrained == e.elements for e in ran)
    found = replace(found, dispatches=entries, accusation=accusation, dispatch_notes=notes)
    if found.verdict.status is Status.MISMATCH:
        return replace(found, dispatch_notes=(*notes, *[_UNPLACED] * (vouched and not culprit)))
    if culprit:
        verdict = replace(culprit.verdict, checks=max(found.verdict.checks, calls))
        return replace(found, outcome=replace(found.outcome, verdict=verdict), notes=())
    if found.unknown_op or not any(entry.constrained for entry in entries):
        return found
    verdict = Verdict(Status.PASS, max(found.verdict.checks, calls))
    whole = found.notes if found.verdict.checks else ()
    return replace(
        found, outcome=replace(found.outcome, verdict=verdict), notes=whole, vouched=vouched
    )


def judged_by_dispatches(
    observer: Observer, module: Path, function: Function, found: Examination
) -> Examination:
    """`found` is what the oracle said of the whole function. `module` is the untouched model."""
    failed = found.verdict.status is Status.MISMATCH
    if function.model.dumped:
        return found
    if not found.outcome.outputs or (found.verdict.status.failed and not failed):
        return found
    try:
        # The bounds of a single dispatch are those of the whole function.
        if observer.dispatches(function) <= (1 if found.verdict.status is Status.PASS else 0):
            return found
        watch = observer.watch(function)
        calls = _calls(observer.engine, module, function, found)
        return _concluded(found, watch, *_examined(watch, calls, failed))
    except (Fault, CannotCheck) as error:
        return replace(found, dispatch_notes=(f"the dispatches could not be observed: {error}",))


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
