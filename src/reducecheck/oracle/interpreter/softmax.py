"""softmax, logsumexp and log_softmax. Each takes exact rows and their maxima, which may be NaN.

With d[i] = x[i] - max and e[i] = exp(d[i]), a kernel errs in four places:

- x - max is off by what rounding it to the type really loses, which scales e[i] by its exp.
- exp is off by its own limit.
- The sum is off by (k - 1) roundings, where k counts the terms that do not round to 0. It is never
  below its largest term, 1.
- The division rounds once, and once more for a reciprocal.

The sum and the reciprocal are the same for a whole row, which gives the ratio test. Where an
interval reaches below the smallest normal, 0 is accepted too, and that test leaves the element out.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType, as_f64
from reducecheck.oracle.accepted import Accepted

_F32, _F64 = DTYPES["f32"], DTYPES["f64"]
_GOLDEN = 8 * _F64.roundoff  # our own exp, log and division
_DEAD = -800.0  # exp of anything below is zero in every type


def function_error(dtype: DType) -> float:
    """The relative error allowed to exp and log: 3 ulp, or 1 ulp in 16 bits, which go via f32."""
    return (2 if dtype.width == 16 else 6) * dtype.roundoff + _GOLDEN


@dataclass(frozen=True)
class _Exponentials:
    """exp(x - max) and its sum. Fields that hold one number for each row are (rows, 1)."""

    invalid: Array  # rows with a NaN or +inf, or all -inf
    difference: Array
    exp: Array
    spread: Array  # the kernel's exp is within this factor of `exp`, subnormals aside
    least: Array
    most: Array
    total: Array
    total_lo: Array
    total_hi: Array


def _step(dtype: DType) -> float:
    return dtype.subnormal_step + 2 * _F64.subnormal_step


def _exponentials(rows: Array, maximum: Array, dtype: DType) -> _Exponentials:
    """This is most of the time of a sweep's oracle, so it works in place where it can."""
    invalid, error = ~np.isfinite(maximum), function_error(dtype)
    difference = as_f64(rows) - maximum
    difference[invalid[:, 0]] = 0
    slip = np.abs(as_f64(dtype.cast(difference)) - difference)
    slip -= difference * _F64.roundoff
    if (dead := difference <= _DEAD).any():
        exp = np.exp(np.where(dead, 0, difference))  # numpy's exp is slow where it underflows
        exp[dead] = slip[dead] = 0
    else:
        exp = np.exp(difference)
    spread = slip + 1  # exp(slip) <= 1 + slip + slip²
    spread *= slip
    spread += 1
    spread /= 1 - error

    least, most = exp / spread, np.multiply(exp, spread, out=slip)
    terms, unflushed = np.full(maximum.shape, rows.shape[1]), least.sum(axis=1, keepdims=True)
    if len(at := np.flatnonzero((least < dtype.smallest_normal).any(axis=1))):
        terms[at, 0] = np.count_nonzero(most[at] > dtype.subnormal_step / 2, axis=1)
        unflushed[at, 0] = np.where(least[at] >= dtype.smallest_normal, least[at], 0).sum(axis=1)
    summation = (terms - 1) * dtype.roundoff + terms * _F64.roundoff
    # Adding terms that are not negative never gives less than the largest, which is exp(0).
    total_lo = np.maximum(unflushed * (1 - summation), 1 - error)
    total_hi = most.sum(axis=1, keepdims=True) + 2 * rows.shape[1] * _step(dtype)
    total = exp.sum(axis=1, keepdims=True)
    return _Exponentials(
        invalid, difference, exp, spread, least, most, total, total_lo,
        total_hi * (1 + summation),
    )  # fmt: skip


def _nan_where(invalid: Array, *arrays: Array) -> None:
    for array in arrays:
        array[invalid[:, 0]] = np.nan


def softmax(rows: Array, maximum: Array, dtype: DType) -> Accepted:
    s, u = _exponentials(rows, maximum, dtype), dtype.roundoff
    expected, lo, hi, spread, division = s.exp, s.least, s.most, s.spread, 1 - u - _GOLDEN
    expected /= s.total
    spread /= division
    # A reciprocal, if one is taken, rounds once more, and alike for the whole row.
    lo *= (1 - u) * division / s.total_hi
    hi *= (1 + u) / division / s.total_lo
    tiny = (lo < dtype.smallest_normal) & ~s.invalid
    if tiny.any():
        live = rows.view(dtype.unsigned) != dtype.infinity_bits | dtype.sign_bit
        slack = (tiny & live) * _step(dtype)
        hi += slack
        np.maximum(lo - slack, 0, out=lo)
        np.putmask(spread, tiny, np.nan)
    _nan_where(s.invalid, expected, lo, hi)
    return Accepted(expected, lo, hi, s.invalid, tiny, spread=spread, can_fail=~tiny.all(axis=1))


def _logs(s: _Exponentials, dtype: DType) -> tuple[Array, Array]:
    lo, hi = np.log(s.total_lo), np.log(s.total_hi)
    hi[s.total_hi > dtype.largest] = np.inf
    return lo - np.abs(lo) * function_error(dtype), hi * (1 + function_error(dtype))


def _roundings(values: Array, dtype: DType) -> list[Array]:
    """A 16-bit result may stay in f32, where it can round to the other side of the true value."""
    return [as_f64(step.cast(values)) for step in [dtype, *[_F32] * (dtype.width < 32)]]


def _rounded(s: _Exponentials, expected: Array, lo: Array, hi: Array, dtype: DType) -> Accepted:
    """Rounding is monotonic, so the ends of an interval round to the ends of the result's."""
    lo = reduce(np.minimum, _roundings(lo - np.abs(lo) * _GOLDEN, dtype), lo)
    hi = reduce(np.fmax, _roundings(hi + np.abs(hi) * _GOLDEN, dtype), hi)
    zero_ok = (lo < dtype.smallest_normal) & (hi > -dtype.smallest_normal) & ~s.invalid
    _nan_where(s.invalid, expected, lo, hi)
    can_fail = s.invalid | (s.total_hi < 2 * s.total_lo)
    return Accepted(expected, lo, hi, s.invalid, zero_ok, can_fail=can_fail[:, 0])


def logsumexp(rows: Array, maximum: Array, dtype: DType) -> Accepted:
    s = _exponentials(rows, maximum, dtype)
    lo, hi = _logs(s, dtype)
    return _rounded(s, maximum + np.log(s.total), maximum + lo, maximum + hi, dtype)


def log_softmax(rows: Array, maximum: Array, dtype: DType) -> Accepted:
    s = _exponentials(rows, maximum, dtype)
    lo, hi = _logs(s, dtype)
    ends = _roundings(s.difference, dtype)
    least, most = reduce(np.minimum, ends, s.difference), reduce(np.maximum, ends, s.difference)
    return _rounded(s, s.difference - np.log(s.total), least - hi, most - lo, dtype)
