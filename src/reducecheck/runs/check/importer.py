"""Checks the import of a front end's function, if the compiled code matches the imported IR."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from reducecheck.core.feed import Feed
from reducecheck.core.report import counted, some
from reducecheck.core.verdict import Status
from reducecheck.engine.execute import Engine
from reducecheck.errors import CannotCheck
from reducecheck.meanings import name_of
from reducecheck.runs.check.examine import Examination, Function
from reducecheck.triage.group.findings import listed
from reducecheck.triage.imports import Imports, Misimport, isolated

_MOST_JUDGED = 1500  # ops in all the calls together, but one call is always made
_MOST_ELEMENTS = 2**22  # of the tensors in all the calls together
_OF_A_PATTERN = 3  # calls
_UNJUDGED = "the import was not judged"


def _calls(function: Function, found: Examination) -> Iterator[Feed]:
    """Yield the user's call, or else one call of each generated pattern and then a few more."""
    if function.feed:
        yield function.feed
        return
    yield from found.samples
    for feed in itertools.islice(found.job.feeds(), 2 * _OF_A_PATTERN):
        by_label: dict[str, list[int]] = {}
        for call in range(feed.calls):
            by_label.setdefault(feed.labels[call, 0], []).append(call)
        for calls in by_label.values():
            yield from map(feed.call, calls[: 0 : -max(1, len(calls) // _OF_A_PATTERN)])


def _first_wrong(imports: Imports, function: Function, found: Examination) -> Misimport | None:
    most = max(1, _MOST_JUDGED // max(1, len(imports.ops)))
    work = sum(entry.elements // max(1, entry.runs) for entry in found.dispatches)
    most = min(most, max(1, _MOST_ELEMENTS // max(1, work)))
    for feed in itertools.islice(_calls(function, found), most if found.oracle else 1):
        arguments, label = [stack[0, ...] for stack in feed.arguments], str(feed.labels[0, 0])
        if wrong := imports.first_wrong(arguments, label, by_running=not found.oracle):
            return wrong
    return None


def _notes(imports: Imports) -> tuple[list[str], str]:
    """Say what was judged, and give the weakness if some reduction was not."""
    unjudged = imports.unjudged
    reductions = [op for op in unjudged if imports.reduces(op)]
    right = Counter(map(imports.reduces, imports.right))
    notes = [
        f"imports, each judged by its front end's rules on its own operands: "
        f"{counted(right[True], 'reduction')} and {counted(right[False], 'other op')} right"
    ]
    if others := sorted({name_of(op) for op in unjudged if op not in reductions}):
        notes.append(
            f"the import of {listed(others)} was not judged, and their values were passed on"
        )
    reasons = {name_of(op): unjudged[op] for op in reductions}
    notes += [f"the import of {name} was not judged: {why}" for name, why in reasons.items()]
    return notes, f"the import of {some(reasons)} was not judged" if reasons else ""


def _weakened(found: Examination, weakness: str, *notes: str) -> Examination:
    both = ", and ".join(filter(None, [found.weakness, weakness]))
    return replace(found, weakness=both, dispatch_notes=(*found.dispatch_notes, *notes))


def judged_by_front_end(engine: Engine, function: Function, found: Examination) -> Examination:
    """`found` is what the oracle said of the imported IR."""
    model = function.model
    if not model.imported or found.verdict.status.failed or not (function.feed or found.samples):
        return found
    try:
        imports = Imports.of(engine, model.source, function.program, model.weights)
        wrong = _first_wrong(imports, function, found)
    except CannotCheck as error:
        return _weakened(found, _UNJUDGED, f"{_UNJUDGED}: {error}")
    if not wrong:
        notes, weakness = _notes(imports)
        return replace(_weakened(found, weakness, *notes), import_judged=not weakness)
    (place,) = model.source_ops.of([wrong.op])[:1] or [name_of(wrong.op)]
    if not (shown := isolated(engine, imports, wrong)):
        doubt = f"the imported IR of {place} allows a wrong result, which no compiled code gave"
        return _weakened(found, doubt, doubt)
    job, outcome, ops = shown
    assert outcome.verdict.status is Status.MISMATCH
    return replace(found, job=job, outcome=outcome, misimported=(place, ops), notes=())
