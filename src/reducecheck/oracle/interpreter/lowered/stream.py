"""The stream dialect. A resource is a pointer, and every op runs at once, in the order given."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.errors import CannotCheck
from reducecheck.ir.attributes import Attribute
from reducecheck.ir.constants import array_of
from reducecheck.ir.model import Operation
from reducecheck.ir.scan import items
from reducecheck.oracle.interpreter.lowered.launch import dispatch
from reducecheck.oracle.interpreter.lowered.machine import ConcreteRun, extents, groups, lowered
from reducecheck.oracle.interpreter.lowered.memory import MemRef, Pointer
from reducecheck.oracle.interpreter.ops.flow import tied_operands

_DONE = "a timepoint that has been reached"


def _padded(op: Operation, values: Sequence[Any]) -> list[Any]:
    """Complete the results of an op: those that follow `values` are timepoints."""
    return [*values, *[_DONE] * (len(op.results) - len(values))]


def _resources(values: Sequence[Any]) -> list[Pointer]:
    return [value for value in values if isinstance(value, Pointer)]


def _tied(run: ConcreteRun, resource: Pointer) -> Pointer:
    """The storage of a result that is tied to this operand."""
    return resource if run.world.in_place else run.heap.holding(resource.buffer) + resource.offset


def _tensor(
    run: ConcreteRun, op: Operation, name: str, base: Pointer, dims: Sequence[Any]
) -> MemRef:
    type_ = op.get(name)
    return MemRef.dense(base, run.dtype(type_), extents(type_, dims))


def _fill(target: Pointer, length: Array, value: Array) -> None:
    target.bytes(length)[:] = np.resize(np.frombuffer(value.tobytes(), np.uint8), int(length))


@lowered(
    "stream.timepoint.immediate", "stream.timepoint.join", "stream.timepoint.import",
    "stream.timepoint.export", "stream.timepoint.chain_external", "stream.resource.dealloca",
    "stream.resource.retain", "stream.cmd.flush", "stream.cmd.invalidate", "stream.cmd.discard",
    "hal.buffer.assert",
    attributes=["prefer_origin", "buffer_usage", "memory_types"],
)  # fmt: skip
def no_effect(_run: ConcreteRun, op: Operation, *_: Any) -> list[Any]:
    return _padded(op, [])


@lowered(
    "stream.timepoint.await", "stream.timepoint.barrier", "stream.async.barrier",
    "stream.async.cast",
    attributes=["sync"],
)  # fmt: skip
def forward(_run: ConcreteRun, op: Operation, *operands: Any) -> list[Any]:
    return _padded(op, _resources(operands))


@lowered("stream.tensor.sizeof", attributes=["encoding"])
def size_of(run: ConcreteRun, op: Operation, *dims: Array) -> int:
    type_ = op.get("encoding")
    return math.prod(extents(type_, dims)) * run.dtype(type_).numpy.itemsize


@lowered("util.align")
def align(_run: ConcreteRun, _op: Operation, size: Array, alignment: Array) -> int:
    return -(-int(size) // int(alignment)) * int(alignment)


@lowered("stream.resource.size")
def size(_run: ConcreteRun, _op: Operation, resource: Pointer) -> int:
    return len(resource.buffer) - resource.offset


@lowered("stream.tensor.import", attributes=["result_encoding", "consume"])
def import_(run: ConcreteRun, _op: Operation, source: Array, *_: Any) -> Pointer:
    """The resource is the caller's own memory, so that a write to it shows in the argument."""
    if not source.flags.c_contiguous or not source.flags.writeable:
        return run.heap.holding(source)
    return Pointer(run.heap, source.reshape(-1).view(np.uint8))


@lowered("stream.tensor.export", attributes=["source_encoding"])
def export(run: ConcreteRun, op: Operation, source: Pointer, *dims: Array) -> Array:
    return _tensor(run, op, "source_encoding", source, dims).read()


def _bytes_of(value: Attribute | None) -> bytes:
    if value is not None and value.text.startswith("#util.composite<"):
        parts = items(value.text, value.text.index("["))
        return b"".join(_bytes_of(Attribute(part, value.resources)) for part in parts if part)
    if value is None:
        raise CannotCheck("the constant has no value")
    return array_of(value).tobytes()


@lowered(
    "stream.tensor.constant",
    "stream.async.constant",
    "util.buffer.constant",
    attributes=["value", "result_encoding"],
)
def constant(run: ConcreteRun, op: Operation, *_: Any) -> Pointer:
    return run.heap.holding(np.frombuffer(_bytes_of(op.attribute("value")), np.uint8))


@lowered("stream.resource.constants", attributes=["values"])
def constants(run: ConcreteRun, op: Operation, *_: Any) -> list[Any]:
    return _padded(op, [run.heap.holding(array_of(value)) for value in op.get("values")])


@lowered("stream.resource.try_map")
def try_map(_run: ConcreteRun, _op: Operation, source: Pointer, start: Array, _: Any) -> list[Any]:
    return [1, source + start]


@lowered("stream.tensor.empty", "stream.async.alloca", attributes=["result_encoding"])
def empty(run: ConcreteRun, _op: Operation, *operands: Array) -> Pointer:
    return run.heap.allocate(int(operands[-1]))


@lowered(
    "stream.resource.alloc",
    "stream.resource.alloca",
    attributes=["uninitialized", "indeterminate_lifetime"],
)
def allocate(run: ConcreteRun, op: Operation, *operands: Any) -> list[Any]:
    return _padded(op, [run.heap.allocate(int(n)) for n in operands if isinstance(n, np.ndarray)])


@lowered("stream.resource.pack", attributes=["lifetime_intervals"])
def pack(_run: ConcreteRun, op: Operation, *operands: Array) -> list[int]:
    start, sizes = groups(op, operands)
    ends = np.cumsum([0, *(-(-int(n) // 64) * 64 for n in sizes)]).tolist()
    return [ends[-1], *(end + sum(map(int, start)) for end in ends[:-1])]


@lowered("stream.resource.subview")
def subview(_run: ConcreteRun, _op: Operation, source: Pointer, *operands: Array) -> Pointer:
    return source + operands[1]


@lowered("stream.tensor.splat", "stream.async.splat", attributes=["result_encoding"])
def splat(run: ConcreteRun, _op: Operation, value: Array, *operands: Any) -> Pointer:
    length = [operand for operand in operands if operand is not _DONE][-1]
    _fill(result := run.heap.allocate(int(length)), length, value)
    return result


@lowered(
    "stream.tensor.clone",
    "stream.tensor.encode",
    "stream.async.clone",
    "stream.async.transfer",
    attributes=["source_encoding", "result_encoding", "storage"],
)
def clone(run: ConcreteRun, _op: Operation, source: Pointer, *operands: Array) -> Pointer:
    result = run.heap.allocate(int(operands[-1]))
    data = source.buffer[source.offset :][: len(result.buffer)]
    result.buffer[: len(data)] = data
    return result


@lowered("stream.async.slice")
def slice_(run: ConcreteRun, _op: Operation, source: Pointer, *operands: Array) -> Pointer:
    _, start, _, length = operands
    return run.heap.holding((source + start).bytes(length))


@lowered("stream.tensor.slice", attributes=["source_encoding", "result_encoding"])
def slice_tensor(run: ConcreteRun, op: Operation, *operands: Any) -> Pointer:
    (source,), dims, _, starts, lengths, *_ = groups(op, operands)
    whole = _tensor(run, op, "source_encoding", source, dims)
    return run.heap.holding(whole.sliced(starts, [*map(int, lengths)], [1] * len(starts)).read())


@lowered("stream.tensor.update", attributes=["target_encoding", "update_encoding"])
def update_tensor(run: ConcreteRun, op: Operation, *operands: Any) -> Pointer:
    (target,), dims, _, starts, (update,), update_dims, _ = groups(op, operands)
    whole = _tensor(run, op, "target_encoding", _tied(run, target), dims)
    part = _tensor(run, op, "update_encoding", update, update_dims).read()
    whole.sliced(starts, part.shape, [1] * part.ndim).write(part)
    return whole.base


@lowered("stream.async.update")
def update(run: ConcreteRun, _op: Operation, target: Pointer, *operands: Any) -> Pointer:
    _, start, _, source, length = operands
    ((result := _tied(run, target)) + start).bytes(length)[:] = source.bytes(length)
    return result


@lowered("stream.async.copy")
def copy(run: ConcreteRun, _op: Operation, target: Pointer, *operands: Any) -> Pointer:
    _, start, _, source, _, source_start, _, length = operands
    ((result := _tied(run, target)) + start).bytes(length)[:] = (source + source_start).bytes(
        length
    )
    return result


@lowered("stream.async.fill")
def fill(run: ConcreteRun, _op: Operation, target: Pointer, *operands: Array) -> Pointer:
    _, start, _, length, value = operands
    _fill((result := _tied(run, target)) + start, length, value)
    return result


@lowered("stream.async.load", "stream.resource.load")
def load(run: ConcreteRun, op: Operation, source: Pointer, _: Array, start: Array) -> Array:
    return (source + start).read(run.dtype(op.results[0].type), 0)


@lowered(
    "stream.tensor.dispatch",
    "stream.async.dispatch",
    attributes=[
        "entry_point",
        "entry_points",
        "tied_operands",
        "operand_encodings",
        "result_encodings",
    ],
)
def dispatch_values(run: ConcreteRun, op: Operation, *operands: Any) -> list[Pointer]:
    """Each resource is a binding, and so is each result that is not tied to one."""
    workload, given, *rest = map(list, groups(op, operands))
    by_tensor = op.name == "stream.tensor.dispatch"
    starts, sizes = ([0] * len(given), rest[2]) if by_tensor else (rest[1], rest[4])
    results, fresh = [], []
    for size, tie in zip(sizes, tied_operands(op), strict=True):
        if tie < 0:
            fresh.append(run.heap.allocate(int(size)))
        else:
            given[tie] = _tied(run, given[tie])
        results.append(fresh[-1] if tie < 0 else given[tie])
    bindings = [base + start for base, start in zip(_resources(given), starts, strict=False)]
    dispatch(run, op, workload, bindings + fresh, [v for v in given if not isinstance(v, Pointer)])
    return results


@lowered("stream.cmd.dispatch", attributes=["entry_point", "entry_points", "resource_accesses"])
def dispatch_command(run: ConcreteRun, op: Operation, *operands: Any) -> None:
    workload, uniform, resources, _, starts, _ = groups(op, operands)
    dispatch(run, op, workload, [a + b for a, b in zip(resources, starts, strict=True)], uniform)


@lowered("stream.cmd.fill")
def fill_command(_run: ConcreteRun, _op: Operation, target: Pointer, *operands: Array) -> None:
    _, start, length, value = operands
    _fill(target + start, length, value)


@lowered("stream.cmd.copy")
def copy_command(_run: ConcreteRun, _op: Operation, source: Pointer, *operands: Any) -> None:
    _, source_start, target, _, start, length = operands
    (target + start).bytes(length)[:] = (source + source_start).bytes(length)


@lowered(
    "stream.async.execute", "stream.async.concurrent", "stream.cmd.execute",
    "stream.cmd.concurrent", "stream.cmd.serial",
    attributes=["tied_operands", "once"],
)  # fmt: skip
def region(run: ConcreteRun, op: Operation, *operands: Any) -> list[Any]:
    return _padded(op, _resources(run.inner(op.regions[0], *_resources(operands))))
