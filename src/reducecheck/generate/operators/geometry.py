"""How a window slides along each spatial dimension."""

import itertools
import re
from dataclasses import dataclass, replace
from typing import TypeVar

from reducecheck.generate.operators.attributes import Attributes
from reducecheck.generate.operators.tensors import Dynamic, require

T = TypeVar("T")
AUTOMATIC_PADS = ("valid", "same", "same_lower")


@dataclass(frozen=True)
class Slide:
    """One spatial dimension. Padding may be negative, and then crops."""

    extent: int
    window: int
    stride: int
    dilation: int
    spread: int
    before: int = 0
    after: int = 0
    ceil: bool = False

    @property
    def span(self) -> int:
        return (self.window - 1) * self.dilation + 1

    @property
    def spread_extent(self) -> int:
        return (self.extent - 1) * self.spread + 1

    @property
    def room(self) -> int:
        """How far the window can move."""
        return self.before + self.spread_extent + self.after - self.span

    @property
    def drops_a_window(self) -> bool:
        """Whether ceil mode would start a window past the input. Such a window is left out."""
        last = -(-self.room // self.stride) * self.stride
        return self.ceil and last >= self.before + self.extent

    @property
    def count(self) -> int:
        moves = -(-self.room // self.stride) if self.ceil else self.room // self.stride
        return moves + 1 - self.drops_a_window

    @property
    def overhang(self) -> int:
        """How far the last window of ceil mode reaches past the padding."""
        return max(0, (self.count - 1) * self.stride - self.room)

    def covered(self, padding: bool) -> list[int]:
        """Count each window's elements that lie in the input or, if asked, in its padding."""
        low, high = (-self.before, self.extent + self.after) if padding else (0, self.extent)
        starts = (place * self.stride - self.before for place in range(self.count))
        return [
            sum(low <= at < high for at in range(s, s + self.span, self.dilation)) for s in starts
        ]

    def sized(self, name: str, count: int, expression: str) -> int:
        """Give an extent that follows from the input's, `s`, and is dynamic if that is."""
        if not isinstance(self.extent, Dynamic):
            return count
        definition = f"affine.apply affine_map<()[s] -> ({expression})>()[{self.extent.name}]"
        return Dynamic(count, name, definition)


def repeated(values: tuple[T, ...], count: int) -> tuple[T, ...]:
    return tuple(itertools.islice(itertools.cycle(values), count))


def shortest(values: tuple[T, ...], count: int) -> tuple[T, ...]:
    """Give the one spelling of a value for each of `count` dimensions."""
    full = repeated(values, count)
    return full[:1] if len(set(full)) == 1 else full


def _padded(slide: Slide, pad: str) -> Slide:
    if pad == "valid":
        return slide
    if pad in AUTOMATIC_PADS:
        wanted = -(-slide.extent // slide.stride)
        total = max(0, (wanted - 1) * slide.stride + slide.span - slide.extent)
        before = total // 2 if pad == "same" else total - total // 2
        return replace(slide, before=before, after=total - before)
    found = re.fullmatch(r"(-?[0-9]{1,4})(?:_(-?[0-9]{1,4}))?", pad)
    require(found, f"bad pad {pad!r}; valid: such as 1, 1x0_2, {', '.join(AUTOMATIC_PADS)}")
    assert found
    return replace(slide, before=int(found[1]), after=int(found[2] or found[1]))


def slides(a: Attributes) -> list[Slide]:
    """The shape is batch, channels and then the spatial extents, whatever the layout."""
    count = len(a.shape) - 2
    require(1 <= count <= 3, "its shape is batch x channels x one to three spatial extents")
    require(all(a.shape + a.window + a.stride + a.dilation + a.spread), "extents start from 1")
    extents = [Dynamic(n, f"s{i}") if a.dyn == "all" else n for i, n in enumerate(a.shape[2:])]
    each = (repeated(values, count) for values in (a.window, a.stride, a.dilation, a.spread))
    plain = (Slide(*values, ceil=a.ceil) for values in zip(extents, *each, strict=True))  # type: ignore[misc]
    return list(map(_padded, plain, repeated(tuple(a.pad.split("x")), count)))


def transposed(slide: Slide, extra: int) -> Slide:
    """Give the plain convolution that equals a transposed one, once its window is reversed."""
    require(extra < slide.stride, "the output padding must be less than the stride")
    before, after = slide.span - 1 - slide.before, slide.span - 1 - slide.after + extra
    return replace(slide, stride=1, spread=slide.stride, before=before, after=after)
