"""Runs a perfect nest of loops over tensors, which is what every structured op of linalg is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from reducecheck.core.dtypes import DTYPES, Array, Shape
from reducecheck.errors import CannotCheck
from reducecheck.ir.affine import AffineMap, Dim, is_linear
from reducecheck.oracle.interpreter import terms
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.reductions import Reduction
from reducecheck.oracle.interpreter.registry import OutOfBounds
from reducecheck.oracle.interpreter.terms import Accumulator, Lazy, forced
from reducecheck.oracle.interpreter.values import Bounded, compacted, inserted

Body = Callable[[list[Lazy]], Sequence[Lazy]]


def position(loops: Shape, loop: int) -> Bounded:
    """The index of one loop, in every iteration."""
    shape = [1, *(n if i == loop else 1 for i, n in enumerate(loops))]
    return Bounded(DTYPES["i64"], np.arange(loops[loop]).reshape(shape))


def extents_of(maps: Sequence[AffineMap], operands: Sequence[Lazy]) -> Shape:
    """How long each loop is, by the operands that it indexes."""
    found: dict[int, int] = {}
    for map_, operand in zip(maps, operands, strict=True):
        for expr, n in zip(map_.results, operand.shape[1:], strict=False):
            if isinstance(expr, Dim) and found.setdefault(expr.position, n) != n:
                raise CannotCheck(
                    f"loop {expr.position} is both {found[expr.position]} and {n} long"
                )
    if len(found) != maps[0].dims:
        raise CannotCheck("no operand gives the extent of one of its loops")
    return tuple(found[loop] for loop in range(len(found)))


def _axes(map_: AffineMap, shape: Shape) -> list[int | None] | None:
    """The axis of the operand that each loop runs along, if the map only picks and orders them."""
    axes: list[int | None] = [None] * map_.dims
    for axis, expr in enumerate(map_.results, 1):
        if isinstance(expr, Dim) and axes[expr.position] is None:
            axes[expr.position] = axis
        elif expr != 0 or shape[axis] != 1:
            return None
    return axes


def _grid(map_: AffineMap, shape: Shape, loops: Shape) -> list[Array]:
    positions = (position(loops, loop).best[0] for loop in range(len(loops)))
    grid = [np.reshape(i, np.shape(i) or [1] * len(loops)) for i in map_(*positions)]
    if any(i.min() < 0 or i.max() >= n for i, n in zip(grid, shape[1:], strict=True)):
        raise OutOfBounds("it reaches outside an operand")
    return grid


def read(operand: Lazy, map_: AffineMap, loops: Shape) -> Lazy:
    """The element of `operand` in every iteration. Nothing is copied, not even for a window."""
    if (axes := _axes(map_, operand.shape)) is not None:
        return terms.arranged(operand, (0, *axes))
    value = forced(operand)
    if 0 in loops:
        return Bounded(value.dtype, np.zeros((1, *loops), value.dtype.numpy))
    grid: Any = (slice(None), *_grid(map_, value.shape, loops))
    if not all(map(is_linear, map_.results)):
        return value[grid]
    origin = map_(*[0] * len(loops))
    moves = [np.subtract(map_(*unit), origin) for unit in np.eye(len(loops), dtype=int)]
    shape = [n if move.any() else 1 for n, move in zip(loops, moves, strict=True)]

    def window(array: Array) -> Array:
        steps = [int(move @ array.strides[1:]) for move in moves]
        corner = array[(slice(None), *(slice(at, None) for at in origin))]
        raw = corner.view(f"u{array.itemsize}")  # as_strided loses the types of ml_dtypes
        view = as_strided(raw, [len(array), *shape], [array.strides[0], *steps], writeable=False)
        return view.view(array.dtype)

    return compacted(replace(value, choices=None).moved(window))


def written(value: Lazy, init: Lazy, map_: AffineMap, loops: Shape) -> Lazy:
    """The result tensor, from its element in every iteration."""
    if (axes := _axes(map_, init.shape)) is not None:
        loop_of = {axis: loop for loop, axis in enumerate(axes, 1)}
        result = terms.arranged(value, (0, *map(loop_of.get, range(1, len(init.shape)))))
        return terms.broadcast(result, (value.shape[0], *init.shape[1:]))
    if 0 in loops:
        return init
    grid = _grid(map_, init.shape, loops)
    places = np.ravel_multi_index(tuple(grid), init.shape[1:])
    if len(np.unique(places)) < places.size:
        raise CannotCheck("it writes one element of its result through several indices")
    return inserted(forced(init), (slice(None), *grid), forced(value))


def structured(
    run: Execution,
    maps: Sequence[AffineMap],
    inputs: Sequence[Lazy],
    inits: Sequence[Lazy],
    body: Body,
) -> list[Lazy]:
    """Each of `inits` after `body` has been run on every element. There is one map an operand."""
    loops, out_maps = extents_of(maps, [*inputs, *inits]), maps[len(inputs) :]
    elements = [read(v, map_, loops) for v, map_ in zip([*inputs, *inits], maps, strict=True)]
    states: dict[int, tuple[Accumulator, Shape]] = {}
    starts: dict[Accumulator, Lazy] = {}
    for i, map_ in enumerate(out_maps):
        if axes := tuple(loop + 1 for loop in range(len(loops)) if loop not in map_.used):
            start = elements[len(inputs) + i]
            own = Accumulator(start.dtype, start.shape)
            states[i], starts[own], elements[len(inputs) + i] = (own, axes), start, own
    with run.inside(loops):
        results = [terms.padded(result, len(loops) + 1) for result in body(elements)]

    steps = {own: results[i] for i, (own, _) in states.items()}
    calls = max(v.shape[0] for v in (*results, *starts.values()))
    pending: dict[int, Reduction] = {}
    for i, (own, axes) in states.items():
        reduction = Reduction(run, (calls, *loops), axes)
        run.reduced[loops] = tuple(axis - 1 for axis in axes)
        if (found := reduction.by_rule(own, steps, starts)) is None:
            pending[i] = reduction
        else:
            results[i] = found
    if pending:
        if len({axes for _, axes in states.values()}) > 1:
            raise CannotCheck(
                "its results are reduced over different loops, and depend on each other"
            )
        ordered = next(iter(pending.values())).in_order(steps, starts)
        for i in pending:
            results[i] = ordered[states[i][0]]
    return [written(*parts, loops) for parts in zip(results, inits, out_maps, strict=True)]
