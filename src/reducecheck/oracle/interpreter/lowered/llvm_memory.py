"""The pointers and aggregates of MLIR's LLVM dialect, and the arguments of IREE's entry points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType, Shape, Tensor
from reducecheck.errors import CannotCheck
from reducecheck.ir.constants import array_of
from reducecheck.ir.model import Operation
from reducecheck.ir.types import ShapedType, Type, element_of, parse_type, shape_of, tensor_of
from reducecheck.oracle.interpreter.lowered.launch import Workgroup
from reducecheck.oracle.interpreter.lowered.machine import ConcreteRun, lowered
from reducecheck.oracle.interpreter.lowered.memory import MemRef, Pointer, row_major
from reducecheck.oracle.interpreter.registry import OPS

_DYNAMIC_INDEX = -(2**31)
_POINTER_BYTES = 8
_FEATURE_WORDS = 8


@dataclass(frozen=True)
class _PointerArray:
    """A pointer to an array of pointers."""

    entries: Sequence[Pointer]


@dataclass(frozen=True)
class _Struct:
    fields: dict[tuple[int, ...], Any]  # by the position that insertvalue gave


@dataclass(frozen=True)
class _Pointers:
    """A vector of pointers into one buffer."""

    base: Pointer
    offsets: Array  # in bytes


@lru_cache(maxsize=1024)
def _numbers(text: str) -> Tensor | None:
    """Read the type of a scalar, a vector or nested arrays of those as a tensor type."""
    head, _, inside = text.removeprefix("!llvm.").partition("<")
    if head != "array":
        return tensor_of(parse_type(text))
    count, _, element = inside[:-1].partition(" x ")
    inner = _numbers(element)
    return inner and Tensor((int(count), *inner.shape), inner.dtype)


def _is_packed(tensor: Tensor, type_: Type | str) -> bool:
    """A vector of i1 takes a bit for each element, where an array of them takes a byte."""
    return tensor.dtype.bits == 1 and "vector" in str(type_)


def _stored(type_: Type | str) -> Tensor:
    tensor = _numbers(str(type_))
    if tensor and _is_packed(tensor, type_):
        size = 1 << (-(-tensor.shape[-1] // 8) - 1).bit_length()
        return Tensor((*tensor.shape[:-1], size), DTYPES["i8"])
    if tensor is None or (1 < tensor.dtype.bits < 8 and tensor.shape):
        raise CannotCheck(f"the layout of {type_} in memory is not known")
    return tensor


def _element(op: Operation, pointer: Type) -> str:
    """What a pointer points to. Older releases spell it in the pointer's type."""
    stated = op.attribute("elem_type")
    return stated.text if stated else str(pointer).partition("<")[2][:-1]


def _is_pointer(text: str) -> bool:
    return text.removeprefix("!llvm.").partition("<")[0] == "ptr"


@lowered("llvm.mlir.constant", attributes=["value"])
def constant(run: ConcreteRun, op: Operation) -> Array:
    value, tensor = op.attribute("value"), _numbers(str(op.results[0].type))
    if value is None or tensor is None:
        raise CannotCheck("it is not made of numbers")
    return np.broadcast_to(tensor.dtype.cast(array_of(value)), tensor.shape)


@lowered("llvm.mlir.poison", "llvm.mlir.undef", "llvm.mlir.zero", "llvm.mlir.null")
def placeholder(run: ConcreteRun, op: Operation) -> Any:
    tensor = _numbers(str(op.results[0].type))
    if tensor is None:
        return run.heap.allocate(0) if _is_pointer(str(op.results[0].type)) else _Struct({})
    if op.name == "llvm.mlir.zero":
        return np.zeros(tensor.shape, tensor.dtype.numpy)
    return run.heap.undefined(tensor.shape, tensor.dtype)


@lowered("llvm.mlir.addressof", attributes=["global_name"])
def address_of(run: ConcreteRun, op: Operation) -> Pointer:
    value = run.lookup(op.get("global_name")).attribute("value")
    if value is None:
        raise CannotCheck("the global has no value")
    return run.heap.holding(array_of(value))


@lowered("llvm.insertvalue", attributes=["position"])
def insert_value(_run: ConcreteRun, op: Operation, target: Any, part: Any) -> Any:
    if isinstance(target, _Struct):
        return _Struct({**target.fields, op.get("position"): part})
    result = target.copy()
    result[op.get("position")] = part
    return result


@lowered("llvm.extractvalue", attributes=["position"])
def extract_value(_run: ConcreteRun, op: Operation, source: Any) -> Any:
    position = op.get("position")
    if not isinstance(source, _Struct):
        return source[position]
    if position not in source.fields:
        raise CannotCheck(f"the field at {position} is not known")
    return source.fields[position]


def _descriptor(source: MemRef, rank: int) -> _Struct:
    """Its numbers count the elements of the memref's type, which may be vectors."""
    size = math.prod(source.shape[rank:])
    fields: dict[tuple[int, ...], Any] = {(0,): source.base, (1,): source.base}
    for axis in range(rank):
        fields |= {(3, axis): source.shape[axis], (4, axis): source.strides[axis] // size}
    return _Struct({**fields, (2,): source.offset // size})


def _described(source: _Struct, dtype: DType, inner: Shape = ()) -> MemRef:
    axes, size = range(sum(key[0] == 3 for key in source.fields)), math.prod(inner)
    shape = (*(int(source.fields[3, axis]) for axis in axes), *inner)
    strides = (*(int(source.fields[4, axis]) * size for axis in axes), *row_major(inner))
    return MemRef(source.fields[1,], dtype, shape, strides, int(source.fields[2,]) * size)


@lowered("builtin.unrealized_conversion_cast")
def conversion_cast(run: ConcreteRun, op: Operation, *values: Any) -> Any:
    """In the middle of the conversion, memrefs are cast to their descriptors and back."""
    old, new = op.operands[0].type, op.results[0].type
    if isinstance(values[0], MemRef) and "struct" in str(new):
        return _descriptor(values[0], len(shape_of(old)))
    if isinstance(values[0], _Struct) and isinstance(new, ShapedType):
        return _described(values[0], run.dtype(element_of(new)), shape_of(element_of(new)))
    return OPS[op.name][1](run, op, *values)


@lowered("llvm.alloca", attributes=["elem_type"])
def alloca(run: ConcreteRun, op: Operation, count: Array) -> Pointer:
    tensor = _stored(_element(op, op.results[0].type))
    return run.heap.allocate(int(count) * tensor.size * tensor.dtype.numpy.itemsize)


@lowered("llvm.ptrtoint")
def address(_run: ConcreteRun, _op: Operation, pointer: Pointer) -> int:
    """Every buffer is taken to start at 0, which is enough for a test of alignment."""
    return pointer.offset


@lowered(
    "llvm.getelementptr", attributes=["elem_type", "rawConstantIndices", "inbounds", "noWrapFlags"]
)
def element_pointer(run: ConcreteRun, op: Operation, base: Any, *dynamic: Array) -> Any:
    rest, element = iter(dynamic), _element(op, op.operands[0].type)
    indices = [next(rest) if n == _DYNAMIC_INDEX else n for n in op.get("rawConstantIndices")]
    if isinstance(base, Workgroup):  # the features of the CPU, which only microkernels look at
        return run.heap.holding(np.zeros(_FEATURE_WORDS, np.int64))
    if isinstance(base, _PointerArray):
        return _PointerArray(
            base.entries[int(indices[0]) // (1 if _is_pointer(element) else _POINTER_BYTES) :]
        )
    tensor = _stored(element)
    whole = MemRef.dense(base, tensor.dtype, (1, *tensor.shape))
    offsets = (
        whole.position([np.asarray(i, np.int64) for i in indices]) * tensor.dtype.numpy.itemsize
    )
    return _Pointers(base, offsets) if np.ndim(offsets) else base + offsets


def _state(run: ConcreteRun, launch: Workgroup, type_: Type) -> _Struct:
    """Build the structs of runtime/src/iree/hal/local/executable_library.h."""
    name = str(type_).split('"')[1]
    fields: dict[int, Any] = {}
    if name == "iree_hal_executable_workgroup_state_v0_t":
        fields = dict(enumerate(launch.ids))
    elif name == "iree_hal_executable_dispatch_state_v0_t":
        constants = run.heap.holding(np.array(launch.constants, np.int32))
        fields = {
            **dict(enumerate(launch.counts or (), 4)),
            9: constants,
            10: _PointerArray(launch.bindings),
        }
    return _Struct({(position,): value for position, value in fields.items()})


@lowered("llvm.load", attributes=["noundef", "range", "dereferenceable"])
def load(run: ConcreteRun, op: Operation, source: Any) -> Any:
    if isinstance(source, Workgroup):
        return _state(run, source, op.results[0].type)
    if isinstance(source, _PointerArray):
        return source.entries[0]
    tensor = _stored(op.results[0].type)
    values = MemRef.dense(source, tensor.dtype, tensor.shape).read()
    if (own := _numbers(str(op.results[0].type))) and own != tensor:
        return np.unpackbits(values.view(np.uint8), -1, own.shape[-1], "little").astype(bool)
    return values


@lowered("llvm.store")
def store(_run: ConcreteRun, op: Operation, value: Array, target: Pointer) -> None:
    tensor = _stored(op.operands[0].type)
    if value.dtype != tensor.dtype.numpy:
        value = np.packbits(value, -1, "little").view(np.int8)
    MemRef.dense(target, tensor.dtype, tensor.shape).sliced(
        [0] * value.ndim, value.shape, [1] * value.ndim
    ).write(value)


def _lanes(pointer: Pointer | _Pointers, tensor: Tensor) -> tuple[Pointer, Array]:
    if isinstance(pointer, Pointer):
        return pointer, np.arange(tensor.size)
    return pointer.base, pointer.offsets // tensor.dtype.numpy.itemsize


@lowered("llvm.intr.masked.load", "llvm.intr.masked.gather")
def masked_load(
    _run: ConcreteRun, op: Operation, source: Any, mask: Array, *passed: Array
) -> Array:
    tensor = _numbers(str(op.results[0].type)) or _stored(op.results[0].type)
    base, positions = _lanes(source, tensor)
    values = base.read(tensor.dtype, positions, mask)
    return np.where(mask, values, passed[0]) if passed else values


@lowered("llvm.intr.masked.store", "llvm.intr.masked.scatter")
def masked_store(_run: ConcreteRun, op: Operation, values: Array, target: Any, mask: Array) -> None:
    tensor = _numbers(str(op.operands[0].type)) or _stored(op.operands[0].type)
    base, positions = _lanes(target, tensor)
    base.write(tensor.dtype, positions, values, mask)


@lowered("llvm.intr.memcpy", "llvm.intr.memmove")
def copy(_run: ConcreteRun, _op: Operation, target: Pointer, source: Pointer, size: Array) -> None:
    target.bytes(size)[:] = source.bytes(size)
