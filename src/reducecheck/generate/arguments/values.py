"""The values of a function's arguments at given shapes.

One argument at a time gets a pattern, laid along the axes that the function reduces. The others get
quiet values, mostly small whole numbers, on which sums and matmuls have one right answer.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import Array, Shape, Tensor
from reducecheck.core.feed import Feed
from reducecheck.generate import inputs
from reducecheck.generate.arguments.trace import Trace
from reducecheck.generate.parameters import Parameters
from reducecheck.steps.base.draw import Draw
from reducecheck.steps.base.hazard import Hazard

WHOLE_NUMBERS = "whole-numbers"  # the label of calls in which every argument is quiet
_QUIET_CALLS = 6
_FEED_ELEMENTS = 2**22
_MOST_LAYOUTS = 3  # of one argument


def _spread(count: int, most: int) -> Array:
    """Pick up to `most` of `count` positions, evenly, with the last among them."""
    return np.unique(np.linspace(count - 1, 0, min(count, most)).astype(int))


@dataclass(frozen=True)
class Values:
    arguments: Sequence[Tensor]  # without a dynamic extent
    trace: Trace
    seed: int
    index_limit: int  # indices are below it

    @property
    def _size(self) -> int:
        return max(1, sum(tensor.size for tensor in self.arguments))

    def _is_index(self, position: int) -> bool:
        return position in self.trace.indices and self.arguments[position].dtype.kind == "i"

    def _quiet(self, position: int, calls: int, salt: object) -> Array:
        """Calls take turns: positive whole numbers, whole numbers, and ordinary floats."""
        tensor, draw = self.arguments[position], Draw(self.seed, position, salt)
        if self._is_index(position):
            limit = min(self.index_limit, tensor.dtype.sign_bit)
            return tensor.dtype.cast(draw.integers(0, limit - 1, calls, *tensor.shape))
        if tensor.dtype.kind == "b":
            return draw.integers(0, 3, calls, *tensor.shape) > 0
        stack = tensor.dtype.cast(draw.integers(1, 3, calls, *tensor.shape))
        stack[1::3] = draw.integers(-3, 3, *stack[1::3].shape)
        if tensor.dtype.is_float and salt != WHOLE_NUMBERS:
            stack[2::3] = draw.normal(*stack[2::3].shape)
        return stack

    def _around(self, position: int | None, stack: Array, labels: Array, salt: object) -> Feed:
        calls = len(labels)
        stacks = [
            stack if own == position else self._quiet(own, calls, salt)
            for own in range(len(self.arguments))
        ]
        return Feed(self.arguments[position or 0].shape, stacks, labels)

    def _layouts(self, position: int) -> list[Shape]:
        rank = max(1, len(self.arguments[position].shape))
        return list(self.trace.reduced.get(position) or [(rank - 1,)])[:_MOST_LAYOUTS]

    def _kernels(self, position: int, axes: Shape) -> list[Parameters]:
        """Give row kernels whose patterns suit this argument: those of its family, and a sum's."""
        tensor = self.arguments[position]
        exponential = self.trace.family is Hazard.EXP and tensor.dtype.is_float
        return [
            Parameters(op, "", tensor.dtype.name, tensor.shape or (1,), axes)
            for op in ("softmax" if exponential else "max", "sum")
        ]

    def _patterned(self, position: int, axes: Shape, most: int) -> Iterator[tuple[Array, Array]]:
        """Yield stacks of the argument with their labels, up to `most` calls for each pattern."""
        shape, kernels = self.arguments[position].shape, self._kernels(position, axes)
        if self._size > _FEED_ELEMENTS:  # the rows of every pattern fit into one call
            for feed in inputs.feeds(kernels[0], self.seed):
                yield feed.arguments[0], feed.labels
            return
        makers = {name: k for k in reversed(kernels) for name in inputs.patterns_for(k)}
        for name in dict.fromkeys(name for k in kernels for name in inputs.patterns_for(k)):
            for feed in inputs.feeds(makers[name], self.seed, [name]):
                picked = _spread(feed.calls, most)
                stack = feed.arguments[0][picked].reshape(len(picked), *shape)
                yield stack, np.full((len(picked), 1), name, object)

    def _grouped(self, pieces: Iterator[tuple[Array, Array]]) -> Iterator[tuple[Array, Array]]:
        """Regroup stacks into feeds of a size that is quick to judge."""
        step = max(1, _FEED_ELEMENTS // self._size)
        if step == 1:
            yield from (
                (s[i : i + 1], names[i : i + 1]) for s, names in pieces for i in range(len(s))
            )
            return
        stack, labels = map(np.concatenate, zip(*pieces, strict=True))
        for start in range(0, len(stack), step):
            yield stack[start : start + step], labels[start : start + step]

    def highest_indices(self) -> Feed:
        """Make one quiet call in which every index is the highest that may be drawn."""
        arguments = [
            np.full(t.shape, min(self.index_limit, t.dtype.sign_bit) - 1, t.dtype.numpy)
            if self._is_index(position)
            else self._quiet(position, 1, WHOLE_NUMBERS)[0, ...]
            for position, t in enumerate(self.arguments)
        ]
        return Feed.single(arguments, WHOLE_NUMBERS)

    def feeds(self, calls: int) -> Iterator[Feed]:
        """Yield about `calls` calls, but at least one for each pattern on each argument."""
        if not self.arguments:
            yield Feed.single([], WHOLE_NUMBERS)
            return
        streams = [
            (position, axes)
            for position in range(len(self.arguments))
            for axes in self._layouts(position)
            if not self._is_index(position)
        ]
        # Most patterns fill few calls. The needles, which fill many, share what is left.
        most = max(1, calls // (4 * max(1, len(streams))))
        for position, axes in streams:
            for stack, labels in self._grouped(self._patterned(position, axes, most)):
                yield self._around(position, stack, labels, (position, axes, labels[0, 0]))
        if self._size <= _FEED_ELEMENTS or len(self.arguments) > 1:
            count = min(_QUIET_CALLS, math.ceil(_FEED_ELEMENTS / self._size))
            labels = np.full((count, 1), WHOLE_NUMBERS, object)
            yield self._around(None, labels, labels, WHOLE_NUMBERS)
