"""Finds the failing parts of composed programs, and makes a finding's case from one of them.

Cutting ops takes a few compiles, where a full shrink takes dozens. The program is then run without
the part that was found, so that a known fault cannot hide a new one behind it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reducecheck.core.feed import Feed
from reducecheck.core.report import Result
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.execute import Engine
from reducecheck.engine.expect import interpreted
from reducecheck.engine.job import Job, Settings, job_for
from reducecheck.generate.ids import parse_id
from reducecheck.ir.custom import parse, readable
from reducecheck.ir.edit import cuts
from reducecheck.ir.edit.inline import graph_of
from reducecheck.triage.case import Case
from reducecheck.triage.group.failing_ops import (
    FailingPart,
    main_part,
    parts_of,
)
from reducecheck.triage.shrink.ir import Ending, Shrunk, cut_case, shrink_case
from reducecheck.triage.shrink.ir.sample import capture
from reducecheck.triage.shrink.ir.trials import tensors_of
from reducecheck.triage.shrink.kernels import FINDING_SECONDS, first_call, witness_of

_MOST_PARTS = 4


def _without(job: Job, positions: Sequence[int]) -> Job | None:
    """Take some steps out of a job's program. What they made becomes an input, in every call."""
    program, (feed,) = job.program, job.feeds()
    module, rests = parse(program.mlir, locations=False), []
    for call in range(feed.calls):
        graph = graph_of(module, program.function, [stack[call, ...] for stack in feed.arguments])
        others = [op for position, op in enumerate(graph.steps) if position not in positions]
        rests.append(cuts.only(graph, others, capture(graph)))
    rest, inputs = rests[0], [each.inputs or {} for each in rests]
    if not rest.steps:
        return None
    stacks = [np.stack([own[value.name] for own in inputs]) for value in rest.arguments]
    module = rest.module(program.function)
    program = replace(
        program, mlir=readable(module), arguments=tensors_of(rest.arguments),
        results=tensors_of(rest.results),
    )  # fmt: skip
    return Job(
        program, lambda: [Feed(feed.shape, stacks, feed.labels)], interpreted(module, program)
    )


def _whole(engine: Engine, job: Job, failure: Verdict) -> Shrunk:
    """Make a case of the uncut program. Only one that ran is searched for its failing call."""
    ran = failure.status in (Status.MISMATCH, Status.CRASH)
    witness = (witness_of(engine, job, failure) if ran else None) or first_call(job)
    return Shrunk(Case.of(job, witness), failure, tuple(witness.outputs if witness else ()))


def _kept(shrunk: Shrunk) -> Shrunk:
    if shrunk.ending is Ending.INTERRUPTED:
        raise KeyboardInterrupt
    return shrunk


def _cut(engine: Engine, job: Job, failure: Verdict) -> Shrunk:
    return _kept(cut_case(engine, _whole(engine, job, failure).case, failure, FINDING_SECONDS))


def failing_parts(
    engine: Engine, job: Job, failure: Verdict
) -> Iterator[tuple[FailingPart, Shrunk | None]]:
    """Yield each part, with the case that it was cut to if cutting worked."""
    for _ in range(_MOST_PARTS):
        cut = _cut(engine, job, failure)
        if cut.ending is not Ending.MINIMAL:
            break
        flags = cut.case.config.flags
        yield FailingPart(cut.verdict, cut.summaries + flags, cut.kinds + flags, cut.positions), cut
        if not (rest := _without(job, cut.positions)):
            return
        job, failure = rest, engine.run(rest).verdict
        if not failure.status.failed:
            return
    yield FailingPart(failure), None


def program_case(
    engine: Engine, result: Result, settings: Settings, shrinking: bool
) -> tuple[Shrunk, Case]:
    """Make the case for a program's finding, and give it with the case that it was shrunk from."""
    job, part = job_for(parse_id(result.id), settings), main_part(result)
    failure, earlier = result.verdict, parts_of(result)
    for before in earlier[: earlier.index(part)] if part else ():
        job = _without(job, before.positions) or job
        failure = engine.run(job).verdict
    start = _cut(engine, job, failure) if part and part.ops else _whole(engine, job, failure)
    if not shrinking:
        return start, start.case
    shrunk = _kept(shrink_case(engine, start.case, start.verdict, seconds=FINDING_SECONDS))
    return shrunk if shrunk.ops else start, start.case
