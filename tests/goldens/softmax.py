"""softmax, logsumexp and log_softmax. The interpreter has the same bounds."""

from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType, as_f64
from reducecheck.oracle.accepted import Accepted

_F64 = DTYPES["f64"]
_GOLDEN = 8 * _F64.roundoff  # our own exp, log and division
_DEAD = -800.0  # exp of anything below is zero in every type


def function_error(dtype: DType) -> float:
    """The relative error allowed to exp and log: 3 ulp, or 1 ulp in 16 bits, which go via f32."""
    return (2 if dtype.width == 16 else 6) * dtype.roundoff + _GOLDEN


@dataclass(frozen=True)
class _Shifted:
    """exp(x - max) and its sum. Fields that hold one number for each row are (rows, 1)."""

    invalid: Array  # rows with a NaN or +inf, or all -inf
    maximum: Array
    difference: Array
    exp: Array
    spread: Array  # the kernel's exp is within this factor of `exp`, subnormals aside
    total: Array
    total_lo: Array
    total_hi: Array


def _step(dtype: DType) -> float:
    return dtype.subnormal_step + 2 * _F64.subnormal_step


def _shifted(rows: Array, dtype: DType) -> _Shifted:
    x, n = as_f64(rows), rows.shape[1]
    maximum = x.max(axis=1, keepdims=True)
    invalid = ~np.isfinite(maximum)
    difference = x - maximum
    difference[invalid[:, 0]] = 0
    live = difference > _DEAD
    d = np.where(live, difference, 0)
    exp = np.exp(d) * live
    slip = np.abs(dtype.cast(d) - d) - d * _F64.roundoff
    spread = (1 + slip * (1 + slip)) / (1 - function_error(dtype))  # exp(slip) <= 1 + slip + slip²

    least, most = exp / spread, exp * spread
    terms = np.count_nonzero(most > dtype.subnormal_step / 2, axis=1, keepdims=True)
    summation = (terms - 1) * dtype.roundoff + terms * _F64.roundoff
    unflushed = np.where(least >= dtype.smallest_normal, least, 0).sum(axis=1, keepdims=True)
    # Adding terms that are not negative never gives less than the largest, which is exp(0).
    total_lo = np.maximum(unflushed * (1 - summation), 1 - function_error(dtype))
    total_hi = (most.sum(axis=1, keepdims=True) + 2 * n * _step(dtype)) * (1 + summation)
    total = exp.sum(axis=1, keepdims=True)
    return _Shifted(invalid, maximum, difference, exp, spread, total, total_lo, total_hi)


def _nan_where(invalid: Array, *arrays: Array) -> None:
    for array in arrays:
        array[invalid[:, 0]] = np.nan


def softmax(rows: Array, dtype: DType) -> Accepted:
    s, u = _shifted(rows, dtype), dtype.roundoff
    spread = s.spread / (1 - u - _GOLDEN)  # the division
    # A reciprocal, if one is taken, rounds once more, and alike for the whole row.
    lo = s.exp / spread * ((1 - u) / s.total_hi)
    hi = s.exp * spread * ((1 + u) / s.total_lo)
    tiny = lo < dtype.smallest_normal
    slack = (tiny & (rows.view(dtype.unsigned) != dtype.infinity_bits | dtype.sign_bit)) * _step(
        dtype
    )
    lo, hi, expected = np.maximum(lo - slack, 0), hi + slack, s.exp / s.total
    np.putmask(spread, tiny, np.nan)
    _nan_where(s.invalid, expected, lo, hi)
    can_fail = s.invalid[:, 0] | ~tiny.all(axis=1)
    return Accepted(
        expected, lo, hi, s.invalid, tiny & ~s.invalid, spread=spread, can_fail=can_fail
    )


def _logs(s: _Shifted, dtype: DType) -> tuple[Array, Array]:
    lo, hi = np.log(s.total_lo), np.log(s.total_hi)
    hi[s.total_hi > dtype.largest] = np.inf
    return lo - np.abs(lo) * function_error(dtype), hi * (1 + function_error(dtype))


def _precisions(dtype: DType) -> list[DType]:
    return [dtype, DTYPES["f32"]] if dtype.width == 16 else [dtype]


def _rounded(s: _Shifted, expected: Array, lo: Array, hi: Array, dtype: DType) -> Accepted:
    """Rounding is monotonic, so the ends of an interval round to the ends of the result's."""
    below, above = lo - np.abs(lo) * _GOLDEN, hi + np.abs(hi) * _GOLDEN
    for step in _precisions(dtype):
        lo, hi = np.minimum(lo, as_f64(step.cast(below))), np.fmax(hi, as_f64(step.cast(above)))
    zero_ok = (lo < dtype.smallest_normal) & (hi > -dtype.smallest_normal) & ~s.invalid
    _nan_where(s.invalid, expected, lo, hi)
    can_fail = s.invalid | (s.total_hi < 2 * s.total_lo)
    return Accepted(expected, lo, hi, s.invalid, zero_ok, can_fail=can_fail[:, 0])


def logsumexp(rows: Array, dtype: DType) -> Accepted:
    s = _shifted(rows, dtype)
    lo, hi = _logs(s, dtype)
    return _rounded(s, s.maximum + np.log(s.total), s.maximum + lo, s.maximum + hi, dtype)


def log_softmax(rows: Array, dtype: DType) -> Accepted:
    s = _shifted(rows, dtype)
    lo, hi = _logs(s, dtype)
    ends = [s.difference, *(as_f64(step.cast(s.difference)) for step in _precisions(dtype))]
    least, most = np.min(ends, axis=0), np.max(ends, axis=0)
    return _rounded(s, s.difference - np.log(s.total), least - hi, most - lo, dtype)
