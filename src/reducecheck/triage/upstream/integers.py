"""Works out the integers that set up a dispatch: sizes, offsets and push constants."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from reducecheck.ir.model import Operation

_BINARY: dict[str, Callable[[int, int], int]] = {
    "arith.addi": operator.add, "arith.subi": operator.sub, "arith.muli": operator.mul,
    "arith.andi": operator.and_, "arith.ori": operator.or_, "arith.xori": operator.xor,
    "arith.shli": operator.lshift, "arith.shrui": operator.rshift, "arith.shrsi": operator.rshift,
    "arith.divui": operator.floordiv, "arith.floordivsi": operator.floordiv,
    "arith.remui": operator.mod, "arith.divsi": lambda a, b: int(a / b),
    "arith.ceildivsi": lambda a, b: -(-a // b), "arith.ceildivui": lambda a, b: -(-a // b),
    "arith.minsi": min, "arith.minui": min, "arith.maxsi": max, "arith.maxui": max,
    "util.align": lambda value, alignment: -(-value // alignment) * alignment,
}  # fmt: skip
_CASTS = ("arith.index_cast", "arith.index_castui", "arith.extui", "arith.extsi", "arith.trunci")
# In the order of `arith.cmpi`'s predicates: equality, then signed and unsigned order.
_PREDICATES = (operator.eq, operator.ne, *(operator.lt, operator.le, operator.gt, operator.ge) * 2)


def integer_result(op: Operation, operands: Sequence[Any]) -> int | None:
    """Evaluate one op. It gives None unless it is integer arithmetic on known operands."""
    if not all(isinstance(operand, int) for operand in operands):
        return None
    if op.name == "arith.constant":
        return value if isinstance(value := op.get("value"), int) else None
    if op.name in _BINARY:
        return _BINARY[op.name](*operands)
    if op.name in _CASTS:
        return int(operands[0] % 2**32 if str(op.results[0].type) == "i32" else operands[0])
    if op.name == "arith.cmpi":
        return int(_PREDICATES[op.get("predicate")](*operands))
    if op.name == "arith.select":
        return int(operands[1] if operands[0] else operands[2])
    if op.name in ("affine.apply", "affine.min", "affine.max"):
        return int((max if op.name == "affine.max" else min)(op.get("map")(*operands)))
    return None
