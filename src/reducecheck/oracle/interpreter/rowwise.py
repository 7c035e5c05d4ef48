"""Softmax and its kin, which are computed a few whole rows at a time.

Where the row is exp(x - max x) of an exact x, the rules of `softmax.py` do all the work in one
pass, and the steps between x and the result are never computed.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape, as_f64
from reducecheck.oracle.accepted import Accepted
from reducecheck.oracle.interpreter import softmax, terms
from reducecheck.oracle.interpreter.accept import accepted_of, bounded_of
from reducecheck.oracle.interpreter.extremes import scan
from reducecheck.oracle.interpreter.proportions import Proportions
from reducecheck.oracle.interpreter.rounding import F64
from reducecheck.oracle.interpreter.terms import (
    Index,
    Lazy,
    Mapped,
    Term,
    distinct,
)
from reducecheck.oracle.interpreter.values import Bounded, concatenated

RowRule = Callable[[Array, Array, DType], Accepted]  # from rows and their maxima


@dataclass(frozen=True)
class Shifted:
    """x - shift."""

    x: Lazy
    shift: Lazy
    # If the shift is known to be a row's maximum: what that is the maximum of, and its init.
    peak: tuple[Lazy, Lazy] | None = None


@dataclass(eq=False)
class Rowwise(Term):
    """A softmax or one of its kin, which is computed a few whole rows at a time."""

    plain: Mapped  # the same, op by op
    space: Shape  # of x
    axes: Shape
    rule: RowRule
    steps: tuple[Shifted, ...]  # the rule holds if these agree, and shift by the maximum
    numerator: Lazy | None = None  # if the result is this divided by one sum for each row

    def _exact_rows(self, index: Index) -> tuple[Array, Array] | None:
        """The rows of x and their maxima, if the rule holds for this piece."""
        shape, dtype = terms.extents(self.space, index), self.dtype
        xs = [step.x for step in self.steps] + [step.peak[0] for step in self.steps if step.peak]
        x, *others = (v.tidied() for v in terms.computed(distinct(xs), index))
        if not all(v.exact and v.dtype == dtype for v in (x, *others)) or dtype.width == 8:
            return None
        if not all(np.array_equal(x.best, other.best, equal_nan=True) for other in others):
            return None
        rows = terms.rows_of(x, shape, self.axes).best
        number, has_nan = scan(rows, dtype, 1, nans_win=True)
        top = as_f64(number)
        empty_counts = self.rule is softmax.logsumexp and (top == -np.inf).any()
        shifts = distinct(step.shift for step in self.steps if not step.peak)
        inits = distinct(step.peak[1] for step in self.steps if step.peak)
        for at, shift in enumerate(terms.computed(shifts + inits, index)):
            if at >= len(shifts) and not (shift.best > -np.inf).any() and not empty_counts:
                continue  # the usual init, which leaves the maximum alone
            m = terms.rows_of(shift, terms.without(shape, self.axes), self.axes)[:, 0]
            m = (m if at < len(shifts) else Bounded(F64, np.fmax(as_f64(m.best), top))).full()
            tiny = 2 * dtype.smallest_normal
            fits = (m.lo == top) & (m.hi == top)
            fits |= (np.abs(top) < tiny) & (m.lo > -tiny) & (m.hi < tiny)
            # A row of -inf gives NaN whatever is subtracted, but its logsumexp does not.
            empty = (top == -np.inf) & ((self.rule is not softmax.logsumexp) | np.isnan(m.lo))
            if not (((fits & ~m.nan) | empty | has_nan) & ~m.free).all():
                return None
        return rows, top[:, None]

    def rows(self, index: Index) -> Accepted:
        if exact := self._exact_rows(index):
            return _sparing(self.rule, *exact, self.dtype)
        shape = terms.extents(self.shape, index)
        parts = terms.computed([self.plain, self.numerator or self.plain], index)
        result, numerator = (terms.rows_of(part, shape, self.axes) for part in parts)
        return _with_ratios(result, numerator) if self.numerator else accepted_of(result)

    def compute(self) -> Bounded:
        parts = [bounded_of(self.rows(i), self.dtype) for i in terms.pieces(self.space, self.axes)]
        order = [axis for axis in range(len(self.shape)) if axis not in self.axes] + [*self.axes]
        whole = concatenated(parts, 0).reshaped([self.shape[axis] for axis in order])
        return whole.moved(lambda array: array.transpose(np.argsort(order)))


def _sparing(rule: RowRule, rows: Array, top: Array, dtype: DType) -> Accepted:
    """Apply a rule. If many rows must give NaN, as in a sweep, it is spared those."""
    invalid = ~np.isfinite(top)
    valid = np.flatnonzero(~invalid)
    if len(valid) > 0.7 * len(rows):
        return rule(rows, top, dtype)
    some, fields = rule(rows[valid], top[valid], dtype), dict[str, Any]()
    rest = {"expected": np.nan, "lo": np.nan, "hi": np.nan, "spread": np.nan, "zero_ok": False}
    for name, filler in (rest | {"can_fail": True}).items():
        if (part := getattr(some, name)) is not None and (len(valid) or name != "spread"):
            fields[name] = np.broadcast_to(filler, (len(rows), *part.shape[1:]))
            if len(valid):
                fields[name] = fields[name].copy()
                fields[name][valid] = part
    return Accepted(nan_ok=invalid, **fields)


def _with_ratios(result: Bounded, numerator: Bounded) -> Accepted:
    """Intervals forget that one sum divides the whole row, and its bound is by far the widest."""
    row = Proportions().times(numerator).only(~result.free & (result.dtype.width > 8))
    row = row.rounded(result, flushes=False).rounded(result)  # the reciprocal, and the product
    return row.attached(accepted_of(result), result.dtype)
