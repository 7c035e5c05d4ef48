"""Puts the shrinker's candidates to the oracle and then to the compiler, several to a module."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.core.verdict import Stage, Status, Verdict
from reducecheck.engine.execute import Engine, Outcome
from reducecheck.engine.expect import interpreted
from reducecheck.engine.job import Job
from reducecheck.errors import BadInput
from reducecheck.ir.custom import readable
from reducecheck.ir.model import Value
from reducecheck.ir.printer import printed_bare, stands_alone
from reducecheck.ir.types import tensor_of
from reducecheck.oracle.interpreter import judge
from reducecheck.toolchain.fault import Fault
from reducecheck.triage.case import Case
from reducecheck.triage.shrink.ir.sample import UNDEFINED, Sample

_MODULE_SIZES = (1, 6, 12)  # the boldest candidate goes alone, as it often fails
_MOST_IN_MODULE = 24
_LEAST_TIMEOUT = 10  # seconds that a compile may take, however little of the budget is left


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Style:
    """How the candidates from one start are printed and vetted."""

    generic: bool = False
    verified: bool = True  # the installed IREE reads the start, so it must read the candidates
    judged: bool = True  # the oracle reads the start, so it must find the candidates well defined
    defined: bool = True  # no result of the start is poison, so none of a candidate's may be


@dataclass(frozen=True)
class Seen:
    """A sample that failed when it was compiled alone."""

    sample: Sample
    job: Job
    outcome: Outcome


def tensors_of(values: Sequence[Value]) -> tuple[Tensor, ...]:
    return tuple(filter(None, (tensor_of(value.type) for value in values)))


class Trials:
    def __init__(
        self, engine: Engine, case: Case, failure: Verdict, seconds: float,
        on_better: Callable[[Seen], None],
    ) -> None:  # fmt: skip
        self._engine, self._case, self._on_better = engine, case, on_better
        self._deadline = time.monotonic() + seconds
        self.failure, self.style, self.compiles = failure, Style(), 0
        self.any_wrong_values = False  # they count as the failure, whatever their symptom
        self.best: Seen | None = None
        self.last = failure  # of the last sample that was compiled alone
        self.otherwise_wrong: Sample | None = None  # the first to give other wrong values

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime

    @property
    def engine(self) -> Engine:
        """Give the engine for one more compile. A hang needs its whole timeout to show."""
        self.check_time()
        self.compiles += 1
        if self.failure.status is Status.TIMEOUT:
            return self._engine
        left = max(_LEAST_TIMEOUT, self._deadline - time.monotonic())
        return replace(self._engine, timeout=min(self._engine.timeout, left))

    def feed(self, sample: Sample) -> Feed | None:
        graph, original = sample.graph, self._case.feed
        if graph.inputs is None or not self.style.judged:
            return None
        label = str(original.labels.flat[0]) if original and original.labels.size else "captured"
        arguments: list[Array] = [np.array(graph.inputs[v.name]) for v in graph.arguments]
        return Feed.single(arguments, label)

    def job(self, sample: Sample, name: str = "") -> Job:
        """Raises BadInput if the sample is not valid MLIR."""
        original, graph = self._case.program, sample.graph
        module = graph.module(name or original.function)
        text = readable(module, name and f"{name}_") if self.style.verified else ""
        program = Program(
            printed_bare(module) if self.style.generic else text, name or original.function,
            tensors_of(graph.arguments), tensors_of(graph.results), sample.config, original.echo,
        )  # fmt: skip
        feed = self.feed(sample)
        return Job(program, lambda: [feed] if feed else [], interpreted(module, program))

    def has_poison(self, sample: Sample) -> bool | None:
        """Tell whether a result is left undefined. Gives None if running it is undefined."""
        if feed := self.feed(sample):
            with contextlib.suppress(*UNDEFINED):
                judgement = judge(
                    sample.graph.module("f"),
                    "f",
                    feed,
                    sample.config.flags,
                    target=sample.config.target,
                )
                values = judgement.values()
                if judgement.undefined:
                    return None
                return any(np.any(value.free) for value in values)
        return None

    def _is_fair(self, sample: Sample) -> bool:
        self.check_time()
        try:
            self.job(sample)
        except BadInput:
            return False
        if not self.style.judged:
            return bool(sample.graph.ops)
        poison = self.has_poison(sample)
        return (
            bool(sample.graph.results)
            and poison is not None
            and not (poison and self.style.defined)
        )

    def _shows(self, sample: Sample, outcome: Outcome) -> bool:
        verdict, failure = outcome.verdict, self.failure
        shown = verdict.shows(failure.status, failure.symptom) and verdict.stage is failure.stage
        if not shown and verdict.status is Status.MISMATCH:
            if self.any_wrong_values and failure.status is Status.MISMATCH:
                return True
            self.otherwise_wrong = self.otherwise_wrong or sample
        return shown

    def _only_compiled(self, job: Job) -> Job:
        return replace(job, feeds=list) if self.failure.stage is Stage.COMPILE else job

    def fails(self, sample: Sample) -> bool:
        job = self.job(sample)
        outcome = self.engine.run(self._only_compiled(job))
        self.last = outcome.verdict
        if shown := self._shows(sample, outcome):
            self.best = Seen(sample, job, outcome)
            self._on_better(self.best)
        return shown

    def first_failing(self, candidates: Iterator[Sample]) -> Sample | None:
        fair = filter(self._is_fair, candidates)
        for size in itertools.chain(_MODULE_SIZES, itertools.repeat(_MOST_IN_MODULE)):
            samples = list(itertools.islice(fair, size))
            if not samples:
                break
            if found := self._first(samples):
                return found
        return None

    def _first(self, samples: Sequence[Sample]) -> Sample | None:
        if len(samples) == 1:
            return samples[0] if self.fails(samples[0]) else None
        together = all(stands_alone(sample.graph.module("f")) for sample in samples)
        if together and len({sample.config for sample in samples}) == 1:
            with contextlib.suppress(Fault):
                return self._first_in_module(samples)
        half = len(samples) // 2
        return self._first(samples[:half]) or self._first(samples[half:])

    def _first_in_module(self, samples: Sequence[Sample]) -> Sample | None:
        """Samples that differ only in their inputs share a function."""
        names: dict[str, str] = {}
        jobs = [
            self.job(s, names.setdefault(self.job(s).program.mlir, f"k{len(names)}"))
            for s in samples
        ]
        programs = list({job.program.function: job.program for job in jobs}.values())
        engine = self.engine.with_time_for(programs)
        with engine.compiled(*programs) as module:
            for sample, job in zip(samples, jobs, strict=True):
                self.check_time()
                if self.failure.stage is Stage.COMPILE:
                    break
                if self._shows(sample, engine.judge(job, module)) and self.fails(sample):
                    return sample
        return None
