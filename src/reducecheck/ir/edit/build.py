"""Builds and rewrites single operations, for the edits to use."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from reducecheck.ir import scan
from reducecheck.ir.attributes import Attribute
from reducecheck.ir.model import Block, Operation, Region, Value
from reducecheck.ir.types import FunctionType, ScalarType, ShapedType

INDEX = ScalarType("index")
SLICE_LISTS = ("static_offsets", "static_sizes", "static_strides")


class Unfit(Exception):
    """An edit does not apply to this function."""


def with_values(op: Operation, change: Callable[[Value], Value]) -> Operation:
    """Change every value that an op, or any op inside it, defines or uses."""

    def block(old: Block) -> Block:
        inner = tuple(with_values(child, change) for child in old.operations)
        return Block(tuple(map(change, old.arguments)), inner, old.label)

    return replace(
        op,
        operands=tuple(map(change, op.operands)),
        results=tuple(map(change, op.results)),
        regions=tuple(Region(tuple(map(block, region.blocks))) for region in op.regions),
    )


def with_ops(op: Operation, change: Callable[[Operation], Iterable[Operation]]) -> Operation:
    """Replace each op inside `op`, from the innermost outwards, by what `change` makes of it."""

    def block(old: Block) -> Block:
        inner = (new for child in old.operations for new in change(with_ops(child, change)))
        return replace(old, operations=tuple(inner))

    return replace(op, regions=tuple(Region(tuple(map(block, r.blocks))) for r in op.regions))


def function_of(
    name: str, arguments: Sequence[Value], ops: Iterable[Operation], results: Sequence[Value],
    dialect: str = "func",
) -> Operation:  # fmt: skip
    type_ = FunctionType(tuple(v.type for v in arguments), tuple(v.type for v in results))
    body = Block(tuple(arguments), (*ops, Operation(f"{dialect}.return", tuple(results))))
    properties = {"function_type": Attribute(str(type_)), "sym_name": Attribute(scan.quoted(name))}
    return Operation(f"{dialect}.func", properties=properties, regions=(Region((body,)),))


def substituted(ops: Iterable[Operation], new: Mapping[str, Value]) -> tuple[Operation, ...]:
    return tuple(with_values(op, lambda value: new.get(value.name, value)) for op in ops)


def with_attributes(op: Operation, **texts: object) -> Operation:
    """Set properties or attributes, each where the op already keeps it."""
    properties, attributes = dict(op.properties), dict(op.attributes)
    for name, text in texts.items():
        (attributes if name in attributes else properties)[name] = Attribute(str(text))
    return replace(op, properties=properties, attributes=attributes)


def with_body(
    op: Operation, ops: Iterable[Operation], arguments: Iterable[Value] | None = None
) -> Operation:
    own = op.body.arguments if arguments is None else tuple(arguments)
    return replace(op, regions=(Region((Block(own, tuple(ops)),)),))


def integers(numbers: Iterable[int], element: str = "i64") -> str:
    listed = ", ".join(map(str, numbers))
    return f"array<{element}: {listed}>" if listed else f"array<{element}>"


def listed(items: Iterable[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


def integer_constant(result: Value, number: int) -> Operation:
    value = Attribute(f"{number} : {result.type}")
    return Operation("arith.constant", (), (result,), {"value": value})


def reshaped(value: Value, shape: Sequence[int]) -> Value:
    if not isinstance(value.type, ShapedType):
        return value
    return Value(value.name, replace(value.type, shape=tuple(shape)))


def used_by(op: Operation) -> list[Value]:
    """List the operands of an op and of the ops inside it."""
    return [value for inner in op.walk() for value in inner.operands]


def without_dead(ops: Sequence[Operation], needed: Iterable[Value] = ()) -> tuple[Operation, ...]:
    """Drop the ops whose results nothing uses. Those without results, such as a yield, stay."""
    live, kept = {value.name for value in needed}, []
    for op in reversed(ops):
        if not op.results or any(value.name in live for value in op.results):
            kept.append(op)
            live.update(value.name for value in used_by(op))
    return tuple(reversed(kept))
