"""Turns the function of a dispatch into a plain function on tensors, which any release compiles.

Each binding that is read becomes an argument, and each that is written becomes a result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from reducecheck.errors import CannotCheck
from reducecheck.ir.attributes import DYNAMIC
from reducecheck.ir.bindings import (
    HINTS,
    LOADS,
    PUSH_CONSTANT,
    STORES,
    SUBSPAN,
    Access,
    access_of,
    as_slice,
    bound_type,
)
from reducecheck.ir.edit.build import (
    INDEX,
    function_of,
    integer_constant,
    substituted,
    with_values,
    without_dead,
)
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.types import ShapedType, shape_of

_HINTS = (
    *HINTS,
    "flow.dispatch.tie_shape",
    "iree_encoding.set_encoding",
    "iree_encoding.unset_encoding",
)
_CHOICES = ("lowering_config", "compilation_info")  # of one release, and made again by any other

# Given a scalar that the dispatch is passed, the ops that define it and the arguments they need.
Scalar = Callable[[Value], tuple[Sequence[Operation], Sequence[Value]]]


@dataclass(frozen=True)
class Unbound:
    function: Operation
    reads: tuple[Value, ...]  # the binding behind each of its first arguments
    writes: tuple[Value, ...]  # and behind each result


def _without_encoding(value: Value) -> Value:
    """Drop a tensor's encoding. Data tiling chooses it again when the function is compiled."""
    if isinstance(value.type, ShapedType) and value.type.kind == "tensor":
        return Value(value.name, replace(value.type, extras=()))
    return value


def _without_hints(ops: Sequence[Operation]) -> tuple[Operation, ...]:
    same: dict[str, Value] = {}
    for op in ops:
        if op.name in _HINTS:
            pairs = zip(op.results, op.operands, strict=False)
            same.update((result.name, same.get(value.name, value)) for result, value in pairs)
    kept = substituted((op for op in ops if op.name not in _HINTS), same)
    return tuple(with_values(op, _without_encoding) for op in kept)


def _tensor(binding: Value) -> ShapedType:
    """A binding is a dispatch tensor, or a memref once a lowering strategy has been chosen."""
    type_ = bound_type(binding.type) or binding.type
    assert isinstance(type_, ShapedType)
    return ShapedType(type_.shape, type_.element)


def _is_whole(op: Operation, tensor: Value, binding: Value) -> bool:
    if op.attribute("static_sizes") is None:
        return True
    dims, _, sizes, _ = (op.operands[part] for part in op.segments[-4:])
    static = tuple(-1 if n == DYNAMIC else n for n in op.get("static_sizes"))
    plain = not any(op.get("static_offsets")) and set(op.get("static_strides")) <= {1}
    return plain and dims == sizes and static == shape_of(tensor.type) == _tensor(binding).shape


@dataclass
class _Unbinder:
    dims: dict[Value, tuple[Value, ...]]  # the dynamic extents of each binding
    ops: list[Operation] = field(default_factory=list)
    same: dict[str, Value] = field(default_factory=dict)
    arguments: dict[Value, Value] = field(default_factory=dict)  # by binding
    written: dict[Value, Value] = field(default_factory=dict)

    def contents(self, binding: Value) -> Value:
        if binding in self.written:
            return self.written[binding]
        fresh = Value(f"%in{len(self.arguments)}", _tensor(binding))
        return self.arguments.setdefault(binding, fresh)

    def load(self, op: Operation) -> None:
        (binding, *_), (result,) = op.operands, op.results
        if _is_whole(op, result, binding):
            self.same[result.name] = self.contents(binding)
        else:
            self.ops.append(as_slice(op, [self.contents(binding)], result))

    def store(self, op: Operation) -> None:
        value, binding = self.same.get(op.operands[0].name, op.operands[0]), op.operands[1]
        if not _is_whole(op, value, binding):
            part, value = value, Value(f"%out{len(self.ops)}", _tensor(binding))
            if binding in self.written or access_of(binding.type) is Access.BOTH:
                around = self.contents(binding)
            else:
                around = Value(f"{value.name}.empty", value.type)
                self.ops.append(Operation("tensor.empty", self.dims[binding], (around,)))
            self.ops.append(as_slice(op, [part, around], value))
        self.written[binding] = value

    def add(self, op: Operation) -> None:
        if op.name in (*LOADS, "iree_codegen.load_from_buffer"):
            self.load(op)
        elif op.name in (*STORES, "iree_codegen.store_to_buffer"):
            self.store(op)
        elif op.name != SUBSPAN:
            kept = {name: a for name, a in op.attributes.items() if name not in _CHOICES}
            self.ops.append(replace(op, attributes=kept))

    def extents(self) -> list[Operation]:
        """Make the ops that take each dynamic extent from an argument that has it."""
        ops: list[Operation] = []
        for binding, argument in self.arguments.items():
            axes = (axis for axis, n in enumerate(shape_of(argument.type)) if n < 0)
            for axis, dim in zip(axes, self.dims.get(binding, ()), strict=False):
                if dim.name not in self.same:
                    at, extent = (
                        Value(f"{argument.name}.{word}{axis}", INDEX) for word in ("at", "dim")
                    )
                    ops += [
                        integer_constant(at, axis),
                        Operation("tensor.dim", (argument, at), (extent,)),
                    ]
                    self.same[dim.name] = extent
        return ops


def _dims(ops: Sequence[Operation]) -> dict[Value, tuple[Value, ...]]:
    found = {}
    for op in ops:
        if op.name == SUBSPAN:
            count = _tensor(op.results[0]).shape.count(-1)
            found[op.results[0]] = op.operands[len(op.operands) - count :]
        elif op.name in (*LOADS, *STORES):
            found[op.operands[op.name in STORES]] = op.operands[op.segments[-4]]
    return found


def unbound(function: Operation, name: str, scalar: Scalar) -> Unbound:
    """Raises CannotCheck for a dispatch that does more with a binding than load and store it."""
    if len(function.regions[0].blocks) != 1:
        raise CannotCheck(f"@{function.get('sym_name')} has already been lowered to branches")
    ops = _without_hints(function.body.operations[:-1])
    rewriter = _Unbinder(_dims(ops))
    for op in ops:
        rewriter.add(op)
    extents = rewriter.extents()
    order = [*function.body.arguments, *(op.results[0] for op in ops if op.name == SUBSPAN)]
    reads, writes = (
        tuple(b for b in order if b in own) for own in (rewriter.arguments, rewriter.written)
    )
    results = [rewriter.written[binding] for binding in writes]
    kept = (op for op in rewriter.ops if not any(r.name in rewriter.same for r in op.results))
    body = without_dead([*extents, *substituted(kept, rewriter.same)], results)
    used = {value: None for op in body for inner in op.walk() for value in inner.operands}
    passed = [*order, *(op.results[0] for op in body if op.name == PUSH_CONSTANT)]
    arguments, prelude = [rewriter.arguments[binding] for binding in reads], list[Operation]()
    for value in filter(used.__contains__, passed):
        if bound_type(value.type) or isinstance(value.type, ShapedType):
            raise CannotCheck(f"@{function.get('sym_name')} has already been tiled or bufferized")
        made, more = scalar(value)
        prelude, arguments = [*prelude, *made], [*arguments, *more]
    if not results:
        raise CannotCheck(f"@{function.get('sym_name')} stores no tensor")
    rest = (op for op in body if op.name != PUSH_CONSTANT)
    return Unbound(function_of(name, arguments, [*prelude, *rest], results), reads, writes)
