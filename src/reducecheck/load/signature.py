"""The functions of a module that can be called, and the tensors that they take and return."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reducecheck.core.dtypes import Tensor
from reducecheck.core.program import Program
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir.model import Block, Operation, Region, public_functions
from reducecheck.ir.reader import read
from reducecheck.ir.types import ScalarType, Type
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


def _boxed(type_: Type) -> str:
    held = "i64" if str(type_) == "index" else type_
    return f"tensor<{held}>" if isinstance(type_, ScalarType) else str(type_)


def _unboxing(name: str, type_: Type) -> str:
    """Write the ops that make the scalar `name` from the tensor `name_box`."""
    if str(type_) != "index":
        return f'{name} = "tensor.extract"({name}_box) : ({_boxed(type_)}) -> {type_}'
    return (
        f'{name}_wide = "tensor.extract"({name}_box) : (tensor<i64>) -> i64\n'
        f'{name} = "arith.index_cast"({name}_wide) : (i64) -> index'
    )


def _boxing(name: str, value: str, type_: Type) -> str:
    if str(type_) != "index":
        return f'{name} = "tensor.from_elements"({value}) : ({type_}) -> {_boxed(type_)}'
    return (
        f'{name}_wide = "arith.index_cast"({value}) : (index) -> i64\n'
        f'{name} = "tensor.from_elements"({name}_wide) : (i64) -> tensor<i64>'
    )


def with_scalars_boxed(module: Operation, function: str) -> tuple[Operation, str]:
    """Add a function that calls this one, and passes each scalar as a tensor of rank 0.

    Tensors are all that both runners can hand over bit for bit.
    """
    callee, caller = module.symbols()[function], f"{function}_on_tensors"
    dialect, declared = callee.name.partition(".")[0], callee.get("function_type")
    arguments, passed, returned, before, after = [], [], [], [], []
    for index, type_ in enumerate(declared.inputs):
        scalar = isinstance(type_, ScalarType)
        passed.append(f"%x{index}")
        arguments.append(f"%x{index}{'_box' * scalar}: {_boxed(type_)}")
        before += [_unboxing(passed[-1], type_)] * scalar
    for index, type_ in enumerate(declared.results):
        scalar = isinstance(type_, ScalarType)
        returned.append(f"%y{index}" if scalar else f"%r#{index}")
        after += [_boxing(returned[-1], f"%r#{index}", type_)] * scalar
    takes, gives = (", ".join(map(_boxed, types)) for types in (declared.inputs, declared.results))
    properties = f'function_type = ({takes}) -> ({gives}), sym_name = "{caller}"'
    lines = [
        f'"{callee.name}"() <{{{properties}}}> ({{',
        f"^bb0({', '.join(arguments)}):",
        *before,
        f'%r:{len(returned)} = "{dialect}.call"({", ".join(passed)}) <{{callee = @"{function}"}}>'
        f" : {declared}",
        *after,
        f'"{dialect}.return"({", ".join(returned)}) : ({gives}) -> ()',
        "}) : () -> ()",
    ]
    operations = (*module.body.operations, *read("\n".join(lines)).body.operations)
    return replace(module, regions=(Region((Block(operations=operations),)),)), caller
