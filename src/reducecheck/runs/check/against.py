"""Compares the toolchain under test with another one, which may be the one that is wrong."""

import contextlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Feed
from reducecheck.engine.execute import Engine
from reducecheck.engine.expect import Expected
from reducecheck.engine.job import Job
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.generate.arguments.trace import trace
from reducecheck.generate.arguments.values import WHOLE_NUMBERS, Values
from reducecheck.load.mlir import lowered
from reducecheck.oracle.diff import diff
from reducecheck.oracle.tolerance import Reference
from reducecheck.runs.check.examine import OWN_INPUT, Examination, Function, with_comparison
from reducecheck.runs.check.oracle import FunctionOracle
from reducecheck.runs.check.reference import Comparison, Doubt, compare
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.interface import Toolchain

# On other inputs, such as those that overflow, two correct compilers can be far apart.
_TAME = (OWN_INPUT, WHOLE_NUMBERS, "normal", "negative", "positive", "exact")
_MOST_COMPARED = 8  # calls of one feed that are compared with a tolerance


def other_toolchain(spec: str, tested: Toolchain) -> Toolchain:
    try:
        other = resolve(spec)
    except BadInput as error:
        raise BadInput(str(error).replace("--iree", "--against")) from None
    if tested.is_same(other):
        raise BadInput(f"--against {spec} is the toolchain under test; valid: another one")
    return other


@dataclass(frozen=True)
class _Round:
    """What both toolchains returned for one feed."""

    feed: Feed
    ours: list[Array]
    theirs: list[Array]

    def call(self, index: int) -> "_Round":
        ours, theirs = ([s[index : index + 1] for s in side] for side in (self.ours, self.theirs))
        return _Round(self.feed.call(index), ours, theirs)

    def rejected_by(self, oracle: FunctionOracle) -> list[int]:
        """List the calls in which the oracle rejects the other toolchain's results."""
        judgement = oracle.judge(self.feed)
        failed = diff(self.feed, judgement.types, judgement.accepted(), self.theirs).failed
        return [int(call) for call in np.flatnonzero(failed)]


@dataclass(frozen=True)
class Rival:
    """The other toolchain, with the user's module compiled by it."""

    engine: Engine
    module: Path

    @property
    def name(self) -> str:
        toolchain = self.engine.toolchain
        return toolchain.title if toolchain.spec == toolchain.release else toolchain.spec


def no_reference(other: Engine, fault: Fault) -> CannotCheck:
    spec = other.toolchain.spec
    return CannotCheck(
        f"--against {spec} gives no reference: it does not {fault.stage}: {fault.gist}"
    )


def _job(function: Function, found: Examination) -> Job:
    """Without the oracle, inputs can still be made for static shapes."""
    program, model = function.program, function.model
    if found.oracle or function.feed or any(-1 in t.shape for t in program.arguments):
        return found.job
    ranks = [len(tensor.shape) for tensor in program.arguments]
    traced = trace(model.module or model.source, program.function, ranks)
    values = Values(program.arguments, traced, function.request.settings.seed, 1)

    def tame() -> Iterator[Feed]:
        feeds = values.feeds(1)
        return (f.call(i) for f in feeds for i in range(f.calls) if f.labels[i, 0] in _TAME)

    return Job(program, tame, lambda _: Expected(program.results, None))


def _rounds(engine: Engine, module: Path, rival: Rival, job: Job) -> Generator[_Round, None, None]:
    with contextlib.ExitStack() as stack:
        theirs = stack.enter_context(rival.engine.loaded(rival.module, job.program))
        ours = stack.enter_context(engine.loaded(module, job.program))
        for feed in job.feeds():
            types = job.expect(feed).types
            try:
                answers = theirs(feed.arguments, feed.calls, types)
            except Fault as fault:
                raise no_reference(rival.engine, fault) from None
            yield _Round(feed, ours(feed.arguments, feed.calls, types), answers)


def _own_oracle(rival: Rival, function: Function) -> FunctionOracle | None:
    """For a front end, give the oracle on what the other toolchain's importer makes of it."""
    program, model = function.program, function.model
    module = (
        lowered(rival.engine, program.mlir, model.name, program.config) if model.imported else None
    )
    return FunctionOracle(program, module, model.weights) if module else None


def judged_by_rival(
    engine: Engine, module: Path, rival: Rival, function: Function, found: Examination
) -> Examination:
    """`found` is what the oracle said, which is not a failure."""
    request, job, their_oracle = (
        function.request,
        _job(function, found),
        _own_oracle(rival, function),
    )
    disagree = f"{engine.toolchain.title} and {rival.name} disagree on {function.name}"
    agreed: Comparison | None = None

    def compared(one: _Round, oracle: FunctionOracle | None) -> Comparison:
        answers = [stack[0, ...] for stack in one.theirs]
        reference = Reference.of(rival.name, answers, request.rtol, request.atol)
        return compare(reference, one.feed, one.ours, oracle, request.has_tolerance)

    with contextlib.closing(_rounds(engine, module, rival, job)) as rounds:
        for both in rounds:
            wrong = both.rejected_by(found.oracle) if found.oracle else []
            if wrong and (not their_oracle or both.rejected_by(their_oracle)):
                one = both.call(wrong[0])
                example = compared(one, None).verdict.example
                where = f", as at {list(example.index)}" if example and example.index else ""
                return found.noting(
                    f"{disagree}{where}: the oracle rejects what {rival.name} returns"
                )
            tame = [i for i in range(both.feed.calls) if both.feed.labels[i, 0] in _TAME]
            for one in map(both.call, [*wrong[:1], *tame[:_MOST_COMPARED]]):
                comparison = compared(one, found.oracle)
                if comparison.doubt is not Doubt.NOTHING:
                    refuted = replace(found, job=job).refuted(comparison, one.feed, one.ours)
                    cause = ": their importers differ" if wrong else ""
                    return replace(refuted, title=disagree + cause)
                agreed = comparison if not agreed or comparison.rounding_note else agreed
    return with_comparison(engine, module, function, found, agreed) if agreed else found
