"""One concrete run of a program, in which whatever is undefined has a chosen value."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from reducecheck.core.dtypes import Array, DType, dtype_of
from reducecheck.errors import CannotCheck
from reducecheck.ir.attributes import DYNAMIC
from reducecheck.ir.model import Operation, Region, Value
from reducecheck.ir.types import ScalarType, ShapedType, Type
from reducecheck.oracle.interpreter.hints import refuse_unknown_attributes
from reducecheck.oracle.interpreter.judgement import results_of
from reducecheck.oracle.interpreter.lowered.fusion import Fusion
from reducecheck.oracle.interpreter.lowered.memory import Heap, MemRef
from reducecheck.oracle.interpreter.machine import Execution, Mode, Parameters
from reducecheck.oracle.interpreter.ops.tensor import SLICE
from reducecheck.oracle.interpreter.registry import OPS, Jump, Kind, Leave, Unsupported, declare
from reducecheck.oracle.interpreter.rounding import assumed_away, fastmath
from reducecheck.oracle.interpreter.terms import Term, forced
from reducecheck.oracle.interpreter.values import NO, Bounded, either

Function = TypeVar("Function", bound=Callable[..., Any])
LOWERED: dict[str, Callable[..., Any]] = {}
ON_BUFFERS: dict[str, Callable[..., Any]] = {}  # for ops that the oracle knows on tensors alone


def lowered(
    *names: str, attributes: Iterable[str] = (), table: dict[str, Callable[..., Any]] = LOWERED
) -> Callable[[Function], Function]:
    """Register `function(run, op, *operands)`. Numbers come and go as plain arrays of one call.

    An attribute that only makes some results poison may be declared and left unread, because the
    ordinary result is one of the values that poison may take.
    """

    def add(function: Function) -> Function:
        table.update(dict.fromkeys(names, function))
        declare(names, attributes)
        return function

    return add


class TooSlow(Exception):
    """The run has used up its time."""


@dataclass(frozen=True)
class World:
    """One choice of what a program leaves undefined. A right program is right under any choice."""

    filler: int = 0x5A  # every undefined byte; this one makes a large number of every type
    backwards: bool = False  # the order of workgroups
    fused: bool = False  # a sum takes a product of f32 unrounded, as LLVM's back end lets it
    # Whether an op of the stream dialect overwrites the operand that its result is tied to.
    in_place: bool = False


def plain(value: Any) -> Any:
    """Unwrap the interpreter's value as the array of its one call. Pass anything else on."""
    return forced(value).best[0, ...] if isinstance(value, Bounded | Term) else value


@dataclass
class ConcreteRun(Execution):
    world: World = field(default_factory=World)
    heap: Heap = field(default_factory=lambda: Heap(0))
    deadline: float = np.inf  # in this process's CPU time
    mask: Any = None  # of the vector.mask around the op that is running
    launch: Any = None  # of the dispatch that is running
    fusion: Fusion = field(default_factory=Fusion)

    def held(self, value: Any, type_: Type) -> Any:
        """Wrap a plain array or number as the interpreter's value. Pass anything else on."""
        if isinstance(value, np.ndarray | np.generic) and not isinstance(type_, ScalarType):
            return Bounded(dtype_of(np.asarray(value)), np.asarray(value)[None])
        if isinstance(value, np.ndarray | np.generic | int):
            return self.constant(np.asarray(value), type_)
        return value

    def all_held(self, values: Sequence[Any], declared: Sequence[Value]) -> list[Any]:
        return [self.held(value, own.type) for value, own in zip(values, declared, strict=True)]

    def inner(self, region: Region, *arguments: Any) -> list[Any]:
        """Run a region on plain values."""
        held = self.all_held(arguments, region.blocks[0].arguments)
        return [plain(value) for value in self.region(region, held)]

    def invoke(self, function: Operation, *arguments: Any) -> list[Any]:
        """Call a function on plain values."""
        held = self.all_held(arguments, function.body.arguments)
        return [plain(value) for value in self.call(function, held)]

    def as_op(self, op: Operation, operands: Sequence[Any]) -> Any:
        """Run another op on plain values."""
        return self.execute(op, self.all_held(operands, op.operands))

    def compute(self, name: str, dtype: DType, *operands: Array) -> Array:
        """Apply an elementwise op that has no attributes."""
        op = Operation(name, results=(Value("%0", ScalarType(dtype.name)),))
        held = (Bounded(dtype_of(a), a[None]) for a in np.broadcast_arrays(*operands))
        result: Array = plain(self._defined(OPS[name][1](self, op, *held)))
        return result

    def poison(self, type_: Type) -> Array:
        shape = type_.shape if isinstance(type_, ShapedType) else ()
        return self.heap.undefined(shape, self.dtype(type_))

    def _defined(self, value: Any, poison: Any = NO) -> Any:
        """Replace poison and uninitialised elements with the world's filler."""
        if isinstance(value, Term):
            value = forced(value)
        if not isinstance(value, Bounded) or (value.exact and poison is NO):
            return value
        filler = self.heap.undefined((), value.dtype)
        return Bounded(value.dtype, np.where(either(value.free, poison), filler, value.best))

    def _elementwise(self, op: Operation, operands: Sequence[Any]) -> Any:
        rank = max(len(operand.shape) for operand in operands)
        operands = [forced(operand).padded(rank) for operand in operands]
        result, flags = OPS[op.name][1](self, op, *operands), fastmath(op)
        broken = (assumed_away(flags, value) for value in (result, *operands))
        return self._defined(result, either(*broken) if flags else NO)

    def _own(self, op: Operation, operands: Sequence[Any]) -> Callable[..., Any] | None:
        """Find the function for a lowered op, or for a tensor op that is given buffers."""
        if op.name in LOWERED:
            return LOWERED[op.name]
        if any(isinstance(operand, MemRef) for operand in operands):
            return ON_BUFFERS.get(op.name) or ON_BUFFERS.get(op.name.partition(".")[0])
        return None

    def execute(self, op: Operation, operands: Sequence[Any]) -> Any:
        if self.steps % 64 == 0 and time.process_time() > self.deadline:
            raise TooSlow
        if self.loops is not None:  # the body of a linalg op runs all its iterations at once
            return super().execute(*self._on_tensors(op, operands))
        results = self._unfused(op, operands)
        return self.fusion.applied(op, operands, results) if self.world.fused else results

    def _unfused(self, op: Operation, operands: Sequence[Any]) -> Any:
        function = self._own(op, operands)
        if function is None and OPS.get(op.name, (None,))[0] is not Kind.ELEMENTWISE:
            results = super().execute(op, operands)
            return list(map(self._defined, results)) if isinstance(results, list) else results
        refuse_unknown_attributes(op)
        self.steps += 1
        try:
            if function is None:
                return [self._elementwise(op, operands)]
            results = function(self, op, *map(plain, operands))
        except Unsupported:
            raise
        except CannotCheck as error:
            raise Unsupported(op, str(error)) from None
        if isinstance(results, Leave | Jump):
            return results
        if not isinstance(results, list):
            results = [results] if op.results else []
        return self.all_held(results, op.results)

    def _on_tensors(self, op: Operation, operands: Sequence[Any]) -> tuple[Operation, list[Any]]:
        """Turn a `memref.load` into a `tensor.extract`, which reads for all iterations at once."""
        if op.name != "memref.load":
            return op, list(operands)
        source = operands[0]
        whole = Bounded(source.dtype, source.read()[None])
        return replace(op, name="tensor.extract"), [whole, *operands[1:]]


@lowered(
    "vector.yield", "iree_codegen.yield", "stream.yield", "stream.return", "hal.return",
    "llvm.return",
)  # fmt: skip
def leave(run: ConcreteRun, op: Operation, *values: Any) -> Leave:
    return Leave(tuple(run.all_held(values, op.operands)))


def groups(op: Operation, operands: Sequence[Any]) -> list[Sequence[Any]]:
    return [operands[part] for part in op.segments]


def filled(static: Sequence[int], dynamic: Sequence[Any]) -> list[int]:
    """Fill the gaps in a list such as `static_sizes` from the operands."""
    rest = iter(dynamic)
    return [int(next(rest)) if n == DYNAMIC else n for n in static]


def extents(type_: Type, dynamic: Sequence[Any] = ()) -> tuple[int, ...]:
    shape = type_.shape if isinstance(type_, ShapedType) else ()
    return tuple(filled([DYNAMIC if n < 0 else n for n in shape], dynamic))


def window(op: Operation, *dynamic: Sequence[Any]) -> list[list[int]]:
    """The offsets, sizes and strides of a slice."""
    return [filled(op.get(name, ()), own) for name, own in zip(SLICE, dynamic, strict=True)]


@dataclass(frozen=True)
class Returned:
    results: list[Array]
    arguments: list[Array]  # as the call left them
    heap: Heap  # which tells whether an access left its buffer


def _on_buffers(run: ConcreteRun, callee: Operation, arguments: Sequence[Array]) -> Returned:
    """Call a function whose tensors have become memrefs."""
    buffers = [MemRef.dense(run.heap.holding(own), dtype_of(own), own.shape) for own in arguments]
    with np.errstate(all="ignore"):
        results = [own.read() for own in run.invoke(callee, *buffers)]
    return Returned(results, [own.read() for own in buffers], run.heap)


def execute(
    module: Operation, function: str, arguments: Sequence[Array], world: World, seconds: float,
    parameters: Parameters | None = None,
) -> Returned:  # fmt: skip
    """Make one call. Raises CannotCheck for what it cannot run, and TooSlow after `seconds`."""
    run = ConcreteRun(
        module, Mode.BEST, parameters=parameters, world=world, heap=Heap(world.filler),
        deadline=time.process_time() + seconds,
    )  # fmt: skip
    stacks = [np.array(argument)[None] for argument in arguments]
    callee = module.symbols().get(function)
    if callee and "memref<" in str(callee.get("function_type")):
        return _on_buffers(run, callee, arguments)
    results = [plain(result) for result in results_of(run, function, stacks)]
    return Returned(results, [stack[0, ...] for stack in stacks], run.heap)
