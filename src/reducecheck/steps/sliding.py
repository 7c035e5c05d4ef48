"""Draws the windows of a composed program's pools and convolutions."""

import math
from dataclasses import dataclass

from reducecheck.steps.base import Size, Value
from reducecheck.steps.base.builder import Builder
from reducecheck.steps.reshapes import draw_unsqueeze
from reducecheck.steps.slices import draw_pad


@dataclass(frozen=True)
class DrawnSlide:
    width: int
    stride: int
    dilation: int
    count: Size  # of the window's positions


def draw_slide(b: Builder, size: Size) -> DrawnSlide:
    n = b.extent(size)
    dilation, stride = b.pick((1, 1, 1, 2)), b.pick((1, 1, 2, 3))
    width = min(b.pick((1, 2, 2, 3, 3, 5)), (n - 1) // dilation + 1)
    room = b.computed("subi", size, (width - 1) * dilation + 1)
    count = b.computed("addi", b.computed("divui", room, stride), 1)
    return DrawnSlide(width, stride, dilation, count)


def sliding_input(b: Builder, x: Value, letters: str) -> tuple[Value, dict[str, DrawnSlide], str]:
    """Prepare the input of a named op. Give its slides by letter, and the op's attributes."""
    b.require(len(letters) - 1 <= x.rank <= len(letters))
    x = draw_unsqueeze(b, x, 1) if x.rank < len(letters) else x
    spatial = [axis for axis, letter in enumerate(letters) if letter.isupper()]
    if b.one_in(3) and math.prod(n + 6 for n in x.actual.shape) < 40_000:
        x = draw_pad(b, x, spatial)
    slides = {letters[axis]: draw_slide(b, x.sizes[axis]) for axis in spatial}
    b.row_lengths.append(math.prod(slide.width for slide in slides.values()))
    vector = f"tensor<{len(slides)}xi64>"
    listed = (
        f"{name}s = dense<{[getattr(s, name) for s in slides.values()]}> : {vector}"
        for name in ("dilation", "stride")
    )
    return x, slides, f"{{{', '.join(listed)}}}"
