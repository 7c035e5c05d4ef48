"""Where the rows of a reduction lie in an argument, and which positions a call makes live."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from reducecheck.core.dtypes import Array, Shape


@lru_cache(16)
def _dealt(length: int, turns: int) -> Array:
    """Give each position of a row its turn. Positions that are `turns` apart share one.

    The first turns go to the ends of the row, and then to both sides of each tile boundary.
    """
    at = np.arange(length)
    tile = np.maximum(at & -at, (at + 1) & -(at + 1))
    outermost = (at <= tile) | (at + tile >= length)
    urgent_first = np.lexsort((-tile, ~outermost, (at != 0) & (at != length - 1)))
    _, first_met = np.unique(urgent_first % turns, return_index=True)
    return np.argsort(np.argsort(first_met)).astype(np.int32)[at % turns]


@dataclass(frozen=True)
class Layout:
    """The axes of one argument that some ops reduce.

    The positions along them are dealt out to a number of *turns*. In each call, each row has the
    positions of one turn live, and neighbouring rows have different turns.
    """

    argument: int
    shape: Shape
    axes: Shape
    row_axes: Shape  # those that no op reduces
    extent: int  # the elements that make one result, which for a window is less than `length`
    selections: int  # how many of the ops pick elements, as a maximum or a sort does

    @property
    def length(self) -> int:
        return math.prod(self.shape[axis] for axis in self.axes)

    @property
    def rows(self) -> int:
        return math.prod(self.shape[axis] for axis in self.row_axes)

    def with_all_rows(self) -> "Layout":
        """Let the turns also differ along the axes that other ops reduce."""
        others = tuple(axis for axis in range(len(self.shape)) if axis not in self.axes)
        return replace(self, row_axes=others)

    def along(self, values: Array, axes: Shape | None = None) -> Array:
        """Lay one value for each position along the axes, so that it broadcasts to the argument."""
        axes = self.axes if axes is None else axes
        return values.reshape([n if axis in axes else 1 for axis, n in enumerate(self.shape)])

    def turns_for(self, live: int) -> int:
        """Count the turns that give each result about `live` live elements.

        A count that shares a factor with the shape or with a vector's width would put them all in
        one column, or in one lane.
        """
        strides = 2 * (self.length if self.extent < self.length else 1)
        enough = itertools.count(-(-self.extent // live))
        turns = next(count for count in enough if math.gcd(count, strides) == 1)
        return min(turns, self.length if live == 1 else self.length // 2)

    def live(self, turns: int, shifts: Sequence[int]) -> Array:
        """Mark the live elements of one call for each shift."""
        rows = self.along(np.arange(self.rows), self.row_axes)
        taken = (np.reshape(shifts, (-1, *[1] * len(self.shape))) + rows) % turns
        marks = self.along(_dealt(self.length, turns)) == taken.astype(np.int32)
        return np.broadcast_to(marks, (len(shifts), *self.shape))

    def lone_positions(self, shifts: Sequence[int]) -> Array:
        """Give for each shift and each row the position that `live` marks if it marks only one."""
        in_turn = np.argsort(_dealt(self.length, self.length))
        return np.take(in_turn, np.add.outer(shifts, np.arange(self.rows)), mode="wrap")

    def shifts(self, turns: int) -> tuple[list[int], list[int]]:
        """Give the shifts that make each position live in some row, and then all of them.

        The second list begins with those that make the edges live in every row.
        """
        early = min(self.rows, turns) - 1
        return list(range(0, turns, self.rows)), [(at - early) % turns for at in range(turns)]

    def balanced(self, turns: int) -> Array:
        """Give each position a small whole number, so that those of one turn add up to zero."""
        ordinal, turn = np.divmod(np.arange(self.length), turns)
        odd_count = (self.length - 1 - turn) // turns % 2 == 0
        return self.along((1 - 2 * (ordinal % 2)) * (1 + (odd_count & (ordinal == 1))))
