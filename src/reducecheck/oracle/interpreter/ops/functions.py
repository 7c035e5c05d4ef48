"""The functions of the `math` dialect, and the error that each is allowed.

MLIR promises no accuracy. The limits start from OpenCL's, and are above the worst that IREE 3.14.0
showed on 120,000 random f32 arguments: 2.4 ulps for exp and log, 2.1 for tanh, 4.2 for asin, 9.6
for cbrt and 35 for atan. Gross errors, such as an infinite sine, are findings.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType, as_f64
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.registry import elementwise
from reducecheck.oracle.interpreter.rounding import (
    F64,
    Span,
    arithmetic,
    corners,
    fastmath,
    including,
    inheriting,
)
from reducecheck.oracle.interpreter.values import Bounded, either

_OWN_ERROR = 8 * F64.roundoff  # of numpy's functions
_APPROXIMATE_ULPS = 8192  # under fastmath<afn>; OpenCL allows its half_ functions this much
INF = math.inf


def _each(function: Callable[[float], float]) -> Callable[[Array], Array]:
    """numpy has no erf."""
    return lambda x: np.fromiter(map(function, x.flat), np.float64, x.size).reshape(x.shape)


def _round_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


@dataclass(frozen=True)
class Approximation:
    """A function and the error that it is allowed, in ulps of f32, or of f64 for that type.

    Some are computed by a formula that loses accuracy in a known place, and may lose that too.
    """

    apply: Callable[..., Array]
    ulps: float = 0  # relative to the result; 0 if it is correctly rounded
    domain: tuple[float, float] = (-INF, INF)
    floor: float = -INF  # no result is below this
    absolute: float = 0  # relative to 1, where the result is a difference of numbers near 1
    scaled: float = 0  # relative to the argument, where that is first multiplied by a constant
    shifted: float = 0  # the same, relative to 1
    expanded: bool = False  # MLIR writes it with other ops, so in f16 each step rounds to f16
    cancels: bool = False  # near 0 it is about x, but its formula adds x to 1 first
    narrow_ulps: float = 1  # the relative error in a type narrower than f32, in its own ulps

    def working(self, dtype: DType) -> DType:
        """The type in which the steps of the formula are rounded."""
        own = dtype.width >= 32 or (self.expanded and dtype.name != "bf16")
        return dtype if own else DTYPES["f32"]

    def relative(self, dtype: DType) -> float:
        """The relative error that is allowed. Narrower types are computed in f32."""
        narrow = self.narrow_ulps * _ulp(dtype) if dtype.width < 32 else 0
        ulp = _ulp(DTYPES["f32"] if narrow else dtype)
        return max(self.ulps * ulp, narrow) + _OWN_ERROR if self.ulps else 0


def _ulp(dtype: DType) -> float:
    return 2 * dtype.roundoff


MONOTONIC = {
    "math.exp": Approximation(np.exp, 3, floor=0),
    "math.exp2": Approximation(np.exp2, 3, floor=0, scaled=1, expanded=True),
    "math.expm1": Approximation(np.expm1, 3),
    "math.log": Approximation(np.log, 3, (0, INF)),
    "math.log2": Approximation(np.log2, 3, (0, INF)),
    "math.log10": Approximation(np.log10, 3, (0, INF)),
    "math.log1p": Approximation(np.log1p, 3, (-1, INF)),
    "math.sqrt": Approximation(np.sqrt, 0, (0, INF)),
    "math.rsqrt": Approximation(lambda x: 1 / np.sqrt(x), 2, (0, INF)),
    "math.cbrt": Approximation(np.cbrt, 16),
    "math.tanh": Approximation(np.tanh, 5),
    "math.sinh": Approximation(np.sinh, 4, absolute=1, expanded=True, cancels=True),
    "math.asin": Approximation(np.arcsin, 8, (-1, 1)),
    "math.acos": Approximation(np.arccos, 8, (-1, 1)),
    "math.atan": Approximation(np.arctan, 64),
    "math.asinh": Approximation(np.arcsinh, 4, absolute=2, expanded=True, cancels=True),
    "math.acosh": Approximation(np.arccosh, 8, (1, INF), absolute=16, expanded=True),
    "math.atanh": Approximation(np.arctanh, 5, (-1, 1), absolute=1, expanded=True, cancels=True),
    "math.erf": Approximation(_each(math.erf), 16),
    "math.erfc": Approximation(_each(math.erfc), 16, floor=0),
    "math.floor": Approximation(np.floor),
    "math.ceil": Approximation(np.ceil),
    "math.trunc": Approximation(np.trunc),
    "math.round": Approximation(_round_away),
    "math.roundeven": Approximation(np.rint),
}
_WAVES = {
    "math.sin": Approximation(np.sin, 4, absolute=2, scaled=1),
    "math.cos": Approximation(np.cos, 4, absolute=2, scaled=1),
}
_COSH = Approximation(np.cosh, 4)
_TAN = Approximation(np.tan, 5, scaled=1, shifted=4, narrow_ulps=2)
_POW, _ATAN2 = Approximation(np.power, 16), Approximation(np.arctan2, 64)


def _erring(found: Span, function: Approximation, dtype: DType, finite: Any) -> Span:
    """Add the function's error. Where the operand is `finite`, an underflow may be a step off."""
    working = function.working(dtype)
    relative, absolute = function.relative(dtype), function.absolute * _ulp(working)
    if not relative:
        return found
    tiny = np.fmin(np.abs(found.lo), np.abs(found.hi)) < dtype.smallest_normal
    step = (tiny & finite) * (dtype.subnormal_step + 2 * F64.subnormal_step)
    wide = found.widened(relative, absolute + step)
    lo, hi = np.maximum(wide.lo, function.floor), wide.hi
    if function.cancels:
        # It may give 0 only where 1 + x rounds to 1 in f32 too. Elsewhere it keeps the sign of x.
        lost = min(working.roundoff, DTYPES["f32"].roundoff) * (1 + _ulp(working))
        size = np.minimum(np.abs(found.lo), np.abs(found.hi))
        least = np.maximum(size / 4, np.minimum(size / 1.5, dtype.smallest_normal))
        lo = np.where(found.lo > lost, np.maximum(lo, least), lo)
        hi = np.where(found.hi < -lost, np.minimum(hi, -least), hi)
    if dtype != F64 and (found.size > dtype.largest).any():
        # An approximation clamps its argument, so a result that is held wider only just overflows.
        beyond = np.where(
            finite | (function.domain[0] == -INF), dtype.largest * (1 + _ulp(dtype)), np.inf
        )
        lo, hi = np.minimum(lo, beyond), np.maximum(hi, -beyond)
    # The sign of a zero that an approximation returns is not promised.
    return Span(lo, hi, found.nan, np.True_)


def _applied(
    run: Execution,
    op: Operation,
    function: Approximation,
    span: Callable[..., Span],
    *operands: Bounded,
) -> Bounded:
    dtype = operands[0].dtype
    if errors := run.promises.errors.get(op.name):
        function = replace(function, **errors)
    if "afn" in fastmath(op) and (function.ulps or op.name == "math.sqrt"):
        function = replace(function, ulps=_APPROXIMATE_ULPS)
    ulp = _ulp(function.working(dtype))

    def erring(x: Span, *others: Span) -> Span:
        finite = (x.lo < x.hi) | (np.isfinite(x.lo) & (x.lo != 0) & (x.lo != 1))
        if function.scaled:
            x = x.widened(function.scaled * ulp, function.shifted * ulp)
        return _erring(span(x, *others), function, dtype, finite)

    lossless = None if function.ulps else lambda *_: True
    return arithmetic(op, dtype, run.bounds, operands, function.apply, erring, lossless)


@elementwise(*MONOTONIC, attributes=["fastmath"])
def monotonic(run: Execution, op: Operation, v: Bounded) -> Bounded:
    function = MONOTONIC[op.name]
    least, most = function.domain

    def span(x: Span) -> Span:
        found = corners(function.apply, x)
        for edge in (edge for edge in (least, most) if math.isfinite(edge)):
            there = function.apply(np.array(edge, float))
            found = including(found, x.holds(edge) & (x.lo < x.hi), there, there)
        if op.name == "math.rsqrt":  # of -0
            found = including(found, x.holds(0) & either(x.unsigned, x.lo < 0), -INF, INF)
        return found

    return _applied(run, op, function, span, v)


@elementwise("math.cosh", attributes=["fastmath"])
def cosh(run: Execution, op: Operation, v: Bounded) -> Bounded:
    return _applied(run, op, _COSH, lambda x: including(corners(np.cosh, x), x.holds(0), 1, 1), v)


@elementwise(*_WAVES, attributes=["fastmath"])
def wave(run: Execution, op: Operation, v: Bounded) -> Bounded:
    def span(x: Span) -> Span:
        found, width = corners(_WAVES[op.name].apply, x), np.where(x.lo < x.hi, x.hi - x.lo, 0)
        # Between two points, a wave strays from its chord by at most an eighth of width squared.
        return including(found.widened(0, np.minimum(width, 4) ** 2 / 8), width > 2, -1, 1)

    return _applied(run, op, _WAVES[op.name], span, v)


@elementwise("math.tan", attributes=["fastmath"])
def tan(run: Execution, op: Operation, v: Bounded) -> Bounded:
    def span(x: Span) -> Span:
        pole = (x.hi - x.lo > 1) | (np.tan(x.lo) > np.tan(x.hi))
        return including(corners(np.tan, x), pole, -INF, INF)

    return _applied(run, op, _TAN, span, v)


@elementwise("math.atan2", attributes=["fastmath"])
def atan2(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
    def span(y: Span, x: Span) -> Span:
        cut = y.holds(0) & (x.lo <= 0) & either(y.lo < y.hi, y.unsigned, x.unsigned, x.lo < x.hi)
        return including(corners(np.arctan2, y, x), cut, -math.pi, math.pi)

    return _applied(run, op, _ATAN2, span, a, b)


def _power(x: Span, y: Span) -> Span:
    found = corners(np.power, x, y)
    crosses = x.holds(0) & either(x.lo < x.hi, x.unsigned)
    found = including(found, crosses & (y.hi > 0), 0, 0)
    found = including(found, crosses & (y.lo < 0), -INF, INF)
    wild = (x.lo < 0) & (y.lo < y.hi)
    found = including(found, wild, -INF, INF)
    found = including(found, (x.nan & y.holds(0)) | (y.nan & x.holds(1)), 1, 1)
    fractional = (x.lo < 0) & (x.lo < x.hi) & (y.lo != np.rint(y.lo))
    return replace(found, nan=found.nan | wild | fractional)


@elementwise("math.powf", attributes=["fastmath"])
def powf(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
    """It may be exp(b * log a), which multiplies the error of the logarithm by the exponent."""

    def span(x: Span, y: Span) -> Span:
        found = _power(x, y)
        exponent = np.fmax(*(np.abs(np.log(np.abs(end))) for end in (found.lo, found.hi)))
        return found.widened(
            4 * _ulp(a.dtype) * np.minimum(exponent, -math.log(a.dtype.subnormal_step))
        )

    return _applied(run, op, _POW, span, a, b)


@elementwise("math.fpowi", attributes=["fastmath"])
def fpowi(run: Execution, op: Operation, a: Bounded, n: Bounded) -> Bounded:
    """It may be computed by multiplying, which rounds once for each factor."""

    def span(x: Span, y: Span) -> Span:
        return _power(x, y).widened(y.size * a.dtype.roundoff * (1 + y.size * a.dtype.roundoff))

    found = _applied(run, op, _POW, span, a, Bounded(F64, as_f64(n.best)))
    return inheriting(found.flagged(free=~n.known()), [n]) if run.bounds else found
