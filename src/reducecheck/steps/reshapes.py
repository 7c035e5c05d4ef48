"""Steps that change the rank: reshapes, broadcasts, and slices that drop axes."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import Array, Shape
from reducecheck.steps.base import AlongAxis, Draw, Move, Site, Size, Value, require
from reducecheck.steps.base.builder import Builder, joined
from reducecheck.steps.base.checks import MAX_RANK

_PLACES = {"first": (0,), "second": (1,), "last": (-1,), "ends": (0, -1)}


class Reshape(Move):
    dynamic = False

    def source_shape(self, shape: Shape) -> Shape | None:
        raise NotImplementedError

    def sources(self, site: Site) -> list[Value]:
        require(site.result.size, "it needs elements")
        shape = self.source_shape(site.result.shape) or ()
        require(0 < len(shape) <= MAX_RANK, f"no shape of rank 1 to {MAX_RANK} gives that one")
        return [site.result.reshaped(shape)]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [y.reshape(len(y), *(self.source_shape(site.result.shape) or ()))]


def _pair_at(axis: int, rank: int) -> list[list[int]]:
    """Group the axes of a tensor so that `axis` and the next stand together."""
    return [[at, at + 1] if at == axis else [at] for at in range(rank) if at != axis + 1]


class Collapse(Reshape, AlongAxis):
    """Merges two axes into `axis`. The inner one is its least factor, or 1 if it is prime."""

    template = "collapse"

    def source_shape(self, shape: Shape) -> Shape | None:
        if self.axis >= len(shape):
            return None
        n = shape[self.axis]
        inner = next((factor for factor in range(2, math.isqrt(n) + 1) if n % factor == 0), 1)
        return (*shape[: self.axis], n // inner, inner, *shape[self.axis + 1 :])

    def groups(self, shape: Shape) -> list[list[int]]:
        return _pair_at(self.axis, len(shape) + 1)


class Expand(Reshape, AlongAxis):
    """Splits one axis into `axis` and the next."""

    template = "expand"

    def source_shape(self, shape: Shape) -> Shape | None:
        if self.axis + 1 >= len(shape):
            return None
        return tuple(math.prod(shape[at] for at in group) for group in self.groups(shape))

    def groups(self, shape: Shape) -> list[list[int]]:
        return _pair_at(self.axis, len(shape))


class Broadcast(Reshape, AlongAxis):
    """Repeats its input along `axis`."""

    template = "broadcast"

    def source_shape(self, shape: Shape) -> Shape | None:
        return shape[: self.axis] + shape[self.axis + 1 :] if self.axis < len(shape) else None

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [y.take(0, self.axis + 1)]


class Unsqueeze(Reshape):
    """Makes all the axes of 1 that its result has."""

    template = "expand"

    def source_shape(self, shape: Shape) -> Shape | None:
        return tuple(n for n in shape if n != 1) if 1 in shape else None

    def groups(self, shape: Shape) -> list[list[int]]:
        starts = [0, *[axis for axis, n in enumerate(shape) if n != 1][1:], len(shape)]
        return [list(range(*pair)) for pair in itertools.pairwise(starts)]


@dataclass(frozen=True)
class Drop(Reshape):
    """A slice that takes the middle element of some axes, and leaves those axes out."""

    template = "drop"
    places: tuple[int, ...]  # of those axes in the source; negative ones count from the end
    extent: int  # of each of them

    def _dropped(self, shape: Shape) -> list[bool]:
        rank = len(shape) + len(self.places)
        return [axis in self.places or axis - rank in self.places for axis in range(rank)]

    def per_axis(self, shape: Shape, dropped: int, kept: int | None = None) -> list[int]:
        """List a number for each axis of the source. Kept axes default to their extents."""
        own = iter(shape if kept is None else [kept] * len(shape))
        return [dropped if gone else next(own) for gone in self._dropped(shape)]

    def source_shape(self, shape: Shape) -> Shape | None:
        return tuple(self.per_axis(shape, self.extent))

    def taken(self, site: Site) -> tuple[int | slice, ...]:
        gone = [False, *self._dropped(site.result.shape)]
        return tuple(self.extent // 2 if own else slice(None) for own in gone)

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        shape = (len(y), *self.per_axis(site.result.shape, self.extent))
        whole = np.full(shape, site.result.dtype.cast(111))  # it shows if it is read
        whole[self.taken(site)] = y
        return [whole]


PRODUCERS = {
    **{f"collapse{axis}": Collapse(axis) for axis in range(4)},
    **{f"expand{axis}": Expand(axis) for axis in range(4)},
    "unsqueeze": Unsqueeze(),
    **{f"squeeze-{name}": Drop(places, 1) for name, places in _PLACES.items()},
    **{f"index-{name}": Drop(places, 3) for name, places in _PLACES.items()},
    **{f"broadcast{axis}": Broadcast(axis) for axis in range(4)},
}


def _groups(lengths: Sequence[int]) -> list[list[int]]:
    ends = itertools.accumulate(lengths, initial=0)
    return [list(range(*pair)) for pair in itertools.pairwise(ends)]


def draw_collapse(b: Builder, x: Value) -> Value:
    b.require(x.rank > 1)
    lengths, merged = [1], b.number(1, x.rank - 1)
    for axis in range(1, x.rank):
        if axis == merged or b.one_in(4):
            lengths[-1] += 1
        else:
            lengths.append(1)
    groups, times = _groups(lengths), functools.partial(b.computed, "muli")
    sizes = [functools.reduce(times, (x.sizes[axis] for axis in group)) for group in groups]
    text = f"tensor.collapse_shape {x} {groups} : {x.type}"
    return b.tensor("v", sizes, x.dtype, lambda t: f"{text} into {t}", [x])


def expanded(b: Builder, x: Value, parts: Sequence[Sequence[Size]]) -> Value:
    """Split each axis into its `parts`."""
    sizes = [size for part in parts for size in part]
    text = f"tensor.expand_shape {x} {_groups(list(map(len, parts))) if x.rank else []}"
    text += f" output_shape [{joined(sizes)}] : {x.type}"
    return b.tensor("v", sizes, x.dtype, lambda t: f"{text} into {t}", [x])


def draw_split(b: Builder, x: Value) -> Value:
    shape = x.actual.shape
    b.fits([*shape, 1])
    axis = b.pick([at for at, n in enumerate(shape) if any(n % f == 0 for f in range(2, n))])
    factor = b.pick([f for f in range(2, shape[axis]) if shape[axis] % f == 0])
    parts = [[size] for size in x.sizes]
    parts[axis] = b.shuffled([b.computed("divui", x.sizes[axis], factor), factor])
    return expanded(b, x, parts)


def draw_unsqueeze(b: Builder, x: Value, count: int = 0) -> Value:
    """Add axes of 1."""
    count = count or b.number(1, 2)
    b.fits([*x.sizes, *[1] * count])
    parts = [[size] for size in x.sizes] or [[]]
    for _ in range(count):
        part = b.pick(parts)
        part.insert(b.pick((0, len(part))), 1)
    return expanded(b, x, parts)


def broadcast_to(b: Builder, x: Value, sizes: Sequence[Size], added: Sequence[int]) -> Value:
    if b.one_in(2):
        kept = [axis for axis in range(len(sizes)) if axis not in added]
        return b.elementwise([(x, kept)], sizes, x.dtype, str)
    return b.named("broadcast", [x], b.empty(sizes, x.dtype), f"dimensions = {list(added)}")


def draw_broadcast(b: Builder, x: Value) -> Value:
    axis = b.number(0, x.rank)
    sizes = [*x.sizes[:axis], b.length(long=b.one_in(3)), *x.sizes[axis:]]
    b.fits(sizes)
    return broadcast_to(b, x, sizes, [axis])
