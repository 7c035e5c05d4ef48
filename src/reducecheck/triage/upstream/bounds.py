"""Flattens what is accepted for each element into a form that a few MLIR ops can check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import Array, Tensor, as_f64, dtype_of
from reducecheck.oracle.accepted import Accepted

# Another back end may fuse a multiply and an add, or keep a subnormal number that IREE flushes.
_ALIKE = 0.02


@dataclass(frozen=True)
class Bounds:
    """Each array is flat, with an entry for each element. Numbers are f64 or i64."""

    lo: Array
    hi: Array
    nan: Array  # whether NaN is accepted
    plus_zero: Array
    minus_zero: Array


def accepted_bounds(type_: Tensor, result: int, accepted: Sequence[Accepted]) -> Bounds:
    """Flatten the oracle's sets for one result.

    Conditions between elements, and choices within an interval, are left out. That only ever makes
    the test accept more.
    """
    least, most = (-np.inf, np.inf) if type_.dtype.is_float else (-(2**63), 2**63 - 1)
    flat = [np.full(type_.size, start) for start in (least, most, True, True, True)]
    positions = np.arange(type_.size).reshape(1, *type_.shape)
    for chunk in (chunk for chunk in accepted if chunk.view.result == result):
        at = chunk.select(chunk.view.rows(positions))
        flat[0][at], flat[1][at] = chunk.lo, chunk.hi
        if type_.dtype.is_float:
            for mask, special in zip(flat[2:], (np.nan, 0.0, -0.0), strict=True):
                mask[at] = ~replace(chunk, spread=None).wrong(np.full(at.shape, special))
    return Bounds(*flat)


def bounds_around(values: Array) -> Bounds:
    """Accept these values and those close to them."""
    dtype, anything = dtype_of(values), np.ones(values.size, bool)
    if not dtype.is_float:
        exact = values.reshape(-1).astype(np.int64)
        return Bounds(exact, exact, anything, anything, anything)
    wide = as_f64(values).reshape(-1)
    slack = np.where(np.isfinite(wide), np.abs(wide) * _ALIKE + dtype.smallest_normal, 0)
    lo, hi = wide - slack, wide + slack
    zero = (lo <= 0) & (hi >= 0)
    return Bounds(lo, hi, np.isnan(wide), zero, zero)
