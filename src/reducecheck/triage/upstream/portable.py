"""Spells a function so that people can read it and many releases of MLIR can parse it.

Vector ops that only some releases have are replaced by ones that all of them have. Custom syntax
changes between releases, so it is used only for common ops whose syntax has held since MLIR 19.
"""

from dataclasses import replace

import numpy as np

from reducecheck.errors import BadInput
from reducecheck.ir.attributes import DYNAMIC, Attribute
from reducecheck.ir.custom import partly_custom
from reducecheck.ir.edit.build import integers, with_attributes
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.printer import printed
from reducecheck.ir.types import shape_of

_LASTING_SYNTAX = {
    "arith": (
        "addf addi andi bitcast cmpf cmpi constant divf divsi divui extf extsi extui fptosi fptoui "
        "index_cast index_castui maximumf maxnumf maxsi maxui minimumf minnumf minsi minui mulf "
        "muli negf ori remsi remui select shli shrsi shrui sitofp subf subi truncf trunci uitofp "
        "xori"
    ),
    "cf": "br cond_br",
    "func": "func return",
    "math": "absf exp floor fma log sqrt",
    "memref": "load store",
    "ub": "poison",
    "vector": (
        "broadcast constant_mask create_mask extract insert load mask maskedload maskedstore "
        "multi_reduction reduction shape_cast shuffle store yield"
    ),
}
_INTEGER_LISTS = ("mask", "mask_dim_sizes", "reduction_dims")  # older releases print `[0, 1]`
# An op with any other property stays generic, unless that has its default value.
_LASTING_PROPERTIES = (
    *_INTEGER_LISTS, "function_type", "kind", "operandSegmentSizes", "predicate",
    "static_position", "sym_name", "value",
)  # fmt: skip
_DEFAULTS = ("#arith.overflow<none>", "#arith.fastmath<none>", "false")


def _at(position: tuple[int, ...]) -> dict[str, Attribute]:
    return {"static_position": Attribute(integers(position))}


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
        case "vector.shuffle" | "vector.constant_mask" | "vector.multi_reduction":
            lists = {name: integers(op.get(name)) for name in _INTEGER_LISTS if op.attribute(name)}
            return [with_attributes(op, **lists)]
    return [op]


def _syntax_lasts(op: Operation) -> bool:
    dialect, _, name = op.name.partition(".")
    own = {**op.properties, **op.attributes}.items()
    if op.name == "vector.mask" and not all(map(_syntax_lasts, op.body.operations[:-1])):
        return False  # its verifier has to know the op that it masks
    return name in _LASTING_SYNTAX.get(dialect, "").split() and all(
        key in _LASTING_PROPERTIES or value.text in _DEFAULTS for key, value in own
    )


def portable_text(op: Operation) -> str:
    """Print an op, wholly in generic form if the installed MLIR no longer reads some part of it."""
    try:
        return partly_custom(op, _syntax_lasts)
    except BadInput:
        return printed(op).rstrip()
