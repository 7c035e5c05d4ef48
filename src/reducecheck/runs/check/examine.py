"""Runs one function of a user's file and judges it: by the oracle first, then by any reference."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from reducecheck.core.dispatch import Dispatch
from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Feed, Witness
from reducecheck.core.program import Program
from reducecheck.core.report import counted
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.execute import Engine, Outcome
from reducecheck.engine.expect import Expected
from reducecheck.engine.job import Job
from reducecheck.errors import BadInput
from reducecheck.generate.arguments.inputs import GeneratedInputs
from reducecheck.limits import TOO_LONG
from reducecheck.load.collections import Given
from reducecheck.load.mlir import Model
from reducecheck.load.tensors import file_of, given_tensors
from reducecheck.oracle.interpreter import UnknownOp
from reducecheck.oracle.tolerance import Reference
from reducecheck.runs.check.oracle import FunctionOracle, NoOracle, asking_oracle
from reducecheck.runs.check.reference import Comparison, Doubt, compare, expected_by
from reducecheck.runs.check.request import CheckRequest
from reducecheck.triage.locate.accuse import Accusation

OWN_INPUT = "input"  # stands where a pattern's name would
_SAMPLES = 40
_SAMPLED_BYTES = 2**26


@dataclass(frozen=True)
class Examination:
    """How one function fared."""

    job: Job  # its `expect` is whatever gave the verdict
    outcome: Outcome
    notes: tuple[str, ...] = ()
    comparison: Comparison | None = None  # if it was a reference that gave the verdict
    title: str = ""  # of the finding, if the compiler under test is not the one to blame
    oracle: FunctionOracle | None = None  # if it could read the function
    extents: tuple[int, ...] = ()  # the reduced extents and the patterns that were tried
    patterns: tuple[str, ...] = ()
    samples: tuple[Feed, ...] = ()  # some of the generated calls, each with other patterns
    unknown_op: bool = False  # the oracle does not know one of the function's ops
    dispatches: tuple[Dispatch, ...] = ()
    dispatch_notes: tuple[str, ...] = ()
    accusation: Accusation | None = None  # where, among its dispatches, it first goes wrong
    vouched: bool = False  # every dispatch was judged with power, and is right
    import_judged: bool = False  # every reduction of a front end was judged, and is right
    # The source op that was imported wrongly, with its place, and the ops that `job` is cut to.
    misimported: tuple[str, int] | None = None
    probes: int = 0
    weakness: str = "it could not be probed"  # why a pass is one only in part

    @property
    def verdict(self) -> Verdict:
        return self.outcome.verdict

    def noting(self, *notes: str) -> "Examination":
        return replace(self, notes=(*self.notes, *filter(None, notes)))

    def refuted(self, comparison: Comparison, feed: Feed, outputs: list[Array]) -> "Examination":
        """Give the examination in which this one call differs from the reference."""
        wanted = expected_by(comparison.reference, self.job.program)
        job = replace(self.job.on(feed), expect=lambda _: wanted)
        verdict = comparison.verdict
        outcome = Outcome(verdict, {verdict.symptom: Witness(feed, outputs)}, outputs=outputs)
        return replace(self, job=job, outcome=outcome, comparison=comparison, notes=())


def _called(given: Given) -> str:
    path = file_of(given) if isinstance(given, str) else given
    if isinstance(path, Path):
        return path.name
    return given[:40] if isinstance(given, str) else "the answer"


@dataclass
class Function:
    """One function of a model, with the inputs and the answer that the user gave for it."""

    model: Model
    program: Program
    request: CheckRequest
    feed: Feed | None = field(init=False, default=None)
    answer: Reference | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        request, program = self.request, self.program
        if request.inputs or request.expected:
            names = self.model.names(program).arguments
            arguments = given_tensors(
                self.name, request.inputs, program.arguments, "argument", names
            )
            self.feed = Feed.single(arguments, OWN_INPUT)
        if request.expected:
            values = self._expected()
            source = ", ".join(dict.fromkeys(map(_called, request.expected)))
            self.answer = Reference.of(source, values, request.rtol, request.atol)

    def _expected(self) -> list[Array]:
        """Arguments that change in place need no answer. The oracle then gives theirs."""
        given, types, model = self.request.expected, self.program.results, self.model
        written = model.in_place.get(self.program.function)
        if not written or not self.feed or len(given) != len(written.program.results):
            return given_tensors(
                self.name, given, types, "result", model.names(self.program).results
            )
        values = given_tensors(self.name, given, written.program.results, "result")
        return [*values, *self.oracle().evaluation(self.feed).rounded[len(values) :]]

    @property
    def name(self) -> str:
        where = f" on {self.program.config.target}" * bool(self.request.further_targets)
        return self.model.name_of(self.program) + where

    def oracle(self) -> FunctionOracle:
        if self.model.module is None:
            raise NoOracle("the toolchain cannot lower it to linalg")
        return FunctionOracle(self.program, self.model.module, self.model.weights)

    def own_job(self, oracle: FunctionOracle, feed: Feed) -> Job:
        """Refuse an input on which the compiled code may do anything, before it is run."""
        with asking_oracle():
            undefined = oracle.judge(feed).undefined
        if undefined and self.model.imported:  # the importer may have made it so
            raise NoOracle(f"the imported IR is not defined on these inputs: {undefined[0]}")
        if undefined:
            raise BadInput(f"{self.name} is not defined on these inputs: {undefined[0]}")
        return Job(self.program, lambda: [feed], oracle.expect)

    def generated_job(self, oracle: FunctionOracle) -> Job:
        inputs = GeneratedInputs(
            oracle.module, self.program, oracle.judge, self.request.settings.seed
        )

        def feeds() -> Iterator[Feed]:
            with asking_oracle():
                yield from inputs.feeds()

        return Job(self.program, feeds, oracle.expect, inputs.extent_of)

    def job(self, oracle: FunctionOracle) -> Job:
        return self.own_job(oracle, self.feed) if self.feed else self.generated_job(oracle)

    def unjudged_job(self) -> Job:
        """The function only has to return, if there is an input to call it on."""
        wanted = Expected(
            expected_by(self.answer, self.program).types if self.answer else self.program.results,
            None,
        )
        return Job(self.program, lambda: [self.feed] if self.feed else [], lambda _: wanted)


def _sample(feed: Feed, samples: dict[object, Feed]) -> None:
    """Keep the first call with each mix of patterns, and the first with each new shape."""
    first = next(iter(samples.values()), feed)
    for call in range(feed.calls if feed.shape == first.shape else 1):
        key = frozenset(feed.labels[call]) if feed.shape == first.shape else feed.shape
        if key not in samples and len(samples) < _SAMPLES:
            held = sum(stack.nbytes for own in samples.values() for stack in own.arguments)
            if held < _SAMPLED_BYTES:
                samples[key] = feed.call(call)


def _by_oracle(
    engine: Engine, module: Path, job: Job, oracle: FunctionOracle, on: str
) -> Examination:
    extents, patterns = set[int](), dict[str, None]()
    samples: dict[object, Feed] = {}

    def noted() -> Iterator[Feed]:
        for feed in job.feeds():
            extents.add(job.extent_of(feed) if job.extent_of else 0)
            patterns.update(dict.fromkeys(map(str, feed.labels.flat)))
            if job.extent_of:
                _sample(feed, samples)
            yield feed

    outcome = engine.judge(replace(job, feeds=noted), module)
    if not patterns:
        raise NoOracle("it is undefined on every generated input; pass --input")
    share = f"{outcome.power.constrained:,} of {counted(outcome.power.elements, 'element')}"
    note = f"compared with the oracle, on {on}: it constrained {share}"
    tried = tuple(sorted(extents - {0}))
    return Examination(
        job,
        outcome,
        (note,),
        oracle=oracle,
        extents=tried,
        patterns=tuple(patterns),
        samples=tuple(samples.values()),
    )


def judged_by_oracle(engine: Engine, module: Path, function: Function) -> Examination:
    """If the oracle cannot judge it, the function is still run, for a reference to judge."""
    try:
        oracle = function.oracle()
        on = "the given input" if function.feed else "generated inputs"
        return _by_oracle(engine, module, function.job(oracle), oracle, on)
    except NoOracle as refusal:
        outcome = engine.judge(job := function.unjudged_job(), module)
        # A program that does not end in the oracle need not end once it is compiled.
        endless = outcome.verdict.status is Status.TIMEOUT and TOO_LONG in str(refusal)
        if outcome.verdict.status is Status.PASS or endless:
            outcome = replace(outcome, verdict=Verdict.unjudged(str(refusal)))
        unknown = isinstance(refusal.__cause__, UnknownOp)
        note = f"the oracle cannot judge it: {refusal}"
        return Examination(job, outcome, (note,), unknown_op=unknown, weakness=note)


def with_comparison(
    engine: Engine, module: Path, function: Function, found: Examination, comparison: Comparison
) -> Examination:
    """Conclude from a comparison with a reference that raised no doubt."""
    found = found.noting(f"compared with {comparison.reference}", comparison.rounding_note)
    if found.verdict.checks:
        return found
    if not comparison.rounding_note:
        return replace(found, outcome=replace(found.outcome, verdict=comparison.verdict))
    # Neither the bounds nor the answer prove this result right, so other inputs have to.
    oracle = function.oracle()
    backing = _by_oracle(engine, module, function.generated_job(oracle), oracle, "generated inputs")
    return replace(backing, notes=found.notes + backing.notes, weakness=found.weakness)


def judged_by_answer(
    engine: Engine, module: Path, function: Function, found: Examination
) -> Examination:
    """`found` is what the oracle said, which is not a failure."""
    feed, outputs, answer = function.feed, found.outcome.outputs, function.answer
    if feed is None or answer is None or not outputs:
        return found
    comparison = compare(
        answer, feed, outputs, found.oracle, function.request.has_tolerance, found.vouched,
        decides_ties=True,
    )  # fmt: skip
    if comparison.doubt is Doubt.NOTHING:
        return with_comparison(engine, module, function, found, comparison)
    refuted = found.refuted(comparison, feed, outputs)
    if comparison.doubt is Doubt.TIE:
        return replace(
            refuted, title=f"{function.name} and {answer.source} break a tie differently"
        )
    if comparison.doubt is not Doubt.ANSWER:
        return refuted
    doubts_importer = function.model.imported and not found.import_judged
    culprit = "the answer or the importer" if doubts_importer else "the answer"
    title = f"{answer.source} disagrees with both the compiler and the oracle on {function.name}"
    return replace(refuted, title=f"{title}: {culprit} is at fault")
