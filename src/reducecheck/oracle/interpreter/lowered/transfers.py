"""The ops of the vector dialect that read or write a tensor or a buffer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, Shape, dtype_of
from reducecheck.ir.affine import Dim
from reducecheck.ir.model import Operation
from reducecheck.ir.types import shape_of
from reducecheck.oracle.interpreter.lowered.machine import ConcreteRun, groups, lowered
from reducecheck.oracle.interpreter.lowered.memory import MemRef, grid, row_major


def _within(indices: Sequence[Any], shape: Shape) -> Any:
    inside = np.asarray(True)
    for index, extent in zip(indices, shape, strict=True):
        inside = inside & (index >= 0) & (index < extent)
    return inside


def _read(run: ConcreteRun, source: Array | MemRef, indices: Sequence[Any], live: Array) -> Array:
    """Elements that are not live, or lie outside the source, are undefined."""
    if isinstance(source, MemRef):
        return source.base.read(source.dtype, source.position(indices), live)
    *indices, live = np.broadcast_arrays(*indices, live & _within(indices, source.shape))
    values = run.heap.undefined(live.shape, dtype_of(source)).copy()
    values[live] = source[tuple(index[live] for index in indices)]
    return values


def _write(target: Array | MemRef, indices: Sequence[Any], live: Array, values: Array) -> Any:
    if isinstance(target, MemRef):
        return target.base.write(target.dtype, target.position(indices), values, live)
    *indices, values, live = np.broadcast_arrays(
        *indices, values, live & _within(indices, target.shape)
    )
    if not indices:
        return values if live else target
    result = target.copy()
    result[tuple(index[live] for index in indices)] = values[live]
    return result


@dataclass(frozen=True)
class _Block:
    """The elements that a transfer touches. Its axes are in the source's order, as is its mask."""

    indices: list[Any]  # for each axis of the source
    live: Array
    axes: list[int]  # for each of its axes, that of the vector


def _block(op: Operation, shape: Shape, source: Shape, start: Sequence[Any], mask: Any) -> _Block:
    results = op.get("permutation_map").results
    along = sorted((e.position, axis) for axis, e in enumerate(results) if isinstance(e, Dim))
    extents = [shape[axis] for _, axis in along]
    live = np.ones(extents, bool) if mask is None else mask.reshape(extents)
    indices, promised = list(start), op.get("in_bounds") or [False] * len(shape)
    for (own, axis), steps in zip(along, grid(extents), strict=True):
        indices[own] = indices[own] + steps
        if not promised[axis]:
            live = live & _within([indices[own]], (source[own],))
    return _Block(indices, live, [axis for _, axis in along])


@lowered("vector.transfer_read", attributes=["permutation_map", "in_bounds"])
def transfer_read(run: ConcreteRun, op: Operation, *operands: Any) -> Array:
    (source,), start, (padding,), mask = groups(op, operands)
    shape = shape_of(op.results[0].type)
    block = _block(op, shape, source.shape, start, mask[0] if mask else run.mask)
    values = np.where(block.live, _read(run, source, block.indices, block.live), padding)
    repeated = [axis for axis in range(len(shape)) if axis not in block.axes]
    return np.broadcast_to(
        np.expand_dims(values.transpose(np.argsort(block.axes)), repeated), shape
    )


@lowered("vector.transfer_write", attributes=["permutation_map", "in_bounds"])
def transfer_write(run: ConcreteRun, op: Operation, *operands: Any) -> Any:
    (values,), (target,), start, mask = groups(op, operands)
    block = _block(op, values.shape, target.shape, start, mask[0] if mask else run.mask)
    return _write(target, block.indices, block.live, values.transpose(block.axes))


def _from(source: MemRef, start: Sequence[Any], shape: Shape) -> Any:
    """The positions of a vector that lies along the last axes of a buffer."""
    if not source.strides[-len(shape) :]:
        return source.offset + np.zeros(shape, int)
    steps = (0,) * (len(source.shape) - len(shape)) + grid(shape)
    return source.position(start) + source.position(steps) - source.offset


@lowered("vector.load")
def load(_run: ConcreteRun, op: Operation, source: MemRef, *start: Array) -> Array:
    return source.base.read(source.dtype, _from(source, start, shape_of(op.results[0].type)))


@lowered("vector.store")
def store(_run: ConcreteRun, _op: Operation, values: Array, target: MemRef, *start: Array) -> None:
    target.base.write(target.dtype, _from(target, start, values.shape), values)


@lowered("vector.maskedload")
def masked_load(_run: ConcreteRun, _op: Operation, source: MemRef, *operands: Array) -> Array:
    *start, mask, passed = operands
    values = source.base.read(source.dtype, _from(source, start, mask.shape), mask)
    return np.where(mask, values, passed)


@lowered("vector.maskedstore")
def masked_store(_run: ConcreteRun, _op: Operation, target: MemRef, *operands: Array) -> None:
    *start, mask, values = operands
    target.base.write(target.dtype, _from(target, start, mask.shape), values, mask)


def _buffer(run: ConcreteRun, source: Array | MemRef) -> MemRef:
    if isinstance(source, MemRef):
        return source
    return MemRef.dense(run.heap.holding(source), dtype_of(source), source.shape)


@lowered("vector.gather")
def gather(run: ConcreteRun, _op: Operation, source: Any, *operands: Array) -> Array:
    """The offsets count elements in row-major order, and so may run past the end of a row."""
    *start, offsets, mask, passed = operands
    buffer, live = _buffer(run, source), mask if run.mask is None else mask & run.mask
    rest, indices = offsets.astype(np.int64), []
    rest = rest + sum(at * step for at, step in zip(start, row_major(buffer.shape), strict=True))
    for step in row_major(buffer.shape):
        index, rest = np.divmod(rest, max(step, 1))
        indices.append(index)
    return np.where(live, _read(run, buffer, indices, live), passed)
