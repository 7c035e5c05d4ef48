"""Terms that outlive the op that made them, so that a later op can see what they are."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from reducecheck.core.dtypes import Shape
from reducecheck.oracle.interpreter.rounding import fastmath
from reducecheck.oracle.interpreter.terms import Arranged, Lazy, Mapped, Term, forced
from reducecheck.oracle.interpreter.values import Bounded


@dataclass(eq=False)
class Folded(Term):
    """The result of a fold. It has the rank of what it folds, and is 1 long on `axes`."""

    part: Lazy | None  # what it folds; None if it cannot be part of a softmax
    init: Lazy
    axes: Shape
    work: Callable[[], Bounded] | None

    def compute(self) -> Bounded:
        assert self.work
        work, self.work = self.work, None
        return work()


class Total(Folded):
    """A sum of floats. Its `part` is exp(x - shift), which it adds to zero."""


class Peak(Folded):
    """A maximum of floats. Its `init` is exact, and loses to a number if it is NaN."""


@dataclass(eq=False)
class Reshaped(Term):
    source: Term

    def compute(self) -> Bounded:
        return forced(self.source).reshaped(self.shape)


@dataclass(eq=False)
class Kept(Term):
    """Elementwise ops that stay on record. The first op that reads them computes them, once."""

    source: Term

    def compute(self) -> Bounded:
        return forced(self.source)


def kept(term: Lazy) -> Lazy:
    """Wrap the ops in a `Kept`. A broadcast stays outside it, where later ops can see it."""
    if isinstance(term, Arranged) and isinstance(source := kept(term.source), Kept):
        return Arranged(term.dtype, term.shape, source, term.axes)
    return Kept(term.dtype, term.shape, term) if isinstance(term, Mapped) else term


def plain_name(value: Lazy) -> str:
    """The name of an elementwise op that only rounds: it has no fastmath, and cannot saturate."""
    if not isinstance(value, Mapped) or not value.dtype.is_float or value.dtype.width == 8:
        return ""
    return "" if fastmath(value.op) - {"contract"} else value.op.name
