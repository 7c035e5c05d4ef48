"""What IREE wraps around a program: globals, the ABI of its entry points, and `flow.tensor`."""

from typing import Any

import numpy as np

from reducecheck.core.dtypes import element_type
from reducecheck.errors import CannotCheck
from reducecheck.ir.attributes import DialectAttribute
from reducecheck.ir.model import Operation
from reducecheck.ir.types import Type, element_of, shape_of, tensor_of
from reducecheck.oracle.interpreter.integers import ends, unsigned
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.ops.casts import reinterpreted
from reducecheck.oracle.interpreter.ops.constants import constant_value
from reducecheck.oracle.interpreter.ops.tensor import box, extract, insert, reshaped
from reducecheck.oracle.interpreter.registry import lazy, op
from reducecheck.oracle.interpreter.terms import Lazy, forced
from reducecheck.oracle.interpreter.values import Bounded, either, inserted


def _global(run: Execution, declared: Operation) -> Any:
    if declared not in run.globals:
        type_, initial = (
            declared.get("type"),
            declared.attribute("initial_value") or declared.attribute("value"),
        )
        if initial:
            run.globals[declared] = constant_value(run, initial, type_)
        elif tensor := tensor_of(type_):
            if -1 in tensor.shape:
                raise CannotCheck(f"@{declared.get('sym_name')} is read before it is written")
            run.globals[declared] = run.constant(np.zeros(tensor.shape), type_)
    return run.globals.get(declared)


@op(
    "util.global.load",
    "ml_program.global_load",
    "ml_program.global_load_const",
    attributes=["global"],
)
def global_load(run: Execution, op: Operation) -> Any:
    return _global(run, run.lookup(op.get("global")))


@op("util.global.store", "ml_program.global_store", attributes=["global"])
def global_store(run: Execution, op: Operation, value: Any) -> None:
    global_store_indirect(run, op, value, run.lookup(op.get("global")))


@op("util.global.address", attributes=["global"])
def global_address(run: Execution, op: Operation) -> Operation:
    return run.lookup(op.get("global"))


@op("util.global.load.indirect")
def global_load_indirect(run: Execution, op: Operation, address: Operation) -> Any:
    return _global(run, address)


@op("util.global.store.indirect")
def global_store_indirect(run: Execution, op: Operation, value: Any, address: Operation) -> None:
    run.globals[address] = value


@lazy(
    "util.optimization_barrier", "util.do_not_optimize", "util.cast",
    "hal.tensor.barrier", "hal.tensor.alias",
    "hal.tensor.transients", "flow.tensor.barrier", "flow.tensor.clone", "flow.tensor.tie_shape",
    "flow.tensor.transfer", "flow.tensor.trace", "iree_tensor_ext.compute_barrier.start",
    "iree_tensor_ext.compute_barrier.end", "iree_encoding.set_encoding",
    "iree_encoding.unset_encoding", "torch_c.from_builtin_tensor", "torch_c.to_builtin_tensor",
    "hal.buffer_view.assert", "hal.buffer_view.buffer", "hal.fence.signal", "util.status.check_ok",
    attributes=["target"],
)  # fmt: skip
def unchanged(run: Execution, op: Operation, *operands: Any) -> list[Any]:
    """These ops only guide the compiler. Their results are their first operands."""
    return list(operands[: len(op.results)])


def _meets(value: Bounded, assumption: DialectAttribute) -> Any:
    stated = (parameter.split("=") for parameter in assumption.parameters if parameter)
    limits = {name.strip(): int(number) for name, number in stated}
    (lo, hi), divisor = ends(value, unsigned), np.uint64(limits.get("udiv") or 1)
    divides = (divisor == 1) | ((lo == hi) & (lo % divisor == 0))
    return (lo >= limits.get("umin", 0)) & (hi <= limits.get("umax", 2**64 - 1)) & divides


@op("util.assume.int", attributes=["assumptions"])
def assume(run: Execution, op: Operation, *operands: Bounded) -> list[Bounded]:
    """Each operand lists its assumptions. One that meets none of them becomes poison."""
    return [
        value.flagged(free=~either(*(_meets(value, one) for one in listed))) if listed else value
        for value, listed in zip(operands, op.get("assumptions"), strict=True)
    ]


@op(
    "util.null", "hal.devices.get", "hal.ex.shared_device", "hal.fence.create", "hal.fence.join",
    "hal.fence.await", "hal.element_type", "hal.encoding_type",
    attributes=["flags", "type", "encoding"],
)  # fmt: skip
def placeholder(run: Execution, op: Operation, *_: Any) -> list[Any]:
    """Devices and fences do not affect values, and waiting on a fence succeeds."""
    return [run.constant(np.zeros(()), r.type) if tensor_of(r.type) else None for r in op.results]


@lazy("hal.buffer_view.dim", attributes=["index"])
def buffer_view_dim(run: Execution, op: Operation, view: Lazy) -> Bounded:
    if op.get("index") + 1 >= len(view.shape):
        raise CannotCheck(f"the argument has no axis {op.get('index')}")
    return run.index(view.shape[op.get("index") + 1])


def _retyped(run: Execution, value: Lazy, source: Type, target: Type, dynamic: Any) -> Lazy:
    """Read the bytes of a tensor as another tensor type."""
    old, new = (element_type(str(element_of(type_))) for type_ in (source, target))
    shape = run.shape(target, dynamic)
    if old == new:
        return reshaped(value, shape)
    if not old or not new or old.bits == new.bits:
        return reshaped(reinterpreted(run, forced(value), source, target), shape)
    known = forced(value)
    raw = np.ascontiguousarray(old.cast(known.best)).reshape(len(known.best), -1).view(np.uint8)
    if (old.bits < 8 and old.kind != "b") or (new.bits < 8 and new.kind != "b"):
        bits = np.unpackbits(raw.reshape(len(raw), -1, old.width // 8), axis=2, bitorder="little")
        bits = bits[:, :, : old.bits].reshape(len(raw), -1, new.bits)
        raw = np.packbits(bits, axis=2, bitorder="little").reshape(len(raw), -1)
    dtype = run.dtype(target)
    found = Bounded(dtype, dtype.cast(new.from_storage(raw)))
    doubt = ~np.broadcast_to(known.known(), known.shape).reshape(len(raw), -1).all(1, keepdims=True)
    return reshaped(found.flagged(free=doubt), shape)


@lazy("hal.tensor.import", attributes=["target_encoding", "consume"])
def tensor_import(run: Execution, op: Operation, view: Lazy, *rest: Any) -> Lazy:
    encoding, type_ = op.get("target_encoding"), op.results[0].type
    dynamic = rest[: shape_of(type_).count(-1)]
    wanted = tensor_of(encoding)
    if not wanted or not wanted.admits(view.shape[1:]) or run.dtype(encoding) != view.dtype:
        raise CannotCheck(f"the argument is not a {encoding}")
    return _retyped(run, view, encoding, type_, dynamic)


@lazy("hal.tensor.export", attributes=["source_encoding"])
def tensor_export(run: Execution, op: Operation, value: Lazy, *rest: Any) -> Lazy:
    encoding, type_ = op.get("source_encoding"), op.operands[0].type
    return value if encoding == type_ else _retyped(run, value, type_, encoding, rest)


@lazy("builtin.unrealized_conversion_cast")
def conversion_cast(run: Execution, op: Operation, *values: Any) -> list[Any]:
    """Front ends leave it between unsigned and signless integers, which are held alike."""
    sides = [[tensor_of(v.type) for v in side] for side in (op.operands, op.results)]
    old, new = ([tensor and tensor.dtype for tensor in side] for side in sides)
    if len(old) != len(new) or any(a and b and a != b for a, b in zip(old, new, strict=True)):
        raise CannotCheck("it converts between types that are held differently")
    return list(values)


@lazy("flow.tensor.reshape", "flow.tensor.bitcast", "iree_tensor_ext.bitcast")
def flow_reshape(run: Execution, op: Operation, value: Lazy, *dims: Lazy) -> Lazy:
    source = op.operands[0].type
    return _retyped(run, value, source, op.results[0].type, dims[shape_of(source).count(-1) :])


@op("flow.tensor.slice")
def flow_slice(run: Execution, op: Operation, *operands: Bounded) -> Bounded:
    starts, lengths = ([run.integer(v) for v in operands[part]] for part in op.segments[2:4])
    return operands[0][box(operands[0].shape, starts, lengths, [1] * len(starts))].tidied()


@op("flow.tensor.update")
def flow_update(run: Execution, op: Operation, *operands: Bounded) -> Bounded:
    target, (update,) = operands[0], operands[op.segments[3]]
    starts = [run.integer(start) for start in operands[op.segments[2]]]
    return inserted(
        target, box(target.shape, starts, update.shape[1:], [1] * len(starts)), update
    ).tidied()


@op("flow.tensor.load")
def flow_load(run: Execution, op: Operation, *operands: Bounded) -> Lazy:
    return extract(run, op, operands[0], *operands[op.segments[2]])


@op("flow.tensor.store")
def flow_store(run: Execution, op: Operation, *operands: Bounded) -> Bounded:
    return insert(run, op, *operands[:2], *operands[op.segments[3]])
