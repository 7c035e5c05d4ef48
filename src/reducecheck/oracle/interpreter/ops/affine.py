"""The index arithmetic of the `affine` dialect."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array
from reducecheck.ir.attributes import DYNAMIC
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.integers import integer
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.registry import lazy
from reducecheck.oracle.interpreter.terms import Lazy
from reducecheck.oracle.interpreter.values import Bounded, either

I64 = DTYPES["i64"]


def _indexed(
    run: Execution, op: Operation, function: Callable[..., Any], operands: Sequence[Lazy]
) -> Lazy:
    """An integer function of indices, as an elementwise op."""
    if not operands:
        return run.index(function())
    return run.mapped(
        op,
        lambda run, _, *at: integer(
            I64, run.bounds, at, lambda *a: np.asarray(function(*a)) + 0 * a[0]
        ),
        operands,
    )


@lazy("affine.apply", "affine.min", "affine.max", attributes=["map"])
def apply(run: Execution, op: Operation, *operands: Lazy) -> Lazy:
    pick = np.maximum if op.name == "affine.max" else np.minimum
    return _indexed(run, op, lambda *at: reduce(pick, op.get("map")(*at)), operands)


@lazy("affine.delinearize_index", attributes=["static_basis"])
def delinearize_index(run: Execution, op: Operation, linear: Lazy, *dynamic: Lazy) -> list[Lazy]:
    basis = run.mixed(op.get("static_basis", [DYNAMIC] * len(dynamic)), dynamic)
    results = []
    for extent in reversed(basis[len(basis) + 1 - len(op.results) :]):
        results.append(_indexed(run, op, lambda i, n=extent: i % n, [linear]))
        linear = _indexed(run, op, lambda i, n=extent: i // n, [linear])
    return [linear, *reversed(results)]


@lazy("affine.linearize_index", attributes=["static_basis", "disjoint"])
def linearize_index(run: Execution, op: Operation, *operands: Lazy) -> Lazy:
    """With `disjoint`, an index outside its extent gives poison. The first may be negative."""
    indices = operands[op.segments[0]]
    basis = run.mixed(op.get("static_basis"), operands[op.segments[1]])

    def linear(first: Array, *rest: Array) -> Array:
        for index, extent in zip(rest, basis[len(basis) - len(rest) :], strict=True):
            first = first * extent + index
        return first

    def disjoint(run: Execution, op: Operation, found: Bounded, *at: Bounded) -> Bounded:
        limits = zip(reversed([index.full() for index in at]), reversed(basis), strict=False)
        above, below = (i.hi >= n for i, n in limits), (i.full().lo < 0 for i in at[1:])
        return found.flagged(free=either(*above, *below))

    found = _indexed(run, op, linear, indices)
    return run.mapped(op, disjoint, (found, *indices)) if op.get("disjoint") else found
