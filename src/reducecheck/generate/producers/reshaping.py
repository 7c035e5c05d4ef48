"""Producers that change the rank: reshapes, broadcasts, and slices that drop axes."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import Array, Shape, Tensor
from reducecheck.generate.draw import Draw
from reducecheck.generate.producers.base import AlongAxis, Producer, Site

_MOST_RANK = 6


class _Static(Producer):
    inline = False
    in_place = False
    dynamic = False
    kinds = "fib"

    def source_shape(self, shape: Shape) -> Shape | None:
        raise NotImplementedError

    def sources(self, site: Site) -> list[Tensor] | None:
        shape = self.source_shape(site.result.shape) if site.result.size else None
        return [replace(site.result, shape=shape)] if shape and len(shape) <= _MOST_RANK else None

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return x.reshape(len(x), *site.result.shape)

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [y.reshape(len(y), *(self.source_shape(site.result.shape) or ()))]


def _pair_at(axis: int, rank: int) -> list[list[int]]:
    """Group the axes of a tensor so that `axis` and the next stand together."""
    return [[at, at + 1] if at == axis else [at] for at in range(rank) if at != axis + 1]


class Collapse(AlongAxis, _Static):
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


class Expand(AlongAxis, _Static):
    """Splits one axis into `axis` and the next."""

    template = "expand"

    def source_shape(self, shape: Shape) -> Shape | None:
        if self.axis + 1 >= len(shape):
            return None
        return tuple(math.prod(shape[at] for at in group) for group in self.groups(shape))

    def groups(self, shape: Shape) -> list[list[int]]:
        return _pair_at(self.axis, len(shape))


class Broadcast(AlongAxis, _Static):
    """Repeats its input along `axis`."""

    template = "broadcast"

    def source_shape(self, shape: Shape) -> Shape | None:
        return shape[: self.axis] + shape[self.axis + 1 :] if self.axis < len(shape) else None

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return np.broadcast_to(np.expand_dims(x, self.axis + 1), (len(x), *site.result.shape))

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [y.take(0, self.axis + 1)]


class Unsqueeze(_Static):
    """Makes all the axes of 1 that its result has."""

    template = "expand"

    def source_shape(self, shape: Shape) -> Shape | None:
        return tuple(n for n in shape if n != 1) if 1 in shape else None

    def groups(self, shape: Shape) -> list[list[int]]:
        starts = [0, *[axis for axis, n in enumerate(shape) if n != 1][1:], len(shape)]
        return [list(range(*pair)) for pair in itertools.pairwise(starts)]


@dataclass(frozen=True)
class Drop(_Static):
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

    def _taken(self, site: Site) -> tuple[int | slice, ...]:
        gone = [False, *self._dropped(site.result.shape)]
        return tuple(self.extent // 2 if own else slice(None) for own in gone)

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return x[self._taken(site)]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        shape = (len(y), *self.per_axis(site.result.shape, self.extent))
        whole = np.full(shape, site.result.dtype.cast(111))  # it shows if it is read
        whole[self._taken(site)] = y
        return [whole]
