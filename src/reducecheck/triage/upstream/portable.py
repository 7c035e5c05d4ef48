"""Replaces the vector ops that only some releases of MLIR have with ones that all of them have."""

from dataclasses import replace

import numpy as np

from reducecheck.ir.attributes import DYNAMIC, Attribute
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.types import shape_of


def _at(position: tuple[int, ...]) -> dict[str, Attribute]:
    listed = f": {', '.join(map(str, position))}" if position else ""
    return {"static_position": Attribute(f"array<i64{listed}>")}


def _by_position(op: Operation) -> list[Operation]:
    position = op.operands[1 if op.name == "vector.extractelement" else 2 :]
    if position and str(position[0].type) != "index":
        return [op]
    name = op.name.removesuffix("element")
    return [replace(op, name=name, properties=_at((DYNAMIC,) * len(position)))]


def _extracts(op: Operation) -> list[Operation]:
    positions = np.ndindex(shape_of(op.operands[0].type))
    return [
        Operation("vector.extract", op.operands, (result,), _at(position))
        for result, position in zip(op.results, positions, strict=True)
    ]


def _inserts(op: Operation) -> list[Operation]:
    [result] = op.results
    stem = result.name.removeprefix("%")
    steps = [*(Value(f"%part{n}_{stem}", result.type) for n in range(len(op.operands))), result]
    positions = np.ndindex(shape_of(result.type))
    inserts = (
        Operation("vector.insert", (element, steps[n]), (steps[n + 1],), _at(position))
        for n, (element, position) in enumerate(zip(op.operands, positions, strict=True))
    )
    return [Operation("ub.poison", results=(steps[0],)), *inserts]


def portable(op: Operation) -> list[Operation]:
    match op.name:
        case "vector.splat":
            return [replace(op, name="vector.broadcast")]
        case "vector.extractelement" | "vector.insertelement":
            return _by_position(op)
        case "vector.to_elements":
            return _extracts(op)
        case "vector.from_elements":
            return _inserts(op)
    return [op]
