"""All the generated inputs of a function, without the calls on which it is undefined."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.errors import CannotCheck
from reducecheck.generate.arguments.extents import ExtentSearch, Shapes
from reducecheck.generate.arguments.trace import Trace, trace
from reducecheck.generate.arguments.values import Values
from reducecheck.ir.model import Operation
from reducecheck.ir.types import shape_of
from reducecheck.oracle.interpreter import Judgement, UnknownOp

# Elements that the oracle may compute: at the main shapes, and at all the others together.
_WORK = 2**25
_MOST_CALLS = 16_384
_VARIED_CALLS = 64  # at each of the other shapes


@dataclass(frozen=True)
class GeneratedInputs:
    module: Operation
    program: Program
    judge: Callable[[Feed], Judgement]
    seed: int = 0

    @cached_property
    def _trace(self) -> Trace:
        ranks = [len(tensor.shape) for tensor in self.program.arguments]
        return trace(self.module, self.program.function, ranks)

    @cached_property
    def _static_shapes(self) -> list[tuple[int, ...]]:
        return [shape_of(value.type) for op in self.module.walk() for value in op.results]

    def _values(self, shapes: Shapes, index_limit: int = 1) -> Values:
        tensors = [replace(t, shape=s) for t, s in zip(self.program.arguments, shapes, strict=True)]
        return Values(tensors, self._trace, self.seed, index_limit)

    def _defined(self, shapes: Shapes) -> bool:
        ones = [
            np.ones(shape, t.dtype.numpy)
            for t, shape in zip(self.program.arguments, shapes, strict=True)
        ]
        try:
            self.judge(Feed.single(ones, ""))
        except UnknownOp:
            raise
        except CannotCheck:
            return False
        return True

    @cached_property
    def _shapes(self) -> list[Shapes]:
        reduced = {
            (p, a) for p, layouts in self._trace.reduced.items() for axes in layouts for a in axes
        }
        static = {extent for shape in self._static_shapes for extent in shape if extent > 0}
        search = ExtentSearch(self.program.arguments, reduced, static, self._defined)
        if not (found := list(search.shapes())):
            raise CannotCheck("no extents were found on which it is defined; pass --input")
        return found

    def _work(self, shapes: Shapes) -> int:
        """Estimate the elements that a call computes. A dynamic tensor counts as the arguments."""
        given = max(1, sum(map(math.prod, shapes)))
        tensors = filter(None, self._static_shapes)
        return given + sum(given if -1 in shape else math.prod(shape) for shape in tensors)

    def _index_limit(self, shapes: Shapes) -> int:
        """Find the largest extent below which indices keep the function defined."""
        known = {*self._trace.indexed_extents, *(n for shape in shapes for n in shape)}
        limits = {n // part for n in known for part in (1, 2)} | {n - 1 for n in known}
        for limit in (
            sorted((n for n in limits if n > 1), reverse=True) if self._trace.indices else ()
        ):
            with contextlib.suppress(CannotCheck):
                if not self.judge(self._values(shapes, limit).highest_indices()).undefined:
                    return limit
        return 1

    def _defined_calls(self, feed: Feed) -> Feed | None:
        return feed.without(self.judge(feed).undefined)

    def feeds(self) -> Iterator[Feed]:
        main, *others = self._shapes
        calls = min(_MOST_CALLS, _WORK // self._work(main))
        yield from self._feeds_at(main, calls)
        left = 4 * _WORK
        for shapes in others:
            if (cost := _VARIED_CALLS * self._work(shapes)) <= left and self._defined(shapes):
                left -= cost
                yield from self._feeds_at(shapes, _VARIED_CALLS)

    def _feeds_at(self, shapes: Shapes, calls: int) -> Iterator[Feed]:
        made = self._values(shapes, self._index_limit(shapes)).feeds(calls)
        return filter(None, map(self._defined_calls, made))

    def extent_of(self, feed: Feed) -> int:
        """Give the length of the rows that the first reduction of an argument folds."""
        for position, layouts in self._trace.reduced.items():
            shape = feed.arguments[position].shape[1:]
            return math.prod(shape[axis] for axis in next(iter(layouts)))
        return 0
