"""What is left of the torch dialect once its tensor ops are lowered: constants and dead ops."""

from typing import Any

from reducecheck.errors import CannotCheck
from reducecheck.ir.constants import array_of
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.lowered.machine import ConcreteRun, lowered


@lowered(
    "torch.constant.int", "torch.constant.float", "torch.constant.bool", "torch.vtensor.literal",
    attributes=["value"],
)  # fmt: skip
def constant(_run: ConcreteRun, op: Operation) -> Any:
    value = op.attribute("value")
    if value is None:
        raise CannotCheck("it has no value")
    return array_of(value)


@lowered(
    "torch.constant.none", "torch.constant.str", "torch.constant.device",
    "torch.prim.ListConstruct",
    attributes=["value"],
)  # fmt: skip
def unused(*_: Any) -> None:
    """These give no value, because only ops that the oracle does not know can use them."""


@lowered(*(f"torch_c.{way}_{type_}" for way in ("to", "from") for type_ in ("i1", "i64", "f64")))
def same(_run: ConcreteRun, _op: Operation, value: Any) -> Any:
    return value
