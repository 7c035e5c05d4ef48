"""Integer arithmetic and comparisons."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.integers import (
    FOLDS,
    Reading,
    ends,
    integer,
    overflows,
    signed,
    unsigned,
)
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.ops.comparisons import truth
from reducecheck.oracle.interpreter.registry import elementwise, lazy
from reducecheck.oracle.interpreter.rounding import inheriting
from reducecheck.oracle.interpreter.terms import Lazy
from reducecheck.oracle.interpreter.values import NO, Bounded, either

Binary = Callable[[Any, Any], Any]

_BINARY: dict[str, tuple[Binary, Reading]] = {**FOLDS, "arith.subi": (np.subtract, signed)}
_MONOTONIC = (np.add, np.subtract, np.multiply, np.maximum, np.minimum)


def _ceiling(a: Array, b: Array) -> Any:
    return a // b + (a % b != 0)


def _towards_zero(a: Array, b: Array) -> Any:
    return (a - np.fmod(a, b)) // b


_DIVISIONS: dict[str, tuple[Binary, Reading, bool]] = {
    "arith.divsi": (_towards_zero, signed, True),
    "arith.divui": (np.floor_divide, unsigned, True),
    "arith.floordivsi": (np.floor_divide, signed, True),
    "arith.ceildivsi": (_ceiling, signed, True),
    "arith.ceildivui": (_ceiling, unsigned, True),
    "arith.remsi": (np.fmod, signed, False),
    "arith.remui": (np.remainder, unsigned, False),
}
_SHIFTS: dict[str, tuple[Binary, Reading, Binary]] = {
    "arith.shli": (np.left_shift, signed, lambda a, n: a * 2**n),
    "arith.shrsi": (np.right_shift, signed, lambda a, n: a // 2**n),
    "arith.shrui": (np.right_shift, unsigned, lambda a, n: a // 2**n),
}
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
_PREDICATES: tuple[tuple[Binary, Reading], ...] = (
    (operator.eq, signed),
    (operator.ne, signed),
    *((test, read) for read in (signed, unsigned) for test in _ORDERS),
)


@elementwise(*_BINARY, attributes=["overflowFlags"])
def binary(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
    """Integers wrap. Where `nsw` or `nuw` promised that they would not, the result is poison."""
    function, read = _BINARY[op.name]
    real = function if function in _MONOTONIC else None
    found = integer(a.dtype, run.bounds, (a, b), function, read, real)
    return found.flagged(free=overflows(op, a.dtype, function, (a, b)))


def _inexact(op: Operation, a: Bounded, b: Bounded, rest: Binary, read: Reading) -> Any:
    """Where an op that is marked `exact` may leave a remainder, which `rest` computes."""
    if not op.get("isExact"):
        return NO
    return (rest(read(a.best, a.dtype), read(b.best, b.dtype)) != 0) | ~a.known() | ~b.known()


@lazy(*_DIVISIONS, attributes=["isExact"])
def divide(run: Execution, op: Operation, *operands: Lazy) -> Lazy:
    function, read, monotonic = _DIVISIONS[op.name]
    report = run.hazard(op, "it divides by zero, or overflows")

    def quotient(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
        found = integer(
            a.dtype, run.bounds, (a, b), function, read, function if monotonic else None
        )
        (least, _), (lo, hi) = ends(a, read), ends(b, read)
        undefined = (lo <= 0) & (hi >= 0)
        if read is signed:
            undefined = undefined | ((least == a.dtype.limits[0]) & (lo <= -1) & (hi >= -1))
        report(undefined | b.free)
        found = found.flagged(free=_inexact(op, a, b, np.fmod, read))
        return found.flagged(free=undefined) if run.bounds else found

    return run.mapped(op, quotient, operands)


@elementwise(*_SHIFTS, attributes=["overflowFlags", "isExact"])
def shift(run: Execution, op: Operation, a: Bounded, n: Bounded) -> Bounded:
    """A shift by the width or more gives poison, and so does one that breaks its promises."""
    function, read, real = _SHIFTS[op.name]
    found = integer(a.dtype, run.bounds, (a, n), function, read, real)
    poison = either(
        ends(n, unsigned)[1] >= a.dtype.bits,
        overflows(op, a.dtype, lambda x, by: real(x, np.clip(by, 0, a.dtype.bits)), (a, n)),
        _inexact(op, a, n, lambda x, by: x ^ (x >> by << by), read),
    )
    return found.flagged(free=poison)


@elementwise("arith.cmpi", attributes=["predicate"])
def cmpi(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
    test, read = _PREDICATES[op.get("predicate")]
    best = test(read(a.best, a.dtype), read(b.best, b.dtype))
    if not run.bounds or (a.exact and b.exact):
        return Bounded(DTYPES["i1"], best)
    (a_lo, a_hi), (b_lo, b_hi) = ends(a, read), ends(b, read)
    one, other = test(a_lo, b_hi), test(a_hi, b_lo)
    yes, no = one | other, ~one | ~other
    if test in (operator.eq, operator.ne):
        equal, differ = (a_lo <= b_hi) & (a_hi >= b_lo), (a_lo != b_hi) | (a_hi != b_lo)
        yes, no = (equal, differ) if test is operator.eq else (differ, equal)
    return inheriting(truth(best, yes, no), (a, b))


@elementwise("math.absi")
def absi(run: Execution, op: Operation, v: Bounded) -> Bounded:
    negated = integer(v.dtype, run.bounds, [v], np.negative, signed, np.negative)
    return integer(v.dtype, run.bounds, [v, negated], np.maximum, signed, np.maximum)


@elementwise("math.ctpop", "math.ctlz", "math.cttz")
def count_bits(run: Execution, op: Operation, v: Bounded) -> Bounded:
    def count(x: Array) -> Any:
        if op.name == "math.cttz":
            return np.minimum(np.bitwise_count(~x & (x - 1)), v.dtype.bits)
        if op.name == "math.ctpop":
            return np.bitwise_count(x)
        for step in (1, 2, 4, 8, 16, 32):
            x = x | (x >> step)
        return v.dtype.bits - np.bitwise_count(x)

    return integer(v.dtype, run.bounds, [v], count, unsigned)


@elementwise("math.ipowi")
def ipowi(run: Execution, op: Operation, a: Bounded, n: Bounded) -> Bounded:
    def power(x: Array, y: Array) -> Array:
        return np.where(y >= 0, x ** np.maximum(y, 0), np.where(np.abs(x) == 1, x ** (y & 1), 0))

    found = integer(a.dtype, run.bounds, (a, n), power)
    return found.flagged(free=(a.best == 0) & (n.best < 0)) if run.bounds else found


@lazy("arith.mulsi_extended", "arith.mului_extended", "arith.addui_extended")
def extended(run: Execution, op: Operation, a: Lazy, b: Lazy) -> list[Lazy]:
    """Give the low half of the result, and then its high half or the carry."""
    dtype, adds = a.dtype, op.name == "arith.addui_extended"
    read = signed if op.name == "arith.mulsi_extended" else unsigned

    def high(x: Array, y: Array) -> Any:
        wide = object if dtype.bits > 32 else np.int64 if read is signed else np.uint64
        whole = x.astype(wide) + y.astype(wide) if adds else x.astype(wide) * y.astype(wide)
        return (whole >> dtype.bits).astype(x.dtype)

    def upper(run: Execution, op: Operation, x: Bounded, y: Bounded) -> Bounded:
        return integer(run.dtype(op.results[0].type), run.bounds, (x, y), high, read)

    low = run.apply("arith.addi" if adds else "arith.muli", dtype, a, b)
    return [low, run.mapped(Operation(op.name, results=op.results[1:]), upper, (a, b))]
