"""Convolutions: plain, grouped, depthwise and transposed."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from reducecheck.core.dtypes import DType
from reducecheck.steps.base import (
    Blueprint,
    Data,
    Draw,
    Input,
    Size,
    Value,
    require,
    scalars,
    tensor,
)
from reducecheck.steps.base.builder import Builder
from reducecheck.steps.base.slides import Slide
from reducecheck.steps.base.windows import Windowed, layout_loops, reading, spatial_axes
from reducecheck.steps.folds import draw_init
from reducecheck.steps.sliding import sliding_input

# The layouts of the input, filter and output of each named op that composed programs draw.
# A window slides along the capitals.
_CONVOLUTIONS = {
    "conv_1d_nwc_wcf": ("nWc", "Wcf", "nWf"),
    "conv_1d_ncw_fcw": ("ncW", "fcW", "nfW"),
    "conv_2d_nhwc_hwcf": ("nHWc", "HWcf", "nHWf"),
    "conv_2d_nhwc_fhwc": ("nHWc", "fHWc", "nHWf"),
    "conv_2d_nchw_fchw": ("ncHW", "fcHW", "nfHW"),
    "depthwise_conv_1d_nwc_wc": ("nWc", "Wc", "nWc"),
    "depthwise_conv_2d_nhwc_hwc": ("nHWc", "HWc", "nHWc"),
    "depthwise_conv_2d_nchw_chw": ("ncHW", "cHW", "ncHW"),
    "depthwise_conv_2d_nhwc_hwcm": ("nHWc", "HWcf", "nHWcf"),
}


@dataclass(frozen=True)
class Conv(Windowed):
    ops: ClassVar[Mapping[str, str]] = {"conv": "sum"}
    numeric = (*Windowed.numeric, "groups", "filters")

    extra: int = 0  # the output padding of a transposed convolution
    flip: bool = False  # the window is reversed
    groups: int = 1  # 0 is a group for each channel
    filters: int = 1  # in each group
    bias: bool = False
    zero: bool = False  # the operands have zero points
    channelwise: bool = False  # a requantised convolution has a scale for each filter

    def shapes(self) -> Blueprint:
        acc, backward, channels = self.accumulator, self.method == "transposed", self.shape[1]
        moves = [_transposed(s, self.extra) for s in self.slides] if backward else self.slides
        sizes, count, groups = self.sizes(moves), len(moves), self.groups or channels
        require(self.filters and channels % groups == 0, "the groups do not divide the channels")
        require(groups == 1 or not self.names(1), "groups need static channels")
        sizes |= {"g": groups, "c": sizes["c"] if groups == 1 else channels // groups}
        sizes["f"] = self.filters
        absent = [loop for loop in "ncf" if loop not in self.layout and sizes[loop] > 1]
        require(not absent, f"the layout {self.layout} has no dimension {''.join(absent)}")
        layouts = zip(self.layout.split("_"), "swo", strict=True)
        xs, ws, ys = (layout_loops(*pair, count) for pair in layouts)
        x, x_view = grouped("%x", xs, "c", sizes, self.element)
        w, w_view = grouped("%w", ws, "c" if backward else "f", sizes, self.element)
        y, y_view = grouped("%y", ys, "f", sizes, acc)
        inputs = [
            Input(self.signed(x), Data.PATTERN, spatial_axes(x), "pre"),
            Input(self.signed(w, "second"), Data.WEIGHTS, (), "pre2", self.constant),
            *self.init_inputs(y, [axis for axis, loop in enumerate(ys) if loop in "gf"]),
        ]
        result = y.of(self.element if self.narrow and acc.is_float else acc).called("%r")
        if self.bias:
            bias = result.only([ys.index("f")]).called("%bias")
            inputs.append(Input(bias, producers="pre3", constant=self.constant))
        if self.method == "requantise":
            result = self.signed(result.of(self.element))
        facts = {
            **reading(x_view, moves, self.flip or backward), "slides": self.slides,
            "x_view": self.signed(x_view), "w_view": self.signed(w_view, "second"),
            "y": y, "y_view": y_view, "groups": groups,
        }  # fmt: skip
        extent = sizes["c"] * math.prod(slide.window for slide in moves)
        return Blueprint(inputs, [result], extent, y.size * extent, facts)

    def simpler(self) -> Iterator[dict[str, Any]]:
        yield from super().simpler()
        yield {"filters": min(self.filters, 2)}

    @classmethod
    def near(cls, name: str, value: Any, draw: Draw) -> Any:
        return draw.number(1, 20) if name == "filters" else super().near(name, value, draw)

    @property
    def has_idle_value(self) -> bool:
        depthwise = 1 < self.groups == self.shape[1]  # which is a value of its own
        return super().has_idle_value or (self.flip and max(self.window) == 1) or depthwise


FAMILIES = {"conv": Conv}


def _transposed(slide: Slide, extra: int) -> Slide:
    """Give the plain convolution that equals a transposed one, once its window is reversed."""
    require(extra < slide.stride, "the output padding must be less than the stride")
    before, after = slide.span - 1 - slide.before, slide.span - 1 - slide.after + extra
    return replace(slide, stride=1, spread=slide.stride, before=before, after=after)


def grouped(
    name: str, loops: list[str], merged: str, sizes: Mapping[str, int], dtype: DType
) -> tuple[Value, Value]:
    """Give a tensor as it is stored, and a view of it in which groups have their own dimension."""
    stored = tensor(name, loops, sizes, dtype)
    if "g" in loops or sizes["g"] == 1:
        return stored, stored
    at = loops.index(merged)
    view = tensor(f"{name}_grouped", [*loops[:at], "g", *loops[at:]], sizes, dtype)
    return stored.resized({merged: sizes["g"] * sizes[merged]}), view


def draw_convolution(b: Builder, x: Value) -> Value:
    b.require(x.dtype.kind != "b" and math.prod(x.actual.shape) <= 4_000)
    name = b.pick(list(_CONVOLUTIONS))
    reads, weighs, writes = _CONVOLUTIONS[name]
    x, slides, attributes = sliding_input(b, x, reads)
    sizes: dict[str, Size] = {**dict(zip(reads, x.sizes, strict=True)), "f": b.length()}
    weights = b.operand(
        [slides[c].width if c in slides else sizes[c] for c in weighs], x.dtype, True
    )
    dtype = scalars.accumulator_type(b, x.dtype)
    out = draw_init(
        b,
        [slides[c].count if c in slides else sizes[c] for c in writes],
        scalars.sum_of(dtype),
        dtype,
    )
    return b.named(f"{name} {attributes}", [x, weights], out)
