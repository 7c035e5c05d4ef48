"""Ops in front of a reduction. Each is a piece of template, and the same op in numpy.

Patterns describe what the *reduction* should see. `backward` turns that into the function's inputs,
as nearly as the producer allows; `forward` says exactly what the reduction does see.
All arrays here are stacks of calls: axis 0 counts the calls, and the tensor's axes follow.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType, Shape, Tensor, as_f64, dtype_of
from reducecheck.generate.draw import Draw


@dataclass(frozen=True)
class Site:
    """What a producer must know of the kernel that it stands in."""

    result: Tensor
    nominal: Shape  # the result's shape in the kernel's id; a dynamic kernel runs at others too
    axis: int  # the innermost reduced axis
    neutral: Array  # a scalar of the result's type


class Producer:
    """The default is an elementwise op that keeps shape and type."""

    template: ClassVar[str]  # under mlir_cases/producers/
    inline: ClassVar[bool] = True  # its template is a generic's body, so it can move into another
    in_place: ClassVar[bool] = True  # `outs` may be its input
    computes: ClassVar[bool] = False  # it may flush subnormals and quiet NaNs
    dynamic: ClassVar[bool] = True
    reads: ClassVar[bool] = True  # the body uses the element that `ins` supplies
    kinds: ClassVar[str] = "fi"

    def without_axis(self, dropped: int) -> "Producer":
        """Give the producer that does the same once the tensor has lost an axis."""
        return self

    def sources(self, site: Site) -> list[Tensor] | None:
        """The types that it needs, or None if it cannot make this result."""
        return [site.result]

    def order(self, rank: int) -> list[int]:
        """For each axis of the source, the axis of the result that indexes it."""
        return list(range(rank))

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        raise NotImplementedError

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [self.forward(site, y)]

    def tame(self, x: Array) -> Array:
        """The nearest input on which `forward` is exact."""
        return x


class Abs(Producer):
    template = "abs"

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        dtype = site.result.dtype
        return dtype.magnitude_bits(x).view(dtype.numpy) if dtype.is_float else np.abs(x)

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        flipped = y.copy()
        flipped.reshape(-1)[::3] = Negate().forward(site, flipped.reshape(-1)[::3])
        return [flipped]


class Negate(Producer):
    template = "negate"

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        dtype = site.result.dtype
        return dtype.from_bits(x.view(dtype.unsigned) ^ dtype.sign_bit) if dtype.is_float else -x


class Scale(Producer):
    """Times two, which is exact, so fusing it into an FMA changes nothing."""

    template = "scale"
    computes = True

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return site.result.dtype.cast(x + x)

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [y * site.result.dtype.cast(0.5) if site.result.dtype.is_float else y]


@dataclass(frozen=True)
class Cast(Producer):
    template = "cast"
    in_place = False
    computes = True
    source_of: dict[str, str]

    def sources(self, site: Site) -> list[Tensor] | None:
        name = self.source_of.get(site.result.dtype.name)
        return [replace(site.result, dtype=DTYPES[name])] if name else None

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return site.result.dtype.cast(x)

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        result = site.result.dtype
        source = DTYPES[self.source_of[result.name]]
        x = source.cast(y)
        if source.width < result.width:
            return [x]
        if not source.is_float:
            return [x + source.cast(1 << result.width)]
        # A little short of y: rounding to nearest gives y back, and truncating does not.
        return [x * source.cast(1 - result.roundoff / 4)]


class Transpose(Producer):
    """Swaps the first and the last axis."""

    template = "transpose"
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
class AlongAxis(Producer):
    axis: int

    def without_axis(self, dropped: int) -> Producer:
        return replace(self, axis=self.axis - (self.axis > dropped))


class Reverse(AlongAxis):
    template = "reverse"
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
        return [_resized(site.result, site.axis, -3)] if site.result.shape[site.axis] > 3 else None

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return _framed(x, site.axis, site.neutral)

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [_inner(y, site.axis)]


class Mask(Producer):
    """The causal mask of attention: (i, j) of the last two axes lives if j <= i + reach."""

    template = "mask"
    kinds = "fib"

    def reach(self, site: Site) -> int:
        *outer, columns = site.nominal
        return max(columns - outer[-1], 0) if outer else columns * 2 // 3

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        *outer, columns = site.result.shape
        row = np.arange(outer[-1])[:, None] if outer else 0
        return np.where(np.arange(columns) <= row + self.reach(site), x, site.neutral)

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [y]


class Matmul(Producer):
    """On small integers, so that every order of summation gives the same product, in bf16 too."""

    template = "matmul"
    inline = False
    in_place = False
    dynamic = False
    kinds = "f"
    depth = 8

    def sources(self, site: Site) -> list[Tensor] | None:
        if len(site.result.shape) != 2 or not site.result.size:
            return None
        rows, columns = site.result.shape
        dtype = site.result.dtype
        return [Tensor((rows, self.depth), dtype), Tensor((self.depth, columns), dtype)]

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return site.result.dtype.cast(as_f64(x) @ as_f64(more[0]) + 0.0)

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        calls, _, columns = y.shape
        left = y[:, :, np.arange(self.depth) % columns]
        # A positive right side keeps the signs of the pattern's rows.
        return [left, site.result.dtype.cast(draw.integers(1, 4, calls, self.depth, columns))]

    def tame(self, x: Array) -> Array:
        return dtype_of(x).cast(np.rint(np.clip(np.nan_to_num(as_f64(x)), -4, 4)))


PRODUCERS: dict[str, Producer] = {
    "abs": Abs(),
    "negate": Negate(),
    "scale": Scale(),
    "widen": Cast({"f32": "f16", "f64": "f32", "i16": "i8", "i32": "i8", "i64": "i32"}),
    "widen-bf16": Cast({"f32": "bf16"}),
    "narrow": Cast(
        {"f16": "f32", "bf16": "f32", "f32": "f64", "i8": "i32", "i16": "i32", "i32": "i64"}
    ),
    "transpose": Transpose(),
    **{f"slice{axis}": Slice(axis) for axis in range(4)},
    **{f"reverse{axis}": Reverse(axis) for axis in range(4)},
    "pad": Pad(),
    "mask": Mask(),
    "matmul": Matmul(),
}


def name_of(producer: Producer) -> str:
    return next(name for name, own in PRODUCERS.items() if own == producer)


def kind_of(name: str) -> str:
    """Give the name that a producer shares with those that differ only in their axis."""
    producer = PRODUCERS[name]
    return producer.template if isinstance(producer, AlongAxis) else name
