"""Integer arithmetic, which is exact unless an operand came from a float that was not."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, as_f64
from reducecheck.oracle.interpreter.rounding import inheriting
from reducecheck.oracle.interpreter.sums import across, somewhere
from reducecheck.oracle.interpreter.values import Bounded, bounded

Reading = Callable[[Array, DType], Array]


def signed(values: Array, dtype: DType) -> Array:
    """As a signed number, true is -1."""
    return -values.astype(np.int8) if dtype.kind == "b" else values


def unsigned(values: Array, dtype: DType) -> Array:
    bits = values.view(dtype.unsigned)
    return bits & (2**dtype.bits - 1) if 1 < dtype.bits < dtype.width else bits


def ends(value: Bounded, read: Reading) -> tuple[Array, Array]:
    """The least and the greatest that each element may be, read as signed or as unsigned."""
    dtype = value.dtype
    if value.exact:
        best = read(value.best, dtype)
        return best, best
    lo, hi = read(value.lo, dtype), read(value.hi, dtype)
    if dtype.kind == "b":
        return np.minimum(lo, hi), np.maximum(lo, hi)
    wraps = lo > hi
    return np.where(wraps, 0, lo), np.where(
        wraps, np.array(2**dtype.bits - 1, dtype.unsigned).astype(lo.dtype), hi
    )


def within(dtype: DType, best: Array, lo: Array, hi: Array, valid: Any) -> Bounded:
    """An interval where it is `valid`, and any integer elsewhere."""
    least, most = (dtype.cast(limit) for limit in dtype.limits)
    return bounded(dtype, best, np.where(valid, lo, least), np.where(valid, hi, most))


def integer(
    dtype: DType,
    bounds: bool,
    operands: Sequence[Bounded],
    function: Callable[..., Array],
    read: Reading = signed,
    real: Callable[..., Array] | None = None,
) -> Bounded:
    """Apply `function`, and wrap. `real` is the same in f64, if it is monotonic in each operand."""

    def apply(arrays: Sequence[Array]) -> Array:
        return dtype.wrap(
            function(*(read(a, v.dtype) for a, v in zip(arrays, operands, strict=True)))
        )

    best = apply([operand.best for operand in operands])
    if not bounds or all(operand.exact for operand in operands):
        return Bounded(dtype, best)
    full = [operand.full() for operand in operands]
    corners = list(product(*((v.lo,) if v.lo is v.hi else (v.lo, v.hi) for v in full)))
    found = [apply(corner) for corner in corners]
    # The corners are all there is where no operand has more than two values.
    valid = reduce(np.logical_and, [(v.lo == v.hi) | (v.lo + 1 == v.hi) for v in full])
    if real:
        straight = [read(v.lo, v.dtype) <= read(v.hi, v.dtype) for v in full]
        for corner, result in zip(corners, found, strict=True):
            wide = (as_f64(read(a, v.dtype)) for a, v in zip(corner, full, strict=True))
            straight.append(real(*wide) == as_f64(signed(result, dtype)))
        valid = valid | reduce(np.logical_and, straight)
    lo, hi = reduce(np.minimum, found), reduce(np.maximum, found)
    return inheriting(within(dtype, best, lo, hi, valid), operands).tidied()


FOLDS: dict[str, tuple[np.ufunc, Reading]] = {
    "arith.addi": (np.add, signed),
    "arith.muli": (np.multiply, signed),
    "arith.andi": (np.bitwise_and, signed),
    "arith.ori": (np.bitwise_or, signed),
    "arith.xori": (np.bitwise_xor, signed),
    "arith.maxsi": (np.maximum, signed),
    "arith.minsi": (np.minimum, signed),
    "arith.maxui": (np.maximum, unsigned),
    "arith.minui": (np.minimum, unsigned),
}


def integer_fold(rows: Bounded, combiner: str, bounds: bool) -> Bounded:
    dtype, (function, read) = rows.dtype, FOLDS[combiner]

    def fold(values: Array) -> Array:
        return dtype.wrap(across(function, read(values, dtype)))

    best = fold(rows.best)
    if rows.exact or not bounds:
        return Bounded(dtype, best)
    lo, hi, valid = fold(rows.lo), fold(rows.hi), ~somewhere(rows.lo != rows.hi)
    if dtype.kind == "b":
        valid |= function not in (np.add, np.bitwise_xor)
    elif function in (np.maximum, np.minimum):
        valid |= ~somewhere(read(rows.lo, dtype) > read(rows.hi, dtype)) & (lo <= hi)
    elif function is np.add:
        valid |= (across(np.add, as_f64(rows.lo)) == lo) & (across(np.add, as_f64(rows.hi)) == hi)
    found = within(dtype, best, lo, hi, valid)
    return found.flagged(free=somewhere(rows.free), vague=somewhere(rows.vague) & (lo != hi))
