"""Writes the part of a test's `main` that calls the function on the failing input."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from reducecheck.core.dtypes import Array, Shape, Tensor
from reducecheck.ir.constants import constant_of
from reducecheck.ir.types import FunctionType, ShapedType, Type, element_of
from reducecheck.triage.upstream import function as functions
from reducecheck.triage.upstream.culprit import Inexpressible
from reducecheck.triage.upstream.function import UpstreamFunction


def dense(values: Array, element: Type) -> str:
    """Spell the initial value of a memref.global, which has no type after it."""
    return constant_of(values, ShapedType(values.shape, element)).text.rpartition(" : ")[0]


@dataclass(frozen=True)
class Output:
    """Where `main` finds a result: in a tensor, or in a flat memref from element `start` on."""

    name: str
    type: ShapedType
    start: int = 0


@dataclass
class Call:
    globals: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    writable: bool = False  # tensors are copies of the constants, as a schedule may write to them

    def define(self, op: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {op}")
        return name

    def number(self, value: int, type_: Type | str = "index") -> str:
        return self.define(f"arith.constant {value} : {type_}")

    def cast(self, name: str, have: ShapedType, want: Type) -> str:
        return name if have == want else self.define(f"{have.kind}.cast {name} : {have} to {want}")

    def tensor(self, values: Array, type_: Type) -> str:
        static = ShapedType(values.shape, element_of(type_))
        name = self.define(f"arith.constant {constant_of(values, static)}")
        if self.writable:
            name = self.define(f"bufferization.alloc_tensor() copy({name}) : {static}")
        return self.cast(name, static, type_)

    def call(self, function: UpstreamFunction, operands: Sequence[str]) -> list[str]:
        names = [f"%result{len(self.lines)}_{index}" for index in range(len(function.results))]
        signature = FunctionType(tuple(p.value.type for p in function.parameters), function.results)
        assigned = f"{', '.join(names)} = " if names else ""
        self.lines.append(
            f"{assigned}func.call @{function.name}({', '.join(operands)}) : {signature}"
        )
        return names

    def tensor_output(self, name: str, type_: Type, shape: Shape) -> None:
        if not isinstance(type_, ShapedType):
            raise Inexpressible(f"the function returns a {type_}")
        static = ShapedType(shape, type_.element)
        self.outputs.append(Output(self.cast(name, type_, static), static))


def call_function(
    function: UpstreamFunction, arguments: Sequence[Array], types: Sequence[Tensor], writable: bool
) -> Call:
    """Call a whole program that is still on tensors."""
    call, operands = Call(writable=writable), []
    given = dict(zip((a.name for a in function.original.body.arguments), arguments, strict=False))
    for parameter in function.parameters:
        source, value = parameter.source, parameter.value
        argument = given.get((source.operands[0] if source else value).name)
        if argument is None:
            raise Inexpressible("the function takes something other than the program's inputs")
        if source and source.name == functions.DIMENSION:
            operands.append(call.number(argument.shape[source.get("index")]))
        else:
            operands.append(call.tensor(argument, value.type))
    results = call.call(function, operands)
    for name, type_, tensor in zip(results, function.results, types, strict=False):
        call.tensor_output(name, type_, tensor.shape)
    return call
