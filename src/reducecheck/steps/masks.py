"""Steps whose elements depend on their position: masks, and tensors that are no input at all."""

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.steps.base import Draw, Producer, Site, Value, scalars
from reducecheck.steps.base.builder import Builder, whole


class Fill(Producer):
    """One value throughout. Its input gives only the extents."""

    template = "uniform"
    inline = False
    in_place = False
    value = 3
    splat = False

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [np.full_like(y, self.value)]


class Splat(Fill):
    dynamic = False
    splat = True


class Iota(Producer):
    """The position along the last axis. Its input gives only the extents."""

    template = "iota"
    in_place = False
    reads = False

    def positions(self, like: Value) -> Array:
        return np.broadcast_to(like.dtype.cast(np.arange(like.shape[-1])), like.shape)

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [np.broadcast_to(self.positions(site.result), y.shape)]


class Mask(Producer):
    """The causal mask of attention: (i, j) of the last two axes lives if j <= i + reach."""

    template = "mask"
    kinds = "fib"
    moves = True

    def reach(self, site: Site) -> int:
        *outer, columns = site.nominal
        return max(columns - outer[-1], 0) if outer else columns * 2 // 3

    def lives(self, site: Site) -> Array:
        *outer, columns = site.result.shape
        row = np.arange(outer[-1])[:, None] if outer else 0
        return np.broadcast_to(np.arange(columns) <= row + self.reach(site), site.result.shape)


PRODUCERS = {"mask": Mask(), "fill": Fill(), "splat": Splat(), "iota": Iota()}


def draw_mask(b: Builder, x: Value) -> Value:
    """Keep a triangle of two axes, or the start or the end of one."""
    b.require(x.rank)
    loops = b.shuffled(range(x.rank))[: b.number(1, 2)]

    def body(element: str) -> str:
        indices = [b.define("i", f"linalg.index {loop} : index") for loop in loops]
        limit = indices[1] if indices[1:] else b.index(b.number(0, x.actual.shape[loops[0]]))
        predicate = b.pick(("ule", "ult", "sge", "ne"))
        lives = scalars.arith(b, f"cmpi {predicate},", indices[0], limit, "index")
        return scalars.select(b, lives, element, b.scalar(scalars.filler(b, x.dtype)), x.dtype)

    return b.elementwise([whole(x)], x.sizes, x.dtype, body)
