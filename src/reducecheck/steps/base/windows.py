"""What pools and convolutions have in common.

In a layout, n is the batch, c a channel, f a filter, g a group, and s stands for the spatial
dimensions. A tensor without g has its groups merged into its channels or filters.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from reducecheck.core.dtypes import Shape
from reducecheck.steps.base.checks import require
from reducecheck.steps.base.draw import Draw
from reducecheck.steps.base.reduction import TOO_LARGE, Needs, Reduction
from reducecheck.steps.base.slides import AUTOMATIC_PADS, Slide, padded, repeated, shortest
from reducecheck.steps.base.values import Dynamic, Value

_HIGHEST = {"window": 5, "stride": 4, "dilation": 3}  # that exploring draws


def _each_slide(holds: Callable[[Slide], bool]) -> Callable[["Windowed"], bool]:
    return lambda a: all(map(holds, a.slides))


@dataclass(frozen=True)
class Windowed(Reduction):
    """The shape is batch, channels and then the spatial extents, whatever the layout."""

    numeric: ClassVar[tuple[str, ...]] = ("window", "stride", "dilation", "spread", "pad")
    needs: ClassVar[Needs] = {
        **Reduction.needs,
        "even padding": _each_slide(lambda s: s.before == s.after),
        "padding of at most half the window": _each_slide(lambda s: 2 * s.before <= s.window),
        "padding less than the window": _each_slide(lambda s: max(s.before, s.after) < s.window),
        "windows that fit exactly": _each_slide(lambda s: s.room % s.stride == 0),
        "explicit padding": lambda a: a.pad not in AUTOMATIC_PADS,
        "padding that is same or valid": lambda a: a.pad in ("same", "valid"),
    }

    # A tuple is repeated or cut to the number of spatial dimensions.
    window: Shape = (1,)
    stride: Shape = (1,)
    dilation: Shape = (1,)
    pad: str = "0"  # `1x0_2` pads by 1 and 1, then by 0 and 2; or valid, same, same_lower
    spread: Shape = (1,)  # the dilation of the input
    ceil: bool = False

    @cached_property
    def slides(self) -> list[Slide]:
        count, given = len(self.shape) - 2, (self.window, self.stride, self.dilation, self.spread)
        require(all(itertools.chain(self.shape, *given)), "extents start from 1")
        extents = [
            Dynamic(n, f"%size_s{i}") if self.is_dynamic(i + 2) else n
            for i, n in enumerate(self.shape[2:])
        ]
        each = zip(extents, *(repeated(values, count) for values in given), strict=True)
        unpadded = (Slide(*values, ceil=self.ceil) for values in each)  # type: ignore[misc]
        return list(map(padded, unpadded, repeated(tuple(self.pad.split("x")), count)))

    def sizes(self, moves: list[Slide]) -> dict[str, int]:
        """The loop s runs over the input, o over the result, and w over the window."""
        batch, channels = self.shape[:2]
        sizes = {"n": Dynamic(batch, "%size_n") if self.is_dynamic(0) else batch, "c": channels}
        if self.names(1):
            sizes["c"] = Dynamic(channels, "%size_c")
        for i, slide in enumerate(moves):
            require(slide.room >= 0, "the window is larger than the padded input")
            left = slide.extent + min(slide.before, 0) + min(slide.after, 0)
            require(left > 0, "negative padding leaves nothing of the input")
            moved = f"(s + {slide.room - slide.extent}) floordiv {slide.stride} + 1"
            sizes[f"o{i}"] = slide.sized(f"o{i}", slide.count, moved)
            sizes[f"s{i}"], sizes[f"w{i}"] = slide.extent, slide.window
        return sizes

    def validated(self) -> Self:
        count = len(self.shape) - 2
        require(1 <= count <= 3, "its shape is batch x channels x one to three spatial extents")
        spelt = replace(
            self,
            window=shortest(self.window, count),
            stride=shortest(self.stride, count),
            dilation=shortest(self.dilation, count),
            spread=shortest(self.spread, count),
            pad="x".join(shortest(tuple(self.pad.split("x")), count)),
        )
        require(math.prod(spelt.window) <= 2**12, TOO_LARGE)
        return Reduction.validated(spelt)

    def simpler(self) -> Iterator[dict[str, Any]]:
        yield {"window": (2,)}
        yield {"stride": (min(2, *self.stride),)}
        yield {"dilation": (min(2, *self.dilation),)}

    @classmethod
    def near(cls, name: str, value: Any, draw: Draw) -> Any:
        if name == "pad" and value[0].isdigit():
            pairs = draw.integers(0, 2, 3, 2 if "_" in value else 1).tolist()
            return "x".join("_".join(map(str, dict.fromkeys(pair))) for pair in pairs)
        return tuple(draw.integers(1, _HIGHEST[name], 3).tolist()) if name in _HIGHEST else value

    @property
    def has_idle_value(self) -> bool:
        undilated = all(s.span == s.window for s in self.slides)
        fits = all(s.room % s.stride == 0 for s in self.slides)
        return (max(self.dilation) > 1 and undilated) or (
            self.ceil and max(self.stride) > 1 and fits
        )


def layout_loops(layout: str, spatial: str, count: int) -> list[str]:
    expanded = ([f"{spatial}{i}" for i in range(count)] if c == "s" else [c] for c in layout)
    return [loop for loops in expanded for loop in loops]


def spatial_axes(x: Value) -> tuple[int, ...]:
    return tuple(axis for axis, loop in enumerate(x.index) if loop.startswith("s"))


def reading(x: Value, moves: list[Slide], flip: bool) -> dict[str, object]:
    """Say how the input is padded, and how a generic then indexes it."""
    by_loop = {f"s{i}": slide for i, slide in enumerate(moves)}
    own = [by_loop.get(loop) for loop in x.index]
    index = []
    for loop, slide in zip(x.index, own, strict=True):
        if slide:
            step = f"w{loop[1:]}" + f" * {slide.dilation}" * (slide.dilation > 1)
            start = f"o{loop[1:]}" + f" * {slide.stride}" * (slide.stride > 1)
            loop = f"{start} + {slide.span - 1} - {step}" if flip else f"{start} + {step}"
        index.append(loop)
    grown = {loop: s.room + s.span + s.overhang - s.extent for loop, s in by_loop.items()}
    sizes = {
        loop: slide.sized(f"padded_{loop}", slide.extent + grown[loop], f"s + {grown[loop]}")
        for loop, slide in by_loop.items()
    }
    changed = any(s.before or s.after or s.overhang or s.spread > 1 for s in moves)
    return {
        "padded": (x.resized(sizes).called("%padded") if changed else x).at(index),
        "low": [slide.before if slide else 0 for slide in own],
        "high": [slide.after + slide.overhang if slide else 0 for slide in own],
        "spread": [slide.spread if slide else 1 for slide in own],
    }
