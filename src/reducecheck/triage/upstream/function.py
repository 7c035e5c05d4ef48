"""Rewrites a function of IREE's as one in upstream dialects.

Whatever the function took from IREE's runtime, such as a binding or a push constant, becomes a
parameter. Ops that only carry hints are dropped, and ops that newer or older releases of MLIR lack
are replaced by ones that all of them have.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from reducecheck.ir.attributes import Attribute
from reducecheck.ir.bindings import (
    HINTS,
    LOADS,
    PUSH_CONSTANT,
    STORES,
    SUBSPAN,
    as_slice,
    bound_type,
)
from reducecheck.ir.model import FUNCTIONS, Operation, Region, Value
from reducecheck.ir.printer import printed
from reducecheck.ir.reader import read
from reducecheck.ir.types import FunctionType, Type
from reducecheck.triage.upstream.culprit import Inexpressible
from reducecheck.triage.upstream.portable import portable

IMPORT, DIMENSION = "hal.tensor.import", "hal.buffer_view.dim"
WORKGROUP_ID, WORKGROUP_COUNT = "hal.interface.workgroup.id", "hal.interface.workgroup.count"
_PARAMETERS = (SUBSPAN, IMPORT, PUSH_CONSTANT, DIMENSION, WORKGROUP_ID, WORKGROUP_COUNT)
_UPSTREAM = (
    "affine", "arith", "bufferization", "builtin", "cf", "complex", "func", "index", "linalg",
    "llvm", "math", "memref", "scf", "tensor", "tosa", "ub", "vector",
)  # fmt: skip
_HINTS = (
    *HINTS, "util.optimization_barrier", "hal.tensor.export", "flow.tensor.tie_shape",
    "iree_tensor_ext.compute_barrier.start", "iree_tensor_ext.compute_barrier.end",
    "iree_tensor_ext.compute_barrier", "iree_codegen.workgroup_count_hint",
)  # fmt: skip
_RENAMED = {"util.return": "func.return"}
_BUFFER_OPS = {
    "iree_codegen.load_from_buffer": ("bufferization.to_tensor", ["restrict"]),
    "iree_codegen.store_to_buffer": ("bufferization.materialize_in_destination", ["writable"]),
}
_MEMORY_SPACE = re.compile(r", #hal\.descriptor_type<\w+>")
_DIALECT = re.compile(r"[#!](\w+)\.")


@dataclass(frozen=True)
class Parameter:
    value: Value
    source: Operation | None  # the op that it replaces; None for a tensor that was an argument


@dataclass(frozen=True)
class UpstreamFunction:
    op: Operation  # a func.func
    parameters: tuple[Parameter, ...]
    beside: tuple[Operation, ...]  # the constants and functions of its module
    original: Operation
    stored: tuple[Operation, ...]  # for a dispatch on tensors, the binding behind each result

    @property
    def name(self) -> str:
        return str(self.op.get("sym_name"))

    @property
    def is_dispatch(self) -> bool:
        return _has_bindings(self.original)

    @property
    def results(self) -> tuple[Type, ...]:
        return tuple(self.op.get("function_type").results)

    def walk(self) -> Iterator[Operation]:
        return itertools.chain.from_iterable(op.walk() for op in (*self.beside, self.op))


def _has_bindings(op: Operation) -> bool:
    return any(inner.name == SUBSPAN for inner in op.walk())


def _foreign(text: str) -> str | None:
    """Name the first dialect of a type or an attribute in `text` that is not upstream's."""
    return next((name for name in _DIALECT.findall(text) if name not in _UPSTREAM), None)


def _without_foreign(attributes: dict[str, Attribute]) -> dict[str, Attribute]:
    return {name: value for name, value in attributes.items() if not _foreign(value.text)}


@dataclass
class _Rewriter:
    parameters: list[Parameter] = field(default_factory=list)
    replaced: dict[str, Value] = field(default_factory=dict)
    stored: dict[str, Value] = field(default_factory=dict)  # each binding's latest contents

    def region(self, region: Region, top: bool = False) -> Region:
        outer = dict(self.replaced)  # names are reused in sibling regions
        blocks = []
        for block in region.blocks:
            kept = filter(None, (self.op(op, top) for op in block.operations))
            blocks.append(
                replace(block, operations=tuple(new for op in kept for new in portable(op)))
            )
        self.replaced = outer
        return Region(tuple(blocks))

    def op(self, original: Operation, top: bool) -> Operation | None:
        operands = tuple(self.replaced.get(value.name, value) for value in original.operands)
        op = replace(original, name=_RENAMED.get(original.name, original.name), operands=operands)
        if op.name in _HINTS:
            self.replaced.update(zip((r.name for r in op.results), operands, strict=False))
            return None
        if op.name in _PARAMETERS:
            type_ = op.results[0].type
            value = Value(f"%in{len(self.parameters)}", bound_type(type_) or type_)
            self.parameters.append(Parameter(value, original))
            self.replaced[op.results[0].name] = value
            return None
        if op.name in LOADS or (op.name in STORES and top):
            op = self._slice(op)
        elif op.name in _BUFFER_OPS:
            name, units = _BUFFER_OPS[op.name]
            op = replace(op, name=name, properties=dict.fromkeys(units, Attribute("")))
        elif op.name == "func.return" and self.stored:
            op = replace(op, operands=tuple(self.stored.values()))
        return replace(
            op,
            properties=_without_foreign(dict(op.properties)),
            attributes={
                name: value
                for name, value in _without_foreign(dict(op.attributes)).items()
                if "." not in name  # a hint for another dialect, such as stream.affinity
            },
            regions=tuple(map(self.region, op.regions)),
        )

    def _slice(self, op: Operation) -> Operation:
        """Turn a load from a binding, or a store to one, into a slice of the binding's tensor."""
        binding = op.operands[0 if op.results else 1]
        whole = self.stored.get(binding.name, binding)
        if op.results:
            return as_slice(op, [whole], op.results[0])
        self.stored[binding.name] = Value(f"{whole.name}_new", whole.type)
        return as_slice(op, [op.operands[0], whole], self.stored[binding.name])


def _without_dead_arithmetic(function: Operation) -> Operation:
    """Drop what only computed the sizes and offsets of bindings."""
    while True:
        used = {operand.name for op in function.walk() for operand in op.operands}
        entry, *rest = function.regions[0].blocks
        kept = tuple(
            op
            for op in entry.operations
            if op.dialect not in ("arith", "affine") or op.regions or not op.results
            or any(result.name in used for result in op.results)
        )  # fmt: skip
        if len(kept) == len(entry.operations):
            return function
        function = replace(function, regions=(Region((replace(entry, operations=kept), *rest)),))


def _find(snapshot: Operation, wanted: str) -> tuple[Operation, list[Operation]]:
    """Find the function to rewrite, and the other ops of its module."""
    found = {
        op.get("sym_name"): (op, list(module.children()))
        for module in snapshot.walk()
        for op in module.children()
        if op.name in FUNCTIONS and op.regions[0].blocks
    }
    # Until it is inlined, the body of an entry point has an underscore before its name.
    name = next((name for name in (f"_{wanted}", wanted) if name in found), None)
    if name is None and len(found) != 1:
        raise Inexpressible("the IR before the pass is not one function or one dispatch")
    function, siblings = found[name or next(iter(found))]
    return function, [op for op in siblings if op is not function and op.get("sym_name") != wanted]


def upstream_function(before: str, wanted: str, name: str = "kernel") -> UpstreamFunction:
    """Rewrite the function `wanted` of a snapshot, or else its only one, and call it `name`."""
    original, others = _find(read(_MEMORY_SPACE.sub("", before)), wanted)
    tensors = [a for a in original.body.arguments if str(a.type) != "!hal.buffer_view"]
    if dialect := _foreign(" ".join(str(argument.type) for argument in tensors)):
        raise Inexpressible(f"the function takes a type of the {dialect} dialect")
    rewriter = _Rewriter([Parameter(argument, None) for argument in tensors])
    first, *rest = rewriter.region(original.regions[0], top=True).blocks
    body = Region((replace(first, arguments=tuple(p.value for p in rewriter.parameters)), *rest))
    ends = (op for block in body.blocks for op in block.operations if op.name == "func.return")
    signature = FunctionType(
        tuple(parameter.value.type for parameter in rewriter.parameters),
        tuple(value.type for end in itertools.islice(ends, 1) for value in end.operands),
    )
    properties = {"function_type": Attribute(str(signature)), "sym_name": Attribute(f'"{name}"')}
    sources = {p.value.name: p.source for p in rewriter.parameters if p.source}
    function = UpstreamFunction(
        _without_dead_arithmetic(Operation("func.func", properties=properties, regions=(body,))),
        tuple(rewriter.parameters),
        tuple(op for op in others if op.dialect in _UPSTREAM),
        original,
        tuple(sources[name] for name in rewriter.stored),
    )
    for op in function.walk():
        if op.dialect not in _UPSTREAM:
            raise Inexpressible(f"the IR before the pass has {op.name}, which upstream lacks")
    if dialect := _foreign(printed(function.op)):
        raise Inexpressible(f"the IR before the pass has a type of the {dialect} dialect")
    return function
