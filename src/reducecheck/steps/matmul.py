"""Matrix products in any layout, and the small one that can stand in front of a reduction."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, as_f64, dtype_of
from reducecheck.steps.base import (
    Blueprint,
    Data,
    Draw,
    Dynamic,
    Input,
    Producer,
    Reduction,
    Site,
    Size,
    Value,
    require,
    scalars,
    tensor,
)
from reducecheck.steps.base.builder import Builder, whole
from reducecheck.steps.folds import draw_init

# Beside b, m, k and n, a layout may have: a second batch, a batch of 1 that is broadcast, a second
# contracted dimension, and the inner tiles of mmt4d.
_FIXED = {"a": 2, "u": 1, "j": 3, "x": 8, "y": 8, "z": 2}
# The layouts of the operands and the result of each named op that composed programs draw.
_PRODUCTS = {
    "dot": ("k", "k", ""),
    "matvec": ("mk", "k", "m"),
    "vecmat": ("k", "kn", "n"),
    "matmul": ("mk", "kn", "mn"),
    "batch_matvec": ("bmk", "bk", "bm"),
    "batch_matmul": ("bmk", "bkn", "bmn"),
    "batch_reduce_matmul": ("bmk", "bkn", "mn"),
}


def with_dynamic(
    sizes: Mapping[str, int], dyn: str, batch: str, rest: str, of_shape: str
) -> dict[str, int]:
    """Make the loop `batch` dynamic or, if `dyn` is `all`, the loops in `rest` too.

    The digits of any other `dyn` pick from `of_shape`, which has a loop for each axis of the shape.
    """
    named = "".join(loop for axis, loop in enumerate(of_shape) if str(axis) in dyn)
    loops = {"batch": batch, "all": batch + rest}.get(dyn, named)
    return {loop: Dynamic(n, f"%size_{loop}") if loop in loops else n for loop, n in sizes.items()}


@dataclass(frozen=True)
class Matmul(Reduction):
    """The shape is m x k x n. A layout such as `mk_kn_mn` says which of them each tensor has."""

    ops: ClassVar[Mapping[str, str]] = {"matmul": "sum"}
    numeric = ("batch", "group")

    batch: int = 1
    bias: bool = False
    scaled: bool = False  # alpha and beta differ from their defaults
    zero: bool = False  # the operands have zero points
    channelwise: bool = False  # a requantised product has a scale for each column
    scales: str = "no"  # how a third factor is indexed along k: no, floordiv, mod or offset
    group: int = 6  # the number in that expression

    def _scales(self, x: Value) -> list[Input]:
        if self.scales == "no":
            return []
        k, n = x.shape[x.index.index("k")], self.group
        require(n and not isinstance(k, Dynamic), "scales need a group, and a static k")
        extent, operator = {
            "floordiv": (-(-k // n), "floordiv"), "mod": (min(k, n), "mod"), "offset": (k + n, "+"),
        }[self.scales]  # fmt: skip
        scale = x.resized({"k": extent}).renamed("k", f"k {operator} {n}").called("%scale")
        return [Input(scale, constant=self.constant)]

    def shapes(self) -> Blueprint:
        require(len(self.shape) == 3, "its shape is M x K x N")
        require(all(self.shape) and self.batch, "extents start from 1")
        xs, ws, ys = self.layout.split("_")
        require("b" in self.layout or self.batch == 1, f"the layout {self.layout} has no batch")
        sizes = {**_FIXED, "b": self.batch, **dict(zip("mkn", self.shape, strict=True))}
        sizes = with_dynamic(sizes, self.dyn, "b" if "b" in xs else "m", "mkn", "mkn")
        x, w = tensor("%x", xs, sizes, self.element), tensor("%w", ws, sizes, self.element)
        y = tensor("%y", ys, sizes, self.accumulator)
        summed = tuple(axis for axis, loop in enumerate(xs) if loop not in ys)
        bias = y.only(range(y.rank)[-1:]).called("%bias")
        inputs = [
            Input(self.signed(x), Data.PATTERN, summed, "pre"),
            Input(self.signed(w, "second"), Data.WEIGHTS, (), "pre2", self.constant),
            *self.init_inputs(y),
            *[Input(bias, producers="pre3", constant=self.constant)] * self.bias,
            *self._scales(x),
        ]
        extent = math.prod(x.shape[axis] for axis in summed)
        result = self.signed(y.of(self.element)) if self.method == "requantise" else y
        return Blueprint(inputs, [result.called("%r")], extent, y.size * extent, {"y": y})

    def simpler(self) -> Iterator[dict[str, Any]]:
        yield {"batch": min(self.batch, 2)}


class SmallProduct(Producer):
    """On small integers, so that every order of summation gives the same product, in bf16 too."""

    template = "matmul"
    inline = False
    in_place = False
    dynamic = False
    kinds = "f"
    depth = 8

    def sources(self, site: Site) -> list[Value]:
        require(site.result.rank == 2 and site.result.size, "it makes a matrix that has elements")
        rows, columns = site.result.shape
        return [
            site.result.reshaped(shape) for shape in ((rows, self.depth), (self.depth, columns))
        ]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        calls, _, columns = y.shape
        left = y[:, :, np.arange(self.depth) % columns]
        # A positive right side keeps the signs of the pattern's rows.
        return [left, site.result.dtype.cast(draw.integers(1, 4, calls, self.depth, columns))]

    def tame(self, site: Site, x: Array) -> Array:
        return dtype_of(x).cast(np.rint(np.clip(np.nan_to_num(as_f64(x)), -4, 4)))


FAMILIES = {"matmul": Matmul}
PRODUCERS = {"matmul": SmallProduct()}


def draw_matmul(b: Builder, x: Value) -> Value:
    b.require(x.dtype.kind != "b")
    sides = [
        (n, side) for n, own in _PRODUCTS.items() for side in (0, 1) if len(own[side]) == x.rank
    ]
    name, side = b.pick([*sides, *(each for each in sides if each[0].endswith("matmul"))])
    letters = _PRODUCTS[name]
    sizes: dict[str, Size] = {letter: b.length(long=b.one_in(2)) for letter in "mn"}
    sizes.update(zip(letters[side], x.sizes, strict=True))
    other_sizes, out_sizes = ([sizes[c] for c in letters[at]] for at in (1 - side, 2))
    b.fits(other_sizes)
    b.fits(out_sizes)
    b.row_lengths.append(b.extent(sizes["k"]))
    other, dtype = b.operand(other_sizes, x.dtype), scalars.accumulator_type(b, x.dtype)
    return b.named(
        name,
        [other, x] if side else [x, other],
        draw_init(b, out_sizes, scalars.sum_of(dtype), dtype),
    )


def draw_contraction(b: Builder, x: Value) -> Value:
    """Multiply by a second operand and sum, with the axes of all three in any order."""
    b.require(x.dtype.kind != "b" and x.rank)
    sizes = [*x.sizes, b.length(long=b.one_in(2))]
    *others, new = loops = range(len(sizes))
    summed = b.shuffled(others)[: b.pick((1, 1, 2))]
    shared = [loop for loop in others if loop in summed or b.one_in(3)]
    weighs, writes = b.shuffled([*shared, new]), [loop for loop in loops if loop not in summed]
    writes = b.shuffled(writes) if b.one_in(3) else writes
    b.require(math.prod(map(b.extent, sizes)) <= 200_000)
    b.fits([sizes[loop] for loop in weighs])
    b.fits([sizes[loop] for loop in writes])
    b.row_lengths.append(math.prod(b.extent(sizes[loop]) for loop in summed))
    dtype = scalars.accumulator_type(b, x.dtype)
    weights = b.operand([sizes[loop] for loop in weighs], DTYPES["i8"] if b.one_in(5) else x.dtype)

    def body(element: str, weight: str, accumulator: str) -> list[str]:
        left = scalars.converted(b, element, x.dtype, dtype)
        right = scalars.converted(b, weight, weights.dtype, dtype)
        product = scalars.arith(b, "mulf" if dtype.is_float else "muli", left, right, dtype)
        return [scalars.combined(b, scalars.sum_of(dtype), product, accumulator, dtype)]

    out = draw_init(b, [sizes[loop] for loop in writes], scalars.sum_of(dtype), dtype), writes
    return b.generic([whole(x), (weights, weighs)], [out], len(sizes), body)[0]
