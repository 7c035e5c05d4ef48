"""Runs a model with its dispatches observed, and finds the first place where it goes wrong."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.core.report import counted
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.execute import Engine
from reducecheck.engine.expect import Expected
from reducecheck.errors import CannotCheck
from reducecheck.ir.model import Operation
from reducecheck.ir.reader import read
from reducecheck.ir.types import tensor_of
from reducecheck.load.locations import SourceOps
from reducecheck.oracle.diff import diff, verdict_of
from reducecheck.oracle.interpreter import Judgement
from reducecheck.oracle.interpreter.judgement import results_of
from reducecheck.oracle.interpreter.machine import Mode, Parameters
from reducecheck.oracle.interpreter.promises import promises_of
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.interface import Phase
from reducecheck.triage.locate.drift import Sides, apart, near, slack, types_of
from reducecheck.triage.locate.entries import Entry, entries_of
from reducecheck.triage.locate.ledger import Ledger
from reducecheck.triage.locate.observe import ENTRY, Log, logs_of, observed
from reducecheck.triage.locate.replay import DispatchRun, Replay, compared
from reducecheck.triage.locate.sites import CallSite, sites_of
from reducecheck.triage.locate.tracing import first_different

_SAMPLED_SHAPES = 2


def at_flow(engine: Engine, program: Program) -> Operation:
    """The program as the toolchain has it once its dispatches are formed. Can raise a Fault."""
    return read(engine.lowered(program, Phase.DISPATCHES, locations=True))


@dataclass(frozen=True)
class Subject:
    """A function of a user's file, with all that is known of it."""

    program: Program
    flow: Operation
    source: Operation | None  # in linalg, if the file was not already at the flow stage
    source_ops: SourceOps
    parameters: Parameters | None = None


@dataclass(frozen=True)
class Sighting:
    """One call of a function and of its observed copy."""

    feed: Feed
    outputs: Sequence[Array]  # of the untouched model
    seen: Sequence[Array]  # of the copy: its own results, and then the logs
    replay: Replay
    results: Judgement | None  # what the data flow makes of the results of the dispatches
    astray: CallSite | None  # a dispatch that ran more or less often than the data flow says
    sides: Sides

    @property
    def own(self) -> Sequence[Array]:
        return self.seen[: len(self.outputs)]

    @cached_property
    def defined(self) -> list[Array]:
        """For each result, the elements that the program does not leave uninitialised."""
        if self.results and tuple(self.results.types) == types_of(self.own):
            return [~np.broadcast_to(v.free, v.shape)[0, ...] for v in self.results.values()]
        return [np.ones(values.shape, bool) for values in self.own]

    @cached_property
    def faithful(self) -> bool:
        """Observing has not changed what the model returns."""
        return types_of(self.own) == types_of(self.outputs) and not any(
            (apart(a, b, 0) & held).any()
            for a, b, held in zip(self.own, self.outputs, self.defined, strict=True)
        )

    def verdict_by(self, expected: Expected) -> Verdict:
        """Judge the untouched model."""
        accepted = expected.accepted() if expected.accepted else ()
        stacks = [values[None] for values in self.outputs]
        return verdict_of([diff(self.feed, expected.types, accepted, stacks)])


class Where(Enum):
    INSIDE = auto()  # a dispatch is wrong on the inputs that the data flow gives it
    BEFORE = auto()  # the passes before dispatch creation change what the model computes
    BETWEEN = auto()  # the dispatches are right, and what becomes of their results is not
    HIDDEN = auto()  # the observed copy is right, and the model is not


@dataclass(frozen=True)
class Misstep:
    """The first place where one call of a model goes wrong."""

    where: Where
    verdict: Verdict  # on `step` if there is one, and else on the model's results
    sighting: Sighting
    site: CallSite | None = None
    step: DispatchRun | None = None
    expected: Expected | None = None  # of the model's results, if there is no `step`


def _refuted(where: Where, sighting: Sighting, expected: Expected | None) -> Misstep | None:
    verdict = sighting.verdict_by(expected) if expected else None
    if verdict and verdict.status is Status.MISMATCH:
        return Misstep(where, verdict, sighting, sighting.astray, expected=expected)
    return None


@dataclass
class Watch:
    """A function and its observed copy, compiled. What `examine` sees adds up in `ledger`."""

    engine: Engine
    subject: Subject
    sites: list[CallSite]
    logs: list[Log]
    copy: Program
    module: Path
    ledger: Ledger
    entries: dict[CallSite, Entry | None]  # for each dispatch that computes, if it can be called
    # The first run of each dispatch at each of its first few shapes, from which probes start.
    samples: dict[CallSite, dict[object, DispatchRun]] = field(default_factory=dict)
    first: Sighting | None = None  # of the first call
    gaps: dict[str, None] = field(default_factory=dict)  # what could not be judged, and why

    def program_of(self, entry: Entry) -> Program:
        """Without the copy's text an entry point keeps no state, so it is loaded only once."""
        takes, gives = (
            tuple(filter(None, (tensor_of(own.handed) for own in side)))
            for side in ((*entry.tensors, *entry.scalars), entry.results)
        )
        return replace(self.copy, mlir="", function=entry.name, arguments=takes, results=gives)

    def _sighted(self, feed: Feed, outputs: Sequence[Array]) -> Sighting:
        subject, program = self.subject, self.subject.program
        # It is loaded for each call, since the logs of loops would otherwise run on.
        with self.engine.loaded(self.module, self.copy) as call:
            seen = [stack[0, ...] for stack in call(feed.arguments, 1, self.copy.results)]
        promises = promises_of(program.config.flags, program.config.target)
        replay = Replay(subject.flow, Mode.BOUNDS, promises, subject.parameters)
        replay.watch(self.sites, self.logs, seen[len(outputs) :])
        results, stop = None, ""
        try:
            results = replay.judgement(results_of(replay, program.function, feed.arguments))
        except CannotCheck as error:
            stop = str(error)
        astray = replay.astray(finished=results is not None)
        self.ledger.add(replay.taken)
        for step in replay.taken:
            if len(own := self.samples.setdefault(step.site, {})) < _SAMPLED_SHAPES:
                own.setdefault(tuple(value.shape for value in step.operands), step)
        if stop:
            self.gaps[f"the data flow could not be followed to its end: {stop}"] = None
            self.ledger.unreached(stop)
        arguments = [stack[0, ...] for stack in feed.arguments]
        source = subject.source or subject.flow
        sides = Sides(source, subject.flow, program.function, arguments, subject.parameters)
        return Sighting(feed, outputs, seen, replay, results, astray, sides)

    def _between(self, sighting: Sighting) -> Misstep | None:
        results = sighting.results
        if results and compared(results, sighting.own)[0].status is Status.MISMATCH:
            return _refuted(
                Where.BETWEEN, sighting, Expected(tuple(results.types), results.accepted)
            )
        with contextlib.suppress(CannotCheck):
            if sighting.astray:
                return _refuted(
                    Where.BETWEEN, sighting, sighting.sides.around_source(sighting.defined)
                )
        return None

    def _before(self, sighting: Sighting) -> Misstep | None:
        if self.subject.source is None:
            return None
        try:
            expected = sighting.sides.drift(sighting.outputs, sighting.own, sighting.defined)
            found = _refuted(Where.BEFORE, sighting, expected)
            return found and replace(found, site=sighting.sides.first_changed(self.sites))
        except CannotCheck as error:
            self.gaps[f"the passes before dispatch creation were not judged: {error}"] = None
            return None

    def _hidden(self, sighting: Sighting) -> Misstep | None:
        right = sighting.own
        try:
            wide = sighting.sides.after
        except CannotCheck:  # then only the last rounding of each result can be allowed for
            wide = list(right)
        accepted = [
            near(at, values, slack(wide[at], values), sighting.defined[at])
            for at, values in enumerate(right)
        ]
        found = _refuted(Where.HIDDEN, sighting, Expected(types_of(right), lambda: accepted))
        if not found:
            self.gaps["the model differs from its observed copy, but only by rounding"] = None
            return None
        program, arguments = self.subject.program, sighting.sides.arguments
        step = first_different(self.engine, program, arguments, sighting.replay.taken)
        return replace(found, site=step.site if step else None)

    def examine(self, feed: Feed, outputs: Sequence[Array], in_f64: bool) -> Misstep | None:
        """Judge one call, for which the untouched model gave `outputs`. Can raise a Fault.

        Without `in_f64`, only the dispatches and the data flow are judged.
        """
        sighting = self._sighted(feed, outputs)
        if self.first is None:
            self.first = sighting
            if count := sum(int(np.sum(~held)) for held in sighting.defined):
                self.gaps[f"it leaves {counted(count, 'element')} of its results undefined"] = None
        if step := next((step for step in sighting.replay.taken if step.wrong), None):
            earlier = self._before(sighting) if in_f64 and not sighting.faithful else None
            return earlier or Misstep(Where.INSIDE, step.verdict, sighting, step.site, step)
        if (found := self._between(sighting)) or not in_f64:
            return found
        return self._before(sighting) or (None if sighting.faithful else self._hidden(sighting))


def _copy(
    engine: Engine, subject: Subject, logs: Sequence[Log], entries: dict[CallSite, Entry | None]
) -> Program:
    program, distinct = subject.program, {own.name: own for own in entries.values() if own}
    return replace(
        program, mlir=observed(subject.flow, program.function, logs, list(distinct.values())),
        function=ENTRY, reference="", results=(*program.results, *(log.tensor for log in logs)),
        config=engine.toolchain.starting_at(program.config, Phase.DISPATCHES),
    )  # fmt: skip


def _editions(
    logs: list[Log], entries: dict[CallSite, Entry | None]
) -> Iterator[tuple[list[Log], dict[CallSite, Entry | None]]]:
    """Yield what to add to the copy, and then less, for a release that cannot compile all of it."""
    yield logs, entries
    simple_logs = [log for log in logs if log.is_simple]
    simple = {site: own if own and own.is_simple else None for site, own in entries.items()}
    if (simple_logs, simple) != (logs, entries):
        yield simple_logs, simple
    if any(simple.values()):
        yield simple_logs, dict.fromkeys(entries)


@contextlib.contextmanager
def watching(engine: Engine, subject: Subject, name: str) -> Iterator[Watch]:
    """Compile the observed copy of a function that a report calls `name`. Can raise a Fault."""
    sites = sites_of(subject.flow, subject.program.function)
    ledger = Ledger.of(subject.flow, name, sites, subject.source_ops)
    with contextlib.ExitStack() as stack:
        for logs, entries in _editions(logs_of(sites), entries_of(subject.flow, sites)):
            try:
                copy = _copy(engine, subject, logs, entries)
                module = stack.enter_context(engine.compiled(copy))
                break
            except Fault as fault:
                refusal = fault
        else:
            raise refusal
        yield Watch(engine, subject, sites, logs, copy, module, ledger, entries)
