"""Scatters and gathers of slices."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from reducecheck.core.dtypes import Shape
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter import terms
from reducecheck.oracle.interpreter.loops import position
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.ops.ordering import step_of
from reducecheck.oracle.interpreter.ops.tensor import gathered, outside
from reducecheck.oracle.interpreter.registry import op
from reducecheck.oracle.interpreter.terms import forced
from reducecheck.oracle.interpreter.values import Bounded, chosen, either, inserted

Combine = Callable[[Bounded, Bounded], Bounded]  # from the update and the old value


def _coordinates(
    run: Execution, op: Operation, indices: Bounded, slices: Shape, rank: int
) -> list[Bounded]:
    """For each element of the slices, where it lies in a tensor of `rank`."""
    axes = op.get("dimension_map") or range(indices.shape[-1])
    if len(axes) == 1 and len(slices) - (rank - 1) == len(indices.shape) - 1:
        indices = indices[..., None]  # the depth of 1 is left out
    batch, offset = len(indices.shape) - 2, rank - len(slices)
    found = [
        position(slices, a - offset) if a - offset >= batch else run.index(0) for a in range(rank)
    ]
    for at, axis in enumerate(axes):
        start = run.apply("arith.index_cast", found[axis].dtype, indices[..., at])
        found[axis] = forced(run.apply("arith.addi", start.dtype, start, found[axis]))
    return [index.padded(len(slices) + 1) for index in found]


def scattered(
    run: Execution, op: Operation, target: Bounded, updates: Bounded, indices: Sequence[Bounded],
    mask: Bounded | None, combine: Combine,
) -> Bounded:  # fmt: skip
    """Apply the updates in order. If the place of one is in doubt, the whole result is poison."""
    calls = max(len(v.best) for v in (target, updates, *indices, mask or target))
    shape, size = (calls, *updates.shape[1:]), math.prod(target.shape[1:])
    live = np.broadcast_to(mask.padded(len(shape)).best != 0 if mask else True, shape)
    stray = outside(target.shape, indices) & live
    run.hazard(op, "it writes outside its tensor")(stray)
    doubt = either(
        stray, *(~v.padded(len(shape)).known() for v in (*indices, *([mask] if mask else [])))
    )
    places = np.arange(calls).reshape(-1, *[1] * (len(shape) - 1))
    for index, n in zip(indices, target.shape[1:], strict=True):
        places = places * n + index.best
    places, live = np.broadcast_to(places, shape), live & ~stray
    order = np.argsort(places[live], kind="stable")
    places, new = places[live][order], updates.broadcast(shape)[live][order]
    # Each round applies the next update of every place that has one left.
    rounds = np.arange(len(places)) - np.searchsorted(places, places)
    touched, slots = np.unique(places, return_inverse=True)
    flat = target.broadcast((calls, *target.shape[1:])).reshaped((1, calls * size))
    now = flat[:, touched]
    for turn in range(rounds.max(initial=-1) + 1):
        at = np.flatnonzero(rounds == turn)
        after = combine(new[None, at], now[:, slots[at]])
        if turn and op.get("unique_indices", True) and run.bounds:
            after = after.flagged(free=True)
        now = inserted(now, (slice(None), slots[at]), after)
    result = inserted(flat, (slice(None), touched), now).reshaped((calls, size))
    result = result.flagged(free=run.bounds & doubt.reshape(calls, -1).any(axis=1, keepdims=True))
    return result.reshaped((calls, *target.shape[1:])).tidied()


@op("iree_linalg_ext.scatter", "tm_tensor.scatter", attributes=["dimension_map", "unique_indices"])
def scatter(
    run: Execution, op: Operation, updates: Bounded, indices: Bounded, *rest: Bounded
) -> Bounded:
    (*mask, target), ((new, old), step) = rest, step_of(run, op)
    if 0 in updates.shape:
        return target

    def combine(update: Bounded, value: Bounded) -> Bounded:
        return terms.computed([step], (slice(None),) * 2, {new: update, old: value})[0]

    where = _coordinates(run, op, indices, updates.shape[1:], len(target.shape) - 1)
    return scattered(run, op, target, updates, where, mask[0] if mask else None, combine)


@op("iree_linalg_ext.gather", attributes=["dimension_map"])
def gather(
    run: Execution, op: Operation, source: Bounded, indices: Bounded, *rest: Bounded
) -> Bounded:
    *mask, init = rest
    where = _coordinates(run, op, indices, init.shape[1:], len(source.shape) - 1)
    live = mask[0].padded(len(init.shape)) if mask else Bounded(indices.dtype, np.ones(1, int))
    run.hazard(op, "it reads outside its tensor")(outside(source.shape, where) & (live.best != 0))
    found = chosen(live.best != 0, gathered(source, where, run.bounds), init)
    return found.flagged(free=~live.known()).tidied()


def _mapped(run: Execution, op: Operation, shape: Shape) -> list[Bounded]:
    with run.inside(shape):
        found = run.region(op.regions[0], [position(shape, axis) for axis in range(len(shape))])
    return [forced(value).padded(len(shape) + 1) for value in found]


@op("iree_linalg_ext.map_store", "iree_linalg_ext.map_scatter")
def map_store(run: Execution, op: Operation, source: Bounded, target: Bounded) -> Bounded:
    *where, mask = _mapped(run, op, source.shape[1:])
    return scattered(run, op, target, source, where, mask, lambda new, _: new)


@op("iree_linalg_ext.map_load", "iree_linalg_ext.map_gather")
def map_load(run: Execution, op: Operation, source: Bounded, init: Bounded) -> Bounded:
    *where, padding = _mapped(run, op, init.shape[1:])
    found = chosen(outside(source.shape, where), padding, gathered(source, where, run.bounds))
    return found.broadcast((len(found.best), *init.shape[1:])).tidied()
