"""What the elements of a row have in common, and how each op behind a softmax or a norm changes it.

Element i is scale[i] * t[i] * f[i] + offset[i], give or take slack[i], and f[i] is within a factor
spread[i] of 1. Either t is one unknown number for the whole row, or it is an unknown straight line
in x[i] that does not fall.

A product scales the form, a sum moves its offset, and each rounding widens spread and slack. The
other operand's own bounds widen them too. An element is left out if it is not finite, or if a
select may take its other operand. The form ends at any other op, at 8-bit types, and at any
fastmath flag but `contract`.

The ops behind a row's sum may be compiled twice, as vector and as scalar code, and may round
differently in each. Where they may cancel or underflow, the row is left to its intervals.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DType
from reducecheck.oracle.accepted import Accepted, Line
from reducecheck.oracle.interpreter.rounding import F64, Span, flushable, span_of
from reducecheck.oracle.interpreter.values import NO, Bounded, chosen, hull

_OWN_ERROR = 8 * F64.roundoff  # of our arithmetic, here and in the test


def one_rounding(dtype: DType) -> float:
    """The factor by which one rounding may change a normal number."""
    return 1 / (1 - dtype.roundoff - _OWN_ERROR)


def least_size(span: Span) -> Any:
    return np.maximum(np.maximum(span.lo, -span.hi), 0)


def _middle(span: Span) -> tuple[Any, Any]:
    """The centre of a span, and how far its ends are from that."""
    if span.lo is span.hi:
        return span.lo, 0
    return span.lo / 2 + span.hi / 2, span.hi / 2 - span.lo / 2


@dataclass(frozen=True)
class Proportions:
    """Each array broadcasts to (rows, width)."""

    spread: Any = 1.0  # NaN for an element that is left out
    scale: Any = 1.0
    offset: Any = 0.0
    slack: Any = 0.0
    x: Span | None = None
    other: Bounded | None = None  # what a select may have put in an element's place
    replaceable: Any = NO  # where it may have done so

    def only(self, held: Any) -> Proportions:
        return self if np.all(held) else replace(self, spread=np.where(held, self.spread, np.nan))

    def negated(self) -> Proportions:
        return replace(self, scale=-self.scale, offset=-self.offset)

    def rounded(self, result: Bounded, flushes: bool = True) -> Proportions:
        """Allow for one rounding to the type of `result`, and for the flush of a subnormal."""
        growth, tiny, full = one_rounding(result.dtype), result.dtype.smallest_normal, result.full()
        slack = self.slack * growth + np.abs(self.offset) * (growth - 1)
        if flushes and (small := flushable(full.lo, full.hi, tiny) | full.zero).any():
            slack = slack + small * tiny
        return replace(self, spread=self.spread * growth, slack=slack)

    def times(self, operand: Bounded, divides: bool = False) -> Proportions:
        span = span_of(operand)
        held = (least_size(span) > 0) & (span.size < np.inf) & ~operand.free
        if divides:
            span = Span(1 / span.hi, 1 / span.lo)
        centre, radius = _middle(span)
        return replace(
            self,
            spread=self.spread * (np.abs(centre) / least_size(span)),
            scale=self.scale * centre,
            offset=self.offset * centre if np.any(self.offset) else 0.0,
            slack=self._slack_times(span.size, radius),
        ).only(held)

    def _slack_times(self, size: Any, radius: Any) -> Any:
        if not np.any(self.slack) and not np.any(self.offset):
            return 0.0
        return self.slack * size + np.abs(self.offset) * radius

    def plus(self, operand: Bounded) -> Proportions:
        centre, radius = _middle(span_of(operand))
        slack = self.slack + radius + np.abs(centre) * _OWN_ERROR
        return replace(self, offset=self.offset + centre, slack=slack).only(~operand.free)

    def times_shared(self, spread: Any) -> Proportions:
        """Multiply by a number that the row shares. Its size is unknown, so slack moves into x."""
        x = self.x and self.x.widened(0, self.slack * self.spread / np.abs(self.scale))
        return replace(self, spread=self.spread * spread, slack=0.0, x=x)

    def or_else(self, other: Bounded, possible: Any) -> Proportions:
        """Where it is `possible`, an element may be `other` instead."""
        if not np.any(possible):
            return self
        if self.other is not None:
            both = chosen(self.replaceable, hull(self.other, other), other)
            other = chosen(possible, both, self.other)
        return replace(self, other=other, replaceable=self.replaceable | possible)

    def attached(self, accepted: Accepted, dtype: DType) -> Accepted:
        """Add these proportions to the intervals of the same rows."""
        line, held = Line(self.scale, self.offset, self.slack), self.spread < 2
        held = held & (np.abs(self.scale) >= F64.smallest_normal) & np.isfinite(self.scale)
        if self.x is not None:
            x = self.x.widened(_OWN_ERROR)
            line, held = replace(line, x_lo=x.lo, x_hi=x.hi), held & (x.size < np.inf)
        if self.other is not None:
            span = span_of(self.other)
            lo, hi = (np.where(self.replaceable, end, np.nan) for end in (span.lo, span.hi))
            line = replace(line, other_lo=lo, other_hi=hi)
            held = held & ~(self.replaceable & self.other.free)
        held = np.broadcast_to(held, accepted.expected.shape)
        span = Span(accepted.lo, accepted.hi)
        normal = (least_size(span) >= dtype.smallest_normal) & (span.size <= dtype.largest)
        return replace(
            accepted, spread=np.where(held, self.spread, np.nan), line=line,
            can_fail=accepted.can_fail | (np.count_nonzero(held & normal, axis=1) > 1),
        )  # fmt: skip


def proportions_of(accepted: Accepted) -> Proportions | None:
    """Those of the rows of a softmax, which have neither an offset nor an x."""
    if accepted.spread is None:
        return None
    if accepted.line is None:
        return Proportions(accepted.spread, accepted.expected)
    return Proportions(accepted.spread, accepted.line.scale, slack=accepted.line.slack)


def centred(x: Bounded, spread: Any, slack: Any) -> Proportions:
    """x less a shared mean m with this drift: x - m * f is f * (x / f - m)."""
    span = span_of(x).widened(0, slack).widened(spread - 1)
    return Proportions(spread, x=span).only(~x.free)
