"""Runs blocks, regions and functions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType, Shape, Tensor, element_type
from reducecheck.errors import CannotCheck
from reducecheck.ir.attributes import DYNAMIC, Symbol
from reducecheck.ir.model import Block, Operation, Region, Value
from reducecheck.ir.types import ScalarType, Type, element_of, shape_of
from reducecheck.limits import MOST_CALL_DEPTH, MOST_STEPS, MOST_TENSOR_BYTES, TOO_LONG, Stopwatch
from reducecheck.oracle.interpreter import terms
from reducecheck.oracle.interpreter.hints import refuse_unknown_attributes
from reducecheck.oracle.interpreter.normalise import recognised, settled
from reducecheck.oracle.interpreter.promises import USUAL, Promises
from reducecheck.oracle.interpreter.registry import OPS, Jump, Kind, Leave, UnknownOp, Unsupported
from reducecheck.oracle.interpreter.terms import Lazy, Mapped, Term, forced
from reducecheck.oracle.interpreter.values import Bounded

_LONG_BLOCK = 32  # ops; a longer block forgets each value after its last use

OnOp = Callable[[Operation, list[Any], list[Any]], None]  # sees each op, its operands and results
Parameters = Callable[[str, str, Tensor], Array]  # from the scope, the name and the type


class Mode(Enum):
    BOUNDS = auto()  # best values, and the bounds around them
    BEST = auto()  # best values alone
    WIDE = auto()  # no bounds, and every float is f64


class Diverges(CannotCheck):
    """The calls of a feed differ in a shape or a branch, so they must be run one at a time."""


def _last_uses(block: Block) -> dict[Operation, list[str]]:
    last = {value.name: op for op in block.operations for value in op.results}
    for op in block.operations:
        last.update((v.name, op) for inner in op.walk() for v in inner.operands if v.name in last)
    found: dict[Operation, list[str]] = {}
    for name, op in last.items():
        found.setdefault(op, []).append(name)
    return found


@dataclass
class Execution:
    """The state of one evaluation."""

    module: Operation  # where symbols are looked up
    mode: Mode = Mode.BOUNDS
    promises: Promises = USUAL
    parameters: Parameters | None = None
    on_op: OnOp | None = None
    values: dict[str, Any] = field(default_factory=dict)  # of the function that is running
    globals: dict[Operation, Any] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)  # for ops to keep their own, by dialect
    loops: Shape | None = None  # within an elementwise body, the extents of its loops
    reduced: dict[Shape, Shape] = field(default_factory=dict)  # the axes last reduced in a shape
    undefined: str = ""  # the first undefined behaviour that some call met
    guarded: bool = False  # within a branch that not every element takes
    tie_shift: int = 0  # of elements that tie, pick the one this many places after the usual one
    steps: int = 0
    depth: int = 0
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    _tables: dict[Operation, dict[str, Operation]] = field(default_factory=dict)

    @property
    def bounds(self) -> bool:
        return self.mode is Mode.BOUNDS

    def require_room(self, steps: int) -> None:
        if self.steps + steps > MOST_STEPS:
            raise CannotCheck(f"{TOO_LONG}: past the limit of {MOST_STEPS:,} ops")

    def dtype(self, type_: Type) -> DType:
        """The type in which the elements of `type_` are held."""
        dtype = element_type(str(element_of(type_)))
        if dtype is None:
            raise CannotCheck(f"the oracle does not know the type {element_of(type_)}")
        return DTYPES["f64"] if dtype.is_float and self.mode is Mode.WIDE else dtype

    def constant(self, array: Array, type_: Type) -> Bounded:
        """Make the value that is `array` in every call."""
        dtype = self.dtype(type_)
        return Bounded(dtype, dtype.cast(array)[None])

    def index(self, number: int) -> Bounded:
        return Bounded(DTYPES["i64"], np.array([number], np.int64))

    def integer(self, value: Lazy) -> int:
        """Read a value that decides a shape, a position or a branch. It must be one number."""
        known = forced(value)
        if not known.exact and not known.known().all():
            raise CannotCheck("a shape or a branch depends on rounding or on an undefined value")
        numbers = known.best.reshape(-1)
        if len(numbers) > 1 and (numbers != numbers[0]).any():
            raise Diverges("a shape or a branch differs from element to element")
        return int(numbers[0])

    def mixed(self, static: Sequence[int], dynamic: Sequence[Lazy]) -> list[int]:
        """Fill the gaps in a list such as `static_sizes` from the operands."""
        rest = iter(dynamic)
        return [self.integer(next(rest)) if n == DYNAMIC else n for n in static]

    def shape(self, type_: Type, dynamic: Sequence[Lazy]) -> Shape:
        """The extents of `type_`, with the dynamic ones taken from the operands."""
        shape = tuple(self.mixed([DYNAMIC if n < 0 else n for n in shape_of(type_)], dynamic))
        if any(n < 0 for n in shape):
            raise CannotCheck(f"the shape {shape} has a negative extent")
        if math.prod(shape) > MOST_TENSOR_BYTES:
            raise CannotCheck(f"the shape {shape} is past the limit of {MOST_TENSOR_BYTES:,} bytes")
        return shape

    def lookup(self, symbol: Symbol) -> Operation:
        found = self.module
        for name in symbol.path:
            if found not in self._tables:
                self._tables[found] = found.symbols()
            if name not in self._tables[found]:
                raise CannotCheck(f"the module does not define {symbol}")
            found = self._tables[found][name]
        return found

    @contextmanager
    def inside(self, loops: Shape) -> Iterator[None]:
        """Run a body for all its iterations at once: a scalar is a term of (calls, *loops)."""
        outer, self.loops = self.loops, loops
        try:
            yield
        finally:
            self.loops = outer

    def hazard(self, op: Operation, what: str) -> Callable[[Any], None]:
        """A function to call with a mask of where `op` has undefined behaviour, and may crash."""
        reached = not self.guarded

        def report(mask: Any) -> None:
            if reached and not self.undefined and np.any(mask):
                self.undefined = str(Unsupported(op, what))

        return report

    def folded(
        self, combiner: str, result: Lazy, factors: Sequence[Lazy], space: Shape, axes: Shape
    ) -> Lazy:
        """Give the result of a float sum or product of `factors` over `axes`.

        It is called when no bounds are computed. A subclass may change the result.
        """
        return result

    def apply(self, name: str, dtype: DType, *operands: Lazy) -> Lazy:
        """Apply the elementwise op of this name, for an op that is defined in terms of others."""
        op = Operation(name, results=(Value("%0", ScalarType(dtype.name)),))
        kind, function = OPS[name]
        found: Lazy = (
            self.mapped(op, function, operands)
            if kind is Kind.ELEMENTWISE
            else function(self, op, *operands)
        )
        return found

    def mapped(self, op: Operation, function: Callable[..., Any], operands: Sequence[Lazy]) -> Lazy:
        """The term for `function(run, op, *operands)`, which is elementwise."""
        op, rank = self.promises.applied(op), max(len(operand.shape) for operand in operands)
        if shape_of(op.results[0].type) and len({v.shape[1:] for v in operands} - {()}) > 1:
            raise CannotCheck("its operands differ in shape")
        operands = tuple(terms.padded(operand, rank) for operand in operands)
        dtype, shape = self.dtype(op.results[0].type), terms.joint_shape(operands)
        term = Mapped(dtype, shape, op, partial(function, self, op), operands)
        return recognised(term) if self.bounds else term

    def execute(self, op: Operation, operands: Sequence[Any]) -> Any:
        """Run one op. A terminator gives a `Leave` or a `Jump`, and any other op its results."""
        if op.name not in OPS:
            raise UnknownOp(op)
        refuse_unknown_attributes(op)
        self.steps += 1
        kind, function = OPS[op.name]
        results: Any
        try:
            self.require_room(0)
            self.stopwatch.check()
            if kind is Kind.ELEMENTWISE:
                results = self.mapped(op, function, operands)
            else:
                results = function(self, op, *(operands if kind is Kind.LAZY else _all(operands)))
            if isinstance(results, Leave | Jump):
                return results
            if not isinstance(results, list):
                results = [results] if op.results else []
            if self.loops is None:
                results = [settled(r) if isinstance(r, Term) else r for r in results]
        except (Unsupported, Diverges):
            raise
        except CannotCheck as error:
            raise Unsupported(op, str(error)) from error
        if self.on_op and self.loops is None:
            self.on_op(op, _all(operands), _all(results))
        return results

    def block(self, block: Block, arguments: Sequence[Any], forget: bool = False) -> Leave | Jump:
        values = self.values
        values.update(zip((value.name for value in block.arguments), arguments, strict=True))
        dead = _last_uses(block) if forget and len(block.operations) > _LONG_BLOCK else {}
        for op in block.operations:
            try:
                operands = [values[operand.name] for operand in op.operands]
            except KeyError as error:
                raise Unsupported(op, f"its operand {error.args[0]} is not defined") from None
            results = self.execute(op, operands)
            if isinstance(results, Leave | Jump):
                return results
            values.update(zip((value.name for value in op.results), results, strict=True))
            for name in dead.get(op, ()):
                del values[name]
        return Leave(())

    def region(self, region: Region, arguments: Sequence[Any] = ()) -> list[Any]:
        """Run a region that sees the values around it. What it yields may be terms."""
        if not region.blocks:
            return []
        end = self.block(region.blocks[0], arguments, forget=len(region.blocks) == 1)
        while isinstance(end, Jump):
            label = end.label
            end = self.block(next(b for b in region.blocks if b.label == label), end.arguments)
        return list(end.values)

    def call(self, function: Operation, arguments: Sequence[Any]) -> list[Any]:
        """Run the first region of `function`, which sees no values but its arguments."""
        if not function.regions[0].blocks:
            raise CannotCheck(f"@{function.get('sym_name')} is declared but not defined")
        if self.depth >= MOST_CALL_DEPTH:
            raise CannotCheck(f"calls nest more than {MOST_CALL_DEPTH} deep")
        outer, self.values = self.values, {}
        self.depth += 1
        try:
            return self.region(function.regions[0], arguments)
        finally:
            self.values = outer
            self.depth -= 1


def _all(values: Sequence[Any]) -> list[Any]:
    return [forced(value) if isinstance(value, Term) else value for value in values]
