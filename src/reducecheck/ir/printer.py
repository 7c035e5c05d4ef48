"""Prints operations in MLIR's generic form."""

import re
from collections.abc import Iterable, Iterator, Mapping

from reducecheck.ir import scan
from reducecheck.ir.attributes import Attribute
from reducecheck.ir.model import Operation, Region, Value
from reducecheck.ir.types import FunctionType

_BARE = re.compile(r"[A-Za-z_][\w.$]*", re.ASCII)


def _name(value: Value) -> str:
    """Each result gets a name of its own, so that an edit may drop or reorder any of them."""
    return f"%_{value.name[1:].replace('#', '.')}" if "#" in value.name else value.name


def _names(values: Iterable[Value]) -> str:
    return ", ".join(map(_name, values))


def _dictionary(attributes: Mapping[str, Attribute]) -> Iterator[str]:
    for index, (name, attribute) in enumerate(attributes.items()):
        yield f"{', ' if index else '{'}{name if _BARE.fullmatch(name) else scan.quoted(name)}"
        yield from (" = ", attribute.text) if attribute.text else ()
    yield "}"


def _region(region: Region, indent: str, locations: bool) -> Iterator[str]:
    yield "{\n"
    for index, block in enumerate(region.blocks):
        if index or block.arguments or not block.operations:
            arguments = ", ".join(f"{_name(value)}: {value.type}" for value in block.arguments)
            yield f"{indent}{block.label}{f'({arguments})' if arguments else ''}:\n"
        for op in block.operations:
            yield from _operation(op, indent + "  ", locations)
    yield indent + "}"


def _operation(op: Operation, indent: str, locations: bool) -> Iterator[str]:
    yield f"{indent}{_names(op.results)} = " if op.results else indent
    yield f'"{op.name}"({_names(op.operands)})'
    if op.successors:
        yield f"[{', '.join(op.successors)}]"
    if op.properties:
        yield from (" <", *_dictionary(op.properties), ">")
    for index, region in enumerate(op.regions):
        yield ", " if index else " ("
        yield from _region(region, indent, locations)
    if op.regions:
        yield ")"
    if op.attributes:
        yield from (" ", *_dictionary(op.attributes))
    inputs, results = (tuple(value.type for value in side) for side in (op.operands, op.results))
    yield f" : {FunctionType(inputs, results)}"
    yield f" {op.location}\n" if locations and op.location else "\n"


def printed(op: Operation, locations: bool = False) -> str:
    """Print an operation in generic form, followed by the resources that it still uses."""
    pieces = list(_operation(op, "", locations))
    blobs = dict(blob for attribute in op.all_attributes() for blob in attribute.resources)
    if blobs:
        pieces.append("\n{-#\n  dialect_resources: {\n    builtin: {")
        for index, (name, blob) in enumerate(blobs.items()):
            pieces += [f'{"," if index else ""}\n      {name}: "0x', blob, '"']
        pieces.append("\n    }\n  }\n#-}\n")
    return "".join(pieces)


def stands_alone(module: Operation) -> bool:
    """Tell whether a module is one function, whose text can follow that of another."""
    blobs = any(attribute.resources for attribute in module.all_attributes())
    alone = len(list(module.children())) == 1
    return alone and not module.attributes and not module.properties and not blobs


def printed_bare(module: Operation) -> str:
    """Print a module in generic form, or only its function if that can stand alone."""
    return printed(module.body.operations[0] if stands_alone(module) else module)
