"""Computes a result that comes from a softmax or a norm, a few whole rows at a time.

Every op behind it is applied in the layout in which the rows were made, both to the intervals and
to the row's proportions. The view of each chunk undoes the reshapes and transposes.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import DTYPES, Shape
from reducecheck.oracle.accepted import Accepted, View
from reducecheck.oracle.interpreter import terms
from reducecheck.oracle.interpreter.accept import accepted_of, bounded_of
from reducecheck.oracle.interpreter.layers import (
    PRODUCTS,
    SUMS,
    Layer,
    Stack,
    along,
    stack_of,
    unbroadcast,
)
from reducecheck.oracle.interpreter.proportions import Proportions, centred, proportions_of
from reducecheck.oracle.interpreter.rounding import F64
from reducecheck.oracle.interpreter.statistics import drift_of
from reducecheck.oracle.interpreter.terms import Arranged, Index, Lazy, Mapped, forced
from reducecheck.oracle.interpreter.values import Bounded, compacted
from reducecheck.oracle.interpreter.waiting import Reshaped


@dataclass(frozen=True)
class _Step:
    """One elementwise op, with its values laid out as the rows were made."""

    term: Mapped
    carrier: int
    others: list[Bounded]  # its other operands
    drift: list[Bounded]  # if the other operand is a statistic of the row: its spread and slack

    def operands(self, carried: Bounded) -> list[Bounded]:
        return [*self.others[: self.carrier], carried, *self.others[self.carrier :]]


def _undoing(layers: Sequence[Layer], space: Shape) -> View:
    """The view that takes what comes out of these layers back to `space`."""
    undo = []
    for layer in reversed(layers):
        if isinstance(term := layer.term, Arranged):
            kept = [axis for axis in term.axes[1:] if axis is not None]
            shape = tuple(term.source.shape[axis] for axis in kept)
            undo.append((shape, tuple(np.argsort(kept).tolist())))
    if any(isinstance(layer.term, Arranged | Reshaped) for layer in layers):
        undo.append((space[1:], tuple(range(len(space) - 1))))
    return View(undo=tuple(undo))


def _step(term: Mapped, stack: Stack, depth: int, space: Shape, axes: Shape) -> _Step:
    layer, view = stack.layers[depth], _undoing(stack.layers[:depth], space)

    def laid_out(value: Bounded) -> Bounded:
        return compacted(value.broadcast((value.shape[0], *term.shape[1:])).moved(view.moved))

    others, drift = [v for at, v in enumerate(term.operands) if at != layer.carrier], []
    if layer.shares:
        statistic = unbroadcast(others[0])
        places = np.arange(math.prod(statistic.shape)).reshape(statistic.shape)
        # A variance may belong to other rows than the mean before it does.
        if not np.ptp(laid_out(Bounded(DTYPES["i64"], places)).best, axis=axes).any():
            found = drift_of(statistic)
            parts = [found.spread, found.slack] if term.op.name in SUMS else [found.relative()]
            if term.op.name in PRODUCTS and depth:  # a line is known not to fall
                parts = [np.where(found.span.lo >= 0, parts[0], np.nan)]
            drift = [laid_out(Bounded(F64, part + np.zeros(places.shape))) for part in parts]
    return _Step(term, layer.carrier, [laid_out(forced(v)) for v in others], drift)


def _after_sum(row: Proportions | None, step: _Step, carried: Bounded) -> Proportions | None:
    adds = step.term.op.name == "arith.addf"
    if step.drift:
        row = centred(carried, *(part.best for part in step.drift))
        return row.negated() if step.carrier and not adds else row
    if row is None or adds:
        return row and row.plus(step.others[0])
    other_less_carried = row.negated().plus(step.others[0])
    return other_less_carried if step.carrier else other_less_carried.negated()


def _after_product(row: Proportions | None, step: _Step, carried: Bounded) -> Proportions | None:
    if step.drift:
        return (row or Proportions().times(carried)).times_shared(step.drift[0].best)
    return row and row.times(step.others[0], divides=step.term.op.name == "arith.divf")


def _after_choice(row: Proportions, step: _Step) -> Proportions:
    """A minimum, a maximum or a select gives one of its operands."""
    if step.term.op.name != "arith.select":
        return row.or_else(step.others[0], np.True_)
    condition, other = step.others
    decided, picks_other = condition.known(), condition.best == (step.carrier == 2)
    return row.only(~(decided & picks_other)).or_else(other, ~decided)


def _after(
    row: Proportions | None, step: _Step, carried: Bounded, result: Bounded
) -> Proportions | None:
    """The proportions of `result`, which `step` made from `carried`."""
    name = step.term.op.name
    if name in (*SUMS, *PRODUCTS):
        row = (_after_sum if name in SUMS else _after_product)(row, step, carried)
    elif row and step.others:
        return _after_choice(row, step)
    if row is None:
        return None
    if row.other is not None:
        row = replace(row, other=step.term.function(*step.operands(row.other)))
    if name in ("arith.negf", "arith.extf"):
        return row.negated() if name == "arith.negf" else row
    if name == "arith.divf":  # the reciprocal may be rounded first
        row = row.rounded(result, flushes=False)
    return row.rounded(result)


def _rows(stack: Stack, steps: list[_Step], space: Shape, axes: Shape, index: Index) -> Accepted:
    shape = terms.extents(stack.softmax.shape if stack.softmax else space, index)

    def rows(value: Bounded) -> Bounded:
        return terms.rows_of(terms.cut(value, index), shape, axes)

    row = None
    if stack.softmax:
        accepted = stack.softmax.rows(index)
        if not steps:
            return accepted
        value, row = bounded_of(accepted, stack.softmax.dtype), proportions_of(accepted)
    else:
        value = rows(forced(stack.base))
    for whole in steps:
        others, drift = ([compacted(rows(v)) for v in side] for side in (whole.others, whole.drift))
        step = replace(whole, others=others, drift=drift)
        carried, value = value, step.term.function(*step.operands(value))
        row = _after(row, step, carried, value)
    return row.attached(accepted_of(value), value.dtype) if row else accepted_of(value)


def streamed(value: Lazy, result: int, calls: int) -> Iterator[Accepted] | None:
    """What is accepted for a result, if its rows have something in common."""
    if 0 in value.shape or not (stack := stack_of(value)):
        return None
    if stack.softmax:
        if stack.softmax.shape[0] != calls:
            return None
        space, axes, shape = stack.softmax.space, stack.softmax.axes, stack.softmax.shape
    else:
        first = stack.layers[0]
        assert isinstance(first.term, Mapped)
        space = shape = (calls, *first.term.shape[1:])
        axes = along(unbroadcast(first.term.operands[1 - first.carrier]).shape, space)
    with np.errstate(all="ignore"):
        steps = [
            _step(layer.term, stack, depth, shape, axes)
            for depth, layer in enumerate(stack.layers)
            if isinstance(layer.term, Mapped)
        ]
    view = replace(_undoing(stack.layers, shape), result=result, axes=tuple(a - 1 for a in axes))
    chunks = (_rows(stack, steps, space, axes, index) for index in terms.pieces(space, axes))
    return (replace(chunk, view=view) for chunk in chunks)
