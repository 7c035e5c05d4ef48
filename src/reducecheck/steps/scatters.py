"""Scatters and segment reductions: an index says which result each element is folded into."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array
from reducecheck.steps.base import AlongAxes, Blueprint, Data, Draw, Input, Value, among, require
from reducecheck.steps.base.reduction import EXACT, PLAIN


@dataclass(frozen=True)
class Scatter(AlongAxes):
    """The shape is that of the updates. Along the axis, the result has `segments` elements.

    The method says which axes the indices have: `slices` has only that axis, `batched` has those
    before it too, and `elements` has them all.
    """

    ops: ClassVar[Mapping[str, str]] = {"scatter": "sum"}
    numeric = ("segments",)
    takes_init = False

    segments: int = 4
    # What is folded into: a tensor, a tensor that is kept only where no index points, or zeros.
    base: str = "tensor"  # tensor, unless-hit or zeros
    average: bool = False  # a sum is divided by the number of its terms
    outside: str = "no"  # indices may be out of range: they `wrap` if negative, or `drop` out
    skip: bool = False  # updates with index 1 are dropped, as those of a padding token are

    def _legal_indices(self) -> range:
        n = self.segments
        return {"no": range(n), "wrap": range(-n, n), "drop": range(-2, n + 2)}[self.outside]

    def shapes(self) -> Blueprint:
        x, (axis,) = self.operand, self.reduced
        require(self.segments > self.skip and x.size, "it needs segments, and elements")
        require(not self.average or self.combiner == "sum", "only a sum has an average")
        require(not self.average or x.dtype.is_float, "only floats have an average")
        loop = x.index[axis]
        result = x.resized({loop: self.segments}).renamed(loop, "segment").called("%r")
        indexed = {"slices": [axis], "batched": range(axis + 1), "elements": range(x.rank)}
        index = x.only(indexed[self.method]).of("i32" if self.narrow else "i64").called("%index")
        inputs = [Input(index, Data.INDEX, (), "", self.constant, among(self._legal_indices()))]
        inputs += [Input(result.called("%start"))] * (self.base != "zeros")
        return self.along_rows([result], *inputs, passes=self.segments)

    def simpler(self) -> Iterator[dict[str, Any]]:
        yield {"segments": min(self.segments, 2)}

    @classmethod
    def near(cls, name: str, value: Any, draw: Draw) -> Any:
        return draw.number(1, 40) if name == "segments" else value


@dataclass(frozen=True)
class Bags(AlongAxes):
    """Folds rows of a table. Indices pick the rows, and offsets say where each bag of them starts.

    An empty bag gives zeros.
    """

    takes_init = False

    picks: int = 11
    bags: int = 4
    average: bool = False
    weighted: bool = False  # each pick has a weight
    skip: bool = False  # row 1 is padding, and is left out
    closed: bool = False  # a last offset gives the end of the last bag

    def _legal_offsets(self, offsets: Array) -> Array:
        legal = np.sort(offsets % (self.picks + 1), axis=-1)
        legal[..., 0] = 0
        if self.closed:
            legal[..., -1] = self.picks
        return legal

    def shapes(self) -> Blueprint:
        x, i64 = self.operand, DTYPES["i64"]
        require(x.rank == 2 and self.reduced == (0,) and x.shape[0] > 1, "it folds rows of a table")
        require(not self.average or self.combiner == "sum", "only a sum has an average")
        plain_sum = self.combiner == "sum" and not self.average
        require(not self.weighted or plain_sum, "only a plain sum has weights")
        index = Value("%index", (self.picks,), i64, ("pick",))
        offsets = Value("%offsets", (self.bags + self.closed,), i64, ("edge",))
        inputs = [
            Input(index, Data.INDEX, legal=among(range(x.shape[0]))),
            Input(offsets, Data.INDEX, legal=self._legal_offsets),
            *[Input(index.of(x.dtype).called("%scale"))] * self.weighted,
        ]
        result = x.resized({"d0": self.bags}).renamed("d0", "segment").called("%r")
        return self.along_rows([result], *inputs, passes=self.picks)

    def patterns(self, kind: str) -> Sequence[str]:
        return (*EXACT, *PLAIN)


FAMILIES = {"scatter": Scatter, "bags": Bags}
