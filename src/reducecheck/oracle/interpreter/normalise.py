"""Recognises softmax and its kin, however their ops are grouped, and keeps their steps waiting."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from reducecheck.core.dtypes import Shape
from reducecheck.oracle.interpreter import softmax, terms
from reducecheck.oracle.interpreter.layers import CASTS, along, kept_on_record
from reducecheck.oracle.interpreter.rounding import fastmath
from reducecheck.oracle.interpreter.rowwise import RowRule, Rowwise, Shifted
from reducecheck.oracle.interpreter.terms import (
    Arranged,
    Lazy,
    Mapped,
    Term,
    forced,
)
from reducecheck.oracle.interpreter.values import Bounded
from reducecheck.oracle.interpreter.waiting import Folded, Peak, Reshaped, Total

_MOST_WRAPPERS = 16  # or a loop could pile them up


def _operands(value: Lazy, *names: str) -> tuple[Lazy, ...]:
    """The operands of `value`, laid out as it is, if it is one of these ops without fastmath."""
    source = value.source if isinstance(value, Arranged) else value
    if not isinstance(source, Mapped) or source.op.name not in names or fastmath(source.op):
        return ()
    if isinstance(value, Arranged):
        return tuple(terms.arranged(operand, value.axes) for operand in source.operands)
    return source.operands


def _shifted(value: Lazy) -> Shifted | None:
    pair = _operands(value, "arith.subf")
    return Shifted(pair[0], pair[1]) if pair else None


def exponentials(value: Lazy) -> Shifted | None:
    inner = _operands(value, "math.exp")
    return _shifted(inner[0]) if inner else None


def _reciprocal(value: Lazy) -> Lazy | None:
    pair = _operands(value, "arith.divf")
    one = pair and isinstance(pair[0], Bounded) and pair[0].exact and (pair[0].best == 1).all()
    return pair[1] if one else None


def _source(value: Lazy) -> Lazy:
    return value.source if isinstance(value, Arranged) else value


def _is_total(value: Lazy) -> bool:
    """Whether it is a sum, behind any casts."""
    while inner := _operands(value, *CASTS):
        value = inner[0]
    return isinstance(_source(value), Total)


def _folded(value: Lazy, space: Shape | None) -> tuple[Lazy, Lazy, Shape] | None:
    """What a fold that still waits would fold, its init, and its axes, laid out as `value` is.

    The folded axes go where `space` is longer than the result. Without it they go at the end.
    """
    fold = _source(value)
    if not isinstance(fold, Folded) or fold.part is None:
        return None
    axes = value.axes if isinstance(value, Arranged) else tuple(range(len(value.shape)))
    placed = [None if axis in fold.axes else axis for axis in axes]
    long = [axis for axis in fold.axes if fold.part.shape[axis] != 1]
    if space is None:
        space = (*value.shape, *(fold.part.shape[axis] for axis in long))
        placed += [None] * len(long)
    long_in_space = along(value.shape + (1,) * (len(space) - len(value.shape)), space)
    if [space[axis] for axis in long_in_space] != [fold.part.shape[axis] for axis in long]:
        return None
    for at, axis in zip(long_in_space, long, strict=True):
        placed[at] = axis
    part, init = (terms.arranged(v, tuple(placed)) for v in (fold.part, fold.init))
    return part, init, long_in_space


def _summed(value: Lazy, space: Shape | None = None) -> tuple[Shifted, Shape] | None:
    """What a sum of exponentials subtracts, and along which axes."""
    found = _folded(value, space) if isinstance(_source(value), Total) else None
    step = exponentials(found[0]) if found else None
    return (step, found[2]) if found and step else None


def _by_rule(
    plain: Mapped, space: Shape, axes: Shape, rule: RowRule, *steps: Shifted
) -> Rowwise | None:
    if any(step.shift.shape[axis] != 1 for step in steps for axis in axes):
        return None
    known = []
    for step in steps:
        found = _folded(step.shift, space) if isinstance(_source(step.shift), Peak) else None
        known.append(replace(step, peak=found[:2]) if found and found[2] == axes else step)
    return Rowwise(plain.dtype, plain.shape, plain, space, axes, rule, tuple(known))


def _quotient(term: Mapped, numerator: Lazy, divisor: Lazy) -> Lazy:
    if not _is_total(divisor):
        return term
    axes = along(divisor.shape, term.shape)
    top, bottom = exponentials(numerator), _summed(divisor, term.shape)
    if (
        top
        and bottom
        and (rows := _by_rule(term, term.shape, axes, softmax.softmax, top, bottom[0]))
    ):
        return replace(rows, numerator=numerator)
    return term


def _log_softmax(term: Mapped, left: Lazy, right: Lazy) -> Lazy:
    top, logged = _shifted(left), _operands(right, "math.log")
    if not top or not logged or not (bottom := _summed(logged[0], term.shape)):
        return term
    return _by_rule(term, term.shape, bottom[1], softmax.log_softmax, top, bottom[0]) or term


def _logsumexp(term: Mapped, shift: Lazy, other: Lazy) -> Lazy:
    logged = _operands(other, "math.log")
    found = _summed(logged[0]) if logged else None
    if not found or found[1] != tuple(range(len(term.shape), len(found[0].x.shape))):
        return term
    (step, axes), rank = found, len(found[0].x.shape)
    space = (*term.shape, *(step.x.shape[axis] for axis in axes))
    operands = tuple(terms.padded(operand, rank) for operand in term.operands)
    plain = replace(term, shape=terms.without(space, axes), operands=operands)
    added = Shifted(step.x, terms.padded(shift, rank))
    rows = _by_rule(plain, space, axes, softmax.logsumexp, step, added)
    return terms.arranged(rows, tuple(range(len(term.shape)))) if rows else term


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


def _wrappers(value: Lazy) -> Iterator[Term]:
    """The casts, reshapes and transposes around a value, outermost first, and then that value."""
    while isinstance(value, Term):
        yield value
        if isinstance(value, Arranged | Reshaped):
            value = value.source
        elif isinstance(value, Mapped) and value.op.name in CASTS:
            value = value.operands[0]
        else:
            return


def settled(term: Term) -> Lazy:
    """Compute the result of an op, unless it may be a step of a softmax or of a norm."""
    *outer, core = _wrappers(term)
    if len(outer) > _MOST_WRAPPERS:
        return forced(term)
    inner = _operands(core, "math.log") or (_reciprocal(core),)
    if isinstance(core, Rowwise | Folded) or (inner[0] and _is_total(inner[0])):
        return term
    if (on_record := kept_on_record(term)) is not None:
        return on_record
    difference = _source((_operands(core, "math.exp") or (core,))[0])
    if not isinstance(difference, Mapped) or not _shifted(difference):
        return forced(term)
    # Only the maximum, the subtraction and the exp wait, so that no chain of steps can grow.
    x, shift = difference.operands
    difference.operands = forced(x), shift if isinstance(_source(shift), Peak) else forced(shift)
    return term
