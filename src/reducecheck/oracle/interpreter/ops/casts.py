"""Conversions between element types."""

from dataclasses import replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType, as_f64, element_type
from reducecheck.errors import CannotCheck
from reducecheck.ir.model import Operation
from reducecheck.ir.types import Type, element_of
from reducecheck.oracle.interpreter.integers import (
    ends,
    integer,
    overflows,
    signed,
    unsigned,
    within,
)
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.registry import elementwise
from reducecheck.oracle.interpreter.rounding import (
    F64,
    Span,
    fastmath,
    flushable,
    inheriting,
    keeping_signals,
    rounded,
    span_of,
    subnormal,
    under_fastmath,
)
from reducecheck.oracle.interpreter.values import (
    NO,
    Bounded,
    bounded,
    chosen,
    either,
)


def converted(v: Bounded, target: DType, bounds: bool) -> Bounded:
    """Convert to another float type. Unlike arithmetic, a narrowing cast must round."""
    source = v.dtype
    best = target.cast(v.best if 32 in (source.width, target.width) else as_f64(v.best))
    if not bounds:
        return Bounded(target, best)
    if np.isnan(best).any():
        best = keeping_signals(best, target, [v])
    twice = source == F64 and target.width < 32  # it may go through f32
    if (
        v.exact
        and not twice
        and target.width > 8
        and not (subnormal(v.best, source) | subnormal(best, target)).any()
    ):
        return Bounded(target, best)
    full = v.full()
    lo, hi = as_f64(target.cast(full.lo)), as_f64(target.cast(full.hi))
    if twice:
        lo = np.fmin(lo, as_f64(target.cast(DTYPES["f32"].cast(full.lo))))
        hi = np.fmax(hi, as_f64(target.cast(DTYPES["f32"].cast(full.hi))))
    if target.precision > source.precision:
        lo, hi = full.lo, full.hi
    zero = flushable(full.lo, full.hi, max(source.smallest_normal, target.smallest_normal))
    beyond = np.maximum(-full.lo, full.hi) > target.largest if target.width == 8 else NO
    found = bounded(
        target, best, lo, hi, nan=full.nan, zero=either(zero, full.zero), unsigned=full.unsigned,
        free=either(beyond, full.nan if target.bits < 8 else NO),
    )  # fmt: skip
    return inheriting(found, [v]).tidied()


@elementwise(
    "arith.extf", "arith.truncf", "arith.convertf", attributes=["fastmath", "roundingmode"]
)
def float_cast(run: Execution, op: Operation, v: Bounded) -> Bounded:
    """With `contract`, a narrowing cast may cancel against a widening one, and so not round."""
    found = converted(v, run.dtype(op.results[0].type), run.bounds)
    if not run.bounds:
        return found
    if "contract" in fastmath(op) and op.name != "arith.extf":
        found = inheriting(rounded(found.dtype, found.best, span_of(v)), [v]).tidied()
    return under_fastmath(op, found, [v])


@elementwise("arith.flush_denormals", attributes=["fastmath"])
def flush_denormals(run: Execution, op: Operation, v: Bounded) -> Bounded:
    span = span_of(v)
    zero = Bounded(v.dtype, v.dtype.cast(np.copysign(0, as_f64(v.best))))
    flushed = chosen(subnormal(v.best, v.dtype), zero, v)
    found = flushed if v.exact else replace(flushed, lo=span.lo, hi=span.hi)
    return under_fastmath(op, found, [v]) if run.bounds else found


def _negative(op: Operation, v: Bounded) -> Any:
    """Where a cast that is marked `nneg` may meet a negative number, and so give poison."""
    return ends(v, signed)[0] < 0 if op.get("nonNeg") else NO


@elementwise(
    "arith.extsi",
    "arith.trunci",
    "arith.index_cast",
    "arith.extui",
    "arith.index_castui",
    attributes=["overflowFlags", "nonNeg"],
)
def integer_cast(run: Execution, op: Operation, v: Bounded) -> Bounded:
    read = unsigned if op.name in ("arith.extui", "arith.index_castui") else signed
    found = integer(run.dtype(op.results[0].type), run.bounds, [v], np.asarray, read, np.asarray)
    kept = (
        v.choices is not None
        and not found.exact
        and (found.lo == v.lo).all()
        and (found.hi == v.hi).all()
    )
    poison = either(_negative(op, v), overflows(op, found.dtype, np.asarray, [v]))
    return (replace(found, choices=v.choices) if kept else found).flagged(free=poison)


@elementwise("arith.sitofp", "arith.uitofp", attributes=["nonNeg"])
def to_float(run: Execution, op: Operation, v: Bounded) -> Bounded:
    dtype, read = run.dtype(op.results[0].type), signed if op.name == "arith.sitofp" else unsigned
    best = dtype.cast(as_f64(read(v.best, v.dtype)))
    if not run.bounds:
        return Bounded(dtype, best).flagged(free=_negative(op, v))
    lo, hi = ends(v, read)
    span = Span(as_f64(lo), as_f64(hi))
    if v.dtype.bits > F64.precision and dtype != F64 and (span.size > 2**53).any():
        span = span.widened((span.size > 2**53) * 2 * F64.roundoff)  # f64 has rounded already
    vague = (
        NO
        if v.exact
        else (v.lo == v.dtype.limits[0]) & (v.hi == v.dtype.limits[1]) & (v.dtype.bits > 1)
    )
    found = inheriting(rounded(dtype, best, span), [v])
    return found.flagged(vague=vague, free=_negative(op, v)).tidied()


@elementwise("arith.fptosi", "arith.fptoui")
def to_integer(run: Execution, op: Operation, v: Bounded) -> Bounded:
    """A NaN or a number out of range gives poison."""
    dtype, full = run.dtype(op.results[0].type), v.full()
    least = -(2.0 ** (dtype.bits - 1)) if op.name == "arith.fptosi" else 0.0

    def fits(x: Array) -> Any:
        return (np.trunc(x) >= least) & (np.trunc(x) < least + 2.0**dtype.bits)

    def convert(x: Array) -> Array:
        return dtype.wrap(np.where(fits(x), x, 0).astype(np.int64 if least else np.uint64))

    # Poison may be any value. The best guess is that of the hardware, which wraps a wider integer.
    exact = as_f64(v.best)
    wrapped = dtype.wrap(np.where(np.abs(exact) < 2**31, exact, 0).astype(np.int64))
    best = np.where(fits(exact), convert(exact), wrapped)
    if not run.bounds:
        return Bounded(dtype, best)
    lo, hi = convert(full.lo), convert(full.hi)
    lo, hi = (
        np.where(full.zero, f(end, dtype.cast(0)), end)
        for f, end in ((np.minimum, lo), (np.maximum, hi))
    )
    found = within(dtype, best, lo, hi, lo <= hi)
    return inheriting(found.flagged(free=~fits(full.lo) | ~fits(full.hi) | full.nan), [v]).tidied()


def reinterpreted(run: Execution, v: Bounded, source: Type, target: Type) -> Bounded:
    """Read the bits as another type of the same width. The bits of a NaN may be anything."""
    old, new = (element_type(str(element_of(type_))) for type_ in (source, target))
    if old is None or new is None or old.bits != new.bits:
        raise CannotCheck(f"cannot read {element_of(source)} as {element_of(target)}")
    if old == new:
        return v
    stored = old.cast(v.best).view(old.unsigned)
    dtype = run.dtype(target)
    found = Bounded(dtype, dtype.cast(new.from_storage(stored)))
    if not run.bounds:
        return found
    if not old.is_float:
        return found.flagged(free=~v.known())
    full = v.full()
    ends_ = [old.cast(end) for end in (full.lo, full.hi)]
    lo, hi = (end.view(old.signed) for end in ends_)
    crosses = (full.lo <= 0) & (full.hi >= 0)
    doubt = either(full.nan, full.zero, full.free, crosses & ~v.known())
    if new.is_float or new.bits < 8:
        return found.flagged(free=doubt | (lo != hi))
    lo, hi = (
        np.where(crosses, found.best, end) for end in (np.minimum(lo, hi), np.maximum(lo, hi))
    )
    return bounded(dtype, found.best, lo, hi, free=doubt).tidied()


@elementwise("arith.bitcast", "tensor.bitcast")
def bitcast(run: Execution, op: Operation, v: Bounded) -> Bounded:
    return reinterpreted(run, v, op.operands[0].type, op.results[0].type)
