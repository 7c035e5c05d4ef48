"""Recognises a division by a row's sum, and softmax in particular, however the ops are grouped.

Intervals forget that one sum divides a whole row, and that sum's bound is by far the widest. So
such a quotient is also held to the ratios within its row. Where the row is exp(x - max x) of an
exact x, the rules of `softmax.py` do all the work in one pass, and the steps between x and
the result are never computed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape, as_f64
from reducecheck.oracle.accepted import Accepted
from reducecheck.oracle.interpreter import softmax, terms
from reducecheck.oracle.interpreter.accept import accepted_of, bounded_of
from reducecheck.oracle.interpreter.extremes import scan
from reducecheck.oracle.interpreter.rounding import F64, fastmath, span_of
from reducecheck.oracle.interpreter.terms import (
    Arranged,
    Index,
    Lazy,
    Mapped,
    Term,
    distinct,
    forced,
)
from reducecheck.oracle.interpreter.values import Bounded, concatenated

_CASTS = ("arith.extf", "arith.truncf")


@dataclass(eq=False)
class Total(Term):
    """A sum of floats. It has the rank of what it sums, and is 1 long on `axes`."""

    summed: Lazy | None  # kept only if it is exp(x - shift), added to zero in its own type
    axes: Shape
    work: Callable[[], Bounded] | None

    def compute(self) -> Bounded:
        assert self.work
        work, self.work = self.work, None
        return work()


@dataclass(frozen=True)
class _Shifted:
    """x - shift."""

    x: Lazy
    shift: Lazy


@dataclass(eq=False)
class Rowwise(Term):
    """A softmax or one of its kin, which is computed a few whole rows at a time."""

    plain: Mapped  # the same, op by op
    space: Shape  # of x
    axes: Shape
    numerator: Lazy | None = None  # if the result is this times one factor for each row
    rule: Callable[[Array, Array, DType], Accepted] | None = None
    steps: tuple[_Shifted, ...] = ()  # the rule holds if these agree, and shift by the maximum

    def _exact_rows(self, index: Index) -> tuple[Array, Array] | None:
        """The rows of x and their maxima, if the rule holds for this piece."""
        shape, dtype = terms.extents(self.space, index), self.dtype
        x, *others = (v.tidied() for v in terms.computed(distinct(s.x for s in self.steps), index))
        if not all(v.exact and v.dtype == dtype for v in (x, *others)) or dtype.width == 8:
            return None
        if not all(np.array_equal(x.best, other.best, equal_nan=True) for other in others):
            return None
        rows = terms.rows_of(x, shape, self.axes).best
        number, has_nan = scan(rows, dtype, 1)
        top = np.where(has_nan, np.nan, as_f64(number))
        for shift in terms.computed(distinct(step.shift for step in self.steps), index):
            m = terms.rows_of(shift, terms.without(shape, self.axes), self.axes)[:, 0].full()
            tiny = 2 * dtype.smallest_normal
            fits = (m.lo == top) & (m.hi == top)
            fits |= (np.abs(top) < tiny) & (m.lo > -tiny) & (m.hi < tiny)
            # A row of -inf gives NaN whatever is subtracted, but its logsumexp does not.
            empty = (top == -np.inf) & ((self.rule is not softmax.logsumexp) | np.isnan(m.lo))
            if not (((fits & ~m.nan) | empty | has_nan) & ~m.free).all():
                return None
        return rows, top[:, None]

    def rows(self, index: Index) -> Accepted:
        if self.rule and (exact := self._exact_rows(index)):
            return self.rule(*exact, self.dtype)
        shape = terms.extents(self.shape, index)
        parts = terms.computed([self.plain, self.numerator or self.plain], index)
        result, numerator = (terms.rows_of(part, shape, self.axes) for part in parts)
        return _with_ratios(result, numerator) if self.numerator else accepted_of(result)

    def compute(self) -> Bounded:
        parts = [bounded_of(self.rows(i), self.dtype) for i in terms.pieces(self.space, self.axes)]
        order = [axis for axis in range(len(self.shape)) if axis not in self.axes] + [*self.axes]
        whole = concatenated(parts, 0).reshaped([self.shape[axis] for axis in order])
        return whole.moved(lambda array: array.transpose(np.argsort(order)))


def _with_ratios(result: Bounded, numerator: Bounded) -> Accepted:
    accepted, top, dtype = accepted_of(result), span_of(numerator), result.dtype
    centre = (top.lo + top.hi) / 2
    least = np.minimum(np.abs(top.lo), np.abs(top.hi))
    spread = np.abs(centre) / least / (1 - dtype.roundoff - 8 * F64.roundoff) ** 2
    normal = (accepted.lo >= dtype.smallest_normal) | (accepted.hi <= -dtype.smallest_normal)
    held = normal & (accepted.hi - accepted.lo < np.inf) & ~accepted.nan_ok & (spread < 2)
    held &= (np.maximum(-accepted.lo, accepted.hi) <= dtype.largest) & ~top.holds(0)
    # The values shown must be in proportion too, so they are all made with one factor.
    factor = np.where(held, accepted.expected / centre, 0).sum(axis=1) / held.sum(axis=1)
    expected = np.where(held, centre * factor[:, None], accepted.expected)
    return replace(
        accepted, expected=expected, spread=np.where(held, spread, np.nan),
        constrained=accepted.constrained | (held.sum(axis=1) > 1),
    )  # fmt: skip


def _operands(value: Lazy, *names: str) -> tuple[Lazy, ...]:
    """The operands of `value`, laid out as it is, if it is one of these ops without fastmath."""
    source = value.source if isinstance(value, Arranged) else value
    if not isinstance(source, Mapped) or source.op.name not in names or fastmath(source.op):
        return ()
    if isinstance(value, Arranged):
        return tuple(terms.arranged(operand, value.axes) for operand in source.operands)
    return source.operands


def _shifted(value: Lazy) -> _Shifted | None:
    pair = _operands(value, "arith.subf")
    return _Shifted(*pair) if pair else None


def exponentials(value: Lazy) -> _Shifted | None:
    inner = _operands(value, "math.exp")
    return _shifted(inner[0]) if inner else None


def _reciprocal(value: Lazy) -> Lazy | None:
    pair = _operands(value, "arith.divf")
    one = pair and isinstance(pair[0], Bounded) and pair[0].exact and (pair[0].best == 1).all()
    return pair[1] if one else None


def _total(value: Lazy) -> Total | None:
    """The sum that `value` is, behind any casts."""
    while inner := _operands(value, *_CASTS):
        value = inner[0]
    source = value.source if isinstance(value, Arranged) else value
    return source if isinstance(source, Total) else None


def _summed(value: Lazy, space: Shape | None = None) -> tuple[_Shifted, Shape] | None:
    """What a sum of exponentials subtracts, and along which axes, laid out as `value` is.

    The summed axes go where `space` is longer than the sum. Without it they are added at the end.
    """
    total = value.source if isinstance(value, Arranged) else value
    if not isinstance(total, Total) or total.summed is None:
        return None
    axes = value.axes if isinstance(value, Arranged) else tuple(range(len(value.shape)))
    placed = [None if axis in total.axes else axis for axis in axes]
    long = [axis for axis in total.axes if total.summed.shape[axis] != 1]
    if space is None:
        space = (*value.shape, *(total.summed.shape[axis] for axis in long))
        placed += [None] * len(long)
    along = _along(value.shape + (1,) * (len(space) - len(value.shape)), space)
    if [space[axis] for axis in along] != [total.summed.shape[axis] for axis in long]:
        return None
    for at, axis in zip(along, long, strict=True):
        placed[at] = axis
    step = exponentials(terms.arranged(total.summed, tuple(placed)))
    return (step, along) if step and all(step.shift.shape[axis] == 1 for axis in along) else None


def _along(row: Shape, space: Shape) -> Shape:
    return tuple(axis for axis in range(1, len(space)) if row[axis] == 1 and space[axis] > 1)


def _quotient(term: Mapped, numerator: Lazy, divisor: Lazy) -> Lazy:
    if not _total(divisor):
        return term
    axes = _along(divisor.shape, term.shape)
    ratios = Rowwise(term.dtype, term.shape, term, term.shape, axes, numerator)
    top, bottom = exponentials(numerator), _summed(divisor, term.shape)
    if top and bottom and all(top.shift.shape[axis] == 1 for axis in axes):
        return replace(ratios, rule=softmax.softmax, steps=(top, bottom[0]))
    return ratios if axes else term


def _log_softmax(term: Mapped, left: Lazy, right: Lazy) -> Lazy:
    top, logged = _shifted(left), _operands(right, "math.log")
    bottom = _summed(logged[0], term.shape) if logged else None
    if not top or not bottom or any(top.shift.shape[axis] != 1 for axis in bottom[1]):
        return term
    rule, steps = softmax.log_softmax, (top, bottom[0])
    return Rowwise(term.dtype, term.shape, term, term.shape, bottom[1], None, rule, steps)


def _logsumexp(term: Mapped, shift: Lazy, other: Lazy) -> Lazy:
    logged = _operands(other, "math.log")
    found = _summed(logged[0]) if logged else None
    if not found or found[1] != tuple(range(len(term.shape), len(found[0].x.shape))):
        return term
    (step, axes), rank = found, len(found[0].x.shape)
    space = (*term.shape, *(step.x.shape[axis] for axis in axes))
    plain = replace(
        term,
        shape=terms.without(space, axes),
        operands=tuple(terms.padded(v, rank) for v in term.operands),
    )
    steps = (step, _Shifted(step.x, terms.padded(shift, rank)))
    rows = Rowwise(term.dtype, plain.shape, plain, space, axes, None, softmax.logsumexp, steps)
    return terms.arranged(rows, tuple(range(len(term.shape))))


def recognised(term: Mapped) -> Lazy:
    """A `Rowwise` for the op that completes one, and otherwise the term itself."""
    name, operands = term.op.name, term.operands
    if all(isinstance(v, Bounded) for v in operands) or 0 in term.shape or fastmath(term.op):
        return term
    if name == "arith.divf":
        return _quotient(term, *operands)
    if name == "arith.subf":
        return _log_softmax(term, *operands)
    for one, other in (operands, operands[::-1]) if len(operands) == 2 else ():
        if name == "arith.mulf" and (divisor := _reciprocal(other)):
            return _quotient(term, one, divisor)
        if name == "arith.addf" and (found := _logsumexp(term, one, other)) is not term:
            return found
    return term


@dataclass(eq=False)
class Reshaped(Term):
    source: Term

    def compute(self) -> Bounded:
        return forced(self.source).reshaped(self.shape)


def wrappers(value: Lazy) -> Iterator[Term]:
    """The casts, reshapes and transposes around a value, outermost first, and then that value."""
    while isinstance(value, Term):
        yield value
        if isinstance(value, Arranged | Reshaped):
            value = value.source
        elif isinstance(value, Mapped) and value.op.name in _CASTS:
            value = value.operands[0]
        else:
            return


def settled(term: Term) -> Lazy:
    """Compute the result of an op, unless it may be a step of a softmax."""
    *outer, core = wrappers(term)
    if len(outer) > 16:  # a loop must not pile them up
        return forced(term)
    if isinstance(core, Rowwise | Total):
        return term
    inner = _operands(core, "math.log") or (_reciprocal(core),)
    if inner[0] and _total(inner[0]):
        return term
    step = (
        None if any(isinstance(t, Mapped) for t in outer) else _shifted(core) or exponentials(core)
    )
    if not step:
        return forced(term)
    # Only the subtraction and the exp wait, so that no chain of steps can grow.
    difference = next(
        t for t in wrappers(core if _shifted(core) else _first(core)) if isinstance(t, Mapped)
    )
    difference.operands = tuple(map(forced, difference.operands))
    return term


def _first(term: Term) -> Lazy:
    assert isinstance(term, Mapped)
    return term.operands[0]
