"""Calls a loaded function on a job's feeds and probes, and adds up what they show."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Feed, Witness
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.expect import Expected, Prober
from reducecheck.engine.job import Job
from reducecheck.oracle.diff import Diff, diff, verdict_of
from reducecheck.oracle.power import Coverage, Power
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.interface import Call

_WITNESS_BYTES = 2**24  # of a call larger than this, only the first that fails is kept

Until = Callable[[Diff], bool]  # whether to stop after a feed with this diff


def never(_: Diff) -> bool:
    return False


@dataclass(frozen=True)
class Outcome:
    """A job's verdict, with the calls that led to it."""

    verdict: Verdict
    witnesses: dict[str, Witness] = field(default_factory=dict)  # by symptom
    failed_extents: tuple[int, ...] = ()
    outputs: list[Array] = field(default_factory=list)  # of the last feed that was no probe
    power: Power = field(default_factory=Power)


def _shapes(feed: Feed) -> list[tuple[int, ...]]:
    return [stack.shape[1:] for stack in feed.arguments]


class Trial:
    """What a job's calls have shown so far."""

    def __init__(self, job: Job) -> None:
        self.current: Feed | None = None
        self._job = job
        self._diffs: list[Diff] = []
        self._probe_diffs: list[Diff] = []
        self._witnesses: dict[str, Witness] = {}
        self._extents: set[int] = set()
        self._outputs: list[Array] = []
        self._ordinary: Feed | None = None  # the first call, at whose shapes power is measured
        self._coverage = Coverage(())
        self._power = Power()

    def _judged(self, feed: Feed, expected: Expected, outputs: list[Array]) -> Diff:
        assert expected.accepted
        if self._ordinary is None:
            results = expected.types[: -len(feed.arguments) if self._job.program.echo else None]
            self._ordinary, self._coverage = feed.call(0), Coverage(results)
        accepted, measured = expected.accepted(), self._coverage.types
        if _shapes(feed) == _shapes(self._ordinary) and expected.types[: len(measured)] == measured:
            accepted = self._coverage.noting(accepted)
        found = diff(feed, expected.types, accepted, outputs)
        if found.symptoms and self._job.extent_of:
            self._extents.add(self._job.extent_of(feed))
        for name, at in found.first_call.items():
            if name not in self._witnesses and self._has_room(feed):
                own = [s if feed.calls == 1 else s[at : at + 1].copy() for s in outputs]
                self._witnesses[name] = Witness(feed.call(at), own)
        return found

    def _has_room(self, feed: Feed) -> bool:
        held = (w.nbytes for w in self._witnesses.values() if w.feed is not feed)
        return max(held, default=0) < _WITNESS_BYTES

    def check(self, call: Call, feed: Feed) -> Diff | None:
        """Make a feed's calls and judge them. Gives None if there is nothing to judge them by."""
        self.current, self._outputs = feed, []  # or two large results would be alive at once
        expected = self._job.expect(feed)
        self._outputs = call(feed.arguments, feed.calls, expected.types)
        if expected.accepted is None:
            return None
        self._diffs.append(self._judged(feed, expected, self._outputs))
        return self._diffs[-1]

    def _probe(self, call: Call, prober: Prober, ordinary: Feed) -> None:
        """Stop at the first probe that fails, since the others would only say so again."""
        probes = prober(ordinary, lambda: not self._coverage.unconstrained)
        for feed in self._job.portions(probes.feeds()):
            self.current, expected = feed, self._job.expect(feed)
            found = self._judged(feed, expected, call(feed.arguments, feed.calls, expected.types))
            self._probe_diffs.append(found)
            if found.symptoms:
                return
        self._power = Power(gap=probes.gap, unreached=probes.unreached)

    def run(self, call: Call, feeds: Iterable[Feed], until: Until) -> None:
        job = self._job
        for first in feeds:
            feed: Feed | None = first
            for rounds in itertools.count(1):
                if feed is None:
                    break
                found = self.check(call, feed)
                if found and until(found):
                    return
                if not job.fed_back or (found and "wrong-shape" in found.symptoms):
                    break
                feed = job.fed_back(feed, self._outputs, rounds)
        if job.prober and self._ordinary and not any(own.symptoms for own in self._diffs):
            self._probe(call, job.prober, self._ordinary)

    def _verdict(self, power: Power) -> Verdict:
        """Probes count among the checks only where they decide the verdict."""
        if not self._diffs:
            return Verdict(Status.PASS)
        verdict = verdict_of(self._diffs)
        if not verdict.checks or any(own.symptoms for own in self._probe_diffs):
            verdict = verdict_of(self._diffs + self._probe_diffs)
        if verdict.status is not Status.PASS:
            return verdict
        return replace(verdict, probes=power.probes, weakness=power.weakness)

    def outcome(self, fault: Fault | None = None) -> Outcome:
        power = replace(
            self._power, elements=self._coverage.elements,
            unconstrained=self._coverage.unconstrained,
            probes=sum(len(own.checked) for own in self._probe_diffs),
        )  # fmt: skip
        verdict = self._verdict(power)
        if fault:
            stopped = fault.verdict(verdict.checks)
            if self.current:
                self._witnesses[fault.gist] = Witness(self.current.call(0), [])
            if verdict.status is not Status.MISMATCH:
                verdict = stopped
            elif stopped.status.failed:
                # Wrong values outrank a later crash: they are the failure that nobody would notice.
                symptoms = verdict.symptoms + stopped.symptoms
                verdict = replace(verdict, symptoms=symptoms, stderr=stopped.stderr)
        extents = tuple(sorted(self._extents))
        return Outcome(verdict, self._witnesses, extents, self._outputs, power)
