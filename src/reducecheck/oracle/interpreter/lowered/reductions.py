"""The ops of the vector dialect that combine elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.lowered.machine import ConcreteRun, lowered

# Until the end of 2023, maxf and minf were the names of maxnumf and minnumf.
_RENAMED = {"maxf": "maxnumf", "minf": "minnumf", "and": "andi", "or": "ori", "xor": "xori"}


def combiner(kind: str, dtype: DType) -> str:
    """The op of the arith dialect that a combining kind stands for."""
    if kind in ("add", "mul"):
        return f"arith.{kind}{'f' if dtype.is_float else 'i'}"
    return f"arith.{_RENAMED.get(kind, kind)}"


def _kind(op: Operation) -> str:
    kind = op.get("kind")
    return str(kind.parameters[0]) if kind else "add"


def fold(
    run: ConcreteRun, kind: str, dtype: DType, source: Array, axes: Sequence[int],
    start: Array | None = None, mask: Array | None = None,
) -> Array:  # fmt: skip
    """Combine the lanes along `axes` that `mask` leaves on, by halves, and then `start`."""
    name, kept = combiner(kind, dtype), [n for a, n in enumerate(source.shape) if a not in axes]

    def lanes(array: Array) -> Array:
        moved = np.moveaxis(np.broadcast_to(array, source.shape), list(axes), range(len(axes)))
        return moved.reshape(-1, *kept)

    def join(a: Array, a_on: Array, b: Array, b_on: Array) -> tuple[Array, Array]:
        both = run.compute(name, dtype, a, b)
        return np.where(a_on & b_on, both, np.where(a_on, a, b)), a_on | b_on

    values, on = lanes(source), lanes(np.asarray(True) if mask is None else mask)
    while (half := len(values) // 2) > 0:
        low, high, odd = slice(half), slice(half, 2 * half), slice(2 * half, None)
        joined, joined_on = join(values[low], on[low], values[high], on[high])
        values, on = np.concatenate([joined, values[odd]]), np.concatenate([joined_on, on[odd]])
    if start is None:
        return values[0, ...]
    return join(start, np.asarray(True), values[0, ...], on[0, ...])[0]


@lowered(
    "vector.reduction", "vector.multi_reduction", attributes=["kind", "reduction_dims", "fastmath"]
)
def reduction(run: ConcreteRun, op: Operation, source: Array, start: Array | None = None) -> Array:
    axes = op.get("reduction_dims", range(source.ndim))
    return fold(run, _kind(op), run.dtype(op.results[0].type), source, axes, start, run.mask)


def _widened(run: ConcreteRun, values: Array, dtype: DType) -> Array:
    if values.dtype == dtype.numpy:
        return values
    return run.compute("arith.extf" if dtype.is_float else "arith.extsi", dtype, values)


def spread(values: Array, used: Sequence[int], loops: int) -> Array:
    """Give an operand one axis for each loop, in the order of the loops."""
    absent = [loop for loop in range(loops) if loop not in used]
    return np.expand_dims(values.transpose(np.argsort(used)), absent)


@lowered("vector.contract", attributes=["kind", "indexing_maps", "iterator_types", "fastmath"])
def contract(run: ConcreteRun, op: Operation, left: Array, right: Array, start: Array) -> Array:
    dtype, maps = run.dtype(op.results[0].type), op.get("indexing_maps")
    loops, result = maps[0].dims, maps[2].picked
    sides = zip((left, right), maps, strict=False)
    factors = (spread(_widened(run, values, dtype), own.picked, loops) for values, own in sides)
    products = run.compute(combiner("mul", dtype), dtype, *factors)
    reduced = [loop for loop in range(loops) if loop not in result]
    order = np.argsort(result)
    total = fold(run, _kind(op), dtype, products, reduced, start.transpose(order), run.mask)
    return total.transpose(np.argsort(order))


@lowered("vector.outerproduct", attributes=["kind"])
def outer_product(run: ConcreteRun, op: Operation, left: Array, right: Array, *start: Array) -> Any:
    dtype = run.dtype(op.results[0].type)
    column = left[:, None] if right.ndim else left
    products = run.compute(combiner("mul", dtype), dtype, column, right)
    if not start:
        return products
    return fold(run, _kind(op), dtype, products[None], [0], start[0], run.mask)


@lowered("vector.fma", "llvm.intr.fmuladd", attributes=["fastmathFlags"])
def fma(run: ConcreteRun, op: Operation, *operands: Array) -> Array:
    return run.compute("math.fma", run.dtype(op.results[0].type), *operands)


@lowered("vector.scan", attributes=["kind", "reduction_dim", "inclusive"])
def scan(run: ConcreteRun, op: Operation, source: Array, start: Array) -> list[Array]:
    """Only an exclusive scan begins with `start`."""
    dtype, axis = run.dtype(op.results[0].type), op.get("reduction_dim")
    lanes = [np.asarray(lane) for lane in np.moveaxis(source, axis, 0)]
    lanes = lanes if op.get("inclusive") else [start, *lanes[:-1]]
    for at in range(1, len(lanes)):
        lanes[at] = run.compute(combiner(_kind(op), dtype), dtype, lanes[at - 1], lanes[at])
    return [np.stack(lanes, axis), lanes[-1]]
