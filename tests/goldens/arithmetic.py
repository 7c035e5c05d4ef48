"""Sums, products and bitwise folds, in any order of evaluation. docs/oracle.md has the bounds."""

import numpy as np

from goldens.freedom import anything_in
from reducecheck.core.dtypes import DTYPES, Array, DType, as_f64
from reducecheck.oracle.accepted import Accepted, exactly

_F64 = DTYPES["f64"]
_WRAPPING = {
    "addi": np.add,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
}


def integer_fold(rows: Array, dtype: DType, combiner: str) -> Accepted:
    return exactly(_WRAPPING[combiner].reduce(rows, axis=1, keepdims=True, dtype=dtype.numpy))


def _around(centre: Array, error: Array, signed: Array, can_fail: Array) -> Accepted:
    centre, error = centre[:, None], np.where(np.isfinite(centre), error, 0)[:, None]
    return Accepted(
        centre, centre - error, centre + error, np.isnan(centre), signed=signed[:, None],
        can_fail=can_fail | ~np.isfinite(centre[:, 0]),
    )  # fmt: skip


def float_sum(rows: Array, dtype: DType) -> Accepted:
    """`rows` includes the init."""
    x = as_f64(rows)
    total = x.sum(axis=1)
    finite = np.where(np.isfinite(x), x, 0) if not np.isfinite(total).all() else x
    size = np.abs(finite)
    mass, terms = size.sum(axis=1), np.count_nonzero(size, axis=1)
    one_side = (mass + np.abs(finite.sum(axis=1))) / 2  # no partial sum is larger than this

    error = np.maximum(terms - 1, 0) * (dtype.roundoff + _F64.roundoff) * mass
    # Elements this small can cancel to a subnormal, which may be flushed.
    small = ((size < dtype.smallest_normal / dtype.roundoff) & (size > 0)).any(axis=1)
    error += small * 2.0 * terms * dtype.smallest_normal
    whole = (
        (np.rint(size) == size).all(axis=1) & (one_side <= 1 / dtype.roundoff) & (mass < 2.0**53)
    )
    error[whole] = 0

    # Partial sums may start from +0, so a sum of nothing but -0 has no certain sign.
    signed = (error == 0) & ~np.signbit(x).all(axis=1)
    accepted = _around(total, error, signed, error <= mass / 2)
    return anything_in(accepted, ~(one_side + error <= dtype.largest) & ~np.isnan(x).any(axis=1))


def float_product(rows: Array, dtype: DType) -> Accepted:
    """`rows` includes the init."""
    x = as_f64(rows)
    product = x.prod(axis=1)
    size = np.abs(x)
    size[~np.isfinite(size) | (size == 0)] = 1
    roundings = np.maximum(np.count_nonzero(np.frexp(size)[0] != 0.5, axis=1) - 1, 0)
    growth = (1 + dtype.roundoff) ** roundings - 1 + 2 * roundings * _F64.roundoff
    most, least = np.maximum(size, 1).prod(axis=1), np.minimum(size, 1).prod(axis=1)
    growth[(np.rint(size) == size).all(axis=1) & (most < 1 / dtype.roundoff)] = 0

    in_range = (most * (1 + growth) <= dtype.largest) & (
        least * (1 - growth) >= dtype.smallest_normal
    )
    accepted = _around(product, growth * np.abs(product), np.ones(len(x), bool), growth < 0.5)
    return anything_in(accepted, ~in_range & ~np.isnan(x).any(axis=1))
