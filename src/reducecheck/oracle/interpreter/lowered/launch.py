"""Runs a dispatch on buffers: its workgroups, its bindings and its push constants."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from reducecheck.core.dtypes import Array
from reducecheck.errors import CannotCheck
from reducecheck.ir.attributes import Symbol
from reducecheck.ir.bindings import bound_type
from reducecheck.ir.model import Operation
from reducecheck.ir.types import OpaqueType, ScalarType, ShapedType
from reducecheck.oracle.interpreter.lowered.machine import ConcreteRun, extents, filled, lowered
from reducecheck.oracle.interpreter.lowered.memory import MemRef, Pointer
from reducecheck.oracle.interpreter.ops.flow import entry_of

_EXPORTS = ("stream.executable.export", "hal.executable.export")
_IDS = ("hal.interface.workgroup.id", "stream.dispatch.workgroup.id")
_COUNTS = ("hal.interface.workgroup.count", "stream.dispatch.workgroup.count")
_HINT = "iree_codegen.workgroup_count_hint"
_ONE = (1, 1, 1)


@dataclass(frozen=True)
class Workgroup:
    """The state of one workgroup. An entry point in LLVM's dialect gets it as each argument."""

    bindings: Sequence[Pointer]
    constants: Sequence[Array]
    counts: tuple[int, ...] | None  # None until the compiler has settled them
    ids: tuple[int, ...] = (0, 0, 0)


class _Counted(Exception):
    """Stops a function once it has stated its number of workgroups, so that all can be run."""


def _entry(run: ConcreteRun, symbol: Symbol) -> tuple[Operation, Operation]:
    """The export that a symbol names, and the module that holds its function."""
    # Some releases leave the variant out of the symbol, or name one that is not there yet.
    inside = list(run.lookup(Symbol(symbol.path[:1])).walk())
    exports = [op for op in inside if op.name in _EXPORTS and op.get("sym_name") == symbol.path[-1]]
    modules = [op for op in inside if op.name == "builtin.module"]
    if not exports or not modules:
        raise CannotCheck(f"the module does not hold the code of {symbol}")
    return exports[0], modules[0]


def _counts(run: ConcreteRun, holder: Operation, workload: Sequence[Any]) -> tuple[int, ...] | None:
    """Run the region that counts the workgroups, unless it still holds a placeholder."""
    if not holder.regions or not holder.regions[0].blocks:
        return None
    if any(".workgroup_count_" in op.name for op in holder.body.operations):
        return None
    rest = iter(workload)
    arguments = [
        next(rest) if isinstance(a.type, ScalarType) else None for a in holder.body.arguments
    ]
    return tuple(map(int, run.invoke(holder, *arguments)))


def _arguments(function: Operation, launch: Workgroup) -> list[Any]:
    if function.name == "llvm.func":
        return [launch] * len(function.body.arguments)
    bindings, constants = iter(launch.bindings), iter(launch.constants)
    return [
        next(bindings if isinstance(argument.type, OpaqueType) else constants)
        for argument in function.body.arguments
    ]


def _workgroups(run: ConcreteRun, function: Operation, launch: Workgroup) -> None:
    if launch.counts is None:
        # Without counts, one workgroup is enough if the function does all the work itself, or
        # divides it by the number of workgroups.
        used = {op.name for op in function.walk()}
        if used.intersection(_IDS) and not used.intersection([*_COUNTS, _HINT]):
            raise CannotCheck("the number of workgroups is not stated yet")
    order = -1 if run.world.backwards else 1
    try:
        for ids in itertools.product(*(range(n)[::order] for n in (launch.counts or _ONE)[::-1])):
            run.launch = replace(launch, ids=ids[::-1])
            run.invoke(function, *_arguments(function, run.launch))
    except _Counted as counted:
        _workgroups(run, function, replace(launch, counts=counted.args))


def dispatch(
    run: ConcreteRun, op: Operation, workload: Sequence[Any], bindings: Sequence[Pointer],
    constants: Sequence[Array],
) -> None:  # fmt: skip
    """Run all the workgroups of the entry point that `op` names."""
    export, module = _entry(run, entry_of(op))
    name = export.get("function_ref") or Symbol((export.get("sym_name"),))
    configs = (own for own in module.children() if own.get("function_ref") == name)
    counts = _counts(run, next(configs, export), workload)
    host, run.module = run.module, module
    try:
        _workgroups(run, run.lookup(name), Workgroup(bindings, constants, counts))
    finally:
        run.module, run.launch = host, None


@lowered(_HINT, attributes=["static_sizes"])
def hint(run: ConcreteRun, op: Operation, *dynamic: Array) -> None:
    if run.launch.counts is None:
        raise _Counted(*(*filled(op.get("static_sizes"), dynamic), *_ONE)[:3])


@lowered(*_IDS, attributes=["dimension", "upper_bound"])
def workgroup_id(run: ConcreteRun, op: Operation) -> int:
    return int(run.launch.ids[op.get("dimension")])


@lowered(*_COUNTS, attributes=["dimension", "upper_bound"])
def workgroup_count(run: ConcreteRun, op: Operation) -> int:
    return int((run.launch.counts or _ONE)[op.get("dimension")])


@lowered("hal.interface.constant.load", attributes=["ordinal", "index", "layout", "values"])
def constant(run: ConcreteRun, op: Operation) -> Any:
    return run.launch.constants[op.get("ordinal", op.get("index"))]


def _view(
    run: ConcreteRun, op: Operation, base: Pointer, start: Any, dims: Sequence[Any]
) -> MemRef:
    type_ = op.results[0].type
    shaped = type_ if isinstance(type_, ShapedType) else bound_type(type_)
    if shaped is None:
        raise CannotCheck(f"the binding is a {type_}")
    view = MemRef.dense(base, run.dtype(shaped), extents(shaped, dims))
    elements, rest = divmod(int(start), view.dtype.numpy.itemsize)
    return replace(view, base=base + rest, offset=elements)


@lowered("stream.binding.subspan")
def stream_subspan(
    run: ConcreteRun, op: Operation, base: Pointer, start: Any, *dims: Any
) -> MemRef:
    return _view(run, op, base, start, dims)


@lowered(
    "hal.interface.binding.subspan",
    attributes=["binding", "set", "layout", "descriptor_type", "descriptor_flags"],
)
def hal_subspan(run: ConcreteRun, op: Operation, *operands: Array) -> MemRef:
    start, dims = (operands[part] for part in op.segments)
    return _view(run, op, run.launch.bindings[op.get("binding")], start[0] if start else 0, dims)
