"""Finds the functions of a module that can be called, and the tensors that they take and return."""

from collections.abc import Iterator, Sequence

from reducecheck.core.dtypes import Tensor
from reducecheck.core.program import Program
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir.attributes import Attribute, Symbol
from reducecheck.ir.edit.build import INDEX, function_of, with_body
from reducecheck.ir.model import Operation, Value, public_functions
from reducecheck.ir.types import ScalarType, ShapedType, Type, element_of
from reducecheck.load.types import declared_type, is_runnable

_BUFFER_VIEW = "!hal.buffer_view"
_HANDLED = (
    "check handles scalars and ranked tensors of f16, bf16, f32, f64 and integers of 1, 8, 16, 32 "
    "or 64 bits"
)
_ASYNC = "$async"  # the torch importer puts a function's body behind this name


def chosen_functions(module: Operation, wanted: str | None, name: str) -> list[str]:
    """List the function that is asked for, or else every public one that returns something."""
    functions = {f: op for f, op in public_functions(module).items() if not f.endswith(_ASYNC)}
    if not functions:
        raise BadInput(f"{name} has no public function")
    asked = list(functions) if wanted is None else [wanted.removeprefix("@")]
    if asked[0] not in functions:
        raise BadInput(f"{name} has no public function {asked[0]!r}; valid: {', '.join(functions)}")
    returning = [f for f in asked if functions[f].get("function_type").results]
    if not returning:
        raise BadInput(f"{name}: @{asked[0]} returns nothing, so there is nothing to check")
    return returning


def _stated_types(module: Operation, function: str) -> tuple[list[Type], list[Type]]:
    """Where a function takes and returns buffer views, its imports and exports give the types."""
    functions = module.symbols()
    declared, body = functions[function].get("function_type"), functions[function].body
    if function + _ASYNC in functions:
        body = functions[function + _ASYNC].body
    stated: dict[str, Type] = {}
    for op in body.operations:
        if op.name == "hal.tensor.import":
            stated[op.operands[0].name] = op.get("target_encoding", op.results[0].type)
        elif op.name == "hal.tensor.export":
            stated[op.results[0].name] = op.get("source_encoding", op.operands[0].type)
    sides = (declared.inputs, body.arguments), (declared.results, body.operations[-1].operands)
    arguments, results = (
        [
            stated.get(v.name, t) if str(t) == _BUFFER_VIEW else t
            for t, v in zip(*side, strict=False)
        ]
        if _BUFFER_VIEW in map(str, side[0])
        else list(side[0])
        for side in sides
    )
    return arguments, results


def _tensors(types: Sequence[Type], what: str) -> Iterator[Tensor]:
    for index, type_ in enumerate(types):
        if (tensor := declared_type(type_)) is None:
            raise CannotCheck(f"{what} {index} is {type_}; {_HANDLED}")
        yield tensor


def require_runnable(program: Program, name: str) -> None:
    for what, tensors in (("argument", program.arguments), ("result", program.results)):
        for index, tensor in enumerate(tensors):
            if not is_runnable(tensor):
                place = f"{name}: @{program.function}: {what} {index}"
                raise CannotCheck(f"{place} is tensor<{tensor}>; {_HANDLED}")


def signature(
    module: Operation, function: str, name: str
) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...]]:
    arguments, results = _stated_types(module, function)
    return (
        tuple(_tensors(arguments, f"{name}: @{function}: argument")),
        tuple(_tensors(results, f"{name}: @{function}: result")),
    )


def takes_scalars(function: Operation) -> bool:
    declared = function.get("function_type")
    return any(isinstance(type_, ScalarType) for type_ in (*declared.inputs, *declared.results))


def _boxed(type_: Type) -> Type:
    if not isinstance(type_, ScalarType):
        return type_
    return ShapedType((), ScalarType("i64") if type_ == INDEX else type_)


def _unboxed(box: Value, type_: Type, ops: list[Operation]) -> Value:
    """Add to `ops` those that take a value of `type_` out of its box."""
    if box.type == type_:
        return box
    held, index = Value(f"{box.name}_held", element_of(box.type)), Value(f"{box.name}_index", INDEX)
    ops.append(Operation("tensor.extract", (box,), (held,)))
    if type_ != INDEX:
        return held
    ops.append(Operation("arith.index_cast", (held,), (index,)))
    return index


def _in_box(value: Value, ops: list[Operation]) -> Value:
    """Add to `ops` those that put a scalar into a tensor of rank 0."""
    box = Value(f"{value.name}_box", _boxed(value.type))
    if box.type == value.type:
        return value
    if value.type == INDEX:
        index, value = value, Value(f"{value.name}_held", element_of(box.type))
        ops.append(Operation("arith.index_cast", (index,), (value,)))
    ops.append(Operation("tensor.from_elements", (value,), (box,)))
    return box


def with_scalars_boxed(module: Operation, function: str) -> tuple[Operation, str]:
    """Add a function that calls this one, and passes each scalar as a tensor of rank 0.

    Tensors are all that both runners can hand over bit for bit.
    """
    callee, name, ops = module.symbols()[function], f"{function}_on_tensors", list[Operation]()
    declared, symbol = callee.get("function_type"), Attribute(str(Symbol((function,))))
    boxes = [Value(f"%x{at}", _boxed(type_)) for at, type_ in enumerate(declared.inputs)]
    passed = [_unboxed(*pair, ops) for pair in zip(boxes, declared.inputs, strict=True)]
    results = tuple(Value(f"%y{at}", type_) for at, type_ in enumerate(declared.results))
    ops.append(Operation(f"{callee.dialect}.call", tuple(passed), results, {"callee": symbol}))
    returned = [_in_box(value, ops) for value in results]
    caller = function_of(name, boxes, ops, returned, callee.dialect)
    return with_body(module, [*module.children(), caller]), name
