"""Attributes are kept as text, so that they print as they were read, and decoded when asked for."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from reducecheck.ir import scan
from reducecheck.ir.affine import parse_map
from reducecheck.ir.types import OpaqueType, parse_type

DYNAMIC = -(2**63)  # in `static_sizes` and the like: take the next operand instead

_KEY = re.compile(r'\s*([\w.$-]+|"[^"]*")\s*(?:=\s*)?')
_INTEGER = re.compile(r"(-?(?:0x[0-9A-Fa-f]+|\d+))(?:\s*:\s*(?:[su]?i\d+|index))?")
_FLOAT = re.compile(r"(-?\d+\.\d*(?:[eE][-+]?\d+)?)(?:\s*:\s*\w+)?")
_DIALECT = re.compile(r"#([\w.$]+)")


@dataclass(frozen=True, slots=True)
class Symbol:
    """A reference such as `@executable::@entry`."""

    path: tuple[str, ...]

    def __str__(self) -> str:
        plain = re.compile(r"[A-Za-z_][\w.$]*", re.ASCII)
        return "::".join(f"@{n if plain.fullmatch(n) else scan.quoted(n)}" for n in self.path)


@dataclass(frozen=True, slots=True)
class DialectAttribute:
    """`#arith.fastmath<nnan,ninf>` has the name `arith.fastmath` and two parameters."""

    name: str
    parameters: tuple[str, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Attribute:
    text: str  # empty for a unit attribute
    resources: tuple[tuple[str, str], ...] = ()  # each blob that it names, and the blob in hex

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Attribute({self.text[:200]!r})"

    @property
    def value(self) -> Any:
        """Decode a bool, number, str, tuple, dict, Symbol, AffineMap, Type or DialectAttribute.

        Anything else is the attribute itself. `ir.constants` reads dense values and exact floats.
        """
        return self if self.text.startswith("dense") else _decode(self.text)


def entries(text: str, start: int) -> tuple[dict[str, str], int]:
    """Give the text of each entry of the dictionary at `start`, and the position after it."""
    found = {}
    spans, end = scan.spans(text, start)
    for first, last in spans:
        key = _KEY.match(text, first, last)
        if not key:
            raise scan.malformed(text, first, "expected an attribute's name")
        found[scan.unquoted(key[1])] = text[key.end() : last].rstrip()
    return found, end


@lru_cache(maxsize=8192)
def _decode(text: str) -> Any:
    if text in ("", "unit", "true", "false"):
        return text != "false"
    if found := _INTEGER.fullmatch(text):
        return int(found[1], 16 if "x" in found[1] else 10)
    if found := _FLOAT.fullmatch(text):
        return float(found[1])
    if text.startswith('"'):
        return scan.unquoted(text[: scan.string_end(text, 0)])
    if text.startswith("["):
        return tuple(Attribute(item).value for item in scan.items(text))
    if text.startswith("{"):
        return {name: Attribute(item).value for name, item in entries(text, 0)[0].items()}
    if text.startswith("array<"):
        listed = text[:-1].partition(":")[2]
        return tuple(_decode(item.strip()) for item in listed.split(",") if item.strip())
    if text.startswith("@"):
        return Symbol(tuple(map(scan.unquoted, re.findall(r'@("[^"]*"|[\w.$-]+)', text))))
    if text.startswith("affine_map<"):
        return parse_map(text)
    if found := _DIALECT.match(text):
        has_list = text.startswith("<", found.end())
        return DialectAttribute(found[1], tuple(scan.items(text, found.end())) if has_list else ())
    type_ = parse_type(text)
    return Attribute(text) if isinstance(type_, OpaqueType) and text[0] != "!" else type_
