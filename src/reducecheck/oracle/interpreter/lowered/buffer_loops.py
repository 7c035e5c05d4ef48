"""The loops, loads and stores of the affine dialect, and scf's parallel loop."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from reducecheck.core.dtypes import Array
from reducecheck.errors import CannotCheck
from reducecheck.ir.constants import array_of
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.lowered.machine import ConcreteRun, groups, lowered
from reducecheck.oracle.interpreter.lowered.memory import MemRef
from reducecheck.oracle.interpreter.registry import Leave


@lowered("affine.load", attributes=["map"])
def load(_run: ConcreteRun, op: Operation, source: MemRef, *operands: Array) -> Array:
    return source.at(op.get("map")(*map(int, operands))).read()


@lowered("affine.store", attributes=["map"])
def store(_run: ConcreteRun, op: Operation, value: Array, target: MemRef, *operands: Array) -> None:
    target.at(op.get("map")(*map(int, operands))).write(value)


def _in_any_order(run: ConcreteRun, op: Operation, ranges: Iterable[range]) -> None:
    if op.results:
        raise CannotCheck("it reduces")
    points = list(itertools.product(*ranges))
    for point in reversed(points) if run.world.backwards else points:
        run.inner(op.regions[0], *point)


@lowered("scf.parallel")
def parallel(run: ConcreteRun, op: Operation, *operands: Any) -> None:
    bounds = zip(*groups(op, operands)[:3], strict=True)
    _in_any_order(run, op, (range(*map(int, own)) for own in bounds))


@lowered("scf.reduce")
def end_of_parallel(*_: Any) -> Leave:
    return Leave(())


@lowered(
    "affine.parallel",
    attributes=[
        "lowerBoundsMap", "lowerBoundsGroups", "upperBoundsMap", "upperBoundsGroups", "steps",
        "reductions",
    ],
)  # fmt: skip
def affine_parallel(run: ConcreteRun, op: Operation, *operands: Array) -> None:
    rest = map(int, operands)

    def bounds(side: str) -> Iterator[list[int]]:
        own, sizes = op.get(f"{side}BoundsMap"), op.attribute(f"{side}BoundsGroups")
        assert sizes
        values = iter(own(*itertools.islice(rest, own.dims + own.symbols)))
        return (list(itertools.islice(values, size)) for size in array_of(sizes).tolist())

    lower, upper = list(map(max, bounds("lower"))), list(map(min, bounds("upper")))
    _in_any_order(run, op, map(range, lower, upper, op.get("steps")))
