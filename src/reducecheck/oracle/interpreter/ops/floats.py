"""Float arithmetic, signs, minimum and maximum."""

from dataclasses import replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, as_f64
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter import extremes
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.registry import elementwise
from reducecheck.oracle.interpreter.rounding import (
    F64,
    Span,
    arithmetic,
    as_seen_by,
    corners,
    fastmath,
    flushable,
    including,
    inheriting,
    under_fastmath,
)
from reducecheck.oracle.interpreter.sums import grain
from reducecheck.oracle.interpreter.values import (
    NO,
    Bounded,
    chosen,
    either,
    hull,
    identical,
)

_ROUNDING = ("fastmath", "roundingmode")
_F64_STEP = 2 * F64.roundoff
_ESTIMATE = 4  # further roundings of a division that estimates its reciprocal


def _always(*_: Array) -> bool:
    return True


def _sum(op: Operation, dtype: DType, a: Span, b: Span, fused: bool = False) -> Span:
    found = corners(np.add, a, b)
    if dtype != F64 and (fused or a.lo is not a.hi or b.lo is not b.hi):
        # A fused multiply-add rounds once, where f64 might round to a tie first.
        lo, hi = (
            np.where(((s - x != y) | (s - y != x)) & np.isfinite(s), np.abs(s) * _F64_STEP, 0)
            for s, x, y in ((found.lo, a.lo, b.lo), (found.hi, a.hi, b.hi))
        )
        found = Span(found.lo - lo, found.hi + hi, found.nan)
    if "reassoc" in fastmath(op):
        found = found.widened(0, 2 * dtype.roundoff * np.nan_to_num(a.size + b.size, posinf=0))
    return found


@elementwise("arith.addf", attributes=_ROUNDING)
def addf(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
    lossless = None if "reassoc" in fastmath(op) else _always
    return arithmetic(
        op, a.dtype, run.bounds, (a, b), np.add, lambda x, y: _sum(op, a.dtype, x, y), lossless
    )


@elementwise("arith.subf", attributes=_ROUNDING)
def subf(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
    return addf(run, op, a, _negated(b))


def _fits_f64(a: Array, b: Array) -> Any:
    """Where a product is exact in f64, because its factors have few significant bits."""
    odd = [np.nan_to_num(np.abs(x) / grain(np.abs(x))) for x in (a, b)]
    size = np.abs(a * b)
    overflows = np.isinf(size) & np.isfinite(a) & np.isfinite(b)
    underflows = (size < F64.smallest_normal) & (a != 0) & (b != 0)
    return (odd[0] * odd[1] < 2.0**53) & ~overflows & ~underflows


def _product(op: Operation, dtype: DType, a: Span, b: Span, square: bool = False) -> Span:
    if square:
        found = including(corners(np.square, a), a.holds(0), 0, 0)
    else:
        found = corners(np.multiply, a, b)
        if np.any(found.nan) or not (np.isfinite(found.lo).all() and np.isfinite(found.hi).all()):
            nan = (a.holds(0) & np.isinf(b.size)) | (b.holds(0) & np.isinf(a.size))
            zero = (a.holds(0) & (b.lo < b.hi)) | (b.holds(0) & (a.lo < a.hi))
            found = replace(including(found, nan & zero, 0, 0), nan=found.nan | nan)
    if dtype == F64:  # a fused multiply-add does not round the product, nor let it overflow
        loose = ~(_fits_f64(a.lo, b.lo) & _fits_f64(a.hi, b.hi)) | (a.lo < a.hi) | (b.lo < b.hi)
        over = np.isfinite(a.size) & np.isfinite(b.size)
        lo = np.where(over, np.minimum(found.lo, F64.largest), found.lo)
        hi = np.where(over, np.maximum(found.hi, -F64.largest), found.hi)
        step = (
            loose & (a.size > 0) & (b.size > 0) & (found.size < F64.smallest_normal)
        ) * F64.subnormal_step
        found = Span(lo, hi, found.nan).widened(loose * _F64_STEP, step)
    return found.widened(2 * dtype.roundoff) if "reassoc" in fastmath(op) else found


@elementwise("arith.mulf", attributes=_ROUNDING)
def mulf(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
    dtype, square = a.dtype, identical(a, b)
    lossless = None if "reassoc" in fastmath(op) else _fits_f64 if dtype == F64 else _always
    return arithmetic(
        op,
        dtype,
        run.bounds,
        (a, b),
        np.multiply,
        lambda x, y: _product(op, dtype, x, y, square),
        lossless,
    )


@elementwise("math.fma", attributes=_ROUNDING)
def fma(run: Execution, op: Operation, a: Bounded, b: Bounded, c: Bounded) -> Bounded:
    def span(x: Span, y: Span, z: Span) -> Span:
        return _sum(op, a.dtype, _product(op, a.dtype, x, y), z, fused=True)

    return arithmetic(op, a.dtype, run.bounds, (a, b, c), lambda x, y, z: x * y + z, span)


def _quotient(dtype: DType, a: Span, b: Span) -> Span:
    found = corners(np.divide, a, b)
    # A division may become a multiplication by the rounded reciprocal.
    inverses = [as_f64(dtype.cast(1 / end)) for end in b.ends]
    inverses = [
        np.where(np.isinf(r) | (np.abs(r) < dtype.smallest_normal), np.nan, r) for r in inverses
    ]
    other = corners(np.multiply, a, Span(inverses[0], inverses[-1]))
    found = Span(np.fmin(found.lo, other.lo), np.fmax(found.hi, other.hi), found.nan)
    if b.lo is not b.hi:  # between the ends, a reciprocal may round either way
        found = found.widened((b.lo < b.hi) * dtype.roundoff)
    found = including(found, np.isinf(b.size) & (a.lo < a.hi), 0, 0)
    if (pole := b.holds(0) & either(b.lo < b.hi, b.unsigned) & ~np.isnan(a.lo)).any():
        found = including(found, pole & (a.size > 0), -np.inf, np.inf)
        found = including(found, pole & (b.lo < b.hi), 0, 0)
    return replace(found, nan=found.nan | (a.holds(0) & b.holds(0)))


@elementwise("arith.divf", attributes=_ROUNDING)
def divf(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
    """Under fastmath it may multiply by a refined estimate of the reciprocal."""
    dtype, estimates = a.dtype, fastmath(op) & {"arcp", "afn", "reassoc"}

    def span(x: Span, y: Span) -> Span:
        found = _quotient(dtype, x, y)
        if not estimates:
            return found
        # The reciprocal may also be flushed or overflow, where the quotient would not.
        huge = (y.size > 1 / dtype.smallest_normal) & (np.isfinite(y.lo) | (y.lo < y.hi))
        tiny = flushable(y.lo, y.hi, 1 / dtype.largest)
        found = including(including(found, huge, 0, 0), tiny, -np.inf, np.inf)
        nan = found.nan | tiny | (huge & np.isinf(x.size))
        return replace(found, nan=nan).widened(_ESTIMATE * dtype.roundoff)

    return arithmetic(op, dtype, run.bounds, (a, b), np.divide, span)


@elementwise("arith.remf", attributes=["fastmath"])
def remf(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
    def span(x: Span, y: Span) -> Span:
        found, loose = corners(np.fmod, x, y), (x.lo < x.hi) | (y.lo < y.hi)
        found = replace(found, nan=found.nan | (loose & y.holds(0)))
        lo, hi = np.maximum(np.minimum(x.lo, 0), -y.size), np.minimum(np.maximum(x.hi, 0), y.size)
        return including(found, loose, lo, hi)

    return arithmetic(op, a.dtype, run.bounds, (a, b), np.fmod, span, _always)


def _with_sign(value: Bounded, change: Any) -> Array:
    """Change the sign bit alone, so that a NaN stays signalling."""
    dtype = value.dtype
    if dtype.width == 8:
        wide = as_f64(value.best).view(np.uint64)
        return dtype.cast(change(wide, F64.sign_bit).view(np.float64))
    return dtype.from_bits(change(value.best.view(dtype.unsigned), dtype.sign_bit))


def _negated(v: Bounded) -> Bounded:
    best = _with_sign(v, lambda bits, sign: bits ^ sign)
    return (
        Bounded(v.dtype, best)
        if v.exact
        else replace(v, best=best, lo=-v.hi, hi=-v.lo, choices=None)
    )


@elementwise("arith.negf", attributes=["fastmath"])
def negf(run: Execution, op: Operation, v: Bounded) -> Bounded:
    return under_fastmath(op, _negated(v), [v]) if run.bounds else _negated(v)


@elementwise("math.absf", attributes=["fastmath"])
def absf(run: Execution, op: Operation, v: Bounded) -> Bounded:
    found = Bounded(v.dtype, _with_sign(v, lambda bits, sign: bits & (sign - 1)))
    if not v.exact:
        lo, hi = np.maximum(np.maximum(v.lo, -v.hi), 0), np.maximum(-v.lo, v.hi)
        found = replace(v, best=found.best, lo=lo, hi=hi, unsigned=NO, choices=None)
    return under_fastmath(op, found, [v]) if run.bounds else found


@elementwise("math.copysign", attributes=["fastmath"])
def copysign(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
    size, b = absf(run, op, a), as_seen_by(op, b)
    negative, sign = np.signbit(b.best), b.full()
    found = chosen(negative, _negated(size), size)
    doubt = either(sign.nan, sign.zero, (sign.lo <= 0) & (sign.hi >= 0) & ~b.known())
    if run.bounds and doubt.any():
        found = chosen(doubt, hull(found, _negated(found)), found)
    return under_fastmath(op, inheriting(found, [b]), [b]) if run.bounds else found


@elementwise(*extremes.EXTREMES, attributes=["fastmath"])
def extreme(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
    found = extremes.of_pair(
        a, b, extremes.EXTREMES[op.name].relaxing(run.promises.relaxed), run.bounds
    )
    return under_fastmath(op, found, (a, b)) if run.bounds else found


@elementwise("math.clampf", attributes=["fastmath"])
def clampf(run: Execution, op: Operation, v: Bounded, least: Bounded, most: Bounded) -> Bounded:
    """Limits that are the wrong way round give poison."""
    high = extreme(run, replace(op, name="arith.minimumf"), v, most)
    found = extreme(run, replace(op, name="arith.maximumf"), high, least)
    return found.flagged(free=least.full().hi > most.full().lo)
