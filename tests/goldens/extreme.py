"""Minimum and maximum, and where they are.

Floats are compared by integer keys made from their bits: numpy's own reductions return either zero,
and can lose the maximum beside a signalling NaN.
"""

from dataclasses import dataclass

import numpy as np

from reducecheck.core.combiners import Combiner, Rule
from reducecheck.core.dtypes import Array, DType, as_f64
from reducecheck.oracle.accepted import Accepted, exactly


@dataclass(frozen=True)
class _Scan:
    nan: Array  # per element
    has_nan: Array  # per row, like the rest
    extreme: Array  # of the elements that are not NaN, as f64; NaN if there are none
    tiny: Array  # the extreme is zero or subnormal


def _scan(rows: Array, dtype: DType, side: int) -> _Scan:
    nan = dtype.magnitude_bits(rows) > dtype.infinity_bits
    has_nan, keys = np.asarray(nan.any(axis=1)), dtype.order_key(rows)
    if has_nan.any():
        limits = np.iinfo(keys.dtype)
        np.putmask(keys, nan, limits.min if side > 0 else limits.max)  # the keys of two NaNs
    best = keys.max(axis=1) if side > 0 else keys.min(axis=1)
    extreme = as_f64(dtype.order_key(best).view(dtype.numpy))
    return _Scan(nan, has_nan, extreme, np.abs(extreme) < dtype.smallest_normal)


def _subnormal(rows: Array, dtype: DType) -> Array:
    size = dtype.magnitude_bits(rows)
    found: Array = (size > 0) & (size < dtype.normal_bits)
    return found


def float_extreme(rows: Array, dtype: DType, combiner: Combiner, relaxed: bool = False) -> Accepted:
    """`rows` includes the init. With `relaxed`, maximumf may behave as maxnumf."""
    scan = _scan(rows, dtype, combiner.side)
    strict = combiner.rule is Rule.PROPAGATE_NAN
    orders_zeros = combiner.rule is Rule.SKIP_NAN or (strict and not relaxed)
    expected = np.where(scan.has_nan, np.nan, scan.extreme) if strict else scan.extreme
    value = scan.extreme if relaxed else expected
    lo, hi, nan_ok = value.copy(), value.copy(), np.isnan(expected)
    zero_ok, signed = np.zeros(len(rows), bool), ~nan_ok
    free = np.zeros(len(rows), bool)  # rows where any of several elements is right

    if combiner.rule is Rule.SELECT:
        free = scan.has_nan.copy()  # not associative beside a NaN, so the order decides
    elif not orders_zeros:
        at = np.flatnonzero(scan.has_nan)
        quiet = rows[at].view(dtype.signed) & dtype.quiet_bit
        free[at] = (scan.nan[at] & (quiet == 0)).any(axis=1)
    nan_ok |= free

    at = np.flatnonzero(scan.tiny & ~np.isnan(value) | free)
    values, subnormal = as_f64(rows[at]), _subnormal(rows[at], dtype)
    zero_ok[at] = subnormal.any(axis=1)
    if not orders_zeros:
        zero, negative = values == 0, np.signbit(values)
        signed[at] &= ~((zero & negative).any(axis=1) & (zero & ~negative).any(axis=1))
    signed &= ~free

    several = zero_ok[at] | free[at]
    choices = np.where((subnormal | free[at, None]) & ~scan.nan[at], values, np.nan)[several]
    at = at[several]
    if len(at):
        lo[at], hi[at] = np.fmin.reduce(choices, axis=1), np.fmax.reduce(choices, axis=1)
    return Accepted(
        expected[:, None], lo[:, None], hi[:, None], nan_ok[:, None], zero_ok[:, None],
        signed[:, None], at if len(at) else None, choices if len(at) else None,
    )  # fmt: skip


def integer_extreme(rows: Array, dtype: DType, combiner: Combiner) -> Accepted:
    side, unsigned = int(combiner.side), combiner.rule is Rule.UNSIGNED
    if dtype.kind == "b" and not unsigned:
        side = -side  # as a signed number, true is -1
    values = rows.view(dtype.unsigned) if unsigned else rows
    best = values.max(axis=1, keepdims=True) if side > 0 else values.min(axis=1, keepdims=True)
    return exactly(best.view(dtype.numpy))


def extreme_index(rows: Array, dtype: DType, side: int, first: bool, relaxed: bool) -> Accepted:
    """Any index of the extreme; with `first`, the lowest, or that of the first NaN.

    Without `first` the combiner is not associative beside a NaN, and any index is accepted there.
    """
    scan = _scan(rows, dtype, side)
    tied = dtype.order_key(rows) == dtype.order_key(dtype.cast(scan.extreme))[:, None]
    tiny = np.flatnonzero(scan.tiny)
    flushed = np.zeros(len(rows), bool)
    flushed[tiny] = _subnormal(rows[tiny], dtype).any(axis=1)
    tied[tiny] = dtype.magnitude_bits(rows[tiny]) < dtype.normal_bits
    tied[scan.has_nan] = scan.nan[scan.has_nan]
    expected = tied.argmax(axis=1)[:, None]

    free = scan.has_nan & (relaxed or not first)
    tied[free] = True
    several = np.flatnonzero(
        (tied.sum(axis=1) > 1) & (free | flushed & ~scan.has_nan | (not first))
    )
    lo, hi = expected.copy(), expected.copy()
    lo[several], hi[several] = 0, rows.shape[1] - 1
    choices = np.where(tied[several], np.arange(rows.shape[1]), -1)
    return Accepted(expected, lo, hi, choice_rows=several, choices=choices, can_fail=~free)
