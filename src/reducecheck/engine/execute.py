"""The engine: the one place where a program is compiled, loaded, called and judged."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Feed, Witness
from reducecheck.core.program import Program
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.job import Job
from reducecheck.oracle.diff import Diff, diff, verdict_of
from reducecheck.toolchain import process
from reducecheck.toolchain.cache import ModuleCache
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.inspector import Inspector
from reducecheck.toolchain.interface import Call, Phase, Skip, Toolchain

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
    outputs: list[Array] = field(default_factory=list)  # of the last feed that was answered


class _Seen:
    """What a job's feeds have shown so far."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.diffs: list[Diff] = []
        self.witnesses: dict[str, Witness] = {}
        self.extents: set[int] = set()
        self.current: Feed | None = None
        self.outputs: list[Array] = []

    def check(self, call: Call, feed: Feed) -> Diff | None:
        """Make a feed's calls and judge them. Gives None if there is nothing to judge them by."""
        self.current, self.outputs = feed, []  # or two large results would be alive at once
        expected = self._job.expect(feed)
        self.outputs = call(feed.arguments, feed.calls, expected.types)
        if expected.accepted is None:
            return None
        found = diff(feed, expected.types, expected.accepted(), self.outputs)
        self.diffs.append(found)
        if found.symptoms and self._job.extent_of:
            self.extents.add(self._job.extent_of(feed))
        for name, at in found.first_call.items():
            if name not in self.witnesses and self._has_room(feed):
                own = [s if feed.calls == 1 else s[at : at + 1].copy() for s in self.outputs]
                self.witnesses[name] = Witness(feed.call(at), own)
        return found

    def _has_room(self, feed: Feed) -> bool:
        held = (w.nbytes for w in self.witnesses.values() if w.feed is not feed)
        return max(held, default=0) < _WITNESS_BYTES

    def outcome(self, fault: Fault | None = None) -> Outcome:
        verdict = verdict_of(self.diffs) if self.diffs else Verdict(Status.PASS)
        if fault:
            stopped = fault.verdict(verdict.checks)
            if self.current:
                self.witnesses[fault.gist] = Witness(self.current.call(0), [])
            if verdict.status is not Status.MISMATCH:
                verdict = stopped
            elif stopped.status.failed:
                # Wrong values outrank a later crash: they are the failure that nobody would notice.
                symptoms = verdict.symptoms + stopped.symptoms
                verdict = replace(verdict, symptoms=symptoms, stderr=stopped.stderr)
        return Outcome(verdict, self.witnesses, tuple(sorted(self.extents)), self.outputs)


@dataclass(frozen=True)
class Engine:
    toolchain: Toolchain
    timeout: float  # seconds, for one compile or for the calls of one feed
    cache: ModuleCache | None = None

    @contextlib.contextmanager
    def compiled(self, *programs: Program, skip: Skip = Skip.STACK_NAMES) -> Iterator[Path]:
        """Compile programs of one config into one module, or raise a Fault."""
        with process.scratch() as folder:
            toolchain, module = self.toolchain, folder / "module"
            mlir, config = "".join(program.mlir for program in programs), programs[0].config
            cache = self.cache if self.cache and self.cache.toolchain == toolchain else None
            entry = cache and cache.entry(mlir, toolchain.settings(config, skip))
            if not (cache and entry and cache.fetch(entry, module)):
                toolchain.compile(mlir, config, module, self.timeout, skip)
                if cache and entry:
                    cache.store(entry, module)
            yield module

    @contextlib.contextmanager
    def loaded(self, module: Path, program: Program) -> Iterator[Call]:
        """Load the program's function in a process of its own. Calling it can raise a Fault."""
        with self.toolchain.load(module, [program], self.timeout) as [call]:
            yield call

    def lowered(self, program: Program, phase: Phase, locations: bool = False) -> str:
        """Compile a program as far as `phase` and give its generic form, or raise a Fault."""
        return self.toolchain.lowered(program.mlir, program.config, phase, self.timeout, locations)

    def inspect(self, program: Program) -> Inspector:
        return self.toolchain.inspect(program, self.timeout)

    def judge(self, job: Job, module: Path, until: Until = never) -> Outcome:
        """Run a compiled job on its feeds."""
        seen, feeds = _Seen(job), iter(job.feeds())
        try:
            if first := next(feeds, None):  # without one, the program only had to compile
                seen.current, feeds = first, itertools.chain([first], feeds)
                del first
                with self.loaded(module, job.program) as call:
                    _run_feeds(job, feeds, call, seen, until)
        except Fault as fault:
            return seen.outcome(fault)
        return seen.outcome()

    @contextlib.contextmanager
    def judging(self, job: Job, module: Path) -> Iterator[Callable[[Feed], Outcome]]:
        """Keep a function loaded, for many feeds that are chosen one after another."""

        def judge(feed: Feed) -> Outcome:
            seen = _Seen(job)
            seen.check(call, feed)
            return seen.outcome()

        with self.loaded(module, job.program) as call:
            yield judge

    def run(self, job: Job, until: Until = never, skip: Skip = Skip.STACK_NAMES) -> Outcome:
        """Compile a job's program alone, and judge it."""
        try:
            with self.compiled(job.program, skip=skip) as module:
                return self.judge(job, module, until)
        except Fault as fault:
            return Outcome(fault.verdict())

    def with_time_for(self, programs: Sequence[Program]) -> "Engine":
        """Allow for the size of a shared module."""
        return replace(self, timeout=self.timeout + 0.5 * (len(programs) - 1))


def _run_feeds(job: Job, feeds: Iterator[Feed], call: Call, seen: _Seen, until: Until) -> None:
    for first in feeds:
        feed: Feed | None = first
        for rounds in itertools.count(1):
            if feed is None:
                break
            found = seen.check(call, feed)
            if found and until(found):
                return
            if not job.fed_back or (found and "wrong-shape" in found.symptoms):
                break
            feed = job.fed_back(feed, seen.outputs, rounds)
