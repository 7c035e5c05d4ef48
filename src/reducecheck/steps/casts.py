"""Steps that change the element type: casts and dequantisation."""

from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType, as_f64
from reducecheck.steps.base import Draw, Producer, Site, Value, require, scalars
from reducecheck.steps.base.builder import Builder, whole
from reducecheck.steps.pointwise import beside

_NARROWER = {"f32": "f16", "f64": "f32", "i16": "i8", "i32": "i8", "i64": "i32"}
_WIDER = {"f16": "f32", "bf16": "f32", "f32": "f64", "i8": "i32", "i16": "i32", "i32": "i64"}


def as_bytes(y: Array, scale: float, point: int, unsigned: bool) -> Array:
    """Give the bytes that dequantise to about `y`. A pattern that was made in bytes is kept."""
    if y.dtype == np.int8:
        return y
    limits = np.iinfo(np.uint8 if unsigned else np.int8)
    stored = np.clip(np.rint(np.nan_to_num(as_f64(y)) / scale + point), limits.min, limits.max)
    return np.asarray(stored.astype(limits.dtype).view(np.int8))


@dataclass(frozen=True)
class Cast(Producer):
    template = "cast"
    in_place = False
    computes = True
    any_size = True
    source_of: dict[str, str]

    def sources(self, site: Site) -> list[Value]:
        name = site.result.dtype.name
        require(name in self.source_of, f"it makes only {', '.join(self.source_of)}")
        return [site.result.of(self.source_of[name])]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        result = site.result.dtype
        source = DTYPES[self.source_of[result.name]]
        x = source.cast(y)
        if source.width < result.width:
            return [x]
        if not source.is_float:
            return [x + source.cast(site.wraps << result.width)]
        # A little short of y: rounding to nearest gives y back, and truncating does not.
        return [x * source.cast(1 - result.roundoff / 4)]


@dataclass(frozen=True)
class Extend(Cast):
    """A widening cast as an op of its own. If `unsigned`, it extends integers with zeros."""

    template = "extend"
    inline = False
    computes = False
    widens = True
    unsigned: bool = False

    def sources(self, site: Site) -> list[Value]:
        require(not (self.unsigned and site.result.dtype.is_float), "it takes integers")
        return [replace(source, unsigned=self.unsigned) for source in super().sources(site)]


@dataclass(frozen=True)
class Dequantise(Producer):
    """(stored - 3) / 4 of an i8, which is exact in every float type."""

    template = "dequantise"
    in_place = False
    arithmetic = True
    any_size = True
    kinds = "f"
    unsigned: bool

    def sources(self, site: Site) -> list[Value]:
        return [replace(site.result.of("i8"), unsigned=self.unsigned)]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        stored = np.rint(np.nan_to_num(np.clip(as_f64(y), -32, 31)) * 4 + 3)
        return [stored.astype(np.int8)]


class DequantiseBytes(Producer):
    """The `dequantise` of an operator's table: (stored - 128) / 16 of an unsigned byte."""

    template = "dequantise_bytes"
    inline = False
    in_place = False
    widens = True
    kinds = "f"

    def sources(self, site: Site) -> list[Value]:
        return [site.result.of("i8")]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [as_bytes(y, scale=1 / 16, point=128, unsigned=True)]


PRODUCERS = {
    "widen": Cast(_NARROWER),
    "widen-bf16": Cast({"f32": "bf16"}),
    "narrow": Cast(_WIDER),
    "extend": Extend(_NARROWER),
    "zext": Extend(_NARROWER, unsigned=True),
    "dequantise": Dequantise(unsigned=False),
    "dequantise-unsigned": Dequantise(unsigned=True),
}
IN_TABLES = {"dequantise": DequantiseBytes()}


def draw_cast(b: Builder, x: Value) -> Value:
    target = scalars.other_type(b, x.dtype)
    return b.elementwise(
        [whole(x)], x.sizes, target, lambda e: scalars.converted(b, e, x.dtype, target)
    )


def dequantised(b: Builder, stored: Value, dtype: DType) -> Value:
    """Compute (stored - zero point) * scale, each of which may be per channel."""

    def body(element: str, scale: str, *zero_point: str) -> str:
        wide = DTYPES["i32"] if b.one_in(2) else stored.dtype
        element = scalars.converted(b, element, stored.dtype, wide)
        element = scalars.converted(b, element, wide, dtype)
        for zero in zero_point:
            element = scalars.arith(b, "subf", element, zero, dtype)
        return scalars.arith(b, "mulf", element, scale, dtype)

    scale, loops = beside(b, stored, dtype)
    zero_point = [(b.operand(scale.sizes, dtype), loops) for _ in range(b.number(0, 1))]
    return b.elementwise([whole(stored), (scale, loops), *zero_point], stored.sizes, dtype, body)


def draw_dequantise(b: Builder, x: Value) -> Value:
    """Make floats of integers. Floats are multiplied by quantised weights of their own shape."""
    if not x.dtype.is_float:
        return dequantised(b, x, DTYPES[b.pick(("f32", "f32", "f16"))])
    ins = [whole(x), whole(dequantised(b, b.operand(x.sizes, DTYPES["i8"]), x.dtype))]
    return b.elementwise(
        ins, x.sizes, x.dtype, lambda e, weight: scalars.arith(b, "mulf", e, weight, x.dtype)
    )
