"""An op of a user's file, with the values of its operands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.errors import CannotCheck
from reducecheck.ir.constants import array_of
from reducecheck.ir.model import Operation


class Unread(CannotCheck):
    """Nothing can be said of an op. The message says why."""


def given(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unread(otherwise)


def name_of(op: Operation) -> str:
    """Give the name by which the front end knows an op, such as `onnx.Softmax`."""
    return str(op.get("name")) if op.name == "torch.operator" else op.name


def signless(values: Array) -> Array:
    return values.view(f"i{values.itemsize}") if values.dtype.kind == "u" else values


def as_declared(values: Array, type_: Tensor) -> Array:
    """Give integers the sign that the front end's type has."""
    return values.view(type_.dtype.unsigned) if type_.unsigned else values


@dataclass(frozen=True)
class SourceOp:
    operation: Operation
    # Tensors are arrays, unsigned where the front end says so. Torch also has numbers, strings,
    # lists and None.
    operands: Sequence[Any]
    results: Sequence[Tensor | None]  # as declared; None for one that is left out
    used: Sequence[int]  # the positions of the results that the program uses
    opset: int = 0

    @property
    def name(self) -> str:
        return name_of(self.operation)

    @property
    def frontend(self) -> str:
        dialect = self.name.partition(".")[0]
        return "stablehlo" if dialect == "chlo" else dialect

    @property
    def callee(self) -> str:
        return self.name.partition(".")[2].removeprefix("aten.")

    @property
    def result(self) -> Tensor:
        given(self.results[0], "its result is no ranked tensor")
        assert self.results[0]
        return self.results[0]

    def operand(self, position: int) -> Any:
        """Give None for an optional operand that is left out."""
        return self.operands[position] if position < len(self.operands) else None

    def get(self, name: str, default: Any = None) -> Any:
        """Give the value of an attribute. A dense one is a list."""
        key = f"torch.onnx.{name}" if self.frontend == "onnx" else name
        found = self.operation.attribute(key)
        if found and found.text.startswith("dense"):
            return array_of(found).tolist()
        return self.operation.get(key, default)

    def text(self, name: str) -> str:
        return str(self.operation.attribute(name) or "")

    def widened(self, values: Array) -> Array:
        """Convert an operand to the type of the first result, as an accumulator would."""
        return values.astype(self.result.dtype.unsigned if self.result.unsigned else
                             self.result.dtype.numpy)  # fmt: skip
