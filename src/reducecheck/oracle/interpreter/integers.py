"""Integer arithmetic, which is exact unless an operand came from a float that was not."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import product
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, as_f64
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.rounding import inheriting
from reducecheck.oracle.interpreter.sums import across, somewhere
from reducecheck.oracle.interpreter.values import NO, Bounded, bounded, either

Reading = Callable[[Array, DType], Array]


def signed(values: Array, dtype: DType) -> Array:
    """Read integers as signed. For i1 that makes true -1."""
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
    """Make a value that lies from `lo` to `hi` where `valid` is set, else anywhere."""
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
    """Apply `function`, and wrap its result to `dtype`.

    If it is monotonic in each operand, `real` computes it in f64, to show where nothing wraps.
    """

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
    # Where no operand has more than two values, the corners are all the possible results.
    valid = reduce(np.logical_and, [(v.lo == v.hi) | (v.lo + 1 == v.hi) for v in full])
    if real:
        straight = [read(v.lo, v.dtype) <= read(v.hi, v.dtype) for v in full]
        for corner, result in zip(corners, found, strict=True):
            wide = (as_f64(read(a, v.dtype)) for a, v in zip(corner, full, strict=True))
            straight.append(real(*wide) == as_f64(signed(result, dtype)))
        valid = valid | reduce(np.logical_and, straight)
    lo, hi = reduce(np.minimum, found), reduce(np.maximum, found)
    return inheriting(within(dtype, best, lo, hi, valid), operands).tidied()


_NO_WRAP: dict[str, Reading] = {"nsw": signed, "nuw": unsigned}


def overflow_flags(op: Operation) -> frozenset[str]:
    flags = op.get("overflowFlags")
    if isinstance(flags, int):  # the LLVM dialect prints them as bits
        return frozenset(name for bit, name in enumerate(_NO_WRAP) if flags >> bit & 1)
    return frozenset(flags.parameters if flags else ()).intersection(_NO_WRAP)


def _beyond(dtype: DType, read: Reading, function: Callable[..., Any], *arrays: Array) -> Any:
    """Where the true value of `function` does not fit `dtype`, read as signed or as unsigned."""
    true = function(*map(as_f64, arrays))
    if dtype.bits > 52 and (np.abs(true) > 2**52).any():  # f64 has rounded, so use Python's ints
        true = function(*(array.astype(object) for array in arrays))
    least = -(2 ** (dtype.bits - 1)) if read is signed else 0
    return (true < least) | (true >= least + 2**dtype.bits)


def overflows(
    op: Operation, dtype: DType, function: Callable[..., Any], operands: Sequence[Bounded]
) -> Any:
    """Where `op` may break its promise not to wrap. `function` is monotonic in each operand."""
    found = NO
    for read in map(_NO_WRAP.__getitem__, overflow_flags(op)):
        for corner in product(*(ends(v, read)[: 1 if v.exact else 2] for v in operands)):
            found = either(found, _beyond(dtype, read, function, *corner))
    return found


def _fold_overflows(rows: Bounded, function: np.ufunc, read: Reading) -> Any:
    """The rows in which a partial sum or product may wrap, in some order of evaluation."""
    dtype, (lo, hi) = rows.dtype, ends(rows, read)
    if function is np.add:
        sides = np.minimum(lo, 0), np.maximum(hi, 0)
        return either(*(_beyond(dtype, read, partial(across, np.add), side) for side in sides))
    sizes = np.maximum(np.maximum(-as_f64(lo), as_f64(hi)), 1)
    return across(np.multiply, sizes) >= 2.0 ** (dtype.bits - (read is signed)) * (1 - 2.0**-36)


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


def integer_fold(rows: Bounded, combiner: str, bounds: bool, flags: frozenset[str]) -> Bounded:
    """Fold each row, which includes its init. `flags` are the combiner's overflow flags."""
    dtype, (function, read) = rows.dtype, FOLDS[combiner]

    def fold(values: Array) -> Array:
        return dtype.wrap(across(function, read(values, dtype)))

    best = fold(rows.best)
    poison = either(*(_fold_overflows(rows, function, _NO_WRAP[flag]) for flag in flags))
    if rows.exact or not bounds:
        return Bounded(dtype, best).flagged(free=poison)
    lo, hi, valid = fold(rows.lo), fold(rows.hi), ~somewhere(rows.lo != rows.hi)
    if dtype.kind == "b":
        valid |= function not in (np.add, np.bitwise_xor)
    elif function in (np.maximum, np.minimum):
        valid |= ~somewhere(read(rows.lo, dtype) > read(rows.hi, dtype)) & (lo <= hi)
    elif function is np.add:
        valid |= (across(np.add, as_f64(rows.lo)) == lo) & (across(np.add, as_f64(rows.hi)) == hi)
    found = within(dtype, best, lo, hi, valid)
    return found.flagged(
        free=either(poison, somewhere(rows.free)), vague=somewhere(rows.vague) & (lo != hi)
    )
