"""Works out which extents of a function must change together.

Axes that must be equal are joined into a class. Windows, pads, slices and reshapes relate one
class to others. An op that is not known here pins every axis that it touches.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from reducecheck.ir.affine import AffineMap, Dim, Expr, dims_in, is_linear, value_of
from reducecheck.ir.attributes import DYNAMIC
from reducecheck.ir.edit.build import used_by
from reducecheck.ir.edit.graph import Captured, Graph
from reducecheck.ir.edit.loops import maps_of
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.types import shape_of

Axis = tuple[str, int]  # a value's name, or an op's `loops_of`, and a position
Extents = Mapping[Axis, int]  # for the leader of each class

RESHAPES = ("tensor.collapse_shape", "tensor.expand_shape")
SLICES = ("tensor.extract_slice", "tensor.insert_slice")
_ANY_SHAPE = (
    "arith.constant", "tensor.empty", "tensor.splat", "tensor.generate", "tensor.dim",
    "tensor.extract",
)  # fmt: skip


@dataclass(frozen=True)
class _Relation:
    axes: tuple[Axis, ...]
    gap: Callable[..., int]  # of their extents; linear in each, and zero when all is well
    loose: bool = False  # a positive gap is allowed too


def loops_of(op: Operation) -> str:
    return f"loops of {op.results[0].name}"


def big_and_small(op: Operation) -> tuple[Value, Value]:
    """Give the two sides of a slice or a reshape, the one with all the axes first."""
    if op.name in ("tensor.extract_slice", "tensor.collapse_shape"):
        return op.operands[0], op.results[0]
    return op.results[0], op.operands[0]


def sliced_axes(op: Operation) -> list[int]:
    """Give the axis of the whole behind each axis of a slice, which may leave out axes of 1."""
    sizes, kept = op.get("static_sizes"), list[int]()
    shape = shape_of(big_and_small(op)[1].type)
    for axis, size in enumerate(sizes):
        if len(kept) < len(shape) and shape[len(kept)] == (-1 if size == DYNAMIC else size):
            kept.append(axis)
    return kept


def index_chain(op: Operation, index: Value) -> Iterator[Operation]:
    """Yield the ops of a body from which an index is computed."""
    needed = {index.name}
    for inner in reversed(op.body.operations):
        if any(value.name in needed for value in inner.results):
            yield inner
            if inner.name != "tensor.extract":
                needed.update(value.name for value in inner.operands)


class Axes:
    def __init__(self, graph: Graph, captured: Captured) -> None:
        self._extent: dict[Axis, int] = {}
        self._leaders: dict[Axis, Axis] = {}
        self._relations: list[_Relation] = []
        self._pins: list[Axis] = []
        for value in graph.values:
            shape = captured[value.name].shape if value.name in captured else shape_of(value.type)
            self._extent.update(zip(self.of(value), shape, strict=False))
        self._pins += [axis for axis, extent in self._extent.items() if extent < 1]
        for op in graph.ops:
            self._relate(op)
        self.extents: Extents = {self.leader(axis): n for axis, n in self._extent.items()}
        self.pinned = set(map(self.leader, self._pins))

    @staticmethod
    def of(value: Value) -> list[Axis]:
        return [(value.name, axis) for axis in range(len(shape_of(value.type)))]

    def leader(self, axis: Axis) -> Axis:
        while axis in self._leaders:
            axis = self._leaders[axis]
        return axis

    def members(self, leader: Axis) -> set[Axis]:
        return {axis for axis in self._extent if self.leader(axis) == leader}

    def free(self) -> list[Axis]:
        """List the classes that may change, the longest first."""
        return sorted(self.extents.keys() - self.pinned, key=lambda a: (-self.extents[a], a))

    def solved(self, start: Extents, axis: Axis, extent: int) -> Extents | None:
        """Shorten one class, and others as far as that forces them to."""
        extents, settled = {**start, axis: extent}, {axis, *self.pinned}

        def gap(relation: _Relation, trial: Extents) -> int:
            found = relation.gap(*(trial[self.leader(own)] for own in relation.axes))
            return min(found, 0) if relation.loose and trial is extents else found

        while broken := next((r for r in self._relations if gap(r, extents)), None):
            for other in (a for a in map(self.leader, broken.axes) if a not in settled):
                at_0, at_1 = (gap(broken, {**extents, other: n}) for n in (0, 1))
                n, rest = divmod(at_0, at_0 - at_1) if at_0 != at_1 else (0, 0)
                if 1 <= n < extents[other] and (broken.loose or not rest):
                    extents[other] = n
                    settled.add(other)
                    break
            else:
                return None
        return extents

    def _tie(self, *axes: Axis) -> None:
        first, *others = dict.fromkeys(map(self.leader, axes))
        self._leaders.update(dict.fromkeys(others, first))

    def _tie_values(self, values: Iterable[Value]) -> None:
        for axes in zip(*filter(None, map(self.of, values)), strict=False):
            self._tie(*axes)

    def _sum(self, total: Axis, parts: Sequence[Axis], weights: Sequence[int]) -> None:
        """Require that the total changes by the weighted change of its parts."""

        def excess(whole: int, *own: int) -> int:
            return whole - sum(weight * n for weight, n in zip(weights, own, strict=True))

        usual = excess(*(self._extent[axis] for axis in (total, *parts)))
        self._relations.append(_Relation((total, *parts), lambda *n: excess(*n) - usual))

    def _relate(self, op: Operation) -> None:
        values = [*op.operands, *op.results]
        if op.results and (maps := maps_of(op)):
            self._structured(op, maps)
        elif op.name in RESHAPES:
            self._reshape(op)
        elif op.name in SLICES:
            self._slice(op)
        elif op.name in ("tensor.pad", "tensor.concat"):
            self._joined(op)
        elif op.name == "tensor.cast" or op.name.startswith(("arith.", "math.")):
            self._tie_values(values)
        elif op.name not in _ANY_SHAPE:
            self._pins += [
                a for v in (*used_by(op), *values) for a in self.of(v) if a in self._extent
            ]

    def _structured(self, op: Operation, maps: Sequence[AffineMap]) -> None:
        loops = [(loops_of(op), loop) for loop in range(maps[0].dims)]
        pairs: list[tuple[Axis, Expr]] = [
            pair
            for value, own in zip(op.operands, maps, strict=True)
            for pair in zip(self.of(value), own.results, strict=False)
        ]
        for axis, expr in pairs:
            if isinstance(expr, Dim):
                self._extent[loops[expr.position]] = self._extent[axis]
                self._tie(axis, loops[expr.position])
        for axis, expr in pairs:
            if not isinstance(expr, Dim):
                self._window(axis, expr, loops)
        for pair in zip(op.results, op.operands[-len(op.results) :], strict=False):
            self._tie_values(pair)
        for inner in op.body.operations if op.regions else ():
            if inner.name == "tensor.extract":
                self._gather(op, inner, loops)

    def _window(self, axis: Axis, expr: Expr, loops: Sequence[Axis]) -> None:
        used = sorted(dims_in(expr))
        own = [loops[loop] for loop in used if loops[loop] in self._extent]
        if is_linear(expr) and len(own) == len(used):
            origin = value_of(expr, [0] * len(loops))
            steps = [
                value_of(expr, [int(n == k) for n in range(len(loops))]) - origin for k in used
            ]
            if min(steps, default=1) > 0:
                self._sum(axis, own, steps)
                return
        self._pins += [axis, *own]

    def _gather(self, op: Operation, extract: Operation, loops: Sequence[Axis]) -> None:
        """Tie an axis to the one loop that it is read along, if the two have the same length."""
        for axis, index in zip(self.of(extract.operands[0]), extract.operands[1:], strict=True):
            along = {o.get("dim") for o in index_chain(op, index) if o.name == "linalg.index"}
            if len(along) == 1 and axis in self._extent:
                loop = loops[along.pop()]
                if self._extent.get(loop) == self._extent[axis]:
                    self._tie(axis, loop)

    def _reshape(self, op: Operation) -> None:
        big, small = map(self.of, big_and_small(op))
        for whole, group in zip(small, op.get("reassociation"), strict=True):
            parts = [big[at] for at in group if self._extent[big[at]] != 1] or [big[group[0]]]
            if len(parts) == 1:
                self._tie(whole, *parts)
            else:
                self._relations.append(_Relation((whole, *parts), lambda n, *p: n - math.prod(p)))

    def _slice(self, op: Operation) -> None:
        big, small = map(self.of, big_and_small(op))
        if op.name == "tensor.insert_slice":
            self._tie_values([op.operands[1], op.results[0]])
        for part, at in zip(small, sliced_axes(op), strict=False):
            stride = max(1, op.get("static_strides")[at])
            if self._extent[part] == self._extent[big[at]]:
                self._tie(big[at], part)
            else:

                def room(n: int, whole: int, stride: int = stride) -> int:
                    return whole - 1 - (n - 1) * stride

                self._relations.append(_Relation((part, big[at]), room, loose=True))

    def _joined(self, op: Operation) -> None:
        sources = op.operands if op.name == "tensor.concat" else op.operands[:1]
        for at, total in enumerate(self.of(op.results[0])):
            parts = [(source.name, at) for source in sources]
            if at == op.get("dim") or self._extent[parts[0]] != self._extent[total]:
                self._sum(total, parts, [1] * len(parts))
            else:
                self._tie(total, *parts)
