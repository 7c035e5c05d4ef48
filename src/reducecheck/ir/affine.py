"""Reads and evaluates affine maps. `str` of each is its MLIR spelling."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from reducecheck.errors import BadInput
from reducecheck.ir import scan

_MAX_TOKENS = 600  # bounds the depth of an expression, and so of the recursion over it


@dataclass(frozen=True, slots=True)
class Dim:
    position: int

    def __str__(self) -> str:
        return f"d{self.position}"


@dataclass(frozen=True, slots=True)
class Sym:
    position: int

    def __str__(self) -> str:
        return f"s{self.position}"


@dataclass(frozen=True, slots=True)
class Binary:
    operator: str  # +, *, floordiv, ceildiv or mod; a - b is a + b * -1, as in MLIR
    left: Expr
    right: Expr

    def __str__(self) -> str:
        return f"({self.left} {self.operator} {self.right})"


Expr = int | Dim | Sym | Binary

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "mod": operator.mod,
}


def value_of(expr: Expr, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> Any:
    """Evaluate on integers, or on arrays of them."""
    if isinstance(expr, Dim):
        return dims[expr.position]
    if isinstance(expr, Sym):
        return symbols[expr.position]
    if isinstance(expr, Binary):
        left, right = value_of(expr.left, dims, symbols), value_of(expr.right, dims, symbols)
        return _OPERATORS[expr.operator](left, right)
    return expr


def dims_in(expr: Expr) -> frozenset[int]:
    if isinstance(expr, Binary):
        return dims_in(expr.left) | dims_in(expr.right)
    return frozenset([expr.position] if isinstance(expr, Dim) else [])


def is_linear(expr: Expr) -> bool:
    """Tell whether an expression is a constant plus a multiple of each dimension."""
    if isinstance(expr, Binary):
        return expr.operator in "+*" and is_linear(expr.left) and is_linear(expr.right)
    return not isinstance(expr, Sym)


@dataclass(frozen=True, slots=True)
class AffineMap:
    dims: int
    results: tuple[Expr, ...]
    symbols: int = 0

    @staticmethod
    def of(dims: int, used: Sequence[int]) -> AffineMap:
        """Make the map that picks these dimensions, in this order."""
        return AffineMap(dims, tuple(map(Dim, used)))

    def __str__(self) -> str:
        dims = ", ".join(f"d{i}" for i in range(self.dims))
        symbols = f"[{', '.join(f's{i}' for i in range(self.symbols))}]" if self.symbols else ""
        return f"affine_map<({dims}){symbols} -> ({', '.join(map(str, self.results))})>"

    def __call__(self, *operands: Any) -> list[Any]:
        """Evaluate on the dimensions, followed by the symbols."""
        return [value_of(e, operands[: self.dims], operands[self.dims :]) for e in self.results]

    @property
    def used(self) -> frozenset[int]:
        """Give the dimensions that occur in the results."""
        return frozenset[int]().union(*map(dims_in, self.results))

    @property
    def picked(self) -> tuple[int, ...] | None:
        """Give the dimension behind each result, if the map only picks and orders distinct ones."""
        used = tuple(e.position for e in self.results if isinstance(e, Dim))
        return used if len(set(used)) == len(self.results) else None


def _expression(text: str, names: dict[str, Expr]) -> Expr:
    tokens = ["", *reversed(re.findall(r"\w+|\S", text))]
    if len(tokens) > _MAX_TOKENS:
        raise BadInput(f"an affine expression has more than {_MAX_TOKENS} parts")

    def negated(expr: Expr) -> Expr:
        return -expr if isinstance(expr, int) else Binary("*", expr, -1)

    def atom() -> Expr:
        token = tokens.pop()
        if token == "-":
            return negated(atom())
        if token == "(":
            inner = total()
            tokens.pop()
            return inner
        if token not in names and not token.isdecimal():
            raise scan.malformed(text, 0, "a bad affine expression")
        return names[token] if token in names else int(token)

    def term() -> Expr:
        left = atom()
        while tokens[-1] in ("*", "floordiv", "ceildiv", "mod"):
            left = Binary(tokens.pop(), left, atom())
        return left

    def total() -> Expr:
        left = term()
        while tokens[-1] in ("+", "-"):
            left = Binary("+", left, term() if tokens.pop() == "+" else negated(term()))
        return left

    return total()


def parse_map(text: str) -> AffineMap:
    """Read `affine_map<(d0)[s0] -> (d0 + s0)>`."""
    head, _, tail = text.partition("->")
    dims = scan.items(head, head.index("("))
    symbols = scan.items(head, head.index("[")) if "[" in head else []
    names: dict[str, Expr] = {name: Dim(i) for i, name in enumerate(dims)}
    names.update({name: Sym(i) for i, name in enumerate(symbols)})
    results = tuple(_expression(item, names) for item in scan.items(tail.strip()))
    return AffineMap(len(dims), results, len(symbols))
