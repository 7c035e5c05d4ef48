"""Steps that compute element by element, and keep their type."""

from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import Array, DType, dtype_of
from reducecheck.steps.base import Draw, Producer, Site, Value, scalars
from reducecheck.steps.base.builder import Builder, Map, whole

_UNARY = (
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "rsqrt", "cbrt", "erf", "erfc",
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
    "floor", "ceil", "trunc", "round", "roundeven",
)  # fmt: skip
_OPERANDS = {
    "powf": "%a, %a", "fpowi": "%a, %n", "atan2": "%a, %k", "copysign": "%k, %a",
    "fma": "%a, %k, %a",
}  # fmt: skip


def _negated(values: Array) -> Array:
    dtype = dtype_of(values)
    if not dtype.is_float:
        return -values
    return dtype.from_bits(values.view(dtype.unsigned) ^ dtype.sign_bit)


class Arithmetic(Producer):
    arithmetic = True
    any_size = True

    def tame(self, site: Site, x: Array) -> Array:
        dtype = site.result.dtype
        return x if site.wraps or dtype.is_float else np.maximum(x, dtype.limits[0] + 1)


class Abs(Arithmetic):
    template = "abs"

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        flipped = y.copy()
        flipped.reshape(-1)[::3] = _negated(flipped.reshape(-1)[::3])
        return [flipped]


class Negate(Arithmetic):
    template = "negate"

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [_negated(y)]


class WholeNegate(Arithmetic):
    """The `negate` of an operator's table: an op of its own, whose argument is the pattern."""

    template = "whole_negate"
    inline = False
    in_place = False


class Scale(Arithmetic):
    """Times two, which is exact, so fusing it into an FMA changes nothing."""

    template = "scale"
    computes = True

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        if site.result.dtype.is_float:
            return [y * site.result.dtype.cast(0.5)]
        return [y if site.wraps else y // 2]


@dataclass(frozen=True)
class MathFunction(Arithmetic):
    """An op of the `math` dialect. The pattern is its input; only the oracle knows its value."""

    template = "math"
    computes = True
    kinds = "f"
    name: str
    operands: str = "%a"  # of the element %a, the float %k and the integer %n

    @property
    def function(self) -> str:
        return self.name


PRODUCERS = {
    "abs": Abs(),
    "negate": Negate(),
    "scale": Scale(),
    **{f"math-{name}": MathFunction(name) for name in _UNARY},
    **{f"math-{name}": MathFunction(name, own) for name, own in _OPERANDS.items()},
}
IN_TABLES = {"negate": WholeNegate()}


def beside(b: Builder, x: Value, dtype: DType) -> tuple[Value, Map]:
    """Draw a second operand for the loops of `x`: whole, broadcast or transposed."""
    loops = list(range(x.rank))
    if b.one_in(2):
        loops = [loop for loop in loops if not b.one_in(2)]
    if b.one_in(5):
        loops = b.shuffled(loops)
    return b.operand([x.sizes[loop] for loop in loops], dtype), loops


def draw_unary(b: Builder, x: Value) -> Value:
    def body(element: str) -> str:
        for _ in range(b.pick((1, 1, 2, 3))):
            element = scalars.unary(b, element, x.dtype)
        return element

    return b.elementwise([whole(x)], x.sizes, x.dtype, body)


def draw_binary(b: Builder, x: Value) -> Value:
    def body(element: str, *others: str) -> str:
        for other in others:
            element = scalars.binary(b, element, other, x.dtype)
        return scalars.unary(b, element, x.dtype) if b.one_in(4) else element

    others = [beside(b, x, x.dtype) for _ in range(b.pick((1, 1, 1, 2)))]
    return b.elementwise([whole(x), *others], x.sizes, x.dtype, body)


def draw_where(b: Builder, x: Value) -> Value:
    def body(element: str, condition: str, other: str = "") -> str:
        other = other or b.scalar(scalars.filler(b, x.dtype))
        return scalars.select(b, condition, element, other, x.dtype)

    others = [beside(b, x, dtype) for dtype in (scalars.I1, x.dtype)[: b.number(1, 2)]]
    return b.elementwise([whole(x), *others], x.sizes, x.dtype, body)
