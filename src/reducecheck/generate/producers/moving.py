"""Producers that move elements and keep the rank."""

from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import Array, DType, Tensor
from reducecheck.generate.draw import Draw
from reducecheck.generate.producers.base import AlongAxis, Producer, Site


class Transpose(Producer):
    """Swaps the first and the last axis."""

    template = "transpose"
    elementwise = False
    in_place = False
    kinds = "fib"

    def sources(self, site: Site) -> list[Tensor] | None:
        shape = site.result.shape
        swapped = tuple(shape[axis] for axis in self.order(len(shape)))
        return [replace(site.result, shape=swapped)] if len(shape) > 1 else None

    def order(self, rank: int) -> list[int]:
        return [rank - 1, *range(1, rank - 1), 0] if rank > 1 else [0]

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return x.swapaxes(1, -1)


@dataclass(frozen=True)
class Rotate(Producer):
    """A linalg.transpose that moves every axis on by one. From rank 3 it is not its own inverse."""

    template = "rotate"
    inline = False
    in_place = False
    dynamic = False
    kinds = "fib"
    by: int

    def permutation(self, rank: int) -> list[int]:
        return [(axis - self.by) % rank for axis in range(rank)]

    def sources(self, site: Site) -> list[Tensor] | None:
        shape = tuple(np.roll(site.result.shape, -self.by).tolist())
        return [replace(site.result, shape=shape)] if len(shape) > (self.by < 0) + 1 else None

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return x.transpose(0, *(axis + 1 for axis in self.permutation(x.ndim - 1)))

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [Rotate(-self.by).forward(site, y)]


class Reverse(AlongAxis):
    template = "reverse"
    elementwise = False
    in_place = False
    reads = False
    kinds = "fib"

    def sources(self, site: Site) -> list[Tensor] | None:
        return [site.result] if self.axis < len(site.result.shape) else None

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return np.flip(x, self.axis + 1)


def _resized(tensor: Tensor, axis: int, change: int) -> Tensor:
    shape = tuple(n + change * (i == axis) for i, n in enumerate(tensor.shape))
    return replace(tensor, shape=shape)


def _inner(x: Array, axis: int) -> Array:
    """Without the first element of `axis` and its last two."""
    return x[(*[slice(None)] * (axis + 1), slice(1, -2))]


def _framed(inner: Array, axis: int, frame: Array) -> Array:
    """The inverse of `_inner`: `frame` repeats in what is added."""
    shape = tuple(n + 3 * (i == axis + 1) for i, n in enumerate(inner.shape))
    whole = np.tile(frame.reshape(-1), -(-int(np.prod(shape)) // frame.size))
    whole = whole[: int(np.prod(shape))].reshape(shape)
    _inner(whole, axis)[...] = inner
    return whole


class Slice(AlongAxis):
    template = "slice"
    inline = False
    in_place = False
    kinds = "fib"

    def sources(self, site: Site) -> list[Tensor] | None:
        return [_resized(site.result, self.axis, 3)] if self.axis < len(site.result.shape) else None

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return _inner(x, self.axis)

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        dtype: DType = site.result.dtype
        loud = [2e4, -2e4, 2e4] if dtype.is_float else [127, -127, 0]  # shows if it is read
        return [_framed(y, self.axis, dtype.cast(loud))]


class Pad(Producer):
    template = "pad"
    inline = False
    in_place = False
    kinds = "fib"

    def sources(self, site: Site) -> list[Tensor] | None:
        long = site.axis < len(site.result.shape) and site.result.shape[site.axis] > 3
        return [_resized(site.result, site.axis, -3)] if long else None

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return _framed(x, site.axis, site.neutral)

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [_inner(y, site.axis)]
