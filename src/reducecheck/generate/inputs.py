"""The inputs of a row kernel: the rows of every pattern, packed into as few calls as hold them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from cachetools import LRUCache, cached

from reducecheck.core.dtypes import DTYPES, Array, Shape
from reducecheck.core.feed import Feed
from reducecheck.errors import BadInput
from reducecheck.generate.parameters import Parameters
from reducecheck.generate.patterns import PATTERNS, Rows
from reducecheck.steps.base import Draw
from reducecheck.steps.base.draw import small_numbers
from reducecheck.steps.base.hazard import Hazard
from reducecheck.steps.row_variants import OPS
from reducecheck.steps.rows import RowReduction

SWEPT_EXTENTS = (*range(1, 71), 127, 128, 129, 257, 1178, 8193)
_FEED_ELEMENTS = 2**22
_CACHED_EXTENT = 2**17 + 64


def from_rows(rows: Array, calls: int, shape: Shape, axes: Shape) -> Array:
    """(calls * rows, extent) to (calls, *shape)."""
    kept = [n for axis, n in enumerate(shape) if axis not in axes]
    moved = rows.reshape(calls, *kept, *(shape[axis] for axis in axes))
    return np.moveaxis(moved, range(-len(axes), 0), [axis + 1 for axis in axes])


def patterns_for(kernel: Parameters, wanted: Sequence[str] = ()) -> list[str]:
    return [
        name
        for name, pattern in PATTERNS.items()
        if pattern.suits(kernel.element, OPS[kernel.op].hazard) and (not wanted or name in wanted)
    ]


def _blocks(
    name: str, dtype: str, n: int, count: int, neutral: float, seed: int
) -> Iterator[Array]:
    rows = Rows(DTYPES[dtype], n, count, neutral, Draw(seed, name, n))
    for block in PATTERNS[name].recipe(rows):
        yield rows.dtype.cast(block).reshape(-1, n)


_Recipe = tuple[tuple[str, ...], str, int, int, float, int]
_cache: LRUCache[object, tuple[Array, Array]] = LRUCache(
    160 * 2**20, getsizeof=lambda value: value[0].nbytes + value[1].nbytes
)


@cached(_cache)
def _all_rows(recipe: _Recipe) -> tuple[Array, Array]:
    """Many kernels share their rows, and making them costs more than running on them."""
    names, dtype, n, count, neutral, seed = recipe
    made = [(name, b) for name in names for b in _blocks(name, dtype, n, count, neutral, seed)]
    if not made:
        return np.empty((0, n), DTYPES[dtype].numpy), np.empty(0, object)
    labels = np.repeat(np.array([name for name, _ in made], object), [len(b) for _, b in made])
    rows = np.concatenate([block for _, block in made])
    rows.flags.writeable = False
    return rows, labels


def _rows(kernel: Parameters, names: list[str], n: int, seed: int) -> Iterator[tuple[Array, Array]]:
    one_row = all(n == 1 for axis, n in enumerate(kernel.shape) if axis not in kernel.axes)
    count = 1 if n > 2**14 else 2 if one_row else 8
    neutral = OPS[kernel.op].neutral if OPS[kernel.op].hazard is Hazard.ARITHMETIC else 0
    if n <= _CACHED_EXTENT:
        yield _all_rows((tuple(names), kernel.dtype, n, count, neutral, seed))
        return
    for name in names:
        for block in _blocks(name, kernel.dtype, n, count, neutral, seed):
            yield block, np.full(len(block), name, object)


def _packed(
    blocks: Iterator[tuple[Array, Array]], rows: int, n: int
) -> Iterator[tuple[Array, Array]]:
    """Regroup rows into whole calls. The last call is filled up with rows used before."""
    most = rows * max(1, min(4096, _FEED_ELEMENTS // (rows * n)))
    pending: tuple[Array, Array] | None = None
    spare = None
    for block, labels in blocks:
        spare = spare or (block, labels)
        if pending:
            block, labels = (
                np.concatenate([pending[0], block]),
                np.concatenate([pending[1], labels]),
            )
        whole = len(block) // most * most
        for start in range(0, whole, most):
            yield block[start : start + most], labels[start : start + most]
        pending = (block[whole:], labels[whole:]) if whole < len(block) else None
    if pending and spare:
        block, labels = pending
        if missing := -len(block) % rows:
            again = np.arange(missing) % len(spare[0])
            block = np.concatenate([block, spare[0][again]])
            labels = np.concatenate([labels, spare[1][again]])
        yield block, labels


def _with(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def shapes_for(kernel: Parameters) -> list[Shape]:
    """The kernel's own shape first; then, for `many_extents`, its innermost reduced axis varied."""
    shapes = [kernel.shape]
    if kernel.many_extents:
        own = kernel.shape[kernel.axes[-1]]
        others = [_with(kernel.shape, kernel.axes[-1], n) for n in SWEPT_EXTENTS if n != own]
        shapes += [shape for shape in others if math.prod(shape) <= _FEED_ELEMENTS]
    return [shape for shape in shapes if not kernel.producers or _makeable(kernel, shape)]


def _makeable(kernel: Parameters, shape: Shape) -> bool:
    try:
        kernel.chain_at(shape)
    except BadInput:
        return False
    return True


def feeds(kernel: Parameters, seed: int = 0, patterns: Sequence[str] = ()) -> Iterator[Feed]:
    """Yield every input of a kernel, without the arguments that its inits come from."""
    names = patterns_for(kernel, patterns)
    parallel = [axis for axis in range(len(kernel.shape)) if axis not in kernel.axes]
    for shape in shapes_for(kernel) if names else []:
        n = math.prod(shape[axis] for axis in kernel.axes)
        rows = math.prod(shape[axis] for axis in parallel)
        if not n or not rows:
            operand = np.zeros((1, *shape), kernel.element.numpy)
            yield _feed(kernel, operand, np.full((1, rows), names[0], object), seed)
            continue
        own = shape == kernel.shape
        # `differences` is about exp, not about extents: once for each kernel tries every value.
        wanted = [name for name in names if own or name != "differences"]
        blocks = _rows(kernel, wanted, n, seed)
        if not own and parallel and n <= _CACHED_EXTENT:
            # A dynamic kernel takes all the rows of one extent in a single call.
            made = list(blocks)
            blocks, per_step = iter(made), rows // shape[parallel[0]]
            outer = -(-len(made[0][0]) // per_step) + n % 3
            shape, rows = _with(shape, parallel[0], outer or 1), (outer or 1) * per_step
        for block, labels in _packed(blocks, rows, n):
            operand = from_rows(block, len(block) // rows, shape, kernel.axes)
            yield _feed(kernel, operand, labels.reshape(-1, rows), seed)


def _feed(kernel: Parameters, operand: Array, labels: Array, seed: int) -> Feed:
    shape = operand.shape[1:]
    if not kernel.producers:
        return Feed(shape, [operand], labels)
    return Feed(shape, kernel.chain_at(shape).leads[0].backward(operand, Draw(seed, shape)), labels)


def with_inits(kernel: Parameters, feed: Feed, seed: int) -> Feed:
    """A carried init starts from the identity, and any other from small whole numbers."""
    step, draw, inits = kernel.step, Draw(seed, "init", feed.shape), []
    assert isinstance(step, RowReduction)
    for lead, identity in zip(kernel.chain_at(feed.shape).leads[1:], step.inits(), strict=False):
        small = small_numbers(draw, (feed.calls, *lead.input.value.shape), kernel.element)
        inits.append(np.full_like(small, identity) if kernel.init == "carried" else small)
    return replace(feed, arguments=[*feed.arguments, *inits])
