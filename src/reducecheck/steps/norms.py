"""Ops that scale a tensor by a norm or by its range. The norms themselves are folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array
from reducecheck.steps.base import AlongAxes, Blueprint, Data, Input, Value, require
from reducecheck.steps.base.reduction import EXACT, PLAIN
from reducecheck.steps.folds import Fold


@dataclass(frozen=True)
class Unit(Fold):
    """Divides each row by its norm.

    With the method `weight` the row is then scaled, with `limit` only a long row is shortened, and
    `cosine` gives its product with a second such row.
    """

    takes_init = False
    takes_empty_rows = False

    limit: float = 4.0

    def shapes(self) -> Blueprint:
        x = self.operand
        norm = x.without(self.reduced, keep=True).called("%r1")
        if self.method == "cosine":
            other = Input(x.called("%w"), Data.WEIGHTS, producers="pre2")
            return self.along_rows([norm.squeezed.called("%r")], other, passes=3)
        if self.method == "weight":
            return self.along_rows([x.called("%r"), norm], Input(norm.called("%scale")), passes=2)
        return self.along_rows([x.called("%r")], passes=2)

    def patterns(self, kind: str) -> Sequence[str]:
        return (*EXACT, *PLAIN)


@dataclass(frozen=True)
class LocalResponse(AlongAxes):
    """Divides each element by a power of the squares in the `size` channels around it."""

    numeric = ("size",)
    takes_init = False

    size: int = 3
    alpha: float = 0.5
    beta: float = 0.75
    offset: float = 2.0

    def neighbours(self) -> Array:
        """Say for each channel which channels its window holds. An even one reaches further up."""
        ahead = np.arange(self.extent) - np.arange(self.extent)[:, None]
        return np.asarray((-((self.size - 1) // 2) <= ahead) & (ahead <= self.size // 2))

    def shapes(self) -> Blueprint:
        x = self.operand
        require(self.reduced == (1,) and self.size, "it needs a window along axis 1")
        require(not self.is_dynamic(1), "its channels must be static")
        near = Value("%near", (self.extent,) * 2, DTYPES["i1"], ("d1", "other"))
        return self.along_rows([x.called("%r")], passes=self.extent, near=near)

    def patterns(self, kind: str) -> Sequence[str]:
        return (*EXACT, *PLAIN)


@dataclass(frozen=True)
class DynamicQuantise(AlongAxes):
    """Maps the range of a tensor, with zero in it, to bytes, a scale and a zero point."""

    takes_init = False

    def shapes(self) -> Blueprint:
        x = self.operand
        stored = replace(x.of("i8"), unsigned=True)
        results = [stored.called("%r"), x.only([]).called("%r1"), stored.only([]).called("%r2")]
        return self.along_rows(results, passes=3)

    def patterns(self, kind: str) -> Sequence[str]:
        return (*PLAIN, "needle")


FAMILIES = {"unit": Unit, "response": LocalResponse, "range": DynamicQuantise}
