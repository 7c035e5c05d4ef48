"""Defines operations, regions, blocks and values. To change one, use `dataclasses.replace`.

Operations, regions and blocks compare and hash by identity, so they can key a dictionary.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from reducecheck.ir import scan
from reducecheck.ir.attributes import Attribute
from reducecheck.ir.types import Type

FUNCTIONS = ("func.func", "util.func")


@dataclass(frozen=True, slots=True)
class Value:
    """An SSA value. Its name, such as `%3` or `%3#1`, is unique among those in scope."""

    name: str
    type: Type


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    arguments: tuple[Value, ...] = ()
    operations: tuple[Operation, ...] = ()
    label: str = "^bb0"


@dataclass(frozen=True, slots=True, eq=False)
class Region:
    blocks: tuple[Block, ...] = ()


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Operation:
    """Any operation. A whole file is one `builtin.module`."""

    name: str
    operands: tuple[Value, ...] = ()
    results: tuple[Value, ...] = ()
    properties: Mapping[str, Attribute] = field(default_factory=dict)  # printed as <{...}>
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    regions: tuple[Region, ...] = ()
    successors: tuple[str, ...] = ()  # labels of blocks
    location: str = ""  # the whole `loc(...)`, if there is one

    def __repr__(self) -> str:
        return f"<{self.name} {', '.join(result.name for result in self.results)}>"

    def attribute(self, name: str) -> Attribute | None:
        """Find a property or an attribute. Which of the two it is depends on the release."""
        return self.properties.get(name) or self.attributes.get(name)

    def get(self, name: str, default: Any = None) -> Any:
        """Give the decoded value of a property or an attribute."""
        found = self.attribute(name)
        return default if found is None else found.value

    @property
    def dialect(self) -> str:
        return self.name.partition(".")[0]

    @property
    def body(self) -> Block:
        """Give the first block of the first region."""
        return self.regions[0].blocks[0]

    @property
    def segments(self) -> tuple[slice, ...]:
        """Give the slice of each group of operands, for an op whose groups vary in length."""
        sizes = self.get("operandSegmentSizes") or self.get("operand_segment_sizes")
        ends = itertools.accumulate(sizes or [len(self.operands)], initial=0)
        return tuple(slice(a, b) for a, b in itertools.pairwise(ends))

    @property
    def place(self) -> str:
        """Give the first `file:line:column` of the location, or else the first name in it."""
        if found := re.search(r'("(?:[^"\\]|\\.)*")(:\d+:\d+)', self.location):
            return scan.unquoted(found[1]) + found[2]
        found = re.search(r'"(?:[^"\\]|\\.)*"', self.location)
        return scan.unquoted(found[0]) if found else ""

    def all_attributes(self) -> Iterator[Attribute]:
        """Yield the properties and attributes of this operation and of all those inside it."""
        for op in self.walk():
            yield from (*op.properties.values(), *op.attributes.values())

    def children(self) -> Iterator[Operation]:
        for region in self.regions:
            for block in region.blocks:
                yield from block.operations

    def walk(self) -> Iterator[Operation]:
        """Yield this operation and all those inside it, in the order in which they are printed."""
        yield self
        for child in self.children():
            yield from child.walk()

    def symbols(self) -> dict[str, Operation]:
        """Map the names of the operations directly inside this one to those operations."""
        return {name: op for op in self.children() if (name := op.get("sym_name")) is not None}


def module_of(ops: Iterable[Operation]) -> Operation:
    return Operation("builtin.module", regions=(Region((Block((), tuple(ops)),)),))


def public_functions(module: Operation) -> dict[str, Operation]:
    return {
        name: op
        for name, op in module.symbols().items()
        if op.name in FUNCTIONS
        and op.regions[0].blocks
        and op.get("sym_visibility", "public") == "public"
    }
