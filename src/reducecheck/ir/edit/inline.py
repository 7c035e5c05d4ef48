"""Turns a function of a module into a graph, with its calls inlined and without IREE's ABI."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from reducecheck.core.dtypes import Array
from reducecheck.ir.attributes import Attribute
from reducecheck.ir.edit.build import INDEX, Unfit, integer_constant, with_body
from reducecheck.ir.edit.graph import Graph
from reducecheck.ir.model import FUNCTIONS, Block, Operation, Region, Value

_CALLS = ("func.call", "util.call")
_MOST_DEPTH = 20  # of calls that are inlined, so that recursion ends
_PASS_THROUGH = ("hal.tensor.export", "hal.tensor.barrier", "hal.tensor.alias")
_OF_THE_ABI = ("iree.abi.", "iree.reflection", "inlining_policy")
_OF_THE_SIGNATURE = ("function_type", "sym_name", "sym_visibility", "arg_attrs", "res_attrs")


def _has_one_block(op: Operation | None) -> bool:
    return op is not None and op.name in FUNCTIONS and len(op.regions[0].blocks) == 1


class _Copier:
    """Copies ops, and gives every value a new name."""

    def __init__(self, symbols: Mapping[str, Operation]) -> None:
        self._symbols, self._numbers = symbols, itertools.count()

    def define(self, values: Sequence[Value], scope: dict[str, Value]) -> tuple[Value, ...]:
        scope.update({v.name: Value(f"%v{next(self._numbers)}", v.type) for v in values})
        return tuple(scope[value.name] for value in values)

    def _region(self, region: Region, scope: dict[str, Value], depth: int) -> Region:
        return Region(
            tuple(
                Block(self.define(b.arguments, scope), (*self.ops(b, scope, depth),), b.label)
                for b in region.blocks
            )
        )

    def ops(self, block: Block, scope: dict[str, Value], depth: int = 0) -> Iterator[Operation]:
        for op in block.operations:
            if any(value.name not in scope for value in op.operands):
                raise Unfit
            operands = tuple(scope[value.name] for value in op.operands)
            callee = self._symbols.get(op.get("callee").path[0]) if op.name in _CALLS else None
            if callee and _has_one_block(callee) and depth < _MOST_DEPTH:
                own = dict(zip((v.name for v in callee.body.arguments), operands, strict=True))
                *inlined, end = self.ops(callee.body, own, depth + 1)
                yield from inlined
                scope.update(zip((v.name for v in op.results), end.operands, strict=True))
            else:
                regions = tuple(self._region(region, scope, depth) for region in op.regions)
                results = self.define(op.results, scope)
                yield replace(op, operands=operands, results=results, regions=regions)


def _on_tensors(graph: Graph) -> Graph:
    """Take tensors in the place of buffer views, and drop the fences."""
    imports = {op.operands[0].name: op for op in graph.ops if op.name == "hal.tensor.import"}
    new = {v.name: imports[v.name].results[0] for v in graph.arguments if v.name in imports}
    ops: list[Operation] = []
    for op in graph.ops:
        if op.name in _PASS_THROUGH:
            pairs = zip(op.results, op.operands, strict=False)
            new.update({result.name: new.get(source.name, source) for result, source in pairs})
        elif op.name == "hal.buffer_view.dim" and op.operands[0].name in new:
            axis = Value(f"{op.results[0].name}_axis", INDEX)
            ops.append(integer_constant(axis, op.get("index")))
            ops.append(Operation("tensor.dim", (op.operands[0], axis), op.results))
        elif op.name == "hal.tensor.import" and op.operands[0].name in new:
            new[op.results[0].name] = new[op.operands[0].name]
        elif op.results or not op.name.startswith("hal."):
            ops.append(op)
    inputs = graph.inputs and {
        new[name].name if name in new else name: values for name, values in graph.inputs.items()
    }
    return replace(graph, inputs=inputs).rewritten(ops, new)


def _with_constants(graph: Graph) -> Graph:
    """Put each global that never changes in the place of its loads."""
    symbols = graph.surroundings.symbols()

    def constant(op: Operation) -> Operation:
        held = symbols.get(op.get("global").path[0]) if op.name == "util.global.load" else None
        value = held.attribute("initial_value") if held and not held.get("is_mutable") else None
        if value is None or not value.text.startswith("dense"):
            return op
        return Operation("arith.constant", (), op.results, {"value": value})

    return replace(graph, ops=tuple(map(constant, graph.ops)))


def graph_of(module: Operation, name: str, inputs: Sequence[Array] | None) -> Graph:
    """Raises Unfit unless the module has this function, and the function has one block."""
    symbols = module.symbols()
    if not _has_one_block(symbols.get(name)):
        raise Unfit
    function, copier, scope = symbols[name], _Copier(symbols), dict[str, Value]()
    arguments = copier.define(function.body.arguments, scope)
    *ops, end = copier.ops(function.body, scope)
    attributes: dict[str, Attribute] = {
        key: attribute
        for key, attribute in function.attributes.items()
        if key not in _OF_THE_SIGNATURE and not key.startswith(_OF_THE_ABI)
    }
    known = None
    if inputs is not None and len(inputs) == len(arguments):
        known = {value.name: values for value, values in zip(arguments, inputs, strict=True)}
    others = with_body(module, (op for op in module.children() if op is not function))
    graph = Graph(arguments, tuple(ops), end.operands, known, attributes, others)
    return _on_tensors(_with_constants(graph))
