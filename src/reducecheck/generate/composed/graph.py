"""Draws one program: a graph of 3 to 12 steps, of which at least one reduces."""

import contextlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from reducecheck.core.dtypes import DTYPES, DType, Tensor
from reducecheck.generate.composed import folds, layout, pointwise, windows
from reducecheck.generate.composed.builder import MOST_ELEMENTS, IrBuilder, Redraw, joined, typed
from reducecheck.generate.draw import Draw
from reducecheck.generate.render import indented
from reducecheck.generate.ssa import SsaTensor

Step = Callable[[IrBuilder, SsaTensor], SsaTensor]

# Each step, with how often it is drawn. A new step here changes what every id stands for.
MOVES: dict[Step, int] = {
    layout.extract_slice: 9, layout.transpose: 8, layout.unsqueeze: 4, layout.split: 4,
    layout.collapse: 4, layout.broadcast: 3, layout.pad: 3, layout.concat: 3, layout.flip: 3,
    layout.gather: 2, layout.overwrite: 2, layout.embed: 2,
}  # fmt: skip
ARITHMETIC: dict[Step, int] = {
    pointwise.unary: 4, pointwise.binary: 6, pointwise.cast: 3, pointwise.where: 2,
    pointwise.mask: 2, pointwise.dequantise: 1,
}  # fmt: skip
REDUCTIONS: dict[Step, int] = {
    folds.fold: 12, folds.normalise: 3, folds.arg_extreme: 1, folds.scan: 1, folds.softmax: 2,
    windows.window: 2, windows.pool: 4, windows.convolution: 4, windows.matmul: 4,
    windows.contraction: 2,
}  # fmt: skip

_COUNTS = (3, 3, 3, 4, 4, 4, 4, 5, 5, 5, 6, 6, 7, 8, 10, 12)
_FLOATS = (*["f32"] * 12, "f16", "f16", "bf16", "f64")
_DTYPES = (*_FLOATS, "i32", "i32", "i32", "i8", "i8", "i16", "i64", "i1")
_THRESHOLDS = (256, 1024, 1178, 4096, 8192)  # rows from which other strategies are chosen


@dataclass(frozen=True)
class Drawn:
    signature: str  # what follows the function's name
    body: str
    arguments: tuple[Tensor, ...]  # at the shapes with which it is called
    declared: tuple[Tensor, ...]  # the arguments, with their dynamic extents
    results: tuple[Tensor, ...]
    steps: tuple[str, ...]
    row_lengths: tuple[int, ...]
    dtypes: frozenset[DType]

    def text(self, function: str) -> str:
        return indented(f"func.func @{function}{self.signature} {{\n{self.body}\n}}")


def _first_argument(b: IrBuilder) -> SsaTensor:
    rank = b.pick((1, 2, 2, 2, 3, 3, 3, 3, 4, 4))
    while True:
        shape = [b.length(long=b.one_in(4)) for _ in range(rank)]
        shape[b.number(0, rank - 1)] = (
            b.pick(_THRESHOLDS) if b.one_in(16) else b.length(b.one_in(2))
        )
        if 1 < math.prod(shape) <= MOST_ELEMENTS // 2:
            return b.argument(tuple(shape), DTYPES[b.pick(_DTYPES)])


def _bag(b: IrBuilder, weights: Mapping[Step, int], spare: int) -> list[Step]:
    """Leave out some kinds of step, so that the others meet each other more often."""
    kinds = [step for step in weights if not b.one_in(spare)] or list(weights)
    return [step for step in kinds for _ in range(weights[step])]


def _declared(value: SsaTensor) -> Tensor:
    return Tensor(tuple(-1 if isinstance(n, str) else n for n in value.sizes), value.dtype)


def draw_program(seed: int, index: int) -> Drawn:
    draw = Draw("composed", seed, index)
    b = IrBuilder(draw, dynamic=draw.integers(1, 5, 1)[0] == 1)
    last, count, names = _first_argument(b), b.pick(_COUNTS), list[str]()
    reductions = [*_bag(b, REDUCTIONS, 3), folds.fold]
    others = [*_bag(b, MOVES, 3), *_bag(b, ARITHMETIC, b.pick((2, 4))), layout.broadcast]
    first_reduction = b.number(count // 2, count - 1)
    while len(names) < count:
        reduces = len(names) == first_reduction or b.one_in(7)
        x = b.pick([b.arguments[0], *b.made]) if b.one_in(6) or not last.rank else last
        step = b.pick(reductions if reduces else others)
        with contextlib.suppress(Redraw):
            last = step(b, x)
            b.made.append(last)
            names.append(step.__name__.replace("_", "-"))
    results = [value for value in b.made if value not in b.read or b.one_in(10)]
    arguments = joined(f"{value}: {value.type}" for value in b.arguments)
    return Drawn(
        f"({arguments}) -> ({joined(value.type for value in results)})",
        "\n".join([*b.lines, f"return {typed(results)}"]),
        tuple(Tensor(b.shape(value), value.dtype) for value in b.arguments),
        tuple(map(_declared, b.arguments)), tuple(map(_declared, results)), tuple(names),
        tuple(b.row_lengths), frozenset(b.dtypes),
    )  # fmt: skip
