"""Simplifies a linalg.generic, to fewer ops in its body, fewer inputs and fewer results."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from reducecheck.ir.edit.build import (
    integers,
    listed,
    substituted,
    used_by,
    with_attributes,
    with_body,
    without_dead,
)
from reducecheck.ir.edit.graph import Graph
from reducecheck.ir.edit.loops import reduces
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.types import ShapedType, element_of, tensor_of

_CASTS = ("arith.extf", "arith.truncf", "arith.extsi", "arith.trunci", "arith.sitofp")


def _without_operands(op: Operation, gone: Collection[int]) -> Operation:
    """Drop inputs, or outputs together with their results."""
    inputs = len(op.operands) - len(op.results)
    kept = [at for at in range(len(op.operands)) if at not in gone]
    outs = [at - inputs for at in kept if at >= inputs]
    *inner, end = op.body.operations
    end = replace(end, operands=tuple(end.operands[at] for at in outs))
    op = with_attributes(
        with_body(op, without_dead([*inner, end]), (op.body.arguments[at] for at in kept)),
        indexing_maps=listed(op.get("indexing_maps")[at] for at in kept),
        operandSegmentSizes=integers([len(kept) - len(outs), len(outs)], "i32"),
    )
    operands, results = (op.operands[at] for at in kept), (op.results[at] for at in outs)
    return replace(op, operands=tuple(operands), results=tuple(results))


def _unread(op: Operation) -> list[int]:
    read, inputs = set(used_by(op)), len(op.operands) - len(op.results)
    return [at for at in range(inputs) if op.body.arguments[at] not in read]


def _shorter(op: Operation) -> Iterator[Operation]:
    """Propose each op of the body replaced by an input's element, or by one of its operands.

    A reduction keeps its combiner. Without one it is no program that anybody would write.
    """
    elements = op.body.arguments[: len(op.operands) - len(op.results)]
    accumulated = set(op.body.arguments[len(elements) :] if reduces(op) else ())
    for inner in op.body.operations:
        if accumulated.intersection(inner.operands):
            accumulated.update(inner.results)
    for inner in reversed([o for o in op.body.operations if accumulated.isdisjoint(o.results)]):
        for source in dict.fromkeys([*elements[:1], *inner.operands]):
            if len(inner.results) == 1 and source.type == inner.results[0].type:
                others = (other for other in op.body.operations if other is not inner)
                ops = without_dead(substituted(others, {inner.results[0].name: source}))
                yield with_body(op, ops)


def _simpler(graph: Graph, op: Operation) -> Iterator[Operation]:
    inputs = len(op.operands) - len(op.results)
    for at, result in enumerate(op.results):
        if len(op.results) > 1 and result.name not in graph.users and result not in graph.results:
            yield _without_operands(op, [inputs + at])
    for edited in (*_shorter(op), op):
        if unread := _unread(edited):  # it may be all that gives a loop its extent
            yield _without_operands(edited, unread)
        if edited is not op:
            yield edited


def _precast(graph: Graph, op: Operation) -> Iterator[Graph]:
    """Propose an argument in the type that the body casts it to."""
    for cast in op.body.operations:
        if cast.name not in _CASTS or cast.operands[0] not in op.body.arguments:
            continue
        element, wide = cast.operands[0], cast.results[0]
        source = op.operands[op.body.arguments.index(element)]
        if source in graph.arguments and isinstance(source.type, ShapedType):
            passed = Value(source.name, replace(source.type, element=element_of(wide.type)))
            edited = with_body(op, (other for other in op.body.operations if other is not cast))
            new = {source.name: passed, element.name: wide}
            small = graph.rewritten((edited if o is op else o for o in graph.ops), new)
            if small.inputs and (tensor := tensor_of(passed.type)):
                values = tensor.dtype.cast(small.inputs[source.name])
                small = replace(small, inputs={**small.inputs, source.name: values})
            yield small


def simpler_bodies(graph: Graph) -> Iterator[Graph]:
    for op in graph.ops:
        if op.name == "linalg.generic" and op.results:
            for edited in _simpler(graph, op):
                yield graph.rewritten(edited if other is op else other for other in graph.ops)
            yield from _precast(graph, op)
