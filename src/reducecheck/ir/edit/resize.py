"""Shortens axes. Inputs and constants are sliced, so that their values survive."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.ir.attributes import DYNAMIC
from reducecheck.ir.constants import array_of, constant_of
from reducecheck.ir.edit.axes import (
    SLICES,
    Axes,
    Axis,
    Extents,
    big_and_small,
    index_chain,
    sliced_axes,
)
from reducecheck.ir.edit.build import (
    integer_constant,
    integers,
    reshaped,
    with_attributes,
    with_body,
)
from reducecheck.ir.edit.graph import Captured, Graph
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.types import ShapedType, shape_of

_ALL_AT_ONCE = (2, 3, 5, 17, 33)  # the last two leave one element over after 16 or 32 lanes


@dataclass(frozen=True)
class _Resize:
    graph: Graph
    axes: Axes
    extents: Extents
    focus: Mapping[Axis, int]  # a position to keep, for some classes
    share: float  # for the others, where the kept part lies: 0 at the start, 1 at the end

    def _old_and_new(self, axis: Axis) -> tuple[int, int]:
        leader = self.axes.leader(axis)
        return self.axes.extents[leader], self.extents[leader]

    def _shape(self, value: Value) -> list[int]:
        own = zip(self.axes.of(value), shape_of(value.type), strict=True)
        return [n if n < 0 else self._old_and_new(axis)[1] for axis, n in own]

    def _sliced(self, value: Value, values: Array) -> Array:
        index: list[Any] = []
        for axis in self.axes.of(value):
            old, new = self._old_and_new(axis)
            wanted = self.focus.get(self.axes.leader(axis))
            start = round(self.share * (old - new)) if wanted is None else max(0, wanted - new + 1)
            index.append(slice(start, start + new))
        return np.array(values[tuple(index)])

    def _slice(self, op: Operation) -> Operation:
        big, small = big_and_small(op)
        sizes, offsets = list(op.get("static_sizes")), list(op.get("static_offsets"))
        for at, extent in zip(sliced_axes(op), self._shape(small), strict=False):
            sizes[at] = DYNAMIC if extent < 0 else extent
        for at, stride in enumerate(op.get("static_strides")):
            if DYNAMIC not in (sizes[at], offsets[at], stride):
                room = self._old_and_new((big.name, at))[1] - 1 - (sizes[at] - 1) * stride
                offsets[at] = min(offsets[at], room)
        return with_attributes(op, static_sizes=integers(sizes), static_offsets=integers(offsets))

    def _gathers(self, op: Operation) -> Operation:
        """Where an index is flipped, clamped or wrapped by an axis's extent, use the new one."""
        scope = {v.name: o for o in (*self.graph.ops, *op.body.operations) for v in o.results}
        edits: dict[Operation, tuple[Operation, ...]] = {}
        for extract in (o for o in op.body.operations if o.name == "tensor.extract"):
            source, *indices = extract.operands
            for axis, index in zip(self.axes.of(source), indices, strict=True):
                old, new = self._old_and_new(axis) if source in self.graph.values else (0, 0)
                for inner in index_chain(op, index) if old != new else ():
                    for at, operand in enumerate(inner.operands):
                        maker = scope.get(operand.name)
                        number = maker.get("value") if maker and not maker.operands else None
                        if number in (old, old - 1) and inner.name.startswith("arith."):
                            own = Value(f"{inner.results[0].name}_{new}", operand.type)
                            operands = (*inner.operands[:at], own, *inner.operands[at + 1 :])
                            constant = integer_constant(own, number - old + new)
                            edits[inner] = constant, replace(inner, operands=operands)
        if not edits:
            return op
        return with_body(op, (new for o in op.body.operations for new in edits.get(o, (o,))))

    def _op(self, op: Operation) -> Operation:
        if op.name in SLICES:
            return self._slice(op)
        if op.name == "linalg.generic":
            return self._gathers(op)
        if op.name == "tensor.expand_shape":
            shape = [DYNAMIC if n < 0 else n for n in self._shape(op.results[0])]
            return with_attributes(op, static_output_shape=integers(shape))
        if op.name == "arith.constant" and isinstance(op.results[0].type, ShapedType):
            result = op.results[0]
            if tuple(shape := self._shape(result)) != shape_of(result.type):
                values = self._sliced(result, array_of(op.properties["value"]))
                return with_attributes(op, value=constant_of(values, reshaped(result, shape).type))
        return op

    def applied(self) -> Graph:
        graph = self.graph
        new = {value.name: reshaped(value, self._shape(value)) for value in graph.values}
        inputs = graph.inputs and {
            value.name: self._sliced(value, graph.inputs[value.name]) for value in graph.arguments
        }
        return replace(graph, inputs=inputs).rewritten(map(self._op, graph.ops), new)


def _ladder(extent: int) -> list[int]:
    """List lengths below `extent`: the smallest, then those at and just past a power of two."""
    powers = [2**power for power in range(extent.bit_length())]
    rungs = {1, 2, 3, extent // 2, -(-extent // 2), *powers, *(n + 1 for n in powers)}
    return sorted(n for n in rungs if 0 < n < extent)


def _at_most(axes: Axes, limit: int, start: Extents) -> Extents:
    for axis in axes.free():
        for extent in range(limit, min(start[axis], 2 * limit + 2)):
            if solved := axes.solved(start, axis, extent):
                start = solved
                break
    return start


def _shorter_extents(axes: Axes, focus: Mapping[Axis, int]) -> Iterator[Extents]:
    single = axes.extents
    for axis in sorted(focus.keys() - axes.pinned):
        single = axes.solved(single, axis, 1) or single
    yield from (_at_most(axes, limit, single) for limit in _ALL_AT_ONCE)
    yield single
    yield from (_at_most(axes, limit, axes.extents) for limit in _ALL_AT_ONCE if focus)
    for axis in axes.free():
        ladder = (axes.solved(axes.extents, axis, n) for n in _ladder(axes.extents[axis]))
        yield from filter(None, ladder)


def shorter(graph: Graph, captured: Captured, wrong: Mapping[Axis, int]) -> Iterator[Graph]:
    """Propose shorter axes: all at once, then each alone. `wrong` places an element to keep."""
    axes = Axes(graph, captured)
    focus = dict(sorted((axes.leader(axis), position) for axis, position in wrong.items()))
    for extents in _shorter_extents(axes, focus):
        if extents != axes.extents:
            for share in (1.0, 0.0) if graph.inputs else (0.0,):
                yield _Resize(graph, axes, extents, focus, share).applied()
