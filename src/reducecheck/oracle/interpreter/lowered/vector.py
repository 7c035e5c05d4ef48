"""The ops of the vector dialect that make masks or move elements."""

from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.errors import CannotCheck
from reducecheck.ir.model import Operation
from reducecheck.ir.types import shape_of
from reducecheck.oracle.interpreter.lowered.machine import ConcreteRun, filled, lowered
from reducecheck.oracle.interpreter.lowered.memory import grid


def _shape(op: Operation) -> tuple[int, ...]:
    type_ = op.results[0].type
    if getattr(type_, "scalable", ()):
        raise CannotCheck("the length of a scalable vector depends on the CPU")
    return shape_of(type_)


@lowered("vector.broadcast", "vector.splat")
def broadcast(_run: ConcreteRun, op: Operation, source: Array) -> Array:
    return np.broadcast_to(source, _shape(op))


@lowered("vector.shape_cast")
def shape_cast(_run: ConcreteRun, op: Operation, source: Array) -> Array:
    return source.reshape(_shape(op))


@lowered("vector.bitcast", "llvm.bitcast")
def bitcast(run: ConcreteRun, op: Operation, source: Any) -> Any:
    if not isinstance(source, np.ndarray):  # a pointer
        return source
    dtype = run.dtype(op.results[0].type)
    if 1 < min(dtype.bits, 8) < 8 or 1 < run.dtype(op.operands[0].type).bits < 8:
        raise CannotCheck("its elements are narrower than a byte")
    flat = np.ascontiguousarray(source).reshape(-1)
    raw = np.packbits(flat, bitorder="little") if flat.dtype == bool else flat.view(np.uint8)
    if dtype.kind == "b":
        raw = np.unpackbits(raw, bitorder="little")[: int(np.prod(_shape(op)))]
    return dtype.from_storage(raw).reshape(_shape(op))


@lowered("vector.transpose", attributes=["permutation", "transp"])
def transpose(_run: ConcreteRun, op: Operation, source: Array) -> Array:
    return source.transpose(op.get("permutation") or op.get("transp"))


def _position(op: Operation, dynamic: tuple[Array, ...]) -> tuple[int, ...]:
    return tuple(filled(op.get("static_position") or op.get("position", ()), dynamic))


def _inside(position: tuple[int, ...], vector: Array) -> bool:
    return all(0 <= at < n for at, n in zip(position, vector.shape, strict=False))


@lowered(
    "vector.extract",
    "vector.extractelement",
    "llvm.extractelement",
    attributes=["static_position", "position"],
)
def extract(run: ConcreteRun, op: Operation, source: Array, *dynamic: Array) -> Array:
    position = _position(op, dynamic) or tuple(map(int, dynamic))
    if not _inside(position, source):
        return run.poison(op.results[0].type)
    return np.reshape(source[position], _shape(op))


@lowered("vector.insert", "vector.insertelement", attributes=["static_position", "position"])
def insert(run: ConcreteRun, op: Operation, part: Array, target: Array, *dynamic: Array) -> Array:
    position = _position(op, dynamic) or tuple(map(int, dynamic))
    if not _inside(position, target):
        return run.poison(op.results[0].type)
    result = target.copy()
    result[position] = part.reshape(target.shape[len(position) :])
    return result


@lowered("llvm.insertelement")
def insert_element(run: ConcreteRun, op: Operation, target: Array, part: Array, at: Array) -> Array:
    return insert(run, op, part, target, at)


@lowered("vector.extract_strided_slice", attributes=["offsets", "sizes", "strides"])
def extract_slice(_run: ConcreteRun, op: Operation, source: Array) -> Array:
    spans = zip(op.get("offsets"), op.get("sizes"), strict=True)
    return source[tuple(slice(start, start + size) for start, size in spans)]


@lowered("vector.insert_strided_slice", attributes=["offsets", "strides"])
def insert_slice(_run: ConcreteRun, op: Operation, part: Array, target: Array) -> Array:
    sizes = (1,) * (target.ndim - part.ndim) + part.shape
    result = target.copy()
    result[tuple(slice(a, a + n) for a, n in zip(op.get("offsets"), sizes, strict=True))] = part
    return result


@lowered("vector.shuffle", "llvm.shufflevector", attributes=["mask"])
def shuffle(run: ConcreteRun, op: Operation, first: Array, second: Array) -> Array:
    poison = run.heap.undefined((1, *first.shape[1:]), run.dtype(op.results[0].type))
    # A position of -1 stands for poison, and so picks the last.
    return np.concatenate([*map(np.atleast_1d, (first, second)), poison])[list(op.get("mask"))]


@lowered("vector.interleave")
def interleave(_run: ConcreteRun, op: Operation, even: Array, odd: Array) -> Array:
    return np.stack([even, odd], -1).reshape(_shape(op))


@lowered("vector.deinterleave")
def deinterleave(_run: ConcreteRun, _op: Operation, source: Array) -> list[Array]:
    return [source[..., 0::2], source[..., 1::2]]


@lowered("vector.from_elements")
def from_elements(_run: ConcreteRun, op: Operation, *elements: Array) -> Array:
    return np.stack(elements).reshape(_shape(op))


@lowered("vector.to_elements")
def to_elements(_run: ConcreteRun, _op: Operation, source: Array) -> list[Array]:
    return list(source.reshape(-1))


@lowered("vector.step", "llvm.intr.stepvector")
def step(run: ConcreteRun, op: Operation) -> Array:
    return run.dtype(op.results[0].type).cast(np.arange(_shape(op)[0]))


@lowered("vector.create_mask", "vector.constant_mask", attributes=["mask_dim_sizes"])
def create_mask(_run: ConcreteRun, op: Operation, *dynamic: Array) -> Array:
    shape = _shape(op)
    mask = np.ones(shape or (1,), bool)
    for along, end in zip(grid(mask.shape), dynamic or op.get("mask_dim_sizes"), strict=True):
        mask &= along < end
    return mask.reshape(shape)


@lowered("vector.mask")
def masked(run: ConcreteRun, op: Operation, mask: Array, *passed: Array) -> list[Any]:
    """Run the op inside, which reads the mask from `run.mask`."""
    run.mask = mask
    try:
        results = run.inner(op.regions[0])
    finally:
        run.mask = None
    return [np.where(mask, results[0], passed[0])] if passed else results
