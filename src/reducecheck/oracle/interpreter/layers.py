"""Finds the ops that lead from a softmax, or from a row's statistic, up to a value.

Each of them has one operand that carries what the row has in common. The search starts at the
value, so that a product stays an ordinary term wherever nobody asks, as in the body of a matmul.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

from reducecheck.core.dtypes import Shape
from reducecheck.oracle.interpreter import terms
from reducecheck.oracle.interpreter.extremes import EXTREMES
from reducecheck.oracle.interpreter.rowwise import Rowwise
from reducecheck.oracle.interpreter.statistics import detach, is_statistic
from reducecheck.oracle.interpreter.terms import Arranged, Lazy, Mapped, Term, forced
from reducecheck.oracle.interpreter.waiting import Kept, Reshaped, kept, plain_name

_MOST_LAYERS = 48  # or a loop could pile them up
CASTS = ("arith.extf", "arith.truncf")
SUMS = ("arith.addf", "arith.subf")
PRODUCTS = ("arith.mulf", "arith.divf")
# By op, the operands that may carry.
_CARRIERS = {
    **dict.fromkeys([*CASTS, "arith.negf", "arith.divf"], (0,)),
    **dict.fromkeys([*SUMS, "arith.mulf", *EXTREMES], (0, 1)),
    "arith.select": (1, 2),
}


@dataclass(frozen=True)
class Layer:
    term: Term  # an elementwise op, or one that only moves elements
    carrier: int = 0  # which operand
    shares: bool = False  # its other operand is a statistic, which it spreads along rows


@dataclass(frozen=True)
class Stack:
    """`layers` are innermost first. Unless `base` is a `Rowwise`, the first of them shares."""

    base: Lazy
    layers: tuple[Layer, ...]

    def under(self, layer: Layer) -> Stack:
        return Stack(self.base, (*self.layers, layer))

    @property
    def softmax(self) -> Rowwise | None:
        starts_later = self.layers and self.layers[0].shares
        return self.base if isinstance(self.base, Rowwise) and not starts_later else None

    @property
    def only_centred(self) -> bool:
        """Whether it is x less a mean, and has at most been scaled and cast since."""
        if self.softmax or plain_name(self.layers[0].term) not in SUMS:
            return False
        scaling = ("", "arith.negf", *CASTS, *PRODUCTS)
        return all(not v.shares and plain_name(v.term) in scaling for v in self.layers[1:])


def unbroadcast(value: Lazy) -> Lazy:
    return terms.arranged(value, tuple(range(len(value.shape))))


def along(row: Shape, space: Shape) -> Shape:
    """The axes of `space` along which something of the shape `row` is broadcast."""
    return tuple(axis for axis in range(1, len(space)) if row[axis] == 1 and space[axis] > 1)


def _shares(term: Mapped, carrier: int) -> bool:
    if term.op.name not in (*SUMS, *PRODUCTS):
        return False
    other = term.operands[1 - carrier]
    return is_statistic(other) and bool(along(unbroadcast(other).shape, term.shape))


def stack_of(value: Lazy) -> Stack | None:
    """The ops between `value` and the nearest softmax or norm that it is made from, if any."""

    @cache
    def below(outer: Term, inner: Lazy, room: int) -> Stack | None:
        same_size = math.prod(inner.shape[1:]) == math.prod(outer.shape[1:])
        return search(inner, room - 1) if same_size and room else None

    def search(value: Lazy, room: int) -> Stack | None:
        if isinstance(value, Rowwise):
            return Stack(value, ())
        if isinstance(value, Arranged | Reshaped | Kept):
            found = below(value, value.source, room)
            return found and found.under(Layer(value))
        if not isinstance(value, Mapped):
            return None
        name, operands = plain_name(value), value.operands
        if name == "arith.mulf" and terms.same(*operands):
            return None
        for carrier in _CARRIERS.get(name, ()):
            if _shares(value, carrier):
                found = below(value, operands[carrier], room) if name in PRODUCTS else None
                start = found if found and found.only_centred else Stack(operands[carrier], ())
                return start.under(Layer(value, carrier, shares=True))
        for carrier in _CARRIERS.get(name, ()):
            if found := below(value, operands[carrier], room):
                return found.under(Layer(value, carrier))
        return None

    stack = search(value, _MOST_LAYERS)
    below.cache_clear()  # or it would keep the tensors alive until the next garbage collection
    return stack


def kept_on_record(term: Term) -> Lazy | None:
    """The term as one that later ops can look into, if it is a statistic or has a stack.

    All its other operands are computed, so that it keeps no earlier part of the program alive.
    """
    if not (stack := stack_of(term)):
        if not is_statistic(term):
            return None
        detach(term)
        return kept(term)
    for depth, layer in enumerate(stack.layers):
        if isinstance(layer.term, Mapped):
            operands = list(layer.term.operands)
            for at, operand in enumerate(operands):
                if at != layer.carrier and layer.shares:
                    detach(operand)
                    operands[at] = kept(operand)
                elif at != layer.carrier or (layer.shares and not depth):
                    operands[at] = forced(operand)
            layer.term.operands = tuple(operands)
    return kept(term)
