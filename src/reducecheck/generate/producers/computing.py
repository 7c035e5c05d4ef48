"""Producers that compute: arithmetic, casts, functions, masks and a matmul."""

from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, Tensor, as_f64, dtype_of
from reducecheck.generate.draw import Draw
from reducecheck.generate.producers.base import Producer, Site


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


@dataclass(frozen=True)
class Dequantise(Producer):
    """(stored - 3) / 4 of an i8, which is exact in every float type."""

    template = "dequantise"
    in_place = False
    kinds = "f"
    unsigned: bool

    def sources(self, site: Site) -> list[Tensor] | None:
        return [replace(site.result, dtype=DTYPES["i8"])]

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return site.result.dtype.cast((as_f64(x.view(np.uint8) if self.unsigned else x) - 3) / 4)

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        stored = np.rint(np.nan_to_num(np.clip(as_f64(y), -32, 31)) * 4 + 3)
        return [stored.astype(np.int8)]


@dataclass(frozen=True)
class MathFunction(Producer):
    """An op of the `math` dialect. The pattern is its input; only the oracle knows its value."""

    template = "math"
    computes = True
    kinds = "f"
    name: str
    operands: str = "%a"  # of the element %a, the float %k and the integer %n

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [y]


class Fill(Producer):
    """One value throughout. Its input gives only the extents."""

    template = "uniform"
    inline = False
    in_place = False
    value = 3
    splat = False

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return np.full_like(x, self.value)


class Splat(Fill):
    dynamic = False
    splat = True


class Iota(Producer):
    """The position along the last axis. Its input gives only the extents."""

    template = "iota"
    in_place = False
    reads = False

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        return np.broadcast_to(site.result.dtype.cast(np.arange(x.shape[-1])), x.shape)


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
