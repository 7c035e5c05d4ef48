"""The memref dialect, the ops between tensors and buffers, and linalg on buffers."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.errors import CannotCheck
from reducecheck.ir.constants import array_of
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.types import ShapedType, element_of, shape_of
from reducecheck.oracle.interpreter.lowered.machine import (
    ON_BUFFERS,
    ConcreteRun,
    extents,
    filled,
    groups,
    lowered,
    plain,
    window,
)
from reducecheck.oracle.interpreter.lowered.memory import MemRef, row_major
from reducecheck.oracle.interpreter.ops.flow import spellings
from reducecheck.oracle.interpreter.ops.linalg import STRUCTURED, init_count
from reducecheck.oracle.interpreter.ops.tensor import SLICE, kept_axes


@lowered("memref.alloc", "memref.alloca")
def allocate(run: ConcreteRun, op: Operation, *sizes: Array) -> MemRef:
    type_ = op.results[0].type
    shape = (*extents(type_, sizes), *shape_of(element_of(type_)))
    dtype = run.dtype(element_of(type_))
    return MemRef.dense(run.heap.allocate(math.prod(shape) * dtype.numpy.itemsize), dtype, shape)


@lowered("memref.get_global", attributes=["name"])
def get_global(run: ConcreteRun, op: Operation) -> MemRef:
    value = run.lookup(op.get("name")).attribute("initial_value")
    if value is None or not value.text:
        raise CannotCheck("the global has no initial value")
    values = array_of(value)
    return MemRef.dense(run.heap.holding(values), run.dtype(op.results[0].type), values.shape)


@lowered("memref.dealloc", "memref.prefetch", attributes=["isWrite", "localityHint", "isDataCache"])
def nothing(*_: Any) -> None:
    return None


@lowered(
    "memref.assume_alignment", "memref.cast", "memref.memory_space_cast", "vector.type_cast",
    "iree_codegen.fusion_barrier", "iree_codegen.index_hint", "iree_linalg_ext.set_encoding",
    "iree_linalg_ext.unset_encoding",
    attributes=["hint"],
)  # fmt: skip
def same(_run: ConcreteRun, _op: Operation, source: Any) -> Any:
    return source


@lowered("memref.load")
def load(_run: ConcreteRun, _op: Operation, source: MemRef, *indices: Array) -> Array:
    return source.at(indices).read()


@lowered("memref.store")
def store(_run: ConcreteRun, _op: Operation, value: Array, target: MemRef, *indices: Array) -> None:
    target.at(indices).write(value)


@lowered("memref.copy")
def copy(_run: ConcreteRun, _op: Operation, source: MemRef, target: MemRef) -> None:
    target.write(source.read())


@lowered("memref.dim")
def dim(_run: ConcreteRun, _op: Operation, source: MemRef, axis: Array) -> int:
    return source.shape[int(axis)]


@lowered("memref.subview", attributes=SLICE)
def subview(_run: ConcreteRun, op: Operation, *operands: Any) -> MemRef:
    (source,), *dynamic = groups(op, operands)
    view: MemRef = source.sliced(*window(op, *dynamic))
    kept = kept_axes(op)
    shape, strides = (tuple(own[axis] for axis in kept) for own in (view.shape, view.strides))
    return replace(view, shape=shape, strides=strides)


@lowered("memref.reinterpret_cast", attributes=SLICE)
def reinterpret(_run: ConcreteRun, op: Operation, *operands: Any) -> MemRef:
    (source,), *dynamic = groups(op, operands)
    (offset,), sizes, strides = window(op, *dynamic)
    return MemRef(source.base, source.dtype, tuple(sizes), tuple(strides), offset)


@lowered("memref.extract_strided_metadata", "iree_codegen.extract_strided_metadata")
def metadata(_run: ConcreteRun, _op: Operation, source: MemRef) -> list[Any]:
    return [
        MemRef(source.base, source.dtype, (), ()),
        source.offset,
        *source.shape,
        *source.strides,
    ]


@lowered("memref.collapse_shape", attributes=["reassociation"])
def collapse(_run: ConcreteRun, op: Operation, source: MemRef) -> MemRef:
    joined = op.get("reassociation")
    shape = tuple(math.prod(source.shape[axis] for axis in group) for group in joined)
    innermost = ([a for a in group if source.shape[a] != 1] or group for group in joined)
    return replace(source, shape=shape, strides=tuple(source.strides[g[-1]] for g in innermost))


@lowered("memref.expand_shape", attributes=["reassociation", "static_output_shape"])
def expand(_run: ConcreteRun, op: Operation, source: MemRef, *sizes: Array) -> MemRef:
    stated = op.get("static_output_shape")
    shape = filled(stated, sizes) if stated else list(shape_of(op.results[0].type))
    strides = [1] * len(shape)
    for axis, group in enumerate(op.get("reassociation")):
        known = math.prod(shape[a] for a in group if shape[a] >= 0)
        for own in group:
            shape[own] = shape[own] if shape[own] >= 0 else source.shape[axis] // known
        for own, step in zip(group, row_major([shape[a] for a in group]), strict=True):
            strides[own] = step * source.strides[axis]
    return replace(source, shape=tuple(shape), strides=tuple(strides))


@lowered("memref.transpose", attributes=["permutation"])
def transpose(_run: ConcreteRun, op: Operation, source: MemRef) -> MemRef:
    order = op.get("permutation")
    return replace(source, shape=tuple(order(*source.shape)), strides=tuple(order(*source.strides)))


@lowered(
    "iree_codegen.load_from_buffer", "bufferization.to_tensor", attributes=["restrict", "writable"]
)
def to_tensor(_run: ConcreteRun, _op: Operation, source: MemRef) -> Array:
    return source.read()


@lowered("iree_codegen.store_to_buffer")
def to_buffer(_run: ConcreteRun, _op: Operation, value: Array, target: MemRef) -> None:
    target.write(value)


@lowered("bufferization.materialize_in_destination", attributes=["restrict", "writable"])
def materialize(_run: ConcreteRun, _op: Operation, value: Array, target: Array | MemRef) -> Any:
    return target.write(value) if isinstance(target, MemRef) else value


@lowered("bufferization.to_memref", "bufferization.to_buffer", attributes=["read_only"])
def to_memref(run: ConcreteRun, op: Operation, value: Array) -> MemRef:
    return MemRef.dense(run.heap.holding(value), run.dtype(op.results[0].type), value.shape)


@lowered("bufferization.alloc_tensor", attributes=["memory_space"])
def alloc_tensor(run: ConcreteRun, op: Operation, *operands: Array) -> Any:
    sizes, copied, *_ = groups(op, operands)
    type_ = op.results[0].type
    return copied[0] if copied else run.heap.undefined(extents(type_, sizes), run.dtype(type_))


def _as_tensor(value: Value) -> Value:
    if isinstance(value.type, ShapedType) and value.type.kind == "memref":
        return Value(value.name, ShapedType(value.type.shape, value.type.element))
    return value


def _outs(op: Operation) -> int:
    """Count the last operands that an op writes. On buffers it has no results to count instead."""
    if op.name in STRUCTURED:
        return init_count(op)
    name = op.name.partition(".")[2]
    if name in ("scan", "topk", "arg_compare"):
        return 2
    if name == "sort":
        return len(op.operands)
    if name in ("softmax", "scatter", "gather", "map_scatter", "map_store", "attention"):
        return 1
    raise CannotCheck("the oracle knows it on tensors alone")


@lowered("linalg", "iree_linalg_ext", table=ON_BUFFERS)
def on_buffers(run: ConcreteRun, op: Operation, *operands: Any) -> None:
    """Run the op on tensors, and store its results in its `outs`."""
    outs = slice(-_outs(op), None)
    tensors = tuple(map(_as_tensor, op.operands))
    values = [own.read() if isinstance(own, MemRef) else own for own in operands]
    results = run.as_op(replace(op, operands=tensors, results=tensors[outs]), values)
    for target, result in zip(operands[outs], results, strict=True):
        target.write(plain(result))


@lowered(*spellings("dispatch.tensor.load"), table=ON_BUFFERS)
def load_tensor(_run: ConcreteRun, op: Operation, *operands: Any) -> Array:
    (source,), _, *dynamic = groups(op, operands)
    offsets, sizes, strides = window(op, *dynamic)
    if not sizes:
        return np.asarray(source.read())
    part: Array = source.sliced(offsets, sizes, strides).read()
    return part.reshape([sizes[axis] for axis in kept_axes(op)])


@lowered(*spellings("dispatch.tensor.store"), table=ON_BUFFERS)
def store_tensor(_run: ConcreteRun, op: Operation, *operands: Any) -> None:
    (value,), (target,), _, *dynamic = groups(op, operands)
    offsets, sizes, strides = window(op, *dynamic)
    (target.sliced(offsets, sizes, strides) if sizes else target).write(value)


lowered("flow.dispatch.tie_shape", table=ON_BUFFERS)(lambda _run, _op, source, *_: source)


@lowered(
    "iree_linalg_ext.upper_bound_tile_size",
    "iree_encoding.upper_bound_tile_size",
    attributes=["tensorType"],
)
def tile_sizes(_run: ConcreteRun, op: Operation) -> list[int]:
    """An encoded tensor is held as a plain one, which needs no padding."""
    return [1] * len(op.results)
