"""Sums and products of floats, in any order of evaluation. docs/oracle.md derives the bounds."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, as_f64
from reducecheck.oracle.interpreter.rounding import F64, span_of
from reducecheck.oracle.interpreter.values import NO, Bounded, bounded, either

Fold = Callable[[np.ufunc, Array], Array]


def across(function: np.ufunc, rows: Array) -> Array:
    """Fold each row into one element."""
    folded: Array = function.reduce(rows, axis=1, keepdims=True)
    return folded


def running(function: np.ufunc, rows: Array) -> Array:
    """Fold each prefix of each row."""
    return function.accumulate(rows, axis=1)


def somewhere(flag: Any, fold: Fold = across) -> Any:
    return NO if flag is NO else fold(np.logical_or, flag)


def grain(size: Array) -> Array:
    """The largest power of two that each finite number is a multiple of; infinity for zero."""
    bits = size.view(np.int64)
    rest = (bits & (bits - 1)).view(np.float64)  # without its lowest bit
    return np.where(size == 0, np.inf, np.where(bits & (2**52 - 1), size - rest, size))


def _whole(size: Array, reach: Array, dtype: DType, fold: Fold) -> Any:
    """Where no partial sum needs rounding: all are at most `reach`, and multiples of one step."""
    step = np.maximum(reach * dtype.roundoff, dtype.smallest_normal)
    if fold is running:
        return running(np.minimum, grain(size)) >= step
    fraction, exponent = np.frexp(step)
    step = np.ldexp(1.0, exponent - (fraction == 0.5))
    whole = np.zeros(step.shape, bool)
    at = np.flatnonzero(np.fmod(size[:, :1], step) == 0)  # one element rules out most rows
    steps = size[at] / step[at]
    whole[at] = across(np.logical_and, (np.rint(steps) == steps) & ((steps >= 1) | (size[at] == 0)))
    return whole


def float_sum(rows: Bounded, fold: Fold = across) -> Bounded:
    """`rows` includes the init."""
    dtype, u, tiny = rows.dtype, rows.dtype.roundoff, rows.dtype.smallest_normal
    x = as_f64(rows.best)
    centre = least = most = fold(np.add, x)
    lo = hi = x
    free, nan, is_nan = somewhere(rows.free, fold), np.isnan(centre), NO
    if not rows.exact:
        span = span_of(rows)
        lo, hi = span.lo, span.hi
        least, most = fold(np.add, lo), fold(np.add, hi)
        nan = np.isnan(least) | somewhere(rows.nan, fold)
    up, down = most, least
    size = np.abs(x) if rows.exact else np.maximum(-lo, hi)
    if not (np.isfinite(least).all() and np.isfinite(most).all()):
        finite, is_nan = np.isfinite(size), somewhere(np.isnan(lo), fold)
        free = free | (somewhere(~finite & (lo < hi), fold) & ~is_nan)
        size = np.where(finite, size, 0)
        up = fold(np.add, np.where(finite, hi, 0))
        down = up if rows.exact else fold(np.add, np.where(finite, lo, 0))
    mass, terms = fold(np.add, size), fold(np.add, size != 0)
    # No partial sum is further from zero than this.
    reach = (mass + np.maximum(up, -down)) / 2 + (up - down) / 2

    unit = (u + F64.roundoff) * mass
    error = np.maximum(terms - 1, 0) * unit
    if not rows.exact:
        # An addition errs by no more than its smaller operand, so a slight term costs its size.
        slight = size < unit / 16 if fold is across else np.zeros_like(size, bool)
        weighty = np.maximum(fold(np.add, ~slight) - 1, 0) * unit
        rest = fold(np.add, size * slight) * 2 * (1 + terms * u) + terms * F64.roundoff * mass
        error = np.minimum(error, weighty + rest)
    # Elements this small can cancel to a subnormal, which may be flushed.
    if (small := (size < tiny / u) & (size != 0)).any():
        one_sign = ~somewhere(lo < 0, fold) | ~somewhere(hi > 0, fold)
        dropped = fold(np.add, size * (size < tiny))
        error = error + np.where(one_sign, dropped, somewhere(small, fold) * 2.0 * terms * tiny)
    loose = NO if rows.exact else somewhere(lo < hi, fold)
    error = np.where(
        _whole(size, np.where(dtype == F64, mass, reach), dtype, fold) & ~loose, 0, error
    )
    free = free | (~(reach + error <= dtype.largest) & ~is_nan)

    low, high = least - error, most + error
    if not rows.exact:  # terms of one sign never sum to less than the largest
        low = np.where(somewhere(lo < 0, fold), low, np.maximum(low, fold(np.maximum, lo)))
        high = np.where(somewhere(hi > 0, fold), high, np.minimum(high, fold(np.minimum, hi)))
    # Partial sums may start from +0, so a sum of nothing but -0 has no certain sign.
    plus = ~np.signbit(x) if rows.unsigned is NO else ~np.signbit(x) & ~rows.unsigned
    unsigned = (low < high) | ~somewhere(plus, fold)
    scale = mass if rows.exact else fold(np.add, np.where(size != 0, np.abs(x), 0))
    vague = (high - low > scale) & (high - low > (0 if rows.exact else 4 * terms * tiny))
    best = dtype.cast(centre)
    return bounded(dtype, best, low, high, nan=nan, unsigned=unsigned, free=free, vague=vague)


def _product(x: Array, dtype: DType, inexact: Any, fold: Fold) -> tuple[Array, Array, Array]:
    """Each row's product, its relative error, and whether every order stays in range."""
    size = np.abs(x)
    size[~np.isfinite(size) | (size == 0)] = 1
    roundings = np.maximum(fold(np.add, (np.frexp(size)[0] != 0.5) | inexact) - 1, 0)
    growth = (1 + dtype.roundoff) ** roundings - 1 + 2 * roundings * F64.roundoff
    most, least = fold(np.multiply, np.maximum(size, 1)), fold(np.multiply, np.minimum(size, 1))
    whole = fold(np.logical_and, (np.rint(size) == size) & ~inexact)
    growth[whole & (most < 1 / dtype.roundoff)] = 0
    fits = (most * (1 + growth) <= dtype.largest) & (least * (1 - growth) >= dtype.smallest_normal)
    return fold(np.multiply, x), growth, fits


def float_product(rows: Bounded, fold: Fold = across) -> Bounded:
    """`rows` includes the init."""
    dtype, x = rows.dtype, as_f64(rows.best)
    centre, growth, fits = _product(x, dtype, NO, fold)
    error = np.where(np.isfinite(centre), growth * np.abs(centre), 0)
    nan, vague = np.isnan(centre), (growth >= 0.5) & np.isfinite(centre)
    found = bounded(dtype, dtype.cast(centre), centre - error, centre + error, nan=nan, vague=vague)
    if rows.exact:
        return found.flagged(free=~fits & ~somewhere(np.isnan(x), fold))
    span = span_of(rows)
    inexact, crosses = (span.lo <= span.hi) & ((span.lo != x) | (span.hi != x)), span.holds(0)
    small = np.where(crosses, 0, np.minimum(np.abs(span.lo), np.abs(span.hi)))
    (least, _, fits_below), (most, growth, fits_above) = (
        _product(size, dtype, inexact, fold) for size in (small, span.size)
    )
    least, most, loose = least * (1 - growth), most * (1 + growth), somewhere(inexact, fold)
    least = np.where(somewhere(crosses, fold), -most, least)
    flipped = fold(np.logical_xor, span.hi < 0)
    lo = np.where(loose, np.where(flipped, -most, least), found.lo)
    hi = np.where(loose, np.where(flipped, -least, most), found.hi)
    fits = np.where(loose, fits_below & fits_above & np.isfinite(most), fits)
    return replace(found, lo=lo, hi=hi).flagged(
        free=(~fits & ~somewhere(np.isnan(rows.lo), fold)) | somewhere(rows.free, fold),
        nan=somewhere(rows.nan, fold),
        unsigned=either(loose, somewhere(rows.unsigned, fold)),
        vague=somewhere(rows.vague, fold),
    )
