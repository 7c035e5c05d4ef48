"""The `tensor` dialect."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Shape
from reducecheck.errors import CannotCheck
from reducecheck.ir.model import Operation
from reducecheck.ir.types import shape_of
from reducecheck.oracle.interpreter import terms
from reducecheck.oracle.interpreter.loops import position
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.registry import OutOfBounds, lazy, op
from reducecheck.oracle.interpreter.terms import Lazy, forced
from reducecheck.oracle.interpreter.values import (
    Bounded,
    concatenated,
    either,
    inserted,
    uninitialised,
)
from reducecheck.oracle.interpreter.waiting import Reshaped

EVERY = slice(None)
SLICE = ("static_offsets", "static_sizes", "static_strides")


@op("tensor.empty", "flow.tensor.empty", "flow.tensor.alloca")
def empty(run: Execution, op: Operation, *dynamic: Bounded) -> Bounded:
    type_ = op.results[0].type
    return uninitialised(run.dtype(type_), (1, *run.shape(type_, dynamic)))


@op("tensor.splat", "flow.tensor.splat")
def splat(run: Execution, op: Operation, value: Bounded, *dynamic: Bounded) -> Bounded:
    shape = (len(value.best), *run.shape(op.results[0].type, dynamic))
    return value.padded(len(shape)).broadcast(shape)


@op("tensor.from_elements")
def from_elements(run: Execution, op: Operation, *scalars: Bounded) -> Bounded:
    if not scalars:
        return empty(run, op)
    row = concatenated([scalar[:, None] for scalar in scalars], 1)
    return row.reshaped((len(row.best), *shape_of(op.results[0].type)))


@lazy("tensor.dim")
def dim(run: Execution, op: Operation, tensor: Lazy, axis: Lazy) -> Bounded:
    if not 0 <= (at := run.integer(axis)) < len(tensor.shape) - 1:
        raise CannotCheck(f"the tensor has no axis {at}")
    return run.index(tensor.shape[at + 1])


@lazy("tensor.rank")
def rank(run: Execution, op: Operation, tensor: Lazy) -> Bounded:
    return run.index(len(tensor.shape) - 1)


@lazy("tensor.cast")
def cast(run: Execution, op: Operation, tensor: Lazy) -> Lazy:
    if any(
        n not in (-1, got)
        for n, got in zip(shape_of(op.results[0].type), tensor.shape[1:], strict=False)
    ):
        raise CannotCheck(f"the shape {tensor.shape[1:]} is not that of {op.results[0].type}")
    return tensor


def reshaped(tensor: Lazy, shape: Sequence[int]) -> Lazy:
    """Reshape each call's tensor to `shape`, without computing a term."""
    whole = (tensor.shape[0], *shape)
    if math.prod(shape) != math.prod(tensor.shape[1:]) or min(whole) < 0:
        raise CannotCheck(f"the shape {tensor.shape[1:]} cannot become {tuple(shape)}")
    if isinstance(tensor, Bounded):
        return tensor.reshaped(whole)
    long = [axis for axis, n in enumerate(tensor.shape) if axis and n != 1]
    if [tensor.shape[axis] for axis in long] != [n for n in shape if n != 1]:
        return Reshaped(tensor.dtype, whole, tensor)
    rest = iter(long)
    axes = (0, *(None if n == 1 else next(rest) for n in shape))
    return terms.broadcast(terms.arranged(tensor, axes), whole)


@lazy("tensor.collapse_shape", attributes=["reassociation"])
def collapse_shape(run: Execution, op: Operation, tensor: Lazy) -> Lazy:
    groups = op.get("reassociation")
    return reshaped(tensor, [math.prod(tensor.shape[a + 1] for a in group) for group in groups])


@lazy("tensor.expand_shape", attributes=["reassociation", "static_output_shape"])
def expand_shape(run: Execution, op: Operation, tensor: Lazy, *dynamic: Lazy) -> Lazy:
    if (static := op.get("static_output_shape")) is not None:
        return reshaped(tensor, run.mixed(static, dynamic))
    shape = list(shape_of(op.results[0].type))  # before 2024, a group had at most one unknown
    for group, n in zip(op.get("reassociation"), tensor.shape[1:], strict=True):
        for axis in (axis for axis in group if shape[axis] < 0):
            shape[axis] = n // max(1, -math.prod(shape[a] for a in group))
    return reshaped(tensor, shape)


@lazy("tensor.reshape")
def reshape(run: Execution, op: Operation, tensor: Lazy, extents: Lazy) -> Lazy:
    known = forced(extents)
    return reshaped(tensor, [run.integer(known[:, i]) for i in range(known.shape[1])])


@op("tensor.concat", attributes=["dim"])
def concat(run: Execution, op: Operation, *parts: Bounded) -> Bounded:
    axis = op.get("dim") + 1
    if len({terms.without(part.shape, (0, axis)) for part in parts}) > 1:
        raise CannotCheck("its operands differ in shape")
    return concatenated(parts, axis)


def box(
    shape: Shape, offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]
) -> tuple[slice, ...]:
    """Make the numpy index of a slice. `shape` and the index both include the axis of calls."""
    index = [EVERY]
    for n, start, size, step in zip(shape[1:], offsets, sizes, strides, strict=True):
        last = start + (size - 1) * step
        if size < 0 or (size and not (0 <= start < n and 0 <= last < n and (step or size == 1))):
            raise OutOfBounds(f"the slice of {size} from {start} lies outside an extent of {n}")
        stop = last + (1 if step >= 0 else -1)
        index.append(slice(start, stop if stop >= 0 else None, step or 1) if size else slice(0))
    return tuple(index)


def slice_of(
    run: Execution, op: Operation, shape: Shape, dynamic: Sequence[Lazy]
) -> tuple[slice, ...]:
    """Read `static_offsets`, `static_sizes` and `static_strides`, whose operands are `dynamic`."""
    static = [n for name in SLICE for n in op.get(name)]
    numbers, rank = run.mixed(static, dynamic), len(shape) - 1
    return box(shape, numbers[:rank], numbers[rank : 2 * rank], numbers[2 * rank :])


def kept_axes(op: Operation) -> list[int]:
    """List the axes of a slice that its result has. The others are 1 long, and were dropped."""
    wanted, sizes, kept = list(shape_of(op.results[0].type)), op.get("static_sizes"), list[int]()
    for axis, size in enumerate(sizes):
        if wanted and (size != 1 or wanted[0] == 1 or len(wanted) + len(kept) == len(sizes)):
            kept.append(axis)
            del wanted[0]
    return kept


def rank_reduced(op: Operation, part: Bounded) -> Bounded:
    return part.reshaped((len(part.best), *(part.shape[axis + 1] for axis in kept_axes(op))))


@op("tensor.extract_slice", attributes=SLICE)
def extract_slice(run: Execution, op: Operation, tensor: Bounded, *dynamic: Bounded) -> Bounded:
    return rank_reduced(op, tensor[slice_of(run, op, tensor.shape, dynamic)]).tidied()


@op("tensor.insert_slice", attributes=SLICE)
def insert_slice(
    run: Execution, op: Operation, part: Bounded, tensor: Bounded, *dynamic: Bounded
) -> Bounded:
    index = slice_of(run, op, tensor.shape, dynamic)
    fitted = forced(reshaped(part, terms.extents(tensor.shape, index)[1:]))
    return inserted(tensor, index, fitted).tidied()


def outside(shape: Shape, indices: Sequence[Bounded]) -> Any:
    """Mark where `indices` may lie outside a value of `shape`."""
    ranges = zip((i.full() for i in indices), shape[1:], strict=False)
    return either(*(either(i.lo < 0, i.hi >= n, i.free) for i, n in ranges))


def gathered(tensor: Bounded, indices: Sequence[Bounded], bounds: bool) -> Bounded:
    """The elements at `indices`, which broadcast. One that is outside or in doubt gives poison."""
    rank = len(indices[0].shape)
    calls = np.arange(len(tensor.best)).reshape(-1, *[1] * (rank - 1))
    if 0 in tensor.shape:
        return uninitialised(tensor.dtype, terms.joint_shape(indices))
    inside = [np.clip(i.best, 0, n - 1) for i, n in zip(indices, tensor.shape[1:], strict=True)]
    found = tensor[(calls, *inside)]
    if not bounds:
        return found
    bad = either(*((at != i.best) | ~i.known() for at, i in zip(inside, indices, strict=True)))
    return found.flagged(free=bad).tidied()


@lazy("tensor.extract")
def extract(run: Execution, op: Operation, tensor: Lazy, *indices: Lazy) -> Lazy:
    source, report = forced(tensor), run.hazard(op, "it reads outside its tensor")
    if not indices:
        return source

    def gather(run: Execution, op: Operation, *at: Bounded) -> Bounded:
        *where, calls = at
        report(outside(source.shape, where))
        return gathered(source[calls.best.flat[0] :][: len(calls.best)], where, run.bounds)

    # `gather` sees the indices in pieces, so one more operand numbers the calls of each piece.
    calls = Bounded(indices[0].dtype, np.arange(len(source.best)))
    return run.mapped(op, gather, (*indices, calls))


@op("tensor.insert")
def insert(
    run: Execution, op: Operation, scalar: Bounded, tensor: Bounded, *indices: Bounded
) -> Bounded:
    ones = [1] * len(indices)
    index = box(tensor.shape, [run.integer(i) for i in indices], ones, ones)
    return inserted(tensor, index, scalar.padded(len(tensor.shape))).tidied()


def generated(run: Execution, op: Operation, shape: Shape) -> Bounded:
    """The tensor whose elements the op's region gives, from their indices."""
    with run.inside(shape):
        (element,) = run.region(op.regions[0], [position(shape, i) for i in range(len(shape))])
    found = forced(terms.padded(element, len(shape) + 1))
    return found.broadcast((len(found.best), *shape))


@op("tensor.generate")
def generate(run: Execution, op: Operation, *dynamic: Bounded) -> Bounded:
    return generated(run, op, run.shape(op.results[0].type, dynamic))


@op("tensor.pad", attributes=["static_low", "static_high"])
def pad(run: Execution, op: Operation, tensor: Bounded, *dynamic: Bounded) -> Bounded:
    widths, rank = (
        run.mixed([*op.get("static_low"), *op.get("static_high")], dynamic),
        len(tensor.shape) - 1,
    )
    if min(widths, default=0) < 0:
        raise CannotCheck("its padding is negative")
    low, sizes = widths[:rank], tensor.shape[1:]
    around = generated(run, op, tuple(map(sum, zip(low, sizes, widths[rank:], strict=True))))
    return inserted(around, box(around.shape, low, sizes, [1] * rank), tensor)


@op("tensor.gather", attributes=["gather_dims"])
def gather(run: Execution, op: Operation, tensor: Bounded, coordinates: Bounded) -> Lazy:
    axes, outer = op.get("gather_dims"), coordinates.shape[1:-1]
    space = (*outer, *terms.without(tensor.shape[1:], axes))
    indices = [
        coordinates[..., axes.index(axis)].padded(len(space) + 1) if axis in axes
        else position(space, len(outer) + axis)
        for axis in range(len(tensor.shape) - 1)
    ]  # fmt: skip
    run.hazard(op, "it reads outside its tensor")(outside(tensor.shape, indices))
    found = gathered(tensor, indices, run.bounds)
    if len(shape_of(op.results[0].type)) == len(space):
        return found
    return reshaped(found, [n for i, n in enumerate(space) if i - len(outer) not in axes])
