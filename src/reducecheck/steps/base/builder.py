"""The composed program that is being drawn: its ops so far, its values, and the dice.

A family's `draw_` function draws attributes that fit a given operand, and adds the step here. The
order of its draws is what a seed means, so a change to that order changes the programs' ids.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from reducecheck.core.dtypes import Array, DType, Shape, dtype_of
from reducecheck.ir.constants import constant_of
from reducecheck.ir.types import tensor_type
from reducecheck.steps.base.draw import Draw
from reducecheck.steps.base.literals import literal
from reducecheck.steps.base.values import Dynamic, Size, Value, plain

T = TypeVar("T")
Map = Sequence[int | str]  # for each axis of an operand, a loop or an expression of loops

MOST_ELEMENTS = 40_000
MOST_RANK = 5
_MOST_IN_CONSTANT = 48
_SHORT = (1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8)
_LONG = (9, 11, 12, 16, 17, 20, 24, 32, 33, 37, 48, 64, 65, 100, 128, 130)


class Redraw(Exception):
    """The step that was drawn does not fit its operand. It is raised before anything is emitted."""


def joined(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def typed(values: Sequence[Value]) -> str:
    return f"{joined(values)} : {joined(value.type for value in values)}"


class Builder(Draw):
    def __init__(self, *seed: object) -> None:
        super().__init__(*seed)
        self.dynamic = self.one_in(5)
        self.lines: list[str] = []
        self.arguments: list[Value] = []
        self.made: list[Value] = []  # the results of the steps
        self.read: set[Value] = set()
        self.dtypes: set[DType] = set()
        self.row_lengths: list[int] = []  # of each reduction
        self._extents: dict[str, int] = {}
        self._numbers = itertools.count()

    def require(self, condition: object) -> None:
        if not condition:
            raise Redraw

    def pick(self, values: Sequence[T]) -> T:
        self.require(values)
        return super().pick(values)

    def shuffled(self, items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda _: self.number(0, 2**30))

    def length(self, long: bool = False) -> int:
        return self.pick(_LONG if long else _SHORT)

    def name(self, hint: str) -> str:
        return f"%{hint}{next(self._numbers)}"

    def extent(self, size: Size) -> int:
        """Give the number that a size is when the program is called."""
        return self._extents[size] if isinstance(size, str) else size

    def value(self, name: str, sizes: Sequence[Size], dtype: DType) -> Value:
        shape = (Dynamic(self.extent(n), n) if isinstance(n, str) else n for n in sizes)
        return plain(name, shape, dtype)

    def fits(self, sizes: Sequence[Size]) -> None:
        self.require(
            len(sizes) <= MOST_RANK and math.prod(map(self.extent, sizes)) <= MOST_ELEMENTS
        )

    def define(self, hint: str, text: str) -> str:
        """Emit an op with one result, and give the result's name."""
        name = self.name(hint)
        self.lines.append(f"{name} = {text}")
        return name

    def tensor(
        self, hint: str, sizes: Sequence[Size], dtype: DType, text: Callable[[str], str],
        reads: Iterable[Value] = (),
    ) -> Value:  # fmt: skip
        """Emit an op that makes a tensor. `text` is given the tensor's type."""
        self.read.update(reads)
        self.dtypes.add(dtype)
        unnamed = self.value("", sizes, dtype)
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

    def argument(self, shape: Shape, dtype: DType, static: bool = False) -> Value:
        unknown = [self.dynamic and not static and not self.one_in(3) for _ in shape]
        sizes = tuple(self.name("n") if u else n for u, n in zip(unknown, shape, strict=True))
        self._extents |= {s: n for s, n in zip(sizes, shape, strict=True) if isinstance(s, str)}
        value = self.value(f"%x{len(self.arguments)}", sizes, dtype)
        self.arguments.append(value)
        self.dtypes.add(dtype)
        for axis, size in enumerate(sizes):
            if isinstance(size, str):
                self.lines.append(f"{size} = tensor.dim {value}, {self.index(axis)} : {value.type}")
        return value

    def constant(self, shape: Shape, dtype: DType, splat: bool = False) -> Value:
        values = dtype.cast(self.integers(-4, 4, *shape))
        values = values * 0 + values.reshape(-1)[0] if splat else values
        dense = constant_of(values, tensor_type(shape, dtype))
        return self.tensor("k", shape, dtype, lambda _: f"arith.constant {dense}")

    def operand(self, sizes: Sequence[Size], dtype: DType, exact: bool = False) -> Value:
        """Find or make a tensor of this shape: an earlier value, a constant or a new argument.

        With `exact`, the same axes are dynamic as in `sizes`.
        """
        shape = tuple(map(self.extent, sizes))
        wanted = self.value("", sizes, dtype)
        earlier = [
            value
            for value in (*self.arguments, *self.made)
            if (value.shape, value.dtype) == (shape, dtype)
        ]
        if earlier and not self.one_in(3):
            found = self.pick(earlier)
        elif math.prod(shape) <= _MOST_IN_CONSTANT and self.one_in(6):
            found = self.constant(shape, dtype)
        else:
            found = self.argument(shape, dtype, static=exact and not wanted.dynamic)
        if not exact or found.type == wanted.type:
            return found
        return self.tensor(
            "cast", sizes, dtype, lambda t: f"tensor.cast {found} : {found.type} to {t}", [found]
        )

    def empty(self, sizes: Sequence[Size], dtype: DType) -> Value:
        dynamic = joined(size for size in sizes if isinstance(size, str))
        return self.tensor("empty", sizes, dtype, lambda t: f"tensor.empty({dynamic}) : {t}")

    def filled(self, sizes: Sequence[Size], value: Array) -> Value:
        scalar, empty = self.scalar(value), self.empty(sizes, dtype_of(value))
        ins = f"ins({scalar} : {empty.dtype}) outs({typed([empty])})"
        return self.tensor("fill", sizes, empty.dtype, lambda t: f"linalg.fill {ins} -> {t}")

    def named(self, op: str, ins: Sequence[Value], out: Value, tail: str = "") -> Value:
        """Emit a named linalg op. `tail` stands in the place of its result type."""
        text = f"linalg.{op} ins({typed(ins)}) outs({typed([out])}) {tail or f'-> {out.type}'}"
        return self.tensor("v", out.sizes, out.dtype, lambda _: text, [*ins, out])

    def generic(
        self, ins: Sequence[tuple[Value, Map]], outs: Sequence[tuple[Value, Map]],
        loops: int, body: Callable[..., Sequence[str]],
    ) -> list[Value]:  # fmt: skip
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
        self, ins: Sequence[tuple[Value, Map]], sizes: Sequence[Size], dtype: DType,
        body: Callable[..., str],
    ) -> Value:  # fmt: skip
        """Emit a parallel generic. `body` is given the elements of the inputs."""
        out = self.empty(sizes, dtype), range(len(sizes))
        return self.generic(ins, [out], len(sizes), lambda *e: [body(*e[:-1])])[0]


def whole(value: Value) -> tuple[Value, Map]:
    return value, range(value.rank)
