"""Rewrites a torch function that changes its arguments into one that returns their new values."""

from dataclasses import dataclass

from reducecheck.core.program import Program
from reducecheck.errors import CannotCheck
from reducecheck.ir.edit.build import function_of, substituted, with_body
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.types import parse_type

_MUTABLE = "!torch.tensor<"


@dataclass(frozen=True)
class InPlace:
    """The function as it was written. Its rewritten form returns the changed arguments last."""

    program: Program
    changed: tuple[int, ...]  # the positions of those arguments


def takes_mutable(function: Operation) -> bool:
    return any(str(value.type).startswith(_MUTABLE) for value in function.body.arguments)


def _by_value(value: Value) -> Value:
    return Value(value.name, parse_type(str(value.type).replace(_MUTABLE, "!torch.vtensor<")))


def returning_changes(module: Operation, name: str) -> tuple[Operation, tuple[int, ...]]:
    """Give the module with the function rewritten, and the positions of the changed arguments."""
    function = module.symbols()[name]
    arguments = list(map(_by_value, function.body.arguments))
    holds = {
        new.name: new
        for old, new in zip(function.body.arguments, arguments, strict=True)
        if old != new
    }
    read: dict[str, Value] = {}
    ops = []
    for written in function.body.operations:
        (op,) = substituted([written], read)
        if op.name == "torch.copy.to_vtensor" and op.operands[0].name in holds:
            read[op.results[0].name] = holds[op.operands[0].name]
        elif op.name == "torch.overwrite.tensor.contents" and op.operands[1].name in holds:
            holds[op.operands[1].name] = op.operands[0]
        elif any(str(v.type).startswith(_MUTABLE) and v.name in holds for v in op.operands):
            raise CannotCheck(f"@{name} gives an argument that it may change to {op.name}")
        else:
            ops.append(op)
    changed = tuple(at for at, own in enumerate(arguments) if holds.get(own.name, own) != own)
    results = [*ops.pop().operands, *(holds[arguments[at].name] for at in changed)]
    made = function_of(name, arguments, ops, results)
    made = Operation(made.name, (), (), made.properties, function.attributes, made.regions)
    return with_body(module, (made if op is function else op for op in module.children())), changed
