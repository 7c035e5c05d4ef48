"""Edits towards what every release reads: static shapes, old ops, and no optional attributes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from reducecheck.ir.attributes import DYNAMIC, Attribute
from reducecheck.ir.edit.build import (
    INDEX,
    SLICE_LISTS,
    integer_constant,
    integers,
    reshaped,
    with_attributes,
    with_ops,
)
from reducecheck.ir.edit.graph import Captured, Graph
from reducecheck.ir.edit.loops import MEMOIZED, as_generic, maps_of, reduces
from reducecheck.ir.model import Operation, module_of
from reducecheck.ir.types import shape_of

# For each op, how many of its operands are not extents, and the lists that the others fill.
_EXTENTS: dict[str, tuple[int, tuple[str, ...]]] = {
    "tensor.empty": (0, ()),
    "tensor.generate": (0, ()),
    "tensor.splat": (1, ()),
    "tensor.expand_shape": (1, ("static_output_shape",)),
    "tensor.pad": (1, ("static_low", "static_high")),
    "tensor.extract_slice": (1, SLICE_LISTS),
    "tensor.insert_slice": (2, SLICE_LISTS),
}
_HINTS = ("flow.tensor.tie_shape", "tensor.cast")
# Other named ops that do not reduce, such as linalg.add and linalg.map, have come, gone or changed.
_LASTING = ("linalg.generic", "linalg.fill", "linalg.transpose", "linalg.broadcast", "linalg.copy")
_USUAL_MAPS = {
    "linalg.matmul": [(0, 2), (2, 1), (0, 1)],
    "linalg.batch_matmul": [(0, 1, 3), (0, 3, 2), (0, 1, 2)],
}
_PROMISES = ("overflowFlags", "isExact", "nonNeg")


def _folded(op: Operation, captured: Captured) -> Operation:
    if op.name not in _EXTENTS:
        return op
    own, lists = _EXTENTS[op.name]
    numbers = (int(captured[value.name]) for value in op.operands[own:])
    texts = {
        name: integers([next(numbers) if n == DYNAMIC else n for n in op.get(name)])
        for name in lists
    }
    if op.attribute("operandSegmentSizes"):
        texts["operandSegmentSizes"] = integers([1] * own + [0] * len(lists), "i32")
    return replace(with_attributes(op, **texts), operands=op.operands[:own])


def static(graph: Graph, captured: Captured) -> Iterator[Graph]:
    """Propose the function with every extent and offset as it was in the captured call."""
    sized = [v for v in graph.values if v.type == INDEX or -1 in shape_of(v.type)]
    if not sized or any(value.name not in captured for value in sized):
        return
    new = {value.name: reshaped(value, captured[value.name].shape) for value in sized}
    ops = []
    for op in graph.ops:
        if op.name in _HINTS:
            new[op.results[0].name] = new.get(op.operands[0].name, op.operands[0])
        elif op.results and all(value.type == INDEX for value in op.results):
            ops += [integer_constant(value, int(captured[value.name])) for value in op.results]
        else:
            ops.append(_folded(op, captured))
    yield graph.rewritten(ops, new)


def is_young(op: Operation) -> bool:
    """Tell whether some releases cannot read a named op."""
    if op.name in _USUAL_MAPS:
        return [each.picked for each in maps_of(op) or ()] not in ([], _USUAL_MAPS[op.name])
    named = op.name.startswith("linalg.") and bool(op.regions) and op.name not in _LASTING
    return op.name == "linalg.contract" or (named and not reduces(op))


def optional(op: Operation) -> list[str]:
    """Name the attributes that an op of linalg or arith means the same without."""
    if not op.name.startswith(("linalg.", "tensor.", "arith.", "math.")):
        return []
    promises = [n for n in _PROMISES if n in op.properties and "none" not in op.properties[n].text]
    return [*(name for name in op.attributes if name != MEMOIZED), *promises]


def _plainer(op: Operation) -> list[Operation]:
    def kept(attributes: Mapping[str, Attribute]) -> dict[str, Attribute]:
        return {name: value for name, value in attributes.items() if name not in optional(op)}

    if is_young(op) and (maps := maps_of(op)):
        op = as_generic(op, maps)
    return [replace(op, properties=kept(op.properties), attributes=kept(op.attributes))]


def without_module_attributes(graph: Graph) -> Graph:
    return replace(graph, surroundings=replace(graph.surroundings, properties={}, attributes={}))


def _needed_attributes(graph: Graph) -> dict[str, Attribute]:
    """Keep the opset of ONNX ops. Without it they fail with what looks like a real import error."""
    if all(op.name != "torch.operator" for op in graph.ops):
        return {}
    return {name: a for name, a in graph.attributes.items() if name.startswith("torch.onnx_meta.")}


def plainer(graph: Graph) -> Iterator[Graph]:
    bare = without_module_attributes(graph)
    plain = replace(bare, ops=with_ops(module_of(graph.ops), _plainer).body.operations)
    yield from (replace(plain, attributes=_needed_attributes(graph)), plain, bare)
