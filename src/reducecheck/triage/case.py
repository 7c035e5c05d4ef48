"""A case is one program, one input, and what is accepted for it. A bundle holds one case."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import Array, Tensor, dtype_of
from reducecheck.core.feed import Feed, Witness
from reducecheck.core.program import Config, Program
from reducecheck.core.verdict import Status
from reducecheck.engine.execute import Engine, Outcome
from reducecheck.engine.expect import Expected
from reducecheck.engine.job import Job
from reducecheck.oracle.accepted import Accepted, View
from reducecheck.toolchain.interface import Skip

_KEPT_ELEMENTS = 2**21  # of accepted sets, which take about 40 bytes an element


@dataclass(frozen=True)
class Case:
    program: Program
    feed: Feed | None = None  # one call; None if the case is only compiled
    types: tuple[Tensor, ...] = ()  # of the outputs
    accepted: tuple[Accepted, ...] = ()  # none if the function only has to return
    expected: tuple[Array, ...] = ()  # one tensor for each output, to show

    @staticmethod
    def of(job: Job, witness: Witness | None) -> "Case":
        """Freeze one call of a job. Without a witness, the case is only compiled."""
        if witness is None:
            return Case(job.program)
        wanted = job.expect(witness.feed)
        if wanted.accepted is None:
            return Case(job.program, witness.feed, wanted.types)
        accepted, expected = _digest(wanted.types, wanted.accepted(), witness.outputs)
        return Case(job.program, witness.feed, wanted.types, accepted, expected)

    @property
    def config(self) -> Config:
        return self.program.config

    @property
    def arguments(self) -> list[Array]:
        return [stack[0, ...] for stack in self.feed.arguments] if self.feed else []

    @property
    def job(self) -> Job:
        judged = self.accepted or not any(tensor.size for tensor in self.types)
        wanted = Expected(self.types, (lambda: self.accepted) if judged else None)
        return Job(self.program, lambda: [self.feed] if self.feed else [], lambda _: wanted)

    def with_config(self, config: Config) -> "Case":
        return replace(self, program=replace(self.program, config=config))

    def run(self, engine: Engine, skip: Skip = Skip.STACK_NAMES) -> Outcome:
        return engine.run(self.job, skip=skip)

    def passes_with(self, engine: Engine, config: Config) -> bool:
        return self.with_config(config).run(engine).verdict.status is Status.PASS


def _digest(
    types: Iterable[Tensor], accepted: Iterable[Accepted], outputs: list[Array]
) -> tuple[tuple[Accepted, ...], tuple[Array, ...]]:
    """Make a case's `accepted` and `expected`.

    Of a very large result only some chunks are kept: the first, and as many that `outputs` fail.
    """
    expected = [np.zeros((1, *tensor.shape), tensor.dtype.numpy) for tensor in types]
    comparable = [o.shape for o in outputs] == [e.shape for e in expected]
    kept, room = [], {False: _KEPT_ELEMENTS, True: _KEPT_ELEMENTS}
    rows: dict[View, tuple[Array, Array]] = {}
    for chunk in accepted:
        view = chunk.view
        if view not in rows:
            shown = view.rows(expected[view.result])
            rows[view] = shown, view.rows(outputs[view.result]) if comparable else shown
        shown, actual = rows[view]
        chunk.select(shown)[...] = dtype_of(shown).cast(chunk.expected)
        failing = room[False] <= 0 and bool(chunk.wrong(chunk.select(actual)).any())
        if room[failing] > 0:
            room[failing] -= chunk.expected.size
            kept.append(chunk)
    for view, (shown, _) in rows.items():  # rows along an outer axis were a copy
        target = view.moved(expected[view.result])
        target[...] = shown.reshape(target.shape)
    return tuple(kept), tuple(tensor[0, ...] for tensor in expected)
