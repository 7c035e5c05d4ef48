"""Gradients of windows, softmax and batch norm: an element collects from all that read it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array
from reducecheck.steps.base import AlongAxes, Blueprint, Data, Input, Value, require, tensor
from reducecheck.steps.base.reduction import EXACT, PLAIN
from reducecheck.steps.base.slides import Slide
from reducecheck.steps.base.windows import Windowed, layout_loops, spatial_axes
from reducecheck.steps.convolutions import grouped


@dataclass(frozen=True)
class Backward(Windowed):
    """The shape and the window are those of the forward op.

    Its meaning needs no padding: for each dimension, a table says which element each window reads.
    """

    takes_init = False

    def reads(self, slide: Slide) -> Array:
        """Say for each window and each place in it which element, if any, it reads."""
        starts = np.arange(slide.count)[:, None] * slide.stride - slide.before
        places = starts + np.arange(slide.window) * slide.dilation
        return np.asarray(places[..., None] == np.arange(slide.extent))

    def tables(self, loops: str) -> list[Value]:
        sizes, axes = self.sizes(self.slides), range(len(self.slides))
        return [
            tensor(f"%member{i}", [f"{loop}{i}" for loop in loops], sizes, DTYPES["i1"])
            for i in axes
        ]

    def patterns(self, kind: str) -> Sequence[str]:
        return (*EXACT, *PLAIN)


@dataclass(frozen=True)
class PoolGradient(Backward):
    """Sends the gradient of each window to the element that held its maximum."""

    ops: ClassVar[Mapping[str, str]] = {"poolgrad": "sum"}

    ties: str = "open"  # which of equal maxima get it: any of them, or `all`

    def shapes(self) -> Blueprint:
        sizes, count = self.sizes(self.slides), len(self.slides)
        require(all(all(s.covered(False)) for s in self.slides), "a window would hold only padding")
        x = tensor("%x", layout_loops(self.layout, "s", count), sizes, self.element)
        gradient = tensor("%gradient", layout_loops(self.layout, "o", count), sizes, self.element)
        inputs = [Input(x, Data.PATTERN, spatial_axes(x), "pre"), Input(gradient, producers="pre2")]
        windows = math.prod(slide.count for slide in self.slides)
        facts = {"slides": self.slides, "members": self.tables("os")}
        return Blueprint(inputs, [x.called("%r")], windows, x.size * windows, facts)

    def patterns(self, kind: str) -> Sequence[str]:
        return PLAIN


@dataclass(frozen=True)
class Columns(Backward):
    """col2im: adds each place of each window to the element that it stands for."""

    def shapes(self) -> Blueprint:
        sizes, count = self.sizes(self.slides), len(self.slides)
        places, windows = (layout_loops("s", loop, count) for loop in "wo")
        parts = tensor("%parts", ["n", "c", *places, *windows], sizes, self.element)
        merged = math.prod(parts.shape[1 : count + 2]), math.prod(parts.shape[count + 2 :])
        x = Value("%x", (sizes["n"], *merged), self.element, ("n", "c", "o"))
        result = tensor("%r", layout_loops("ncs", "s", count), sizes, self.element)
        facts = {"slides": self.slides, "members": self.tables("ows"), "parts": parts}
        work = parts.size * math.prod(self.shape[2:])
        extent = math.prod(slide.window for slide in self.slides)
        return Blueprint([Input(x, Data.PATTERN, (2,), "pre")], [result], extent, work, facts)


@dataclass(frozen=True)
class ConvGradient(Backward):
    """Gives the gradients of a convolution's input, filters and bias from that of its result."""

    numeric = (*Windowed.numeric, "groups", "filters")

    groups: int = 1  # 0 is a group for each channel
    filters: int = 1  # in each group

    def shapes(self) -> Blueprint:
        sizes, count, channels = self.sizes(self.slides), len(self.slides), self.shape[1]
        groups = self.groups or channels
        require(self.filters and channels % groups == 0, "the groups do not divide the channels")
        sizes |= {"g": groups, "c": channels // groups, "f": self.filters}
        (x, x_view), (image, image_view), (w, w_view) = (
            grouped(name, layout_loops(layout, spatial, count), merged, sizes, self.element)
            for name, layout, spatial, merged in (
                ("%x", "nfs", "o", "f"), ("%image", "ncs", "s", "c"), ("%w", "fcs", "w", "f"),
            )
        )  # fmt: skip
        inputs = [Input(x, Data.PATTERN, tuple(range(2, x.rank)), "pre"), Input(image), Input(w)]
        results = [image.called("%r"), w.called("%r1"), x.only([1]).called("%r2")]
        facts = {
            "slides": self.slides, "members": self.tables("ows"), "groups": groups,
            "views": [x_view, image_view, w_view],
        }  # fmt: skip
        extent = x.size // x.shape[1]
        return Blueprint(
            inputs, results, extent, extent * w.size * math.prod(self.shape[2:]), facts
        )


@dataclass(frozen=True)
class SoftmaxGradient(AlongAxes):
    """The operand is the gradient of the result. The forward result is a second input."""

    takes_init = False

    def shapes(self) -> Blueprint:
        x = self.operand
        return self.along_rows([x.called("%r")], Input(x.called("%forward"), Data.POSITIVE))

    def patterns(self, kind: str) -> Sequence[str]:
        return (*EXACT, *PLAIN)


@dataclass(frozen=True)
class NormGradient(AlongAxes):
    """Gives the gradients of a batch norm's input, scale and bias from that of its result."""

    takes_init = False

    epsilon: float = 1e-5

    def shapes(self) -> Blueprint:
        x = self.operand
        channel = x.without(self.reduced)
        given = [
            Input(x.called("%forward")),
            *(Input(channel.called(n)) for n in ("%scale", "%mean")),
        ]
        variance = Input(channel.called("%variance"), Data.POSITIVE)
        results = [x.called("%r"), channel.called("%r1"), channel.called("%r2")]
        return self.along_rows(results, *given, variance, passes=3)

    def patterns(self, kind: str) -> Sequence[str]:
        return (*EXACT, *PLAIN)


FAMILIES = {
    "poolgrad": PoolGradient,
    "columns": Columns,
    "convgrad": ConvGradient,
    "softmaxgrad": SoftmaxGradient,
    "normgrad": NormGradient,
}
