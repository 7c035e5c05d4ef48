"""Folds: one combiner over whole axes, as in max, sum and a norm."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from reducecheck.core.combiners import Combiner
from reducecheck.core.dtypes import Array, DType, as_f64
from reducecheck.steps.base import (
    AlongAxes,
    Blueprint,
    Draw,
    Producer,
    Site,
    Size,
    Value,
    require,
    scalars,
)
from reducecheck.steps.base.builder import Builder, whole
from reducecheck.steps.base.checks import MAX_RANK
from reducecheck.steps.pointwise import beside
from reducecheck.steps.reshapes import broadcast_to

_INITS = (*["identity"] * 28, *["value"] * 4, *["operand", "computed", "broadcast"] * 2, "splat")


@dataclass(frozen=True)
class Fold(AlongAxes):
    ops: ClassVar[Mapping[str, str]] = {
        "max": "max", "min": "min", "minmax": "min", "sum": "sum", "prod": "prod", "and": "and",
        "or": "or", "xor": "xor", "norm": "sum",
    }  # fmt: skip
    takes_empty_rows = True

    order: str = "2"  # of a norm; `p` stands for the decimal point
    term: str = "plain"  # what is made of each element before it is folded
    finish: str = "plain"  # what is made of the fold

    @property
    def power(self) -> float:
        return float(self.order.replace("p", "."))

    def shapes(self) -> Blueprint:
        result = self.accumulated(self.operand.without(self.reduced, self.keep)).called("%r")
        result = result.of("i64") if self.term == "count" else result
        results = [result, *[result.called("%r1")] * self.statistics]
        return self.along_rows(results, *self.init_inputs(result))


@dataclass(frozen=True)
class FoldFirst(Producer):
    """A reduction of three elements, whose results are the operand of the next."""

    template = "fold"
    inline = False
    in_place = False
    kinds = "f"
    combiner: str

    def sources(self, site: Site) -> list[Value]:
        result = site.result
        require(result.rank < MAX_RANK, f"it needs a rank below {MAX_RANK}")
        names = (f"part{count or ''}" for count in range(MAX_RANK))
        loop = next(name for name in names if name not in result.index)
        return [replace(result, shape=(*result.shape, 3), index=(*result.index, loop))]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        """One of the three is the wanted element, and the others leave it as it is."""
        other = site.result.dtype.cast(-0.0 if self.combiner == "sum" else -math.inf)
        chosen = draw.integers(0, 2, *y.shape, 1) == np.arange(3)
        return [np.where(chosen, y[..., None], other)]

    def tame(self, site: Site, x: Array) -> Array:
        """Not every front end says what a first reduction does to NaNs and zeros."""
        dtype, numbers = site.result.dtype, as_f64(x)
        unsure = np.isnan(numbers) | (np.abs(numbers) < dtype.smallest_normal)
        padding = (numbers == 0) & np.signbit(numbers) & (self.combiner == "sum")
        tamed = np.where(unsure & ~padding, dtype.cast(1), x)
        tamed[..., 0] = np.where(padding.all(axis=-1), dtype.cast(1), tamed[..., 0])
        return tamed


FAMILIES = {"fold": Fold}
PRODUCERS = {"sum": FoldFirst("sum"), "max": FoldFirst("max")}


def draw_init(b: Builder, sizes: Sequence[Size], combiner: Combiner, dtype: DType) -> Value:
    """Draw what an accumulation starts from."""
    kind, static = b.pick(_INITS), all(isinstance(size, int) for size in sizes)
    if kind == "operand":
        return b.operand(sizes, dtype, exact=True)
    if kind == "computed":
        source = whole(b.operand(sizes, dtype))
        return b.elementwise([source], sizes, dtype, lambda e: scalars.unary(b, e, dtype))
    if kind == "broadcast" and sizes:
        added = sorted(b.shuffled(range(len(sizes)))[: b.number(1, len(sizes))])
        source_sizes = [size for axis, size in enumerate(sizes) if axis not in added]
        return broadcast_to(b, b.operand(source_sizes, dtype, exact=True), sizes, added)
    if kind == "splat" and static:
        return b.constant(tuple(map(b.extent, sizes)), dtype, splat=True)
    start = dtype.cast(b.pick((3, -2, 1, 0))) if kind == "value" else None
    return b.filled(sizes, scalars.identity(b, combiner, dtype) if start is None else start)


def draw_axes(b: Builder, x: Value, most: int = 3) -> tuple[list[int], list[int]]:
    """Draw the axes to reduce, and give them with those that are kept."""
    b.require(x.rank)
    drawn = b.shuffled(range(x.rank))[: min(most, b.pick((1, 1, 1, 2, 3)))]
    axes = [x.rank - 1] if b.one_in(3) else sorted(drawn)
    b.row_lengths.append(math.prod(x.actual.shape[axis] for axis in axes))
    return axes, [axis for axis in range(x.rank) if axis not in axes]


def _named_fold(b: Builder, x: Value, axes: list[int], combiner: Combiner) -> Value:
    start = draw_init(b, x.without(axes).sizes, combiner, x.dtype)
    element, accumulator = b.name("e"), b.name("e")
    arguments = f"({element}: {x.dtype}, {accumulator}: {x.dtype})"
    result = b.named("reduce", [x], start, f"dimensions = {axes} {arguments} {{")
    new = scalars.combined(b, combiner, element, accumulator, x.dtype)
    b.lines += [f"linalg.yield {new} : {x.dtype}", "}"]
    return result


def generic_fold(b: Builder, x: Value, kept: list[int], count: int = 1) -> list[Value]:
    dtype = scalars.accumulator_type(b, x.dtype)
    combiners = [scalars.combiner_for(b, dtype) for _ in range(count)]
    others = [beside(b, x, dtype)] if b.one_in(5) else []
    sizes = [x.sizes[axis] for axis in kept]
    outs = [(draw_init(b, sizes, combiner, dtype), kept) for combiner in combiners]

    def body(element: str, *rest: str) -> list[str]:
        element = scalars.converted(b, element, x.dtype, dtype)
        for other in rest[: len(others)]:
            element = scalars.binary(b, element, other, dtype)
        news = []
        for combiner, accumulator in zip(combiners, rest[len(others) :], strict=True):
            own = scalars.unary(b, element, dtype) if b.one_in(4) else element
            news.append(scalars.combined(b, combiner, own, accumulator, dtype))
        return news

    return b.generic([whole(x), *others], outs, x.rank, body)


def draw_fold(b: Builder, x: Value) -> Value:
    axes, kept = draw_axes(b, x)
    if b.one_in(4):
        return _named_fold(b, x, axes, scalars.combiner_for(b, x.dtype))
    *others, last = generic_fold(b, x, b.shuffled(kept) if b.one_in(6) else kept, 1 + b.one_in(8))
    b.made += others
    return last
