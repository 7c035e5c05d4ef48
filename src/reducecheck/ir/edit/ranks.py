"""Drops axes of length 1."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from reducecheck.ir.affine import AffineMap, Binary, Dim, Expr
from reducecheck.ir.constants import array_of, constant_of
from reducecheck.ir.edit.axes import RESHAPES, SLICES, Axes, Axis, big_and_small, loops_of
from reducecheck.ir.edit.build import (
    INDEX,
    SLICE_LISTS,
    Unfit,
    integer_constant,
    integers,
    listed,
    reshaped,
    with_attributes,
    with_body,
)
from reducecheck.ir.edit.graph import Captured, Graph
from reducecheck.ir.edit.loops import ALONG_A_DIMENSION
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.types import shape_of

T = TypeVar("T")


@dataclass(frozen=True)
class _Drop:
    graph: Graph
    gone: set[Axis]

    def _kept(self, name: str, items: Sequence[T]) -> list[T]:
        return [item for at, item in enumerate(items) if (name, at) not in self.gone]

    def _moved(self, name: str, position: int) -> int:
        if (name, position) in self.gone:
            raise Unfit
        return len(self._kept(name, range(position)))

    def _positions(self, name: str, positions: Sequence[int]) -> list[int]:
        return [self._moved(name, at) for at in positions if (name, at) not in self.gone]

    def _value(self, value: Value) -> Value:
        return reshaped(value, self._kept(value.name, shape_of(value.type)))

    def _expr(self, loops: str, expr: Expr) -> Expr:
        if isinstance(expr, Binary):
            return Binary(
                expr.operator, self._expr(loops, expr.left), self._expr(loops, expr.right)
            )
        if isinstance(expr, Dim):
            return (
                0 if (loops, expr.position) in self.gone else Dim(self._moved(loops, expr.position))
            )
        return expr

    def _generic(self, op: Operation) -> Operation:
        loops = loops_of(op)
        kinds = self._kept(loops, op.get("iterator_types"))
        maps = (
            AffineMap(
                len(kinds), tuple(self._expr(loops, e) for e in self._kept(v.name, m.results))
            )
            for v, m in zip(op.operands, op.get("indexing_maps"), strict=True)
        )
        body = []
        for inner in op.body.operations:
            if inner.name != "linalg.index":
                body += self._ops(inner)
            elif (loops, inner.get("dim")) in self.gone:
                body.append(integer_constant(inner.results[0], 0))
            else:
                body.append(with_attributes(inner, dim=self._moved(loops, inner.get("dim"))))
        iterators = listed(f"#linalg.iterator_type<{kind.parameters[0]}>" for kind in kinds)
        return with_attributes(
            with_body(op, body), indexing_maps=listed(maps), iterator_types=iterators
        )

    def _reshape(self, op: Operation) -> Operation:
        big, small = big_and_small(op)
        sizes, spare = list[int](), 0  # axes of 1 whose group is gone join the next group
        for at, group in enumerate(op.get("reassociation")):
            spare += len(self._positions(big.name, group))
            if (small.name, at) not in self.gone:
                sizes, spare = [*sizes, spare], 0
        sizes[-1:] = [size + spare for size in sizes[-1:]]
        ends = itertools.pairwise(itertools.accumulate(sizes, initial=0))
        op = with_attributes(op, reassociation=[list(range(*pair)) for pair in ends])
        return self._lists(op, big, ["static_output_shape"])

    def _lists(self, op: Operation, value: Value, names: Sequence[str]) -> Operation:
        own = {name: op.get(name) for name in names if op.attribute(name)}
        texts = {name: integers(self._kept(value.name, items)) for name, items in own.items()}
        return with_attributes(op, **texts)

    def _op(self, op: Operation) -> Operation:
        first = (*op.operands, *op.results)[0]
        if op.name == "linalg.generic":
            return self._generic(op)
        if op.name in RESHAPES:
            return self._reshape(op)
        if op.name in SLICES:
            return self._lists(op, big_and_small(op)[0], SLICE_LISTS)
        if op.name == "tensor.pad":
            op = with_body(op, op.body.operations, self._kept(first.name, op.body.arguments))
            return self._lists(op, first, ["static_low", "static_high"])
        if op.name == "tensor.extract":
            return replace(op, operands=(first, *self._kept(first.name, op.operands[1:])))
        if op.name == "arith.constant" and (small := self._value(first)) != first:
            values = array_of(op.properties["value"]).reshape(shape_of(small.type))
            return with_attributes(op, value=constant_of(values, small.type))
        if op.name == "tensor.concat" or op.name in ALONG_A_DIMENSION:
            name = "dim" if op.name == "tensor.concat" else "dimension"
            return with_attributes(op, **{name: self._moved(first.name, op.get(name))})
        if op.name == "linalg.transpose":
            order = self._positions(first.name, op.get("permutation"))
            return with_attributes(op, permutation=integers(order))
        if op.name in ("linalg.reduce", "linalg.broadcast"):
            along = self._positions(loops_of(op), op.get("dimensions"))
            return with_attributes(op, dimensions=integers(along))
        return op

    def _ops(self, op: Operation) -> list[Operation]:
        if op.name == "tensor.dim" and (maker := self.graph.makers.get(op.operands[1].name)):
            position = self._moved(op.operands[0].name, maker.get("value", 0))
            axis = Value(f"{op.results[0].name}_{position}", INDEX)
            if position != maker.get("value", 0):
                edited = replace(op, operands=(op.operands[0], axis))
                return [integer_constant(axis, position), edited]
        return [self._op(op) if op.results else op]

    def applied(self) -> Graph:
        graph = self.graph
        new, ops = {value.name: self._value(value) for value in graph.values}, []
        for op in graph.ops:
            if (
                op.name in RESHAPES
                and new[op.operands[0].name].type == new[op.results[0].name].type
            ):
                new[op.results[0].name] = new[op.operands[0].name]
            else:
                ops += self._ops(op)
        inputs = graph.inputs and {
            name: values.reshape(self._kept(name, values.shape))
            for name, values in graph.inputs.items()
        }
        return replace(graph, inputs=inputs).rewritten(ops, new)


def lower_ranks(graph: Graph, captured: Captured) -> Iterator[Graph]:
    """Propose the function without all its axes of 1, and then without each class of them."""
    axes = Axes(graph, captured)
    classes = [axes.members(axis) for axis in axes.free() if axes.extents[axis] == 1]
    for gone in [set().union(*classes), *classes] if classes else []:
        with contextlib.suppress(Unfit):
            yield _Drop(graph, gone).applied()
