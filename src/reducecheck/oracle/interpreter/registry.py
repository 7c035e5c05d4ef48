"""The table of ops. A module under `ops/` adds to it with these decorators."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from reducecheck.errors import CannotCheck
from reducecheck.ir.model import Operation

Function = TypeVar("Function", bound=Callable[..., Any])


class OutOfBounds(CannotCheck):
    """An op reaches outside a tensor, which is undefined behaviour."""


class Unsupported(CannotCheck):
    """The interpreter cannot say what this op gives."""

    def __init__(self, op: Operation, reason: str) -> None:
        super().__init__(f"{op.name}{f' at {op.place}' if op.place else ''}: {reason}")
        self.op, self.reason = op, reason

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (Operation(self.op.name, location=self.op.location), self.reason)


class UnknownOp(Unsupported):
    def __init__(self, op: Operation, reason: str = "the oracle does not know this op") -> None:
        super().__init__(op, reason)


@dataclass(frozen=True)
class Leave:
    """What a terminator returns to end its region with these values."""

    values: tuple[Any, ...]


@dataclass(frozen=True)
class Jump:
    """What a terminator returns to go on in another block."""

    label: str
    arguments: tuple[Any, ...]


class Kind(Enum):
    """How an op's function is called. Each kind has a decorator below."""

    PLAIN = auto()
    LAZY = auto()
    ELEMENTWISE = auto()


OPS: dict[str, tuple[Kind, Callable[..., Any]]] = {}
ATTRIBUTES: dict[str, frozenset[str]] = {}  # by op, the attributes that its function understands


def declare(names: Iterable[str], attributes: Iterable[str]) -> None:
    """Record that these ops understand these attributes."""
    for name in names:
        ATTRIBUTES[name] = ATTRIBUTES.get(name, frozenset()).union(attributes)


def _register(
    kind: Kind, names: tuple[str, ...], attributes: Iterable[str]
) -> Callable[[Function], Function]:
    def add(function: Function) -> Function:
        for name in names:
            if name in OPS:
                raise ValueError(f"{name} is registered twice")
            OPS[name] = kind, function
        declare(names, attributes)
        return function

    return add


def op(*names: str, attributes: Iterable[str] = ()) -> Callable[[Function], Function]:
    """Register `function(run, op, *operands)`, which returns a value, a list of them, or None.

    Numbers arrive as `Bounded`. Any other object that an op returns is passed on untouched.
    `attributes` are those that the function understands. An op with any other is not judged.
    """
    return _register(Kind.PLAIN, names, attributes)


def lazy(*names: str, attributes: Iterable[str] = ()) -> Callable[[Function], Function]:
    """Like `op`, but an operand may be a `Term` that has not been computed."""
    return _register(Kind.LAZY, names, attributes)


def elementwise(*names: str, attributes: Iterable[str] = ()) -> Callable[[Function], Function]:
    """Like `op`, for one result. It is called on pieces of its operands, which broadcast."""
    return _register(Kind.ELEMENTWISE, names, attributes)
