"""Many programs in one module, which is several times cheaper than a module for each.

A program that fails in a batch is run again alone. If it then passes, the failure still stands:
either it needs the other functions, as it would in a real model, or it is intermittent.
"""

import bisect
import contextlib
import itertools
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from reducecheck.core.program import Program
from reducecheck.core.report import Result
from reducecheck.core.verdict import Stage, Status
from reducecheck.engine.execute import Engine, Outcome
from reducecheck.engine.job import Settings, job_for
from reducecheck.generate.source import Source, programs_of
from reducecheck.toolchain.cache import ModuleCache
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.interface import SOURCE_NAME, Skip, Toolchain

_FEW = 6  # a failed batch no larger than this is not worth halving
_SLOWER = 10  # a batch hangs only if it takes this many times as long as its programs alone
_WITNESS_BYTES = 2**18  # larger ones are found again when they are needed, unless they are rare


def skippable(sources: Sequence[Source]) -> Skip:
    """Give the work that the compile of a batch can do without."""
    usual = Skip.STACK_NAMES | Skip.DEBUG_SYMBOLS
    tests_host_code = any(source.tests_host_code for source in sources)
    return usual if tests_host_code else usual | Skip.HOST_OPTIMISATION


def _named_in(fault: Fault, programs: Sequence[Program]) -> set[int]:
    """Find the programs that a failed compile points at, by line or by the name of a dispatch."""
    if linked := {at for at, own in enumerate(programs) if own.function in fault.functions}:
        return linked
    ends = list(itertools.accumulate(program.mlir.count("\n") for program in programs))
    lines = re.findall(rf"{re.escape(SOURCE_NAME)}:(\d+):\d+: error", fault.stderr)
    found = (bisect.bisect_left(ends, int(line)) for line in lines)
    return {index for index in found if index < len(programs)}


@contextlib.contextmanager
def _naming(source: Source) -> Iterator[None]:
    """Add the source's id to an error that stops the sweep, so that it can be replayed alone."""
    try:
        yield
    except Exception as error:
        error.add_note(f"(at {source.id})")
        raise


@dataclass
class CompileRecord:
    """Which kinds of source have mostly failed to compile. Those are kept out of batches."""

    scores: Counter[object] = field(default_factory=Counter)

    def note(self, source: Source, compiled: bool) -> None:
        for kind in source.kinds():
            self.scores[kind] = max(-2, min(2, self.scores[kind] + (-1 if compiled else 1)))

    def doubts(self, source: Source) -> bool:
        return any(self.scores[kind] > 0 for kind in source.kinds())


@dataclass(frozen=True)
class Batcher:
    """Turns sources into results. It learns from each batch, so one is kept for a whole sweep."""

    toolchain: Toolchain
    settings: Settings
    cache: ModuleCache | None = None
    record: CompileRecord = field(default_factory=CompileRecord)

    @property
    def _engine(self) -> Engine:
        return Engine(self.toolchain, self.settings.timeout, self.cache)

    def _result(self, source: Source, outcome: Outcome, seconds: float) -> Result:
        return Result(
            source.id, outcome.verdict, source.parameters, tuple(source.extents()),
            tuple(source.patterns(self.settings.patterns)), outcome.failed_extents,
            seconds=round(seconds, 3), witness=outcome.witnesses.get(outcome.verdict.symptom),
        )  # fmt: skip

    def alone(self, source: Source) -> Result:
        start = time.monotonic()
        with _naming(source):
            outcome = self._engine.run(job_for(source, self.settings))
        self.record.note(source, outcome.verdict.stage is not Stage.COMPILE)
        result = self._result(source, outcome, time.monotonic() - start)
        large = result.witness and result.witness.nbytes > _WITNESS_BYTES
        return replace(result, witness=None) if large else result

    def __call__(self, sources: Sequence[Source]) -> Iterator[Result]:
        """Yield one result for each source, as soon as it is settled."""
        rest = []
        for source in sources:
            if self.record.doubts(source):
                yield self.alone(source)
            else:
                rest.append(source)
        if len(rest) < 2:
            yield from map(self.alone, rest)
            return
        programs, start = programs_of(rest), time.monotonic()
        engine = self._engine.with_time_for(programs)
        with contextlib.ExitStack() as stack:
            try:
                skip = skippable(rest) | Skip.FAILING_PROGRAMS
                module = stack.enter_context(engine.compiled(*programs, skip=skip))
            except Fault as fault:
                yield from self._after_failed_compile(rest, programs, fault)
                return
            share = (time.monotonic() - start) / len(rest)
            for source, program in zip(rest, programs, strict=True):
                yield self._in_batch(source, program, module, rest, share)

    def _in_batch(
        self, source: Source, program: Program, module: Path, batch: Sequence[Source], share: float
    ) -> Result:
        job, start = job_for(source, self.settings, program), time.monotonic()
        with _naming(source):
            outcome = self._engine.judge(job, module, until=lambda found: bool(found.symptoms))
        result = self._result(source, outcome, share + time.monotonic() - start)
        if result.status is Status.UNSUPPORTED and result.verdict.stderr:
            return self.alone(source)  # the runner may have refused the module for another's sake
        if not result.status.failed:
            return result
        alone = self.alone(source)
        return alone if alone.status.failed else replace(result, batch=tuple(s.id for s in batch))

    def _after_failed_compile(
        self, sources: list[Source], programs: list[Program], fault: Fault
    ) -> Iterator[Result]:
        named = _named_in(fault, programs)
        if fault.status is Status.TIMEOUT or (not named and len(sources) <= _FEW):
            named = set(range(len(sources)))
        rest = [source for index, source in enumerate(sources) if index not in named]
        parts = [rest] if named else [rest[: len(rest) // 2], rest[len(rest) // 2 :]]
        results = itertools.chain(
            (self.alone(sources[index]) for index in sorted(named)), *map(self, parts)
        )
        # Results are held back until one of them accounts for the batch's failure.
        held = []
        for result in results:
            held.append(result)
            if result.verdict.stage is Stage.COMPILE and result.status is fault.status:
                yield from itertools.chain(held, results)
                return
        yield from self._only_together(sources, held, fault)

    def _only_together(
        self, sources: list[Source], results: list[Result], fault: Fault
    ) -> Iterator[Result]:
        """No part of a batch fails to compile as the whole did, so the whole is to blame."""
        compiling = {r.id for r in results if r.verdict.stage is not Stage.COMPILE}
        together = [source for source in sources if source.id in compiling]
        seen: Fault | None = fault
        if len(together) < len(sources) or fault.status is Status.TIMEOUT:
            patience = max(self.settings.timeout, _SLOWER * sum(r.seconds for r in results))
            seen = self._compile_fault(together, patience) if len(together) > 1 else None
        for result in results:
            if seen and seen.status.failed and result.id in compiling and not result.status.failed:
                batch = tuple(source.id for source in together)
                result = replace(result, verdict=seen.verdict(), batch=batch)
            yield result

    def _compile_fault(self, sources: Sequence[Source], timeout: float) -> Fault | None:
        try:
            with Engine(self.toolchain, timeout).compiled(*programs_of(sources)):
                return None
        except Fault as fault:
            return fault


def run_alone(toolchain: Toolchain, source: Source, settings: Settings) -> Result:
    return Batcher(toolchain, settings).alone(source)
