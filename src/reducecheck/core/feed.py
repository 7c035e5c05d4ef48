"""The inputs of a program."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import Array, Shape


@dataclass(frozen=True)
class Feed:
    """Several calls with the same argument shapes. Axis 0 of every array counts the calls."""

    shape: Shape  # of the tensor that is reduced, or else of the first argument
    arguments: list[Array]
    labels: Array  # (calls, rows): the pattern that made each row, or (calls, 1) for whole calls

    @staticmethod
    def single(arguments: Sequence[Array], label: str) -> "Feed":
        """Make a feed of one call. `label` stands where a pattern's name would."""
        shape = arguments[0].shape if arguments else ()
        return Feed(shape, [values[None] for values in arguments], np.full((1, 1), label, object))

    @property
    def calls(self) -> int:
        return len(self.labels)

    def call(self, index: int) -> "Feed":
        """Copy one call out, so that the memory of the others can be freed."""
        if self.calls == 1:
            return self
        one = slice(index, index + 1)
        return Feed(self.shape, [a[one].copy() for a in self.arguments], self.labels[one])

    def without(self, calls: Collection[int]) -> "Feed | None":
        """Leave out some calls. Gives None if none is left."""
        kept = [call for call in range(self.calls) if call not in calls]
        if len(kept) == self.calls:
            return self
        arguments = [stack[kept] for stack in self.arguments]
        return Feed(self.shape, arguments, self.labels[kept]) if kept else None


@dataclass(frozen=True)
class Witness:
    """One call in which a symptom showed."""

    feed: Feed
    outputs: list[Array]  # stacks of one call; none if the function gave no answer

    @property
    def nbytes(self) -> int:
        return sum(stack.nbytes for stack in (*self.feed.arguments, *self.outputs))
