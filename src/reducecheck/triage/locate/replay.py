"""Follows a model's data flow, and judges each dispatch on the inputs that it really had.

After each dispatch the interpreter goes on from what the dispatch was seen to give, and not from
its own bounds. So bounds never pile up, and one wrong dispatch does not make the later ones wrong.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, Shape
from reducecheck.core.feed import Feed
from reducecheck.core.verdict import Status, Verdict
from reducecheck.errors import CannotCheck
from reducecheck.ir.edit.build import INDEX
from reducecheck.ir.model import Operation
from reducecheck.oracle.accepted import Accepted
from reducecheck.oracle.diff import diff, verdict_of
from reducecheck.oracle.interpreter import Judgement
from reducecheck.oracle.interpreter.judgement import chunks_of
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.ops.flow import result_shapes
from reducecheck.oracle.interpreter.terms import Lazy, forced
from reducecheck.oracle.interpreter.values import Bounded, uninitialised
from reducecheck.oracle.power import Coverage
from reducecheck.triage.locate.observe import Log
from reducecheck.triage.locate.sites import CallSite, is_arithmetic, is_tensor


@dataclass(frozen=True, eq=False)
class DispatchRun:
    """One run of one dispatch."""

    site: CallSite
    operands: list[Bounded]
    results: dict[int, Array]  # those that were observed, by position
    verdict: Verdict
    constrained: int = 0
    elements: int = 0  # of `results`, without those that the dispatch leaves unwritten
    scalars: tuple[Array, ...] = ()  # the values of `site.scalars`
    unwritten: dict[int, Any] = field(default_factory=dict)  # marks in each of `results`

    @property
    def arguments(self) -> list[Array]:
        return [value.best[0, ...] for value in self.operands[self.site.op.segments[1]]]

    @property
    def wrong(self) -> bool:
        return self.verdict.status is Status.MISMATCH

    @property
    def tensors(self) -> dict[str, Bounded]:
        """Its distinct tensor operands, by name."""
        pairs = zip(self.site.op.operands, self.operands, strict=True)
        return {value.name: own for value, own in pairs if is_tensor(value)}

    @property
    def is_known(self) -> bool:
        """Whether all that went in and came out is known bit for bit, and the oracle has run it."""
        seen = len(self.results) == len(self.site.op.results)
        return (
            seen
            and len(self.unwritten) == len(self.results)
            and all(np.all(own.known()) for own in self.operands)
        )

    def call_alone(self) -> Feed:
        """Give the arguments with which the dispatch's entry point repeats this run."""
        arguments = [own.best[0, ...] for own in self.tensors.values()]
        for value, number in zip(self.site.scalars, self.scalars, strict=True):
            if value.type == INDEX and not 0 <= number <= DTYPES["i32"].limits[1]:
                raise CannotCheck(f"it is passed the index {number}")
            arguments.append(number.astype(np.int32) if value.type == INDEX else number)
        return Feed.single(arguments, "captured")


def compared(judgement: Judgement, outputs: Sequence[Array]) -> tuple[Verdict, int]:
    """Judge the tensors of one call, and count their constrained elements."""
    stacks, coverage = [output[None] for output in outputs], Coverage(judgement.types)
    accepted = coverage.noting(judgement.accepted())
    verdict = verdict_of([diff(Feed.single([], "input"), judgement.types, accepted, stacks)])
    return verdict, coverage.elements - coverage.unconstrained


@dataclass
class Replay(Execution):
    """A run of a module at the flow stage. `logs` holds what is left to read of each log."""

    sites: dict[Operation, CallSite] = field(default_factory=dict)
    logs: dict[tuple[Operation, int], Array] = field(default_factory=dict)
    taken: list[DispatchRun] = field(default_factory=list)
    short: CallSite | None = None  # a dispatch whose log has run out
    scalars: dict[tuple[int, str], Any] = field(default_factory=dict)  # by call depth and name

    def watch(
        self, sites: Sequence[CallSite], logs: Sequence[Log], contents: Sequence[Array]
    ) -> None:
        self.sites = {site.op: site for site in sites}
        for log, values in zip(logs, contents, strict=True):
            # Only the lowest bit of an i1 counts.
            values = log.dtype.from_storage(values.reshape(-1).view(np.uint8))
            self.logs[log.site.op, log.result] = values if log.site.once else values[1:]

    def astray(self, finished: bool) -> CallSite | None:
        """Find a dispatch that ran more or less often than the data flow says."""
        unread = (self.sites[op] for (op, _), rest in self.logs.items() if finished and rest.size)
        return self.short or next(unread, None)

    def _read(self, op: Operation, position: int, shape: Shape) -> Array:
        values, self.logs[op, position] = np.split(self.logs[op, position], [math.prod(shape)])
        if values.size < math.prod(shape):
            self.short = self.sites[op]
            raise CannotCheck(f"{self.short.name} ran less often than the program says")
        return values.reshape(shape)

    def judgement(self, results: list[Lazy]) -> Judgement:
        return Judgement(results, 1, [self], lambda _: self.judgement(results))

    def verdict_on(
        self, op: Operation, operands: Sequence[Any], seen: dict[int, Array]
    ) -> tuple[list[Lazy], Verdict, int]:
        """Give a dispatch's bounds, the verdict on `seen`, and the elements constrained."""
        self.steps, self.reduced = 0, {}
        bounds = super().execute(op, operands)
        if not seen:
            return bounds, Verdict.unjudged("its result could not be observed"), 0
        judgement = self.judgement([bounds[position] for position in seen])
        return bounds, *compared(judgement, list(seen.values()))

    def accepted_in_logs(
        self, step: DispatchRun, positions: dict[int, int], right: Sequence[Lazy] = ()
    ) -> Iterator[Accepted]:
        """Bound one step's share of its logs. `positions` are theirs among the outputs.

        `right` replaces the oracle's bounds, for the first run of a site.
        """
        before = [] if right else self.taken[: self.taken.index(step)]
        earlier = [other for other in before if other.site is step.site]
        with np.errstate(all="ignore"):
            bounds = list(map(forced, right or super().execute(step.site.op, step.operands)))
        for result, position in positions.items():
            start = (not step.site.once) + sum(other.results[result].size for other in earlier)
            for chunk in chunks_of(bounds[result].reshaped((1, -1)), position, 1):
                yield replace(chunk, first_row=start + chunk.first_row)

    def execute(self, op: Operation, operands: Sequence[Any]) -> Any:
        if self.loops is None and (op in self.sites or is_arithmetic(op)):
            pairs = zip(op.operands, operands, strict=True)
            self.scalars.update(((self.depth, v.name), x) for v, x in pairs if not is_tensor(v))
        if op not in self.sites:
            return super().execute(op, operands)
        known, steps = [forced(value) for value in operands], self.steps
        shapes = result_shapes(self, op, known[op.segments[3]])
        seen = {
            i: self._read(op, i, shape) for i, shape in enumerate(shapes) if (op, i) in self.logs
        }
        try:
            results, verdict, constrained = self.verdict_on(op, known, seen)
            unwritten = {at: getattr(results[at], "free", np.False_) for at in seen}
        except CannotCheck as error:
            results = [
                uninitialised(self.dtype(result.type), (1, *shape))
                for result, shape in zip(op.results, shapes, strict=True)
            ]
            verdict, constrained, unwritten = Verdict.unjudged(str(error)), 0, {}
        self.steps = steps + 1
        elements = 0
        for position, values in seen.items():
            bounds, exact = results[position], Bounded(results[position].dtype, values[None])
            # What a dispatch leaves unwritten need not be the same in a copy, or on another run.
            if verdict.checks and isinstance(bounds, Bounded):
                exact = exact.flagged(free=bounds.free)
            results[position] = exact
            elements += values.size - int(np.count_nonzero(exact.free))
        site = self.sites[op]
        scalars = tuple(forced(self.scalars[self.depth, v.name]).best[0, ...] for v in site.scalars)
        self.taken.append(
            DispatchRun(site, known, seen, verdict, constrained, elements, scalars, unwritten)
        )
        return results


def wrong_buffer(replay: Replay, step: DispatchRun, tries: int = 24) -> str:
    """Look for another tensor that, in place of an argument, explains what a dispatch gave."""
    op, earlier = step.site.op, replay.taken[: replay.taken.index(step)]
    first = op.segments[1].start
    arguments = step.operands[op.segments[1]]
    guesses: list[tuple[dict[int, Bounded], str]] = []
    for i, own in enumerate(arguments):
        for j, other in enumerate(arguments[:i]):
            if (own.shape, own.dtype) == (other.shape, other.dtype) and own.best.ndim > 1:
                guesses.append(({i: other, j: own}, f"its arguments {j} and {i} were swapped"))
    for before in reversed(earlier):
        for i, own in enumerate(arguments):
            for values in (*before.results.values(), *before.arguments):
                if (values.size, values.dtype) == (own.best.size, own.best.dtype) and values.ndim:
                    side = (
                        "a result"
                        if any(values is r for r in before.results.values())
                        else "an argument"
                    )
                    other = Bounded(own.dtype, values.reshape(own.shape))
                    guesses.append(
                        ({i: other}, f"its argument {i} were {side} of {before.site.name}")
                    )
    for changes, words in guesses[:tries]:
        operands = [changes.get(at - first, value) for at, value in enumerate(step.operands)]
        try:
            with np.errstate(all="ignore"):
                _, verdict, constrained = replay.verdict_on(op, operands, step.results)
        except CannotCheck:
            continue
        if verdict.status is Status.PASS and constrained >= step.constrained:
            return f"what it gave would be right if {words}"
    return ""
