"""IREE's dispatches, and the bindings through which they read and write tensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reducecheck.core.dtypes import Shape
from reducecheck.errors import CannotCheck
from reducecheck.ir.attributes import Symbol
from reducecheck.ir.bindings import bound_type
from reducecheck.ir.model import Operation
from reducecheck.ir.types import shape_of
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.ops.tensor import SLICE, rank_reduced, reshaped, slice_of
from reducecheck.oracle.interpreter.registry import lazy, op
from reducecheck.oracle.interpreter.terms import Lazy, extents, forced
from reducecheck.oracle.interpreter.values import Bounded, inserted, uninitialised


@dataclass
class Binding:
    """A tensor as a dispatch sees it: loads read parts of it, and stores replace them."""

    value: Lazy


def spellings(name: str) -> tuple[str, str]:
    """Give both names of an op that has moved from `flow` to `iree_tensor_ext`."""
    return f"flow.{name}", f"iree_tensor_ext.{name}"


def result_shapes(run: Execution, op: Operation, dims: Sequence[Lazy]) -> list[Shape]:
    """Give the shape of each result. `dims` are the dynamic extents of all of them, in order."""
    rest = iter(dims)
    return [
        tuple(run.integer(next(rest)) if n < 0 else n for n in shape_of(result.type))
        for result in op.results
    ]


def tied_operands(op: Operation) -> list[int]:
    """For each result of a dispatch, the argument that it overwrites, or -1."""
    return list(op.get("tied_operands") or [-1] * len(op.results))


def entry_of(op: Operation) -> Symbol:
    entry: Symbol = op.get("entry_point") or op.get("entry_points")[0]
    return entry


def dispatched(module: Operation, op: Operation) -> Operation:
    """The function that a `flow.dispatch` runs."""
    entry = entry_of(op)
    executable = module.symbols().get(entry.path[0])
    inner = [o for o in executable.children() if o.name == "builtin.module"] if executable else []
    if not executable or not inner:
        raise CannotCheck(f"the code of {entry} is not in the program")
    name = executable.symbols()[entry.path[-1]].get("function_ref").path[0]
    return inner[0].symbols()[name]


@op(
    "flow.dispatch",
    "flow.dispatch.workgroups",
    attributes=["entry_point", "entry_points", "tied_operands"],
)
def _dispatch(run: Execution, op: Operation, *operands: Bounded) -> list[Lazy]:
    function = op if op.regions else dispatched(run.module, op)
    _, arguments, _, dims = (operands[part] for part in op.segments)
    given: list[Any] = [
        Binding(value) if bound_type(parameter.type) else value
        for value, parameter in zip(arguments, function.body.arguments, strict=False)
    ]
    results = []
    for result, shape, tied in zip(
        op.results, result_shapes(run, op, dims), tied_operands(op), strict=True
    ):
        if tied < 0:
            given.append(Binding(uninitialised(run.dtype(result.type), (1, *shape))))
        results.append(given[tied])
    run.call(function, given)
    return [binding.value for binding in results]


@lazy("flow.dispatch.region")
def _region(run: Execution, op: Operation, *_: Lazy) -> list[Lazy]:
    return run.region(op.regions[0])


def _window(
    run: Execution, op: Operation, shape: Shape, operands: Sequence[Any]
) -> tuple[slice, ...]:
    return slice_of(run, op, shape, operands[op.segments[-3].start :])


@lazy(*spellings("dispatch.tensor.load"), attributes=SLICE)
def _load(run: Execution, op: Operation, *operands: Any) -> Bounded:
    whole = forced(operands[0].value)
    return rank_reduced(op, whole[_window(run, op, whole.shape, operands)]).tidied()


@lazy(*spellings("dispatch.tensor.store"), attributes=SLICE)
def _store(run: Execution, op: Operation, *operands: Any) -> None:
    value, binding = operands[:2]
    shape = binding.value.shape
    window = _window(run, op, shape, operands)
    part = reshaped(value, extents(shape, window)[1:])
    # A whole tensor is kept as it is, so that a softmax keeps the ratios within its rows.
    whole = part.shape[1:] == shape[1:]
    binding.value = (
        part if whole else inserted(forced(binding.value), window, forced(part)).tidied()
    )


@lazy(
    *spellings("dispatch.workload.ordinal"),
    "flow.dispatch.tie_shape",
    "flow.tensor.encode",
    attributes=["ordinal"],
)
def _same(run: Execution, op: Operation, value: Any, *_: Any) -> Any:
    return value
