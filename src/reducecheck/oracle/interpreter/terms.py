"""Values that are computed only when they are needed, and then a piece at a time.

The body of a linalg op is run once, on terms that stand for its whole iteration space. A reduction
can then see what it reduces (a product of two smaller operands is a matmul), and whatever is
computed stays small enough for the CPU's cache.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape
from reducecheck.errors import CannotCheck
from reducecheck.ir.model import Operation
from reducecheck.limits import Stopwatch
from reducecheck.oracle.chunks import CHUNK_ELEMENTS
from reducecheck.oracle.interpreter.values import Bounded, compacted, concatenated, identical

Index = tuple[slice, ...]
Axes = tuple[int | None, ...]  # for each axis, the axis of the source that it is, if any


@dataclass(eq=False)
class Term:
    """As in numpy, an axis that is 1 long is broadcast."""

    dtype: DType
    shape: Shape
    cache: Bounded | None = field(default=None, init=False)

    def compute(self) -> Bounded:
        return assembled(self.shape, (), lambda index: computed([self], index)[0], self.shape)

    def piece(self, index: Index) -> Bounded:
        return cut(forced(self), index)


Lazy = Bounded | Term


@dataclass(eq=False)
class Mapped(Term):
    """An elementwise op. Its operands have its rank."""

    op: Operation
    function: Callable[..., Bounded]
    operands: tuple[Lazy, ...]


@dataclass(eq=False)
class Accumulator(Term):
    """The running value of a reduction, which has a value only within one step."""

    def compute(self) -> Bounded:
        raise CannotCheck("a reduction uses its accumulator in an op that is not elementwise")


@dataclass(eq=False)
class Arranged(Term):
    """A term that is transposed or broadcast, or has gained or lost axes of 1."""

    source: Term
    axes: Axes

    def compute(self) -> Bounded:
        return _arrange(forced(self.source), self.axes).broadcast(self.shape)

    def piece(self, index: Index) -> Bounded:
        inner = [slice(None)] * len(self.source.shape)
        for axis, part in zip(self.axes, index, strict=True):
            if axis is not None:
                inner[axis] = part
        return _arrange(computed([self.source], tuple(inner))[0], self.axes)


def forced(value: Lazy) -> Bounded:
    if isinstance(value, Bounded):
        return value
    if value.cache is None:
        value.cache = value.compute()
    return value.cache


def cut(value: Bounded, index: Index) -> Bounded:
    every = slice(None)
    own = tuple(every if n == 1 else part for n, part in zip(value.shape, index, strict=True))
    return value if own.count(every) == len(own) else value[own]


def _arrange(value: Bounded, axes: Axes) -> Bounded:
    kept = [axis for axis in axes if axis is not None]
    order = kept + [axis for axis in range(len(value.shape)) if axis not in kept]
    shape = [1 if axis is None else value.shape[axis] for axis in axes]

    def move(array: Array) -> Array:
        return array.transpose(order).reshape(shape)

    return value.moved(move)


def arranged(value: Lazy, axes: Axes) -> Lazy:
    """Reorder the axes. Those left out must be 1 long; those that were broadcast become so."""
    if isinstance(value, Arranged):
        axes = tuple(None if axis is None else value.axes[axis] for axis in axes)
        value = value.source
    same = axes == tuple(range(len(value.shape)))
    if isinstance(value, Bounded):
        return compacted(value if same else _arrange(value, axes))
    shape = tuple(1 if axis is None else value.shape[axis] for axis in axes)
    return value if same else Arranged(value.dtype, shape, value, axes)


def broadcast(value: Lazy, shape: Shape) -> Lazy:
    if isinstance(value, Bounded):
        return value.broadcast(shape)
    if value.shape == shape:
        return value
    whole = (value, tuple(range(len(shape))))
    source, axes = (value.source, value.axes) if isinstance(value, Arranged) else whole
    return Arranged(value.dtype, shape, source, axes)


def padded(value: Lazy, rank: int) -> Lazy:
    have = len(value.shape)
    if isinstance(value, Bounded) or have == rank:
        return value.padded(rank) if isinstance(value, Bounded) else value
    return arranged(value, (*range(have), *[None] * (rank - have)))


def joint_shape(values: Sequence[Lazy]) -> Shape:
    shapes = {value.shape for value in values}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)


def same(one: Lazy, other: Lazy) -> bool:
    """Whether both are surely one value. Equal bounds would not show that."""
    if isinstance(one, Bounded) and isinstance(other, Bounded):
        return identical(one, other)
    if isinstance(one, Arranged) and isinstance(other, Arranged):
        return one.source is other.source and one.axes == other.axes
    return one is other


def distinct(values: Iterable[Lazy]) -> list[Lazy]:
    found: list[Lazy] = []
    for value in values:
        found += [] if any(same(value, other) for other in found) else [value]
    return found


def below(roots: Sequence[Lazy], stop: Callable[[Lazy], bool] = lambda _: False) -> list[Lazy]:
    """Everything that `roots` are made from, each value after its operands."""
    done: dict[Lazy, None] = {}
    stack = [(root, False) for root in roots]
    while stack:
        value, ready = stack.pop()
        if value in done:
            continue
        if ready or not isinstance(value, Mapped) or stop(value):
            done[value] = None
        else:
            stack += [(value, True), *((operand, False) for operand in value.operands)]
    return list(done)


def stateful_in(root: Lazy) -> set[Lazy]:
    """The accumulators that `root` is made from, and all in it that depends on them."""
    found: set[Lazy] = set()
    for value in below([root]):
        operands = value.operands if isinstance(value, Mapped) else ()
        if isinstance(value, Accumulator) or found.intersection(operands):
            found.add(value)
    return found


def computed(
    roots: Sequence[Lazy], index: Index, given: Mapping[Lazy, Bounded] | None = None
) -> list[Bounded]:
    """One piece of each root. `given` stands in for some of the values that they are made from."""
    known = dict(given or {})
    for value in below(roots, lambda v: v in known or getattr(v, "cache", None) is not None):
        if value in known:
            continue
        if isinstance(value, Bounded):
            known[value] = cut(value, index)
        elif value.cache is not None:
            known[value] = cut(value.cache, index)
        elif isinstance(value, Mapped):
            known[value] = value.function(*(known[operand] for operand in value.operands))
        else:
            known[value] = value.piece(index)
    return [known[root] for root in roots]


def pieces(shape: Shape, whole: Sequence[int], size: int = CHUNK_ELEMENTS) -> Iterator[Index]:
    """Cut `shape` into pieces of about `size` elements, in order, never across the `whole` axes."""
    cuts = [[slice(None)] for _ in shape]
    if math.prod(shape) > size:
        room = max(1, size // math.prod(shape[axis] for axis in whole))
        for axis in reversed(range(len(shape))):
            if axis not in whole:
                if shape[axis] > room:
                    cuts[axis] = [slice(at, at + room) for at in range(0, shape[axis], room)]
                room = max(1, room // shape[axis])
    stopwatch = Stopwatch()
    for index in itertools.product(*cuts):
        stopwatch.check()
        yield index


def extents(shape: Shape, index: Index) -> Shape:
    return tuple(len(range(n)[part]) for n, part in zip(shape, index, strict=True))


def rows_of(value: Bounded, shape: Shape, axes: Sequence[int]) -> Bounded:
    """Broadcast to `shape`, and lay out with one row for each position outside `axes`."""
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    flat = math.prod(shape[a] for a in kept), math.prod(shape[a] for a in axes)
    return value.broadcast(shape).moved(lambda a: a.transpose(*kept, *axes).reshape(flat))


def without(shape: Shape, axes: Sequence[int]) -> Shape:
    return tuple(1 if axis in axes else n for axis, n in enumerate(shape))


def assembled(
    shape: Shape,
    whole: Sequence[int],
    rule: Callable[[Index], Bounded],
    result: Shape,
    size: int = CHUNK_ELEMENTS,
) -> Bounded:
    """Apply `rule` to each piece of `shape`, and join what it gives, in order, as `result`."""
    parts = []
    for index in pieces(shape, whole, size):
        part = rule(index)
        if not whole:
            part = part.broadcast(extents(shape, index))
        parts.append(part)
    if len(parts) > 1:
        parts = [concatenated([part.reshaped([-1]) for part in parts], 0)]
    return parts[0] if parts[0].shape == result else parts[0].reshaped(result)
