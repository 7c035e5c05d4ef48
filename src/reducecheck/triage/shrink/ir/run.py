"""Shrinks a failing case to a small one with the same symptom."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from reducecheck.core.feed import Feed, Witness
from reducecheck.core.verdict import Stage, Status, Verdict
from reducecheck.engine.execute import Engine
from reducecheck.errors import heed
from reducecheck.ir.edit.axes import Axes
from reducecheck.ir.edit.summary import kind_of_step, summary_of_step
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.machine import Parameters
from reducecheck.triage.case import Case
from reducecheck.triage.shrink.ir.sample import Sample
from reducecheck.triage.shrink.ir.shrunk import Ending, Shrunk
from reducecheck.triage.shrink.ir.starts import places_in, starts
from reducecheck.triage.shrink.ir.trials import OutOfTime, Seen, Style, Trials
from reducecheck.triage.shrink.loop import Pass, shrink
from reducecheck.triage.shrink.values import round_values

SHRINK_SECONDS = 120
_UNREAD = Status.UNSUPPORTED, Stage.COMPILE
_FEW_STEPS = 12  # more are rarely needed for a fault, and only hand its wrong values on
_MANY_STEPS = 40  # past these, trying each one alone takes longer than halving

_CUTS: tuple[Pass[Sample], ...] = (
    Sample.fewer_results, Sample.fewer_steps, Sample.fewer_flags, Sample.static, Sample.bypasses,
    Sample.fewer_weights,
)  # fmt: skip


class _Shrinking:
    def __init__(
        self, engine: Engine, case: Case, verdict: Verdict, seconds: float,
        progress: Callable[[Shrunk], None] | None,
    ) -> None:  # fmt: skip
        self._case, self._verdict, self._progress = case, verdict, progress
        self.trials = Trials(engine, case, verdict, seconds, self._report)
        self._steps: tuple[Operation, ...] = ()  # of the start

    def _report(self, _: Seen) -> None:
        if self._progress:
            self._progress(self.result(Ending.OUT_OF_TIME))

    def result(self, ending: Ending) -> Shrunk:
        trials, best = self.trials, self.trials.best
        if best is None:
            ending = Ending.UNCHANGED if ending is Ending.MINIMAL else ending
            return Shrunk(self._case, self._verdict, compiles=trials.compiles, ending=ending)
        feed = next(iter(best.job.feeds()), None) if self._case.feed else None
        outputs, graph = best.outcome.outputs, best.sample.graph
        steps, made = graph.steps, graph.makers.keys()
        kept = (at for at, op in enumerate(self._steps) if any(v.name in made for v in op.results))
        return Shrunk(
            Case.of(best.job, Witness(feed, outputs) if feed else None),
            best.outcome.verdict.led_by(trials.failure.symptom), tuple(outputs), max(1, len(steps)),
            max(map(math.prod, filter(None, best.sample.shapes)), default=0), trials.compiles,
            ending, tuple(kind_of_step(graph, op) for op in steps),
            tuple(summary_of_step(graph, op) for op in steps), tuple(kept),
        )  # fmt: skip

    def _shorter(self, sample: Sample) -> Iterator[Sample]:
        best, results = self.trials.best, sample.graph.results
        example = best.outcome.verdict.led_by(self.trials.failure.symptom).example if best else None
        if example is None or example.result >= len(results):
            return sample.shorter({})
        return sample.shorter(
            dict(zip(Axes.of(results[example.result]), example.index, strict=False))
        )

    def _shrink(self, start: Sample, passes: Sequence[Pass[Sample]]) -> None:
        shrink(start, passes, lambda sample: sample.order, self.trials.first_failing)

    def _still_fails(self, sample: Sample, style: Style) -> bool:
        """Try a sample, and again in generic form if the toolchain cannot read its custom form."""
        trials = self.trials
        trials.style = style
        if trials.fails(sample):
            return True
        if style.generic or (trials.last.status, trials.last.stage) != _UNREAD:
            return False
        return self._still_fails(sample, replace(style, generic=True))

    def _start(self, parameters: Parameters | None) -> None:
        """Find a form of the program that still fails, and then an island of it that does."""
        trials, start = self.trials, None
        for sample, style in starts(trials, self._case, parameters):
            if self._still_fails(sample, style):
                start = sample, trials.style
                break
            if trials.failure.status is Status.MISMATCH:  # a whole model's bounds prove little
                start = start or (sample, trials.style)
        if start:
            trials.style, trials.otherwise_wrong = start[1], None
            self._steps = start[0].graph.steps
            self._shrink(start[0], self._first_cuts(start[0]))
            self._settle_for_the_cause()

    def _first_cuts(self, start: Sample) -> list[Pass[Sample]]:
        """A large program that does not compile is cut at its diagnostic, and later by halves."""
        places = places_in(self._verdict)
        if self._verdict.stage is Stage.COMPILE and len(start.graph.steps) > _MANY_STEPS:
            return [lambda sample: sample.islands_at(places)]
        return [Sample.islands]

    def _settle_for_the_cause(self) -> None:
        """Switch to a small part with other wrong values. Later ops can change how they look."""
        trials, cause = self.trials, self.trials.otherwise_wrong
        large = trials.best is None or len(trials.best.sample.graph.steps) > _FEW_STEPS
        if cause and large and trials.failure.status is Status.MISMATCH:
            verdict = trials.engine.run(trials.job(cause)).verdict
            if verdict.status is Status.MISMATCH:
                trials.failure = verdict
                trials.fails(cause)

    def _respell(self, sample: Sample) -> None:
        """Go back to the custom form, if what needed the generic form has been cut away."""
        trials, style = self.trials, self.trials.style
        if style.generic:
            trials.style = replace(style, generic=False, verified=True)
            if not trials.first_failing(iter([sample])):
                trials.style = style

    def _round_values(self, best: Seen) -> None:
        trials, symptom = self.trials, self.trials.failure.symptom

        def in_time(feed: Feed) -> Feed:
            trials.check_time()
            return feed

        found = round_values(
            trials.engine, best.job, best.outcome.witnesses[symptom], symptom, in_time
        )
        graph = best.sample.graph
        stacks = zip(graph.arguments, found.feed.arguments, strict=True)
        inputs = {value.name: stack[0, ...] for value, stack in stacks}
        rounded = Sample(replace(graph, inputs=inputs), best.sample.config)
        trials.first_failing(iter([rounded]))

    def cut(self) -> None:
        self.trials.any_wrong_values = True
        self._start(None)
        if self.trials.best:
            self._shrink(self.trials.best.sample, [*_CUTS, Sample.simpler_bodies])

    def shrink(self, parameters: Parameters | None) -> None:
        self._start(parameters)
        if self.trials.best:
            rest = [self._shorter, Sample.lower_ranks, Sample.simpler_bodies, Sample.plainer]
            self._shrink(self.trials.best.sample, [*_CUTS, *rest])
            self._respell(self.trials.best.sample)
        if self.trials.best and self.trials.failure.status is Status.MISMATCH:
            self._round_values(self.trials.best)

    def until_stopped(self, work: Callable[[], None]) -> Shrunk:
        try:
            work()
        except OutOfTime:
            return self.result(Ending.OUT_OF_TIME)
        except KeyboardInterrupt as interrupt:
            heed(interrupt)
            return self.result(Ending.INTERRUPTED)
        return self.result(Ending.MINIMAL)


def shrink_case(
    engine: Engine, case: Case, verdict: Verdict, *, seconds: float = SHRINK_SECONDS,
    parameters: Parameters | None = None, progress: Callable[[Shrunk], None] | None = None,
) -> Shrunk:  # fmt: skip
    """Make the smallest case that shows the main symptom of `verdict`, within `seconds`.

    `progress` is given each better case. A KeyboardInterrupt ends the search, and is reported in
    the result with the best case so far: the caller saves that, and then stops.
    """
    shrinking = _Shrinking(engine, case, verdict, seconds, progress)
    return shrinking.until_stopped(lambda: shrinking.shrink(parameters))


def cut_case(engine: Engine, case: Case, verdict: Verdict, seconds: float) -> Shrunk:
    """Find only which ops fail, and leave their shapes and values.

    Wrong values are followed to the first op that makes any, however they look there.
    """
    shrinking = _Shrinking(engine, case, verdict, seconds, None)
    return shrinking.until_stopped(shrinking.cut)
