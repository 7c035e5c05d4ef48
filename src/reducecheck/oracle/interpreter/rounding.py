"""Interval arithmetic on floats. docs/oracle.md states the model that it follows.

An op's result may be rounded to its type or kept wider, as in a fused multiply-add, or in f16 that
is computed in f32. A subnormal operand or result may be flushed to zero.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType, as_f64
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.values import NO, Bounded, bounded, either

F64 = DTYPES["f64"]
FASTMATH = frozenset(["reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"])


@dataclass(frozen=True)
class Span:
    """The numbers from `lo` to `hi` (none if they are NaN), and perhaps NaN."""

    lo: Any
    hi: Any
    nan: Any = NO
    unsigned: Any = NO  # a zero in it may have either sign

    @property
    def ends(self) -> tuple[Array, ...]:
        return (self.lo,) if self.lo is self.hi else (self.lo, self.hi)

    @property
    def size(self) -> Any:
        """The largest magnitude."""
        return np.abs(self.lo) if self.lo is self.hi else np.maximum(-self.lo, self.hi)

    def holds(self, number: float) -> Any:
        return (self.lo <= number) & (self.hi >= number)

    def widened(self, relative: Any, absolute: Any = 0) -> "Span":
        """Move each finite end outwards."""
        lo, hi = (
            np.where(np.isinf(e), 0, np.abs(e) * relative + absolute) for e in (self.lo, self.hi)
        )
        return Span(self.lo - lo, self.hi + hi, self.nan, self.unsigned)


def subnormal(values: Array, dtype: DType) -> Any:
    """Mark the values that are subnormal in `dtype`. They may be given in f64."""
    if values.dtype == dtype.numpy and dtype.width > 8:
        size = dtype.magnitude_bits(values)
        return (size < dtype.normal_bits) & (size != 0)
    size = np.abs(as_f64(values))
    return (size < dtype.smallest_normal) & (size != 0)


def signalling(value: Bounded) -> Any:
    dtype = value.dtype
    if dtype.width == 8:
        return NO
    size = dtype.magnitude_bits(value.best)
    return (size > dtype.infinity_bits) & (size < dtype.infinity_bits | dtype.quiet_bit)


def span_of(value: Bounded) -> Span:
    """Give the range of an operand. It includes zero wherever the operand may be flushed."""
    v = value.full()
    lo, hi, tiny = v.lo, v.hi, v.dtype.smallest_normal
    if value.exact:
        flush = subnormal(v.best, v.dtype)
    else:
        flush = either(flushable(lo, hi, tiny), v.zero)
        if (zero := (lo == 0) & (hi == 0)).any():  # only `best` is sure to have its sign
            lo, hi = (np.where(zero, np.copysign(0, as_f64(v.best)), end) for end in (lo, hi))
    if not flush.any():
        return Span(lo, hi, v.nan, v.unsigned)
    lo, hi = np.where(flush, np.fmin(lo, 0), lo), np.where(flush, np.fmax(hi, 0), hi)
    return Span(lo, hi, v.nan, either(v.unsigned, flush))


def corners(function: Callable[..., Array], *spans: Span) -> Span:
    """The range of a function that is monotonic in each operand."""
    found = [function(*ends) for ends in product(*(span.ends for span in spans))]
    nan = either(*map(np.isnan, found), *(span.nan for span in spans))
    return Span(reduce(np.fmin, found), reduce(np.fmax, found), nan)


def including(span: Span, where: Any, lo: Any, hi: Any) -> Span:
    """Widen the span to cover `lo` to `hi`, in the elements that `where` marks."""
    if not where.any():
        return span
    return Span(
        np.where(where, np.fmin(span.lo, lo), span.lo),
        np.where(where, np.fmax(span.hi, hi), span.hi), span.nan, span.unsigned,
    )  # fmt: skip


def flushable(lo: Array, hi: Array, floor: float) -> Any:
    """Mark the intervals that hold a number other than zero which is smaller than `floor`."""
    return (lo < floor) & (hi > -floor) & ((lo != 0) | (hi != 0))


def rounded(dtype: DType, best: Array, span: Span) -> Bounded:
    """The result of an op whose true value is in `span`."""
    lo, hi = span.lo, span.hi
    for step in [DTYPES["f32"], dtype] if dtype.width < 32 else [dtype] if dtype != F64 else []:
        low = as_f64(step.cast(lo))
        lo, hi = np.fmin(lo, low), np.fmax(hi, low if lo is hi else as_f64(step.cast(hi)))
    # Most types of 8 bits have no infinity, and either saturate or give NaN.
    free = np.maximum(-lo, hi) > dtype.largest if dtype.width == 8 else NO
    zero = flushable(lo, hi, dtype.smallest_normal)
    return bounded(dtype, best, lo, hi, nan=span.nan, zero=zero, unsigned=span.unsigned, free=free)


def inheriting(result: Bounded, operands: Sequence[Bounded]) -> Bounded:
    """Poison spreads to the result, and so does vagueness unless the result is one number."""
    vague = either(*(operand.vague for operand in operands))
    if vague is not NO:
        vague = vague & ~result.known()
    return result.flagged(free=either(*(operand.free for operand in operands)), vague=vague)


def keeping_signals(best: Array, dtype: DType, operands: Sequence[Bounded]) -> Array:
    """LLVM need not quiet a signalling NaN, so a NaN made from one counts as signalling too."""
    signals = either(*(signalling(v) for v in operands if v.dtype.is_float))
    if dtype.width == 8 or not signals.any():
        return best
    return np.where(signals & np.isnan(best), dtype.from_bits(dtype.infinity_bits | 1), best)


def fastmath(op: Operation) -> frozenset[str]:
    flags = op.get("fastmath")
    names = frozenset(flags.parameters if flags else ())
    return FASTMATH if "fast" in names else names & FASTMATH


def assumed_away(flags: frozenset[str], value: Bounded) -> Any:
    """True where `nnan` or `ninf` promised that this value would not occur."""
    if not value.dtype.is_float or not flags & {"nnan", "ninf"}:
        return NO
    v = value.full()
    infinite = np.isinf(v.lo) | np.isinf(v.hi) if "ninf" in flags else NO
    return either(v.nan if "nnan" in flags else NO, infinite)


def as_seen_by(op: Operation, value: Bounded) -> Bounded:
    """The operand as `op` may see it: under `nsz`, a zero in it may have either sign."""
    if "nsz" not in fastmath(op):
        return value
    return value.flagged(unsigned=value.best == 0 if value.exact else True)


def under_fastmath(op: Operation, result: Bounded, operands: Sequence[Bounded]) -> Bounded:
    """Add the poison of `nnan` and `ninf` to a result, and the unsigned zeros of `nsz`."""
    if not (flags := fastmath(op)):
        return result
    free = either(*(assumed_away(flags, value) for value in (result, *operands)))
    return result.flagged(free=free, unsigned="nsz" in flags and result.dtype.is_float).tidied()


def arithmetic(
    op: Operation,
    dtype: DType,
    bounds: bool,
    operands: Sequence[Bounded],
    function: Callable[..., Array],
    span: Callable[..., Span],
    lossless: Callable[..., Any] | None = None,
) -> Bounded:
    """Bound a float op. `function` computes it in f64, and `span` maps its operands' ranges.

    `lossless` marks where every compiler gets the same result if that needs no rounding.
    """
    wide = [as_f64(operand.best) for operand in operands]
    true = function(*wide)
    best = dtype.cast(true)
    if not bounds:
        return Bounded(dtype, best)
    nan = np.isnan(true)
    if nan.any():
        best = keeping_signals(best, dtype, operands)
    plain = (
        lossless is not None
        and all(operand.exact for operand in operands)
        and ((as_f64(best) == true) | nan).all()
        and not any(subnormal(a, dtype).any() for a in (best, *(v.best for v in operands)))
        and np.all(lossless(*wide))
    )
    if plain:
        return under_fastmath(op, Bounded(dtype, best), operands)
    spans = [span_of(as_seen_by(op, operand)) for operand in operands]
    found = span(*spans)
    doubt = (either(s.unsigned, NO if s.lo is s.hi else s.lo < s.hi) for s in spans)
    found = Span(found.lo, found.hi, found.nan, either(found.unsigned, *doubt))
    return under_fastmath(op, inheriting(rounded(dtype, best, found), operands), operands)
