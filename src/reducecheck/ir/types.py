"""Reads MLIR's types. `str` of each is its MLIR spelling."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from reducecheck.core.dtypes import DType, Shape, Tensor, element_type
from reducecheck.ir import scan


@dataclass(frozen=True, slots=True)
class ScalarType:
    """An integer, a float or `index`."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class ShapedType:
    """A ranked tensor, memref or vector. An extent of -1 is dynamic."""

    shape: Shape
    element: Type
    kind: str = "tensor"
    extras: tuple[str, ...] = ()  # an encoding, or a layout and a memory space
    scalable: tuple[int, ...] = ()  # the axes of a vector that are multiplied by vscale

    def __str__(self) -> str:
        extents = (
            f"[{n}]x" if axis in self.scalable else "?x" if n < 0 else f"{n}x"
            for axis, n in enumerate(self.shape)
        )
        return f"{self.kind}<{', '.join([''.join(extents) + str(self.element), *self.extras])}>"


@dataclass(frozen=True, slots=True)
class FunctionType:
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __str__(self) -> str:
        results = ", ".join(map(str, self.results))
        bare = len(self.results) == 1 and not isinstance(self.results[0], FunctionType)
        return f"({', '.join(map(str, self.inputs))}) -> {results if bare else f'({results})'}"


@dataclass(frozen=True, slots=True)
class OpaqueType:
    """Any other type, such as `!hal.buffer_view`."""

    text: str

    def __str__(self) -> str:
        return self.text


Type = ScalarType | ShapedType | FunctionType | OpaqueType

_NAME = re.compile(r"!?[A-Za-z_][\w.$]*")
_ARROW = re.compile(r"\s*->\s*")
_SCALAR = re.compile(r"[su]?i\d+|index|(?:b|t)?f\d+\w*")
_EXTENTS = re.compile(r"(?:(?:\d{1,18}|\?|\[\d{1,18}\])\s*x\s*)*")


def type_end(text: str, start: int) -> int:
    """Give the position after the type that begins at `start`."""
    if text.startswith("(", start):
        arrow = _ARROW.match(text, scan.bracket_end(text, start))
        if not arrow:
            raise scan.malformed(text, start, "expected a function type")
        start = arrow.end()
        if text.startswith("(", start):
            return scan.bracket_end(text, start)
    name = _NAME.match(text, start)
    if not name:
        raise scan.malformed(text, start, "expected a type")
    return scan.bracket_end(text, name.end()) if text.startswith("<", name.end()) else name.end()


@lru_cache(maxsize=8192)
def parse_type(text: str) -> Type:
    if _SCALAR.fullmatch(text):
        return ScalarType(text)
    if text.startswith("("):
        rest = text[scan.bracket_end(text, 0) :].strip().removeprefix("->").strip()
        results = scan.items(rest) if rest.startswith("(") else [rest]
        return FunctionType(*(tuple(map(parse_type, s)) for s in (scan.items(text), results)))
    kind, bracket, _ = text.partition("<")
    if bracket and kind in ("tensor", "memref", "vector"):
        first, *extras = scan.items(text, len(kind)) or ["*"]
        if not first.startswith("*") and (found := _EXTENTS.match(first)):
            extents = found[0].replace("x", " ").split()
            shape = tuple(-1 if n == "?" else int(n.strip("[]")) for n in extents)
            scalable = tuple(axis for axis, n in enumerate(extents) if n.startswith("["))
            element = parse_type(first[found.end() :])
            return ShapedType(shape, element, kind, tuple(extras), scalable)
    return OpaqueType(text)


def element_of(type_: Type) -> Type:
    return type_.element if isinstance(type_, ShapedType) else type_


def shape_of(type_: Type) -> Shape:
    return type_.shape if isinstance(type_, ShapedType) else ()


def tensor_of(type_: Type) -> Tensor | None:
    """Give the shape and element type, or None if it holds no numbers. A scalar has rank 0."""
    dtype = element_type(name := str(element_of(type_)))
    return Tensor(shape_of(type_), dtype, name.startswith("ui")) if dtype else None


def tensor_type(shape: Shape, dtype: DType) -> ShapedType:
    return ShapedType(shape, ScalarType(dtype.name))
