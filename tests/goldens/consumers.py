"""The twins of the ops behind a reduction. Both are monotonic, so they map an interval's ends."""

import numpy as np

from reducecheck.core.dtypes import Array, DType, as_f64
from reducecheck.oracle.accepted import Accepted, exactly


def _ends(accepted: Accepted, dtype: DType) -> tuple[Array, Array]:
    """The accepted numbers as one interval, with zero in it if the value may be flushed."""
    lo, hi = accepted.lo, accepted.hi
    zero = accepted.zero_ok | ((lo < dtype.smallest_normal) & (hi > -dtype.smallest_normal))
    return np.where(zero, np.fmin(lo, 0), lo), np.where(zero, np.fmax(hi, 0), hi)


def _flushable(lo: Array, hi: Array, floor: float) -> Array:
    near: Array = (lo < floor) & (hi > -floor) & ((lo != 0) | (hi != 0))
    return near


def cast(accepted: Accepted, source: DType, target: DType) -> Accepted:
    if not source.is_float:
        return accepted if accepted.choices is not None else exactly(target.cast(accepted.expected))
    lo, hi = _ends(accepted, source)
    floor = max(source.smallest_normal, target.smallest_normal)
    zero_ok = accepted.zero_ok | _flushable(lo, hi, floor)
    lo, hi = (as_f64(target.cast(end)) for end in (accepted.lo, accepted.hi))
    # The ratio test measures against the exact values.
    exact = accepted.spread is not None
    expected = accepted.expected if exact else as_f64(target.cast(accepted.expected))
    spread = accepted.spread
    if spread is not None:
        # The ratios within a row survive a cast. One that narrows adds its own rounding.
        rounding = target.roundoff if target.precision < source.precision else 0
        spread = np.where(zero_ok, np.nan, spread / (1 - rounding))
    return Accepted(
        expected, lo, hi, accepted.nan_ok, zero_ok, accepted.signed, spread=spread,
        can_fail=accepted.can_fail,
    )  # fmt: skip


def subtract(rows: Array, accepted: Accepted, dtype: DType) -> Accepted:
    """Each element of a row, less the row's result."""
    if not dtype.is_float:
        return exactly(rows - accepted.expected)
    x = as_f64(rows)
    lo, hi = _ends(accepted, dtype)
    subnormal = (np.abs(x) < dtype.smallest_normal) & (x != 0)
    least = as_f64(dtype.cast(np.where(subnormal, np.minimum(x, 0), x) - hi))
    most = as_f64(dtype.cast(np.where(subnormal, np.maximum(x, 0), x) - lo))
    nan_ok = accepted.nan_ok | np.isnan(least) | np.isnan(most)
    least, most = np.fmin(least, most), np.fmax(least, most)
    zero_ok = _flushable(least, most, dtype.smallest_normal)
    expected = as_f64(dtype.cast(x - accepted.expected))
    signed = accepted.signed & (lo == hi) & np.logical_not(accepted.zero_ok | subnormal)
    return Accepted(expected, least, most, nan_ok, zero_ok, signed, can_fail=accepted.can_fail)
