"""Functions, branches and loops: `func`, `cf`, `scf` and `affine`."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, DType
from reducecheck.errors import CannotCheck
from reducecheck.ir.constants import array_of
from reducecheck.ir.model import Operation, Region
from reducecheck.oracle.interpreter.integers import signed, unsigned
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.ops.tensor import SLICE
from reducecheck.oracle.interpreter.registry import Jump, Leave, lazy, op
from reducecheck.oracle.interpreter.terms import Lazy, forced, padded
from reducecheck.oracle.interpreter.values import Bounded

I1, I64 = DTYPES["i1"], DTYPES["i64"]


@lazy(
    "func.return", "util.return", "flow.return", "scf.yield", "scf.condition", "affine.yield",
    "linalg.yield", "tensor.yield", "iree_linalg_ext.yield", "tm_tensor.yield",
)  # fmt: skip
def leave(run: Execution, op: Operation, *values: Any) -> Leave:
    return Leave(values)


@lazy("func.call", "util.call", attributes=["callee", "tied_operands"])
def call(run: Execution, op: Operation, *arguments: Any) -> list[Any]:
    return run.call(run.lookup(op.get("callee")), arguments)


@lazy("cf.br")
def branch(run: Execution, op: Operation, *arguments: Any) -> Jump:
    return Jump(op.successors[0], arguments)


@op("cf.cond_br")
def conditional_branch(run: Execution, op: Operation, *operands: Any) -> Jump:
    taken = 0 if run.integer(operands[0]) else 1
    return Jump(op.successors[taken], operands[op.segments[taken + 1]])


@op("cf.switch", attributes=["case_values", "case_operand_segments"])
def switch(run: Execution, op: Operation, *operands: Any) -> Jump:
    listed, flag = op.attribute("case_values"), run.integer(operands[0])
    cases = array_of(listed).tolist() if listed else []
    if flag not in cases:
        return Jump(op.successors[0], operands[op.segments[1]])
    at, sizes = cases.index(flag), op.get("case_operand_segments")
    start = op.segments[2].start + sum(sizes[:at])
    return Jump(op.successors[at + 1], operands[start : start + sizes[at]])


@op("cf.assert", attributes=["msg"])
def assertion(run: Execution, op: Operation, holds: Bounded) -> None:
    if not (holds.full().hi | holds.free).all():
        raise CannotCheck(f"these inputs fail the program's assertion {op.get('msg')!r}")


def _selected(
    run: Execution, condition: Lazy, ones: Sequence[Lazy], others: Sequence[Lazy]
) -> list[Lazy]:
    return [
        run.apply("arith.select", a.dtype, condition, a, b)
        for a, b in zip(ones, others, strict=True)
    ]


def _guarded(run: Execution, region: Region, *arguments: Lazy) -> list[Any]:
    outer, run.guarded = run.guarded, True
    try:
        return run.region(region, arguments)
    finally:
        run.guarded = outer


@lazy("scf.if")
def if_(run: Execution, op: Operation, condition: Lazy) -> list[Any]:
    """Where elements may go different ways, both branches run, and each element selects."""
    decided = isinstance(condition, Bounded) and condition.known().all()
    if op.results and (not decided or (run.loops is not None and max(condition.shape) > 1)):
        ones, others = (_guarded(run, region) for region in op.regions)
        if run.loops is None and [v.shape[1:] for v in ones] != [v.shape[1:] for v in others]:
            raise CannotCheck("the shape of its result depends on rounding")
        return _selected(run, condition, ones, others)
    return run.region(op.regions[0 if run.integer(condition) else 1])


@op("scf.index_switch", attributes=["cases"])
def index_switch(run: Execution, op: Operation, flag: Bounded) -> list[Any]:
    cases, value = op.get("cases"), run.integer(flag)
    return run.region(op.regions[cases.index(value) + 1 if value in cases else 0])


@op("scf.execute_region")
def execute_region(run: Execution, op: Operation) -> list[Any]:
    return run.region(op.regions[0])


def _counter(number: int, dtype: DType) -> Bounded:
    return Bounded(dtype, dtype.wrap(np.array([number])))


def _counted(
    run: Execution, body: Region, counters: range, state: Sequence[Any], dtype: DType = I64
) -> list[Any]:
    run.require_room((counters.stop - counters.start) // counters.step)
    for counter in counters:
        state = run.region(body, [_counter(counter, dtype), *state])
    return list(state)


@lazy("scf.for", attributes=["unsignedCmp"])
def for_(
    run: Execution, op: Operation, lower: Lazy, upper: Lazy, step: Lazy, *state: Any
) -> list[Any]:
    """The bounds and the step are signed, unless the loop is marked `unsigned`."""
    read, dtype = unsigned if op.get("unsignedCmp") else signed, lower.dtype

    def number(value: Lazy) -> int:
        return int(read(dtype.cast([run.integer(value)]), dtype)[0])

    if (stride := number(step)) <= 0:
        raise CannotCheck(f"its step is {stride}")
    if run.loops is None or max(*lower.shape, *upper.shape) == 1:
        return _counted(
            run, op.regions[0], range(number(lower), number(upper), stride), state, dtype
        )
    # In a body, each element has its own bounds, and keeps its state once it is past them.
    first, last = (forced(padded(end, len(run.loops) + 1)) for end in (lower, upper))
    if not (first.known().all() and last.known().all()):
        raise CannotCheck("its bounds depend on rounding or on an undefined value")
    start, stop = (read(end.best, dtype) for end in (first, last))
    span = np.where(start < stop, unsigned(dtype.wrap(stop - start), dtype), 0)
    now = list(state)
    for done in range(0, int(span.max(initial=0)), stride):
        counter = run.apply("arith.addi", dtype, lower, _counter(done, dtype))
        after = _guarded(run, op.regions[0], counter, *now)
        now = _selected(run, Bounded(I1, span > done), after, now)
    return now


@op("scf.while")
def while_(run: Execution, op: Operation, *state: Any) -> list[Any]:
    now = list(state)
    while True:
        condition, *now = run.region(op.regions[0], now)
        if not run.integer(condition):
            return now
        now = run.region(op.regions[1], now)


@op("scf.forall", attributes=["staticLowerBound", "staticUpperBound", "staticStep"])
def forall(run: Execution, op: Operation, *operands: Any) -> list[Any]:
    lower, upper, steps = (
        run.mixed(op.get(name), operands[part])
        for name, part in zip(
            ("staticLowerBound", "staticUpperBound", "staticStep"), op.segments, strict=False
        )
    )
    shared = list(operands[op.segments[3]])
    for counters in product(*map(range, lower, upper, steps)):
        run.region(op.regions[0], [*map(run.index, counters), *shared])
        shared = [run.values[value.name] for value in op.body.arguments[len(counters) :]]
    return shared


@op("scf.forall.in_parallel")
def in_parallel(run: Execution, op: Operation) -> Leave:
    run.region(op.regions[0])
    return Leave(())


@op("tensor.parallel_insert_slice", attributes=SLICE)
def parallel_insert_slice(run: Execution, op: Operation, *operands: Bounded) -> None:
    """The shared output is a block argument of the `scf.forall`, which reads it back."""
    plain = Operation(
        "tensor.insert_slice",
        op.operands,
        op.operands[1:2],
        op.properties,
        op.attributes,
        location=op.location,
    )
    (run.values[op.operands[1].name],) = run.execute(plain, operands)


@op("affine.for", attributes=["lowerBoundMap", "upperBoundMap", "step"])
def affine_for(run: Execution, op: Operation, *operands: Any) -> list[Any]:
    lower, upper, state = (operands[part] for part in op.segments)
    first = max(op.get("lowerBoundMap")(*map(run.integer, lower)))
    last = min(op.get("upperBoundMap")(*map(run.integer, upper)))
    return _counted(run, op.regions[0], range(first, last, op.get("step")), state)
