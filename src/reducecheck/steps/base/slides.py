"""How a window slides along one spatial dimension."""

import itertools
import re
from dataclasses import dataclass, replace
from typing import TypeVar

from reducecheck.steps.base.checks import require
from reducecheck.steps.base.values import Dynamic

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
        return Dynamic(count, f"%size_{name}", definition)


def repeated(values: tuple[T, ...], count: int) -> tuple[T, ...]:
    return tuple(itertools.islice(itertools.cycle(values), count))


def shortest(values: tuple[T, ...], count: int) -> tuple[T, ...]:
    """Give the one spelling of a value for each of `count` dimensions."""
    full = repeated(values, count)
    return full[:1] if len(set(full)) == 1 else full


def padded(slide: Slide, pad: str) -> Slide:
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
