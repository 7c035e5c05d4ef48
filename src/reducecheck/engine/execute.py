"""The engine: the one place where a program is compiled, loaded, called and judged."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.engine.job import Job
from reducecheck.engine.trial import Outcome, Trial, Until, never
from reducecheck.toolchain import process
from reducecheck.toolchain.cache import ModuleCache
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.inspector import Inspector
from reducecheck.toolchain.interface import Call, Phase, Skip, Toolchain

__all__ = ["Engine", "Outcome"]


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
            text = "".join(own.mlir + own.config.schedule + own.config.pipeline for own in programs)
            cache = self.cache if self.cache and self.cache.toolchain == toolchain else None
            entry = cache and cache.entry(text, toolchain.settings(programs[0].config, skip))
            if not (cache and entry and cache.fetch(entry, module)):
                toolchain.compile(programs, module, self.timeout, skip)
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
        """Run a compiled job on its feeds, and then on its probes."""
        trial, feeds = Trial(job), job.portions(job.feeds())
        try:
            if first := next(feeds, None):  # without one, the program only had to compile
                trial.current, feeds = first, itertools.chain([first], feeds)
                del first
                with self.loaded(module, job.program) as call:
                    trial.run(call, feeds, until)
        except Fault as fault:
            return trial.outcome(fault)
        return trial.outcome()

    @contextlib.contextmanager
    def judging(self, job: Job, module: Path) -> Iterator[Callable[[Feed], Outcome]]:
        """Keep a function loaded, for many feeds that are chosen one after another."""

        def judge(feed: Feed) -> Outcome:
            trial = Trial(job)
            trial.check(call, feed)
            return trial.outcome()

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
