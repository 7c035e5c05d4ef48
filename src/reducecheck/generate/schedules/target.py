"""Reads from a program's IR what a recipe must know of the op that it transforms."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

from reducecheck.core.dtypes import DType
from reducecheck.ir.affine import Dim
from reducecheck.ir.custom import generalised, parse
from reducecheck.ir.edit.build import function_of
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.printer import printed
from reducecheck.ir.types import element_of, shape_of, tensor_of
from reducecheck.oracle.interpreter.ops.linalg import STRUCTURED, indexing_maps, init_count
from reducecheck.oracle.interpreter.ops.named import NAMED
from reducecheck.steps.base.literals import scalar

_WIDENING = ("arith.extf", "arith.extsi", "arith.extui")
_PRODUCTS = ({"arith.mulf", "arith.addf"}, {"arith.muli", "arith.addi"})
_UNDEFINED_ON_SOME = ("arith.divsi", "arith.divui", "arith.remsi", "arith.remui", "tensor.extract")


@dataclass(frozen=True)
class Loop:
    position: int
    reduces: bool
    extent: int | None  # None if it is dynamic


@dataclass(frozen=True)
class Target:
    """The last structured op of a program that reduces."""

    name: str
    place: int  # among the ops of that name
    namesakes: int
    loops: tuple[Loop, ...]
    types: tuple[DType, ...]  # of the elements of its operands
    results: int
    body: tuple[str, ...]  # the names of its ops, without the yield
    permutes: bool  # each index of each operand is one loop
    flagged: bool  # its body has fast-math or overflow flags
    has_producer: bool  # of its first operand

    @property
    def parallel(self) -> list[Loop]:
        return [loop for loop in self.loops if not loop.reduces]

    @property
    def reduced(self) -> list[Loop]:
        return [loop for loop in self.loops if loop.reduces]

    @property
    def last_reduced(self) -> Loop:
        return self.reduced[-1]

    @property
    def inputs(self) -> int:
        return len(self.types) - self.results

    @property
    def static(self) -> bool:
        return all(loop.extent for loop in self.loops)

    @property
    def iterations(self) -> int:
        return math.prod(loop.extent or 1 for loop in self.loops)

    @property
    def is_window(self) -> bool:
        return "conv_2d" in self.name or "pooling_nhwc" in self.name or "pooling_nchw" in self.name

    @property
    def rotation(self) -> list[int]:
        """An order of the loops that is not its own inverse, if there are more than two."""
        return [*range(1, len(self.loops)), 0]

    @property
    def factor(self) -> int | None:
        """The least proper factor of the last reduced extent."""
        extent = self.last_reduced.extent or 0
        return next((n for n in range(2, extent) if extent % n == 0), None)

    def sizes(self, parallel: int, reduced: int) -> list[int]:
        return [reduced if loop.reduces else parallel for loop in self.loops]

    def last_reduced_by(self, size: int) -> list[int]:
        return [size * (loop == self.last_reduced) for loop in self.loops]

    def whole_but_reduced(self, size: int) -> list[int | None]:
        return [size if loop.reduces else loop.extent for loop in self.loops]

    def block(self, size: int) -> list[int]:
        """Give sizes that make a small vector: `size` along the last reduced loop."""
        wide = {self.last_reduced: size, **dict.fromkeys(self.parallel[-2:], 2)}
        return [wide.get(loop, 1) for loop in self.loops]

    @property
    def takes_any_value(self) -> bool:
        return set(self.body).isdisjoint(_UNDEFINED_ON_SOME)

    @property
    def _arithmetic(self) -> list[str]:
        return [name for name in self.body if name not in _WIDENING]

    @property
    def sums(self) -> bool:
        """Whether it adds up its input, or the products of its two inputs."""
        if self.inputs == 2:
            return len(self._arithmetic) == 2 and set(self._arithmetic) in _PRODUCTS
        return self.inputs == 1 and self._arithmetic in (["arith.addf"], ["arith.addi"])

    @property
    def zeros(self) -> list[str]:
        return [_attribute(0, dtype) for dtype in self.types]

    @property
    def neutral(self) -> list[str]:
        """Give for each operand a value that pads a reduced loop unharmed, or else nothing."""
        first = self.types[0]
        if self.sums:
            return [_attribute(-0.0, first), *self.zeros[1:]]
        alone = len(self.body) == self.inputs == 1 and not self.flagged
        value = _identity(self.body[0].removeprefix("arith."), first) if alone else None
        return [] if value is None else [_attribute(value, first), *self.zeros[1:]]


def _attribute(value: float, dtype: DType) -> str:
    text = scalar(value, dtype)
    return text if text in ("true", "false") else f"{text} : {dtype}"


def _identity(combiner: str, dtype: DType) -> float | None:
    if dtype.is_float:
        floats = {"maximumf": -math.inf, "minimumf": math.inf, "mulf": 1}
        return math.nan if combiner in ("maxnumf", "minnumf") else floats.get(combiner)
    least = -dtype.sign_bit
    integers = {"maxsi": least, "minsi": ~least, "minui": -1, "andi": -1, "muli": 1}
    return 0 if combiner in ("maxui", "ori", "xori") else integers.get(combiner)


def _loops(op: Operation) -> tuple[list[Loop], bool]:
    shapes = [shape_of(value.type) for value in op.operands]
    maps = indexing_maps(op, list(map(len, shapes)))
    extents = {
        index.position: extent
        for own, shape in zip(maps, shapes, strict=True)
        for index, extent in zip(own.results, shape, strict=True)
        if isinstance(index, Dim) and extent >= 0
    }
    kept = {at for own in maps[-init_count(op) :] for at in own.used}
    loops = [Loop(at, at not in kept, extents.get(at)) for at in range(maps[0].dims)]
    return loops, all(own.picked is not None for own in maps)


def _alone(op: Operation) -> str:
    operands = [Value(f"%operand{at}", value.type) for at, value in enumerate(op.operands)]
    function = function_of("f", operands, [replace(op, operands=tuple(operands))], op.results)
    return printed(function)


@lru_cache(maxsize=2**8)
def target_of(mlir: str) -> Target | None:
    ops = [op for op in parse(mlir, locations=False).walk() if op.name in STRUCTURED]
    made = {value.name for op in ops for value in op.results}
    for op in reversed(ops):
        loops, permutes = _loops(op)
        if op.name in NAMED:  # the oracle's loops of these are not in MLIR's order
            generics = (own for own in generalised(_alone(op)).walk() if own.name in STRUCTURED)
            loops, permutes = _loops(next(generics))
        tensors = [tensor_of(element_of(value.type)) for value in op.operands]
        if any(loop.reduces for loop in loops) and all(tensors):
            same, body = [own for own in ops if own.name == op.name], op.body.operations[:-1]
            flags = (own.attribute(name) for own in body for name in ("fastmath", "overflowFlags"))
            return Target(
                op.name, same.index(op), len(same), tuple(loops),
                tuple(own.dtype for own in tensors if own), init_count(op),
                tuple(own.name for own in body), permutes,
                any(flag and "<none>" not in flag.text for flag in flags),
                op.operands[0].name in made,
            )  # fmt: skip
    return None
