"""The function that is probed, with what its IR says of its arguments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reducecheck.core.dtypes import Array, DType, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.generate.arguments.trace import Trace, trace
from reducecheck.ir.model import Operation
from reducecheck.ir.types import ScalarType
from reducecheck.oracle.interpreter import Judgement
from reducecheck.oracle.interpreter.judgement import results_of
from reducecheck.oracle.interpreter.machine import Mode, Parameters
from reducecheck.oracle.interpreter.terms import forced
from reducecheck.probes.layout import Layout
from reducecheck.probes.survey import Planted, SumId, Survey, is_choice

PROBE = "probe"  # stands where a pattern's name would
_MOST_TOKENS = 3
_ACCUMULATING = ("arith.add", "arith.sub", "arith.mul", "arith.xor", "math.fma")


def _selects(op: Operation) -> bool:
    """Whether a reduction picks among its elements, so that only the winner shows in its result."""
    if not op.regions or not op.regions[0].blocks or op.name.endswith("attention"):
        return True
    steps = op.body.operations
    makers = {value: step.name for step in steps for value in step.results}
    return not all(makers.get(value, "").startswith(_ACCUMULATING) for value in steps[-1].operands)


@dataclass(frozen=True)
class Subject:
    module: Operation
    function: str
    ordinary: Feed  # one call, which gives the shapes, and the values that probes leave alone
    judge: Callable[[Feed], Judgement]
    parameters: Parameters | None = None
    seed: int = 0
    kept: frozenset[int] = frozenset()  # the arguments that probes must leave alone

    @cached_property
    def arguments(self) -> list[Array]:
        return [stack[0, ...] for stack in self.ordinary.arguments]

    @property
    def size(self) -> int:
        """The elements of the arguments of one call."""
        return max(1, sum(values.size for values in self.arguments))

    def dtype(self, argument: int) -> DType:
        return dtype_of(self.arguments[argument])

    @cached_property
    def trace(self) -> Trace:
        return trace(self.module, self.function, [values.ndim for values in self.arguments])

    @cached_property
    def survey(self) -> Survey:
        run = Survey(self.module, Mode.BEST, parameters=self.parameters)
        results = results_of(run, self.function, self.ordinary.arguments)
        run.dtypes = [result.dtype for result in results]
        return run

    @cached_property
    def has_choices(self) -> bool:
        return any(map(is_choice, self.module.walk()))

    def is_data(self, argument: int) -> bool:
        """Whether a probe may change it. Integers that nothing reduces may be sizes or indices."""
        if argument in self.kept:
            return False
        if self.dtype(argument).kind != "i":
            return True
        return argument in self.trace.reduced and argument not in self.trace.indices

    def _settable(self, arguments: set[int]) -> list[int]:
        """Keep the tensors of integers. A scalar may be the extent of another argument."""
        declared = self.module.symbols()[self.function].body.arguments
        return [
            at
            for at in sorted(arguments - self.kept)
            if self.dtype(at).kind == "i" and not isinstance(declared[at].type, ScalarType)
        ]

    @cached_property
    def labels(self) -> list[int]:
        """The arguments that pick one position of a row, and hide the others."""
        return self._settable(self.trace.labels)

    @cached_property
    def lengths(self) -> list[int]:
        """The arguments that hide the positions on one side of them."""
        return self._settable(self.trace.lengths)

    def tokens(self, argument: int) -> list[float]:
        """List some constants that an argument of integers is searched for, such as an end mark."""
        if self.dtype(argument).kind != "i":
            return []
        least, most = self.dtype(argument).limits
        constants = dict.fromkeys(self.trace.compared.get(argument, ()))
        return [own for own in constants if least < own < most][:_MOST_TOKENS]

    @property
    def takes_special_values(self) -> bool:
        """Whether NaN and infinities have one right answer in it."""
        return not self.survey.sums and not self.trace.approximates

    @property
    def longest(self) -> int:
        """The most elements that make one result."""
        return max((layout.extent for layout in self.layouts), default=0)

    @cached_property
    def layouts(self) -> list[Layout]:
        """List each way in which an argument that is data is reduced, in the order of the ops."""
        return [own for own in self._all_layouts if self.is_data(own.argument)]

    @cached_property
    def selecting(self) -> list[Layout]:
        """List the layouts in which elements compete: as data, or as the indices of a gather."""
        indices = self._settable(self.trace.indices)
        return [
            own
            for own in self._all_layouts
            if own.selections and (self.is_data(own.argument) or own.argument in indices)
        ]

    @cached_property
    def _all_layouts(self) -> list[Layout]:
        found = []
        for argument, reductions in self.trace.reduced.items():
            shape = self.arguments[argument].shape
            reduced = {axis for axes in reductions for axis in axes}
            row_axes = tuple(axis for axis in range(len(shape)) if axis not in reduced)
            for axes, ops in reductions.items():
                length = int(np.prod([shape[axis] for axis in axes]))
                extent = min(length, max(self.survey.extents.get(op, length) for op in ops))
                if extent > 1 and 0 not in shape:
                    selections = sum(map(_selects, ops))
                    found.append(Layout(argument, shape, axes, row_axes, extent, selections))
        return found

    def feed(self, stacks: Sequence[Array]) -> Feed:
        """Make probes from one stack for each argument. A stack of one is shared by all calls."""
        calls = max(map(len, stacks))
        arguments = [self.dtype(at).cast(stack) for at, stack in enumerate(stacks)]
        for at, stack in enumerate(arguments):
            if len(stack) < calls:
                arguments[at] = np.broadcast_to(stack, (calls, *stack.shape[1:]))
        return Feed(self.ordinary.shape, arguments, np.full((calls, 1), PROBE, object))

    def joined(self, feeds: Sequence[Feed]) -> Feed:
        columns = zip(*(feed.arguments for feed in feeds), strict=True)
        return feeds[0] if len(feeds) == 1 else self.feed(list(map(np.concatenate, columns)))

    def results(
        self, feed: Feed, faulty: SumId | None = None, other_way: bool = False
    ) -> list[Array]:
        """Compute a feed's results in f64, with a fault planted in one sum if asked.

        Only the results are rounded, since a compiler need not round as the oracle does.
        """
        run = Planted(
            self.module, Mode.WIDE, parameters=self.parameters, faulty=faulty, other_way=other_way
        )
        results = results_of(run, self.function, feed.arguments)
        pairs = zip(results, self.survey.dtypes, strict=True)
        with np.errstate(all="ignore"):
            stacks = [dtype.cast(forced(result).best) for result, dtype in pairs]
        return [np.broadcast_to(stack, (feed.calls, *stack.shape[1:])) for stack in stacks]
