"""The function that is being drawn: its text so far, its values, and the dice."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from reducecheck.core.dtypes import Array, DType, Shape, dtype_of
from reducecheck.generate.draw import Draw
from reducecheck.generate.render import literal
from reducecheck.generate.ssa import SsaTensor
from reducecheck.ir.constants import constant_of
from reducecheck.ir.types import tensor_type

T = TypeVar("T")
Size = int | str  # a number, or the SSA name of a dynamic extent
Map = Sequence[int | str]  # for each axis of an operand, a loop or an expression of loops

MOST_ELEMENTS = 40_000
MOST_RANK = 5
_MOST_IN_CONSTANT = 48
_SHORT = (1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8)
_LONG = (9, 11, 12, 16, 17, 20, 24, 32, 33, 37, 48, 64, 65, 100, 128, 130)


class Redraw(Exception):
    """The step that was drawn does not fit its operand. It is raised before anything is emitted."""


def require(condition: object) -> None:
    if not condition:
        raise Redraw


def joined(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def typed(values: Sequence[SsaTensor]) -> str:
    return f"{joined(values)} : {joined(value.type for value in values)}"


class IrBuilder:
    def __init__(self, draw: Draw, dynamic: bool) -> None:
        self.draw, self.dynamic = draw, dynamic
        self.lines: list[str] = []
        self.arguments: list[SsaTensor] = []
        self.made: list[SsaTensor] = []  # the results of the steps
        self.read: set[SsaTensor] = set()
        self.dtypes: set[DType] = set()
        self.row_lengths: list[int] = []  # of each reduction
        self._extents: dict[str, int] = {}
        self._numbers = itertools.count()

    def number(self, low: int, high: int) -> int:
        return int(self.draw.integers(low, high, 1)[0])

    def pick(self, values: Sequence[T]) -> T:
        require(values)
        return values[self.number(0, len(values) - 1)]

    def one_in(self, count: int) -> bool:
        return self.number(1, count) == 1

    def shuffled(self, items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda _: self.number(0, 2**30))

    def length(self, long: bool = False) -> int:
        return self.pick(_LONG if long else _SHORT)

    def name(self, hint: str) -> str:
        return f"%{hint}{next(self._numbers)}"

    def extent(self, size: Size) -> int:
        """Give the number that a size is when the program is called."""
        return self._extents[size] if isinstance(size, str) else size

    def shape(self, value: SsaTensor) -> Shape:
        return tuple(map(self.extent, value.sizes))

    def fits(self, sizes: Sequence[Size]) -> None:
        require(len(sizes) <= MOST_RANK and math.prod(map(self.extent, sizes)) <= MOST_ELEMENTS)

    def define(self, hint: str, text: str) -> str:
        """Emit an op with one result, and give the result's name."""
        name = self.name(hint)
        self.lines.append(f"{name} = {text}")
        return name

    def tensor(
        self, hint: str, sizes: Sequence[Size], dtype: DType, text: Callable[[str], str],
        reads: Iterable[SsaTensor] = (),
    ) -> SsaTensor:  # fmt: skip
        """Emit an op that makes a tensor. `text` is given the tensor's type."""
        self.read.update(reads)
        self.dtypes.add(dtype)
        unnamed = SsaTensor("", tuple(sizes), dtype)
        return unnamed.called(self.define(hint, text(unnamed.type)))

    def index(self, size: Size) -> str:
        return size if isinstance(size, str) else self.define("c", f"arith.constant {size} : index")

    def computed(self, op: str, left: Size, right: Size) -> Size:
        """Combine two sizes with `addi`, `subi`, `muli` or `divui`."""
        a, b = self.extent(left), self.extent(right)
        number = {"addi": a + b, "subi": a - b, "muli": a * b, "divui": a // max(b, 1)}[op]
        if isinstance(left, int) and isinstance(right, int):
            return number
        if right == (0 if op in ("addi", "subi") else 1):
            return left
        name = self.define("n", f"arith.{op} {self.index(left)}, {self.index(right)} : index")
        self._extents[name] = number
        return name

    def scalar(self, value: Array) -> str:

        return self.define("c", f"arith.constant {literal(value)} : {dtype_of(value)}")

    def argument(self, shape: Shape, dtype: DType, static: bool = False) -> SsaTensor:
        unknown = [self.dynamic and not static and not self.one_in(3) for _ in shape]
        sizes = tuple(self.name("n") if u else n for u, n in zip(unknown, shape, strict=True))
        value = SsaTensor(f"%x{len(self.arguments)}", sizes, dtype)
        self.arguments.append(value)
        self.dtypes.add(dtype)
        for axis, size in enumerate(sizes):
            if isinstance(size, str):
                self._extents[size] = shape[axis]
                self.lines.append(f"{size} = tensor.dim {value}, {self.index(axis)} : {value.type}")
        return value

    def constant(self, shape: Shape, dtype: DType, splat: bool = False) -> SsaTensor:
        values = dtype.cast(self.draw.integers(-4, 4, *shape))
        values = values * 0 + values.reshape(-1)[0] if splat else values
        dense = constant_of(values, tensor_type(shape, dtype))
        return self.tensor("k", shape, dtype, lambda _: f"arith.constant {dense}")

    def operand(self, sizes: Sequence[Size], dtype: DType, exact: bool = False) -> SsaTensor:
        """Find or make a tensor of this shape: an earlier value, a constant or a new argument.

        With `exact`, the same axes are dynamic as in `sizes`.
        """
        shape = tuple(map(self.extent, sizes))
        wanted = SsaTensor("", tuple(sizes), dtype)
        earlier = [
            value
            for value in (*self.arguments, *self.made)
            if (self.shape(value), value.dtype) == (shape, dtype)
        ]
        if earlier and not self.one_in(3):
            found = self.pick(earlier)
        elif math.prod(shape) <= _MOST_IN_CONSTANT and self.one_in(6):
            found = self.constant(shape, dtype)
        else:
            found = self.argument(shape, dtype, static=exact and not wanted.dynamic_sizes)
        if not exact or found.type == wanted.type:
            return found
        return self.tensor(
            "cast", sizes, dtype, lambda t: f"tensor.cast {found} : {found.type} to {t}", [found]
        )

    def empty(self, sizes: Sequence[Size], dtype: DType) -> SsaTensor:
        dynamic = SsaTensor("", tuple(sizes), dtype).dynamic_sizes
        return self.tensor("empty", sizes, dtype, lambda t: f"tensor.empty({dynamic}) : {t}")

    def filled(self, sizes: Sequence[Size], value: Array) -> SsaTensor:
        scalar, empty = self.scalar(value), self.empty(sizes, dtype_of(value))
        ins = f"ins({scalar} : {empty.dtype}) outs({typed([empty])})"
        return self.tensor("fill", sizes, empty.dtype, lambda t: f"linalg.fill {ins} -> {t}")

    def named(self, op: str, ins: Sequence[SsaTensor], out: SsaTensor, tail: str = "") -> SsaTensor:
        """Emit a named linalg op. `tail` stands in the place of its result type."""
        text = f"linalg.{op} ins({typed(ins)}) outs({typed([out])}) {tail or f'-> {out.type}'}"
        return self.tensor("v", out.sizes, out.dtype, lambda _: text, [*ins, out])

    def generic(
        self, ins: Sequence[tuple[SsaTensor, Map]], outs: Sequence[tuple[SsaTensor, Map]],
        loops: int, body: Callable[..., Sequence[str]],
    ) -> list[SsaTensor]:  # fmt: skip
        """Emit a linalg.generic. `body` takes its elements, emits ops, and gives the yield."""
        operands = [value for value, _ in (*ins, *outs)]
        inits = operands[len(ins) :]
        self.read.update(operands)
        dims = joined(f"d{loop}" for loop in range(loops))
        maps = (
            f"affine_map<({dims}) -> ({joined(f'd{e}' if isinstance(e, int) else e for e in own)})>"
            for _, own in (*ins, *outs)
        )
        kinds = ('"parallel"' if loop in outs[0][1] else '"reduction"' for loop in range(loops))
        results = [init.called(self.name("v")) for init in inits]
        elements = [self.name("e") for _ in operands]
        self.lines += [
            f"{joined(results)} = linalg.generic {{",
            f"indexing_maps = [{joined(maps)}],",
            f"iterator_types = [{joined(kinds)}]}}",
            f"{f'ins({typed(operands[: len(ins)])}) ' if ins else ''}outs({typed(inits)}) {{",
            f"^bb0({joined(f'{e}: {v.dtype}' for e, v in zip(elements, operands, strict=True))}):",
        ]
        yielded = body(*elements)
        self.lines.append(f"linalg.yield {joined(yielded)} : {joined(i.dtype for i in inits)}")
        self.lines.append(f"}} -> ({joined(init.type for init in inits)})")
        return results

    def elementwise(
        self, ins: Sequence[tuple[SsaTensor, Map]], sizes: Sequence[Size], dtype: DType,
        body: Callable[..., str],
    ) -> SsaTensor:  # fmt: skip
        """Emit a parallel generic. `body` is given the elements of the inputs."""
        out = self.empty(sizes, dtype), range(len(sizes))
        return self.generic(ins, [out], len(sizes), lambda *e: [body(*e[:-1])])[0]


def whole(value: SsaTensor) -> tuple[SsaTensor, Map]:
    return value, range(value.rank)
