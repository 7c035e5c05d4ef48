"""Minimum and maximum of floats, as an elementwise op and as a fold."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, as_f64
from reducecheck.oracle.interpreter.rounding import signalling, span_of, subnormal
from reducecheck.oracle.interpreter.values import (
    NO,
    Bounded,
    bounded,
    choices_in,
    concatenated,
    either,
)


class NaNs(Enum):
    WIN = auto()
    LOSE = auto()
    DECIDE_BY_ORDER = auto()  # as with a bare `cmpf ogt` and `select`, which is not associative


@dataclass(frozen=True)
class Extreme:
    side: int  # +1 for a maximum, -1 for a minimum
    nans: NaNs
    orders_zeros: bool  # -0 is below +0
    signals: bool = False  # a signalling NaN may make it return NaN
    relaxed: bool = False  # NaNs win, but the compiler may let them lose

    def relaxing(self, relaxed: bool) -> "Extreme":
        """What it may do under IREE's flag for fast minimum and maximum."""
        if relaxed and self.nans is NaNs.WIN and self.orders_zeros:
            return Extreme(self.side, NaNs.WIN, False, True, True)
        return self


EXTREMES = {
    f"arith.{name}{ending}": Extreme(side, nans, ordered, signals)
    for name, side in (("max", 1), ("min", -1))
    for ending, nans, ordered, signals in (
        ("imumf", NaNs.WIN, True, False),
        ("f", NaNs.WIN, True, False),  # its name until 2023
        ("numf", NaNs.LOSE, False, True),
        ("imumnumf", NaNs.LOSE, True, False),
    )
}


def best_of(values: Array, dtype: DType, kind: Extreme, axis: int) -> Array:
    """The extreme along an axis, with -0 below +0."""
    x = as_f64(values) * kind.side
    top = (np.maximum if kind.nans is NaNs.WIN else np.fmax).reduce(x, axis, keepdims=True)
    if (top == 0).any():
        plus = ((x == 0) & ~np.signbit(x)).any(axis, keepdims=True)
        top = np.where(top == 0, np.where(plus, 0.0, -0.0), top)
    return dtype.cast(top * kind.side)


def _bounds(v: Bounded, kind: Extreme, axis: int) -> Bounded:
    def some(flag: Any) -> Any:
        return NO if flag is NO else flag.any(axis, keepdims=True)

    def fold(function: np.ufunc, array: Array) -> Any:
        return function.reduce(array, axis, keepdims=True)

    span, dtype, best = span_of(v), v.dtype, best_of(v.best, v.dtype, kind, axis)
    lo, hi = (span.lo, span.hi) if kind.side > 0 else (-span.hi, -span.lo)
    nan = some(span.nan)
    if (kind.nans is NaNs.WIN and not kind.relaxed) or nan is NO:
        least, most = fold(np.maximum, lo), fold(np.maximum, hi)
    else:
        lowest, most = fold(np.fmin, lo), fold(np.fmax, hi)
        least = np.fmax(lowest, fold(np.fmax, np.where(span.nan, np.nan, lo)))
        any_one = nan if kind.nans is NaNs.DECIDE_BY_ORDER else NO
        any_one = some(signalling(v)) if kind.signals else any_one
        least = np.where(any_one, lowest, least)
        nan = nan if kind.relaxed else either(any_one, fold(np.logical_and, span.nan))
    # With denormals taken for zero, a subnormal ties with zero and may be returned in its place.
    if (near := np.abs(least) < dtype.smallest_normal).any():
        below = np.where(subnormal(lo, dtype), lo, np.nan)
        least = np.where(near, np.fmin(least, fold(np.fmin, below)), least)
    unsigned = NO
    if ((least <= 0) & (most >= 0)).any():
        zero = span.holds(0)
        unsigned = some(zero & either(span.unsigned, lo < hi)) | (least < most)
        if not kind.orders_zeros:
            unsigned |= some(zero & (np.signbit(v.best) != np.signbit(best)))
    vague = NO if v.vague is NO else some(v.vague & (hi > least))
    lo, hi = (least, most) if kind.side > 0 else (-most, -least)
    return bounded(dtype, best, lo, hi, nan=nan, unsigned=unsigned, free=some(v.free), vague=vague)


def of_pair(one: Bounded, other: Bounded, kind: Extreme, bounds: bool) -> Bounded:
    shape = np.broadcast_shapes(one.shape, other.shape)
    both = concatenated([v.broadcast(shape)[None] for v in (one, other)], 0)
    if not bounds:
        return Bounded(one.dtype, best_of(both.best, one.dtype, kind, 0)[0])
    return _bounds(both, kind, 0)[0].tidied()


def scan(rows: Array, dtype: DType, side: int, nans_win: bool) -> tuple[Array, Array]:
    """The extreme of each row, and which rows have a NaN.

    It compares bits, since numpy's max returns either zero, and its fmax can lose the maximum
    beside a signalling NaN. Among numbers of one sign, the bits order as the magnitudes do.
    """
    bits, infinity = rows.view(dtype.signed), dtype.infinity_bits
    most, least, lowest = bits.max(axis=1), bits.min(axis=1), rows.view(dtype.unsigned).max(axis=1)
    has_nan = (most > infinity) | (lowest > dtype.sign_bit + infinity)
    if side > 0:
        best = np.where(most < 0, least, most)
    else:
        best = np.where(least < 0, lowest.view(dtype.signed), least)
    if nans_win:
        best[has_nan] = infinity | dtype.quiet_bit
    elif len(at := np.flatnonzero(has_nan)):
        keys, limits = dtype.order_key(rows[at]), np.iinfo(dtype.signed)
        keys[dtype.magnitude_bits(rows[at]) > infinity] = limits.min if side > 0 else limits.max
        best[at] = dtype.order_key(keys.max(axis=1) if side > 0 else keys.min(axis=1))
    return best.view(dtype.numpy), has_nan


def _of_exact_rows(rows: Array, dtype: DType, kind: Extreme) -> Bounded:
    number, has_nan = scan(rows, dtype, kind.side, kind.nans is NaNs.WIN and not kind.relaxed)
    best = np.where(has_nan, dtype.cast(np.nan), number) if kind.relaxed else number
    value = as_f64(number)
    # The rest are the rows that may have more than one answer.
    open_ = np.abs(value) < dtype.smallest_normal
    if kind.signals or kind.nans is NaNs.DECIDE_BY_ORDER:
        open_ |= has_nan
    if not len(at := np.flatnonzero(open_)):
        return Bounded(dtype, best[:, None])

    some, size = rows[at], dtype.magnitude_bits(rows[at])
    is_nan, small = size > dtype.infinity_bits, (size < dtype.normal_bits) & (size != 0)
    nan, (zero, unsigned, any_one) = np.isnan(best), np.zeros((3, len(rows)), bool)
    if kind.nans is NaNs.DECIDE_BY_ORDER:
        any_one = has_nan
    elif kind.signals:
        any_one[at] = (is_nan & (size & dtype.quiet_bit == 0)).any(axis=1)
    zero[at] = small.any(axis=1) & (any_one[at] | (np.abs(value[at]) < dtype.smallest_normal))
    if not kind.orders_zeros:
        bits = some.view(dtype.unsigned)
        unsigned[at] = (bits == 0).any(axis=1) & (bits == dtype.sign_bit).any(axis=1)
    several = (zero | any_one)[at]
    at, lo, hi = at[several], value.copy(), value.copy()
    allowed = (small[several] | any_one[at, None]) & ~is_nan[several]
    table = np.where(allowed, as_f64(some[several]), np.nan)
    lo[at], hi[at] = np.fmin.reduce(table, axis=1), np.fmax.reduce(table, axis=1)
    found = bounded(dtype, best, lo, hi, nan=nan | any_one, zero=zero, unsigned=unsigned | any_one)
    return replace(found, choices=choices_in(len(rows), at, table))[:, None]


def of_rows(rows: Bounded, kind: Extreme, bounds: bool) -> Bounded:
    """`rows` includes the init."""
    if not bounds:
        return Bounded(rows.dtype, best_of(rows.best, rows.dtype, kind, 1))
    if not rows.exact or rows.dtype.width == 8:
        return _bounds(rows, kind, 1)
    return _of_exact_rows(rows.best, rows.dtype, kind)
