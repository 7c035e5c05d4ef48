"""Steps that put elements in another order: transposes, reversals and gathers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array
from reducecheck.steps.base import AlongAxis, Draw, Move, Site, Value, require, scalars
from reducecheck.steps.base.builder import Builder, joined


class Permute(Move):
    """A linalg.transpose. Axis i of its result is axis `permutation[i]` of its source."""

    template = "permute"
    any_size = True

    def permutation(self, rank: int) -> list[int]:
        return list(reversed(range(rank)))

    def _inverse(self, rank: int) -> list[int]:
        return list(map(self.permutation(rank).index, range(rank)))

    def sources(self, site: Site) -> list[Value]:
        require(site.result.rank > 1, "it needs two axes")
        return [site.result.only(self._inverse(site.result.rank))]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [y.transpose(0, *(axis + 1 for axis in self._inverse(y.ndim - 1)))]


class Transpose(Permute):
    """Swaps the first and the last axis, in the indexing map of a generic."""

    template = "transpose"
    inline = True
    elementwise = False

    def permutation(self, rank: int) -> list[int]:
        return [rank - 1, *range(1, rank - 1), 0]

    def order(self, rank: int) -> list[int]:
        return self.permutation(rank)


@dataclass(frozen=True)
class Rotate(Permute):
    """Moves every axis on by one. From rank 3 it is not its own inverse."""

    dynamic = False
    by: int

    def permutation(self, rank: int) -> list[int]:
        return [(axis - self.by) % rank for axis in range(rank)]

    def sources(self, site: Site) -> list[Value]:
        require(self.by > 0 or site.result.rank > 2, "it needs three axes to differ from rotate")
        return super().sources(site)


class Reverse(AlongAxis):
    template = "reverse"
    inline = True
    elementwise = False
    reads = False
    any_size = True

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [np.flip(y, self.axis + 1)]


PRODUCERS = {
    "transpose": Transpose(),
    "rotate": Rotate(1),
    "rotate-back": Rotate(-1),
    **{f"reverse{axis}": Reverse(axis) for axis in range(4)},
}
IN_TABLES = {"transpose": Permute()}


def draw_transpose(b: Builder, x: Value) -> Value:
    order = b.shuffled(range(x.rank))
    b.require(order != sorted(order))
    sizes = [x.sizes[axis] for axis in order]
    if b.one_in(3):
        return b.elementwise([(x, [*map(order.index, range(x.rank))])], sizes, x.dtype, str)
    return b.named("transpose", [x], b.empty(sizes, x.dtype), f"permutation = {order}")


def _loop_indices(b: Builder, count: int) -> list[str]:
    return [b.define("i", f"linalg.index {loop} : index") for loop in range(count)]


def _element(b: Builder, x: Value, indices: Sequence[str]) -> str:
    b.read.add(x)
    return b.define("t", f"tensor.extract {x}[{joined(indices)}] : {x.type}")


def draw_flip(b: Builder, x: Value) -> Value:
    """Reverse an axis, or rotate it, or shift it and repeat its edge."""
    b.require(x.rank)
    axis, how = b.number(0, x.rank - 1), b.pick(("flip", "flip", "flip", "roll", "shift"))
    size, last = b.index(x.sizes[axis]), b.index(b.computed("subi", x.sizes[axis], 1))

    def body() -> str:
        indices = _loop_indices(b, x.rank)
        if how == "flip":
            indices[axis] = scalars.arith(b, "subi", last, indices[axis], "index")
        else:
            moved = scalars.arith(b, "addi", indices[axis], b.index(b.number(1, 3)), "index")
            op, limit = ("remui", size) if how == "roll" else ("minui", last)
            indices[axis] = scalars.arith(b, op, moved, limit, "index")
        return _element(b, x, indices)

    return b.elementwise([], x.sizes, x.dtype, body)


def draw_gather(b: Builder, x: Value) -> Value:
    """Look up along one axis. The indices wrap around, so that any input is in range."""
    b.require(x.rank)
    axis, count = b.number(0, x.rank - 1), b.length(long=b.one_in(3))
    sizes = [*x.sizes[:axis], count, *x.sizes[axis + 1 :]]
    b.fits(sizes)
    along = range(x.rank) if b.one_in(3) else [axis]
    table = b.operand([sizes[loop] for loop in along], DTYPES[b.pick(("i32", "i64"))])
    size = b.index(x.sizes[axis])

    def body(wanted: str) -> str:
        indices = _loop_indices(b, x.rank)
        low = scalars.arith(b, "andi", wanted, scalars.number(b, 255, table.dtype), table.dtype)
        index = b.define("i", f"arith.index_cast {low} : {table.dtype} to index")
        indices[axis] = scalars.arith(b, "remui", index, size, "index")
        return _element(b, x, indices)

    return b.elementwise([(table, along)], sizes, x.dtype, body)
