"""Draws a composed program from a seed: 3 to 12 steps, of which at least one reduces."""

import contextlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from reducecheck.core.dtypes import DTYPES, DType
from reducecheck.generate.graph import Graph
from reducecheck.steps import (
    argmax,
    casts,
    convolutions,
    folds,
    masks,
    matmul,
    permutations,
    pointwise,
    pools,
    reshapes,
    scans,
    slices,
    softmax,
    statistics,
)
from reducecheck.steps.base import Value
from reducecheck.steps.base.builder import MOST_ELEMENTS, Builder, Redraw

Step = Callable[[Builder, Value], Value]

# Each step, with how often it is drawn. A new step here changes what every id stands for.
MOVES: dict[Step, int] = {
    slices.draw_extract_slice: 9, permutations.draw_transpose: 8, reshapes.draw_unsqueeze: 4,
    reshapes.draw_split: 4, reshapes.draw_collapse: 4, reshapes.draw_broadcast: 3,
    slices.draw_pad: 3, slices.draw_concat: 3, permutations.draw_flip: 3,
    permutations.draw_gather: 2, slices.draw_overwrite: 2, slices.draw_embed: 2,
}  # fmt: skip
ARITHMETIC: dict[Step, int] = {
    pointwise.draw_unary: 4, pointwise.draw_binary: 6, casts.draw_cast: 3, pointwise.draw_where: 2,
    masks.draw_mask: 2, casts.draw_dequantise: 1,
}  # fmt: skip
REDUCTIONS: dict[Step, int] = {
    folds.draw_fold: 12, statistics.draw_normalise: 3, argmax.draw_arg_extreme: 1,
    scans.draw_scan: 1, softmax.draw_softmax: 2, pools.draw_window: 2, pools.draw_pool: 4,
    convolutions.draw_convolution: 4, matmul.draw_matmul: 4, matmul.draw_contraction: 2,
}  # fmt: skip


_COUNTS = (3, 3, 3, 4, 4, 4, 4, 5, 5, 5, 6, 6, 7, 8, 10, 12)
_FLOATS = (*["f32"] * 12, "f16", "f16", "bf16", "f64")
_DTYPES = (*_FLOATS, "i32", "i32", "i32", "i8", "i8", "i16", "i64", "i1")
_THRESHOLDS = (256, 1024, 1178, 4096, 8192)  # rows from which other strategies are chosen


def _first_argument(b: Builder) -> Value:
    rank = b.pick((1, 2, 2, 2, 3, 3, 3, 3, 4, 4))
    while True:
        shape = [b.length(long=b.one_in(4)) for _ in range(rank)]
        shape[b.number(0, rank - 1)] = (
            b.pick(_THRESHOLDS) if b.one_in(16) else b.length(b.one_in(2))
        )
        if 1 < math.prod(shape) <= MOST_ELEMENTS // 2:
            return b.argument(tuple(shape), DTYPES[b.pick(_DTYPES)])


def _bag(b: Builder, weights: Mapping[Step, int], spare: int) -> list[Step]:
    """Leave out some kinds of step, so that the others meet each other more often."""
    kinds = [step for step in weights if not b.one_in(spare)] or list(weights)
    return [step for step in kinds for _ in range(weights[step])]


@dataclass(frozen=True)
class Drawn:
    graph: Graph
    steps: tuple[str, ...]
    row_lengths: tuple[int, ...]
    dtypes: frozenset[DType]


def draw_program(seed: int, index: int) -> Drawn:
    b = Builder("composed", seed, index)
    last, count, names = _first_argument(b), b.pick(_COUNTS), list[str]()
    reductions = [*_bag(b, REDUCTIONS, 3), folds.draw_fold]
    others = [*_bag(b, MOVES, 3), *_bag(b, ARITHMETIC, b.pick((2, 4))), reshapes.draw_broadcast]
    first_reduction = b.number(count // 2, count - 1)
    while len(names) < count:
        reduces = len(names) == first_reduction or b.one_in(7)
        x = b.pick([b.arguments[0], *b.made]) if b.one_in(6) or not last.rank else last
        step = b.pick(reductions if reduces else others)
        with contextlib.suppress(Redraw):
            last = step(b, x)
            b.made.append(last)
            names.append(step.__name__.removeprefix("draw_").replace("_", "-"))
    results = [value for value in b.made if value not in b.read or b.one_in(10)]
    graph = Graph(b.arguments, b.lines, results)
    return Drawn(graph, tuple(names), tuple(b.row_lengths), frozenset(b.dtypes))
