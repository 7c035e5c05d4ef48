"""Steps that cut elements off a tensor, or add some to it: slices, pads and joins."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.steps.base import (
    AlongAxis,
    Draw,
    Dynamic,
    Move,
    Site,
    Size,
    Value,
    require,
    scalars,
)
from reducecheck.steps.base.builder import Builder, joined


def _resized(value: Value, axis: int, change: int) -> Value:
    n = value.shape[axis] + change
    if isinstance(value.shape[axis], Dynamic):
        n = Dynamic(n, f"%size_{value.name[1:]}_{axis}")
    return replace(value, shape=(*value.shape[:axis], n, *value.shape[axis + 1 :]))


def _inner(x: Array, axis: int) -> Array:
    """Without the first element of `axis` and its last two."""
    return x[(*[slice(None)] * (axis + 1), slice(1, -2))]


class Slice(AlongAxis):
    template = "slice"

    def sources(self, site: Site) -> list[Value]:
        return [_resized(source, self.axis, 3) for source in super().sources(site)]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        dtype = site.result.dtype
        loud = [2e4, -2e4, 2e4] if dtype.is_float else [127, -127, 0]  # shows if it is read
        source = self.sources(site)[0]
        count = len(y) * source.size
        whole = np.tile(dtype.cast(loud), count // 3 + 1)[:count].reshape(len(y), *source.shape)
        _inner(whole, self.axis)[...] = y
        return [whole]


class Crop(Move):
    """Leaves out the first element of every axis."""

    template = "crop"
    dynamic = False

    def sources(self, site: Site) -> list[Value]:
        require(site.result.rank and site.result.size, "it needs elements")
        return [site.result.grown(1)]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [np.pad(y, [(0, 0), *[(1, 0)] * site.result.rank], constant_values=99)]


class Pad(Move):
    template = "pad"

    def sources(self, site: Site) -> list[Value]:
        long = site.axis < site.result.rank and site.result.shape[site.axis] > 3
        require(long, f"it adds 3 elements, so axis {site.axis} needs at least 4")
        return [_resized(site.result, site.axis, -3)]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [_inner(y, site.axis)]


@dataclass(frozen=True)
class Border(Move):
    """Pads the innermost reduced axis and the one before it by 1, as in front of a window.

    Unlike `Pad`, it adds a value that may change the result, so it cannot always be folded into
    the op's own padding.
    """

    template = "border"
    dynamic = False
    value: int

    def widths(self, site: Site) -> list[int]:
        return [int(axis in (site.axis - 1, site.axis)) for axis in range(site.result.rank)]

    def sources(self, site: Site) -> list[Value]:
        shape = [n - 2 * w for n, w in zip(site.result.shape, self.widths(site), strict=True)]
        require(shape and min(shape) > 0, "the padded axes need at least 3 elements")
        return [replace(site.result, shape=tuple(shape))]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [y[(..., *(slice(w, -w or None) for w in self.widths(site)))]]


PRODUCERS = {
    "pad": Pad(),
    "border0": Border(0),
    "border1": Border(1),
    "slice": Crop(),
    **{f"slice{axis}": Slice(axis) for axis in range(4)},
}


@dataclass(frozen=True)
class _Window:
    """Which elements of a tensor a slice has."""

    text: str  # its offsets, sizes and strides
    sizes: list[Size]  # of the slice, which may leave out axes of 1


def _window(b: Builder, sizes: Sequence[Size]) -> _Window:
    offsets: list[Size] = []
    own: list[Size] = []
    strides, cut = [], b.number(0, len(sizes) - 1)
    for axis, size in enumerate(sizes):
        n = b.extent(size)
        if n == 1 or (axis != cut and not b.one_in(3)):
            offset, count, stride = 0, 1 if n == 1 else size, 1
        else:
            stride = b.pick((1, 1, 1, 2, 3))
            count = 1 if b.one_in(3) else b.number(1, (n - 1) // stride + 1)
            offset = b.number(0, n - 1 - (b.extent(count) - 1) * stride) * (not b.one_in(3))
        # In a dynamic axis, a slice's length or its start is counted from the end.
        from_end = isinstance(size, str) and count != size
        by_length = from_end and stride == 1 and count != 1
        own.append(b.computed("subi", size, n - b.extent(count)) if by_length else count)
        by_start = from_end and not by_length and b.one_in(2)
        offsets.append(b.computed("subi", size, n - offset) if by_start else offset)
        strides.append(1 if count == 1 else stride)
    dropping = b.pick((0, 1, 1, 2))  # none of the axes of 1, all of them, or some
    kept = [size for size in own if size != 1 or not dropping or (dropping == 2 and b.one_in(2))]
    return _Window(f"[{joined(offsets)}] [{joined(own)}] [{joined(strides)}]", kept)


def draw_extract_slice(b: Builder, x: Value) -> Value:
    b.require(x.rank)
    window = _window(b, x.sizes)
    text = f"tensor.extract_slice {x}{window.text} : {x.type}"
    return b.tensor("v", window.sizes, x.dtype, lambda t: f"{text} to {t}", [x])


def _inserted(b: Builder, part: Value, into: Value, place: str) -> Value:
    text = f"tensor.insert_slice {part} into {into}{place} : {part.type} into {into.type}"
    return b.tensor("v", into.sizes, into.dtype, lambda _: text, [part, into])


def draw_overwrite(b: Builder, x: Value) -> Value:
    b.require(x.rank)
    window = _window(b, x.sizes)
    if b.one_in(3):
        return _inserted(b, b.filled(window.sizes, scalars.filler(b, x.dtype)), x, window.text)
    return _inserted(b, b.operand(window.sizes, x.dtype, exact=True), x, window.text)


def draw_embed(b: Builder, x: Value) -> Value:
    """Insert a tensor into a larger one, as a pad, an update of a cache or a dilation does."""
    own = list(x.sizes)
    if not own or b.one_in(4):
        own.insert(b.number(0, x.rank), 1)
    strides = [1 if n == 1 else b.pick((1, 1, 1, 1, 2)) for n in own]
    spare = [b.pick((0, 0, 1, 2, 3)) for _ in own]
    b.fits([b.extent(n) * s + more for n, s, more in zip(own, strides, spare, strict=True)])
    sizes = [
        b.computed("addi", b.computed("muli", n, stride), more)
        for n, stride, more in zip(own, strides, spare, strict=True)
    ]
    fill = b.one_in(2)
    into = b.filled(sizes, scalars.filler(b, x.dtype)) if fill else b.operand(sizes, x.dtype, True)
    offsets = [b.number(0, more) for more in spare]
    return _inserted(b, x, into, f"[{joined(offsets)}] [{joined(own)}] [{joined(strides)}]")


def draw_pad(b: Builder, x: Value, axes: Sequence[int] = ()) -> Value:
    b.require(x.rank)
    axes = axes or [b.number(0, x.rank - 1) for _ in range(b.number(1, 2))]
    low, high = ([b.number(0, 3) * (axis in axes) for axis in range(x.rank)] for _ in range(2))
    added = [before + after for before, after in zip(low, high, strict=True)]
    b.fits([n + more for n, more in zip(x.actual.shape, added, strict=True)])
    sizes = [b.computed("addi", size, more) for size, more in zip(x.sizes, added, strict=True)]
    value = b.scalar(scalars.filler(b, x.dtype))
    indices = joined(f"{b.name('i')}: index" for _ in sizes)
    text = (
        f"tensor.pad {x} low{low} high{high} {{\n^bb0({indices}):\ntensor.yield {value} : {x.dtype}"
    )
    return b.tensor("v", sizes, x.dtype, lambda t: f"{text}\n}} : {x.type} to {t}", [x])


def draw_concat(b: Builder, x: Value) -> Value:
    b.require(x.rank)
    axis = b.number(0, x.rank - 1)
    lengths = [x.sizes[axis] if b.one_in(2) else b.length() for _ in range(b.pick((1, 1, 2)))]

    def along(size: Size) -> list[Size]:
        return [*x.sizes[:axis], size, *x.sizes[axis + 1 :]]

    b.fits(along(sum(map(b.extent, [x.sizes[axis], *lengths]))))
    parts = b.shuffled([x, *(b.operand(along(n), x.dtype, exact=True) for n in lengths)])
    total = functools.reduce(functools.partial(b.computed, "addi"), lengths, x.sizes[axis])
    text = f"tensor.concat dim({axis}) {joined(parts)} : ({joined(part.type for part in parts)})"
    return b.tensor("v", along(total), x.dtype, lambda t: f"{text} -> {t}", parts)
