"""Pools: a fold of each window."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from reducecheck.core.combiners import Combiner
from reducecheck.core.dtypes import DTYPES, Array
from reducecheck.steps.base import Blueprint, Data, Input, Needs, Value, require, scalars, tensor
from reducecheck.steps.base.builder import Builder, whole
from reducecheck.steps.base.slides import AUTOMATIC_PADS, Slide
from reducecheck.steps.base.windows import Windowed, layout_loops, reading, spatial_axes
from reducecheck.steps.folds import draw_init
from reducecheck.steps.sliding import draw_slide, sliding_input

# The layout of each named op that composed programs draw. A window slides along the capitals.
_POOLS = {"nwc": "nWc", "ncw": "ncW", "nhwc": "nHWc", "nchw": "ncHW"}


@dataclass(frozen=True)
class Pool(Windowed):
    ops: ClassVar[Mapping[str, str]] = {"maxpool": "max", "avgpool": "sum"}
    needs: ClassVar[Needs] = {
        **Windowed.needs,
        "two spatial dimensions for a divisor": lambda a: len(a.shape) > 3 or not a.divisor,
        "explicit padding in ceil mode": lambda a: not (a.ceil and a.pad in AUTOMATIC_PADS),
        # Earlier opsets do not say whether a window may start past the input.
        "opset 22 to drop a window": lambda a: (
            a.opset >= 22 or not any(slide.drops_a_window for slide in a.slides)
        ),
        "floats to divide": lambda a: a.element.is_float or a.method != "divide",
    }

    order: str = "2"  # of a pool that takes a norm
    indices: str = "no"  # what a max pool counts positions in: no, plane, tensor or columns
    countpad: bool = False  # padding counts in the divisor of an average
    divisor: int = 0
    zero: bool = False  # the operand and the result have zero points

    def shapes(self) -> Blueprint:
        moves, acc = self.slides, self.accumulator
        sizes, count = self.sizes(moves), len(moves)
        require(all(all(s.covered(False)) for s in moves), "a window would hold only padding")
        x = self.signed(tensor("%x", layout_loops(self.layout, "s", count), sizes, self.element))
        pooled = tensor("%pooled", layout_loops(self.layout, "o", count), sizes, acc)
        result = pooled.of(self.element if self.narrow else acc).signed_like(x).called("%r")
        window = tensor("%window", layout_loops("s", "w", count), sizes, self.element)
        inputs = [Input(x, Data.PATTERN, spatial_axes(x), "pre")]
        inputs += self.init_inputs(pooled, [pooled.index.index("c")])
        facts = {
            **reading(x, moves, flip=False), "slides": moves, "pooled": pooled, "window": window,
            "divisor": tensor("%divisor", layout_loops("s", "o", count), sizes, acc),
        }  # fmt: skip
        results = [result, *[result.of("i64").called("%r1")] * (self.indices != "no")]
        return Blueprint(inputs, results, window.size, result.size * window.size, facts)

    def divisors(self) -> Array:
        counts = [np.array(slide.covered(self.countpad)) for slide in self.slides]
        table: Array = functools.reduce(np.multiply.outer, counts)
        return np.full_like(table, self.divisor) if self.divisor else table

    def positions(self) -> Array:
        """Number the elements as the indices of a max pool do."""
        outer, spatial = self.shape[:2], self.shape[2:]
        plane, by_columns = math.prod(spatial), self.indices == "columns"
        within = np.arange(plane).reshape(spatial, order="F" if by_columns else "C")
        planes = np.arange(math.prod(outer)).reshape(*outer, *[1] * within.ndim)
        return np.asarray(within + planes * plane * (self.indices != "plane"))


@dataclass(frozen=True)
class Adaptive(Windowed):
    """`window` gives the extents of the result.

    Result i of n covers the input from floor(i * s / n) up to ceil((i + 1) * s / n). With the
    method `nearest`, it is the gradient of an upsampling, and element j goes to floor(j * n / s).
    """

    def shapes(self) -> Blueprint:
        moves, count, element = self.slides, len(self.slides), self.element
        sizes = self.sizes([replace(slide, window=1) for slide in moves])
        sizes |= {f"o{i}": slide.window for i, slide in enumerate(moves)}
        x = tensor("%x", layout_loops("ncs", "s", count), sizes, element)
        result = tensor("%r", layout_loops("ncs", "o", count), sizes, element)
        bit, plane = DTYPES["i1"], math.prod(self.shape[2:])
        facts = {
            "slides": moves,
            "members": [
                tensor(f"%member{i}", [f"o{i}", f"s{i}"], sizes, bit) for i in range(count)
            ],
            "divisor": tensor("%divisor", layout_loops("s", "o", count), sizes, element),
        }
        inputs = [Input(x, Data.PATTERN, spatial_axes(x), "pre")]
        return Blueprint(inputs, [result], plane, result.size * plane, facts)

    def membership(self, slide: Slide) -> Array:
        """Say for each result which elements of one dimension belong to it."""
        place, at = np.arange(slide.window)[:, None], np.arange(slide.extent)
        if self.method == "nearest":
            return np.asarray(at * slide.window // slide.extent == place)
        starts, ends = place * slide.extent, (place + 1) * slide.extent
        return np.asarray((at >= starts // slide.window) & (at < -(-ends // slide.window)))

    def divisors(self) -> Array:
        counts = [self.membership(slide).sum(axis=1) for slide in self.slides]
        return np.asarray(functools.reduce(np.multiply.outer, counts))


FAMILIES = {"pool": Pool, "adaptive": Adaptive}


def draw_window(b: Builder, x: Value) -> Value:
    """Pool with any combiner along any axes, as a generic."""
    b.require(x.rank)
    axes = sorted(b.shuffled(range(x.rank))[: b.pick((1, 1, 2))])
    slides = {axis: draw_slide(b, x.sizes[axis]) for axis in axes}
    b.row_lengths.append(math.prod(slide.width for slide in slides.values()))
    loops = {axis: x.rank + at for at, axis in enumerate(axes)}
    reads = [
        f"d{axis} * {s.stride} + d{loops[axis]} * {s.dilation}" if (s := slides.get(axis)) else axis
        for axis in range(x.rank)
    ]
    sizes = [slides[axis].count if axis in slides else n for axis, n in enumerate(x.sizes)]
    combiner = scalars.combiner_for(b, x.dtype)
    shape = b.empty([slide.width for slide in slides.values()], x.dtype), [*loops.values()]
    out = whole(draw_init(b, sizes, combiner, x.dtype))
    return b.generic(
        [(x, reads), shape], [out], x.rank + len(axes),
        lambda e, _, acc: [scalars.combined(b, combiner, e, acc, x.dtype)],
    )[0]  # fmt: skip


def draw_pool(b: Builder, x: Value) -> Value:
    b.require(x.dtype.kind != "b")
    name, floats = b.pick(list(_POOLS)), x.dtype.is_float
    kinds = {"sum": scalars.sum_of(x.dtype), "max": Combiner.MAXIMUMF if floats else Combiner.MAXSI}
    if name.endswith("c"):
        kinds["min"] = Combiner.MINIMUMF if floats else Combiner.MINSI
        kinds |= {} if floats else {"max_unsigned": Combiner.MAXUI, "min_unsigned": Combiner.MINUI}
    kind = b.pick(list(kinds))
    x, slides, attributes = sliding_input(b, x, _POOLS[name])
    sizes = [
        slides[c].count if c in slides else n for c, n in zip(_POOLS[name], x.sizes, strict=True)
    ]
    shape = b.empty([slide.width for slide in slides.values()], x.dtype)
    out = draw_init(b, sizes, kinds[kind], x.dtype)
    return b.named(f"pooling_{name}_{kind} {attributes}", [x, shape], out)
