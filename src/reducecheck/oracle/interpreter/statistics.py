"""Numbers that a whole row shares, such as a mean or the rsqrt of a variance.

A statistic is made from sums by elementwise ops. Each sum has one value for its row, however wide
its bounds are. The ops behind it may be compiled twice, as vector code and as scalar code, and may
round differently in each. Their drift says how far those copies can be from one ideal value.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from reducecheck.core.dtypes import as_f64
from reducecheck.oracle.interpreter import terms
from reducecheck.oracle.interpreter.extremes import EXTREMES
from reducecheck.oracle.interpreter.proportions import least_size, one_rounding
from reducecheck.oracle.interpreter.rounding import F64, Span, flushable, span_of
from reducecheck.oracle.interpreter.softmax import function_error
from reducecheck.oracle.interpreter.terms import Arranged, Lazy, Mapped, forced
from reducecheck.oracle.interpreter.values import Bounded
from reducecheck.oracle.interpreter.waiting import Kept, Reshaped, Total, plain_name

_MOST_TERMS = 40  # in one statistic, or a loop could pile them up
_POWER_ERROR = 2.0**-13  # more than powf is allowed for any result of f32
_ROOTS = ("math.sqrt", "math.rsqrt", "math.powf")
_UNROUNDED = ("arith.extf", "arith.negf", "math.absf", "arith.select", *EXTREMES)
_ARITHMETIC = ("arith.addf", "arith.subf", "arith.mulf", "arith.divf", "arith.truncf")
_OPS = frozenset([*_ROOTS, *_UNROUNDED, *_ARITHMETIC])


def _size(value: Lazy) -> int:
    return math.prod(value.shape[1:])


def is_statistic(value: Lazy) -> bool:
    """Whether it is made from sums by a few ops, each of which has one result for each sum."""
    budget = iter(range(_MOST_TERMS))

    def visit(value: Lazy) -> bool:
        if isinstance(value, Bounded) or next(budget, None) is None:
            return False
        if isinstance(value, Arranged | Reshaped | Kept):
            return visit(value.source)
        if isinstance(value, Mapped) and plain_name(value) in _OPS:
            return _size(value) in [_size(operand) for operand in value.operands if visit(operand)]
        return isinstance(value, Total)

    return visit(value) and next(budget, None) is not None


def detach(statistic: Lazy) -> None:
    """Compute its other operands, so that it keeps no earlier part of the program alive."""
    if isinstance(statistic, Arranged):
        detach(statistic.source)
    elif isinstance(statistic, Mapped):
        statistic.operands = tuple(v if is_statistic(v) else forced(v) for v in statistic.operands)
        for operand in statistic.operands:
            detach(operand)


@dataclass(frozen=True)
class Drift:
    """Each copy is within a factor `spread` of the ideal value, give or take `slack`."""

    spread: Any  # NaN or infinite if nothing is known
    slack: Any
    span: Span  # every copy lies in this

    def relative(self) -> Any:
        """The spread that covers the slack too."""
        share = np.where(self.slack == 0, 0, self.slack / least_size(self.span))
        return np.where(share < 1, self.spread / (1 - share), np.nan)


def _scaled(slack: Any, size: Any) -> Any:
    """No slack stays none, even beside a bound that is infinite."""
    return np.where(slack == 0, 0, slack * size)


def _is_power_of_two(v: Drift) -> Any:
    return (v.span.lo == v.span.hi) & (np.abs(np.frexp(v.span.lo)[0]) == 0.5)


def _of_sum(a: Drift, b: Drift, subtracts: bool) -> tuple[Any, Any]:
    """Operands that may cancel turn their relative errors into an absolute one."""
    lo, hi = (-b.span.hi, -b.span.lo) if subtracts else (b.span.lo, b.span.hi)
    alike = ((a.span.lo >= 0) & (lo >= 0)) | ((a.span.hi <= 0) & (hi <= 0))
    lost = sum(_scaled(v.spread - 1, v.span.size + v.slack) for v in (a, b))
    spread = np.where(alike, np.maximum(a.spread, b.spread), 1)
    return spread, a.slack + b.slack + np.where(alike, 0, lost)


def _of_arithmetic(term: Mapped, operands: list[Drift], span: Span) -> Drift:
    name, dtype, a, b = term.op.name, term.dtype, operands[0], operands[-1]
    size_a, size_b = (np.minimum(v.span.size, term.operands[0].dtype.largest) for v in (a, b))
    roundings: Any = 1
    if name == "arith.truncf":
        spread, slack, reach = a.spread, a.slack, size_a
    elif name == "arith.mulf":
        spread, reach = a.spread * b.spread, size_a * size_b
        slack = _scaled(a.slack, size_b + b.slack) + _scaled(b.slack, size_a)
        roundings = np.where(_is_power_of_two(a) | _is_power_of_two(b), 0, 1)
    elif name == "arith.divf":
        spread, reach = a.spread * b.relative(), size_a / least_size(b.span)
        slack = _scaled(a.slack, 1 / least_size(b.span))
        roundings = np.where(_is_power_of_two(b), 0, 2)  # it may take the reciprocal first
    else:
        (spread, slack), reach = _of_sum(a, b, name == "arith.subf"), size_a + size_b
    growth = one_rounding(dtype) ** roundings
    # One copy may overflow, and another that is held wider may not.
    spread = np.where(reach <= dtype.largest * (1 + dtype.roundoff / 2), spread * growth, np.nan)
    return Drift(spread, slack * growth + _flushed(term, span), span)


def _of_root(term: Mapped, operands: list[Drift], span: Span) -> Drift:
    """These powers neither overflow nor underflow."""
    power: Any = 0.5
    error = 0 if term.op.name == "math.sqrt" else function_error(term.dtype)
    if term.op.name == "math.powf":
        lo, hi = operands[1].span.lo, operands[1].span.hi
        power = np.where((lo == hi) & (lo >= -0.5) & (lo <= 1), np.abs(lo), np.nan)
        error += _POWER_ERROR
    spread = np.exp(np.log(operands[0].relative()) * power)
    return Drift(spread * one_rounding(term.dtype) / (1 - error), 0, span)


def _flushed(value: Lazy, span: Span) -> Any:
    tiny = value.dtype.smallest_normal
    return flushable(span.lo, span.hi, tiny) * tiny


def _moved(term: Arranged | Reshaped | Kept, array: Any) -> Any:
    whole = Bounded(F64, np.broadcast_to(as_f64(np.asarray(array)), term.source.shape))
    if isinstance(term, Arranged):
        return forced(terms.arranged(whole, term.axes)).best
    return whole.best.reshape(term.shape)


def drift_of(value: Lazy) -> Drift:
    """The drift of a statistic, or of any operand of one."""
    if isinstance(value, Arranged | Reshaped | Kept):
        inner = drift_of(value.source)
        spread, slack, lo, hi = (
            _moved(value, v) for v in (inner.spread, inner.slack, inner.span.lo, inner.span.hi)
        )
        return Drift(spread, slack, Span(lo, hi))
    if not isinstance(value, Mapped) or not is_statistic(value):
        known = forced(value)
        span = span_of(known)
        if not isinstance(value, Total):
            return Drift(np.where(known.free, np.nan, 1), span.hi - span.lo, span)
        # A sum that may overflow accepts anything, but it is still one value. Poison is not.
        poison = known.free & (span.size < value.dtype.largest / 2)
        return Drift(np.where(poison, np.nan, 1), _flushed(value, span), span)
    name = value.op.name
    operands = [drift_of(v) for v in value.operands[name == "arith.select" :]]
    span = span_of(forced(value))
    if name in _ROOTS:
        return _of_root(value, operands, span)
    if name in _ARITHMETIC:
        return _of_arithmetic(value, operands, span)
    a, b = operands[0], operands[-1]
    decided = forced(value.operands[0]).known() if name == "arith.select" else True
    spread = np.where(decided, np.maximum(a.spread, b.spread), np.nan)
    return Drift(spread, np.maximum(a.slack, b.slack), span)
