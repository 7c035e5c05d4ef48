"""Buffers of bytes, and the typed views of them that memrefs and bindings are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape
from reducecheck.errors import CannotCheck

MOST_BYTES = 2**30  # of one buffer


@dataclass
class Heap:
    """Allocates the buffers of one run, and records whether any access left its buffer."""

    filler: int  # the byte that stands for every undefined one
    strayed: bool = False  # something was read or written outside its buffer
    overran: bool = False  # it was written

    def undefined(self, shape: Shape, dtype: DType) -> Array:
        one = dtype.from_storage(np.full(dtype.numpy.itemsize, self.filler, np.uint8))
        return np.broadcast_to(one.reshape(()), shape)

    def allocate(self, size: int) -> Pointer:
        if not 0 <= size <= MOST_BYTES:
            raise CannotCheck(f"a buffer of {size} bytes is allocated")
        return Pointer(self, np.full(size, self.filler, np.uint8))

    def holding(self, values: Array) -> Pointer:
        return Pointer(self, np.frombuffer(values.tobytes(), np.uint8).copy())


@dataclass(frozen=True, eq=False)
class Pointer:
    """A position in a buffer. Outside the buffer, a read is undefined and a write is lost."""

    heap: Heap
    buffer: Array
    offset: int = 0  # in bytes

    def __add__(self, size: Any) -> Pointer:
        return Pointer(self.heap, self.buffer, self.offset + int(size))

    def bytes(self, length: Any) -> Array:
        if self.offset < 0 or self.offset + int(length) > len(self.buffer):
            raise CannotCheck("a transfer leaves its buffer")
        return self.buffer[self.offset : self.offset + int(length)]

    def _cells(self, dtype: DType, positions: Any, live: Any) -> tuple[Array, Array, Array]:
        """The buffer as elements, the positions among those, and which of them may be touched."""
        if 1 < dtype.bits < 8:
            raise CannotCheck(f"elements of {dtype} are packed in memory")
        size = dtype.numpy.itemsize
        before, start = divmod(self.offset, size)
        count = max(0, len(self.buffer) - start) // size
        at = np.asarray(positions + before)
        inside = (at >= 0) & (at < count)
        if not inside.all() and (live & ~inside).any():
            self.heap.strayed = True
        return self.buffer[start : start + count * size].view(dtype.unsigned), at, inside & live

    def read(self, dtype: DType, positions: Any, live: Any = True) -> Array:
        """The elements at `positions`, which count from here. Undefined where not `live`."""
        cells, at, touched = self._cells(dtype, positions, live)
        if touched.all():
            return dtype.from_storage(np.asarray(cells[at]))
        values = self.heap.undefined(touched.shape, dtype).copy()
        values[touched] = dtype.from_storage(cells[np.broadcast_to(at, touched.shape)[touched]])
        return values

    def write(self, dtype: DType, positions: Any, values: Array, live: Any = True) -> None:
        cells, at, touched = self._cells(dtype, positions, live)
        self.heap.overran |= bool((live & ~touched).any())
        at, bits, touched = np.broadcast_arrays(at, values.view(dtype.unsigned), touched)
        cells[at[touched]] = bits[touched]


def row_major(shape: Sequence[int]) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def grid(shape: Sequence[int]) -> tuple[Array, ...]:
    """For each axis, the indices along it, shaped so that they broadcast against each other."""
    return tuple(np.indices(tuple(shape), sparse=True))


@dataclass(frozen=True)
class MemRef:
    """A strided view of a buffer. If its elements are vectors, their axes follow its own."""

    base: Pointer
    dtype: DType
    shape: Shape
    strides: Shape  # in elements, as is the offset
    offset: int = 0

    @staticmethod
    def dense(base: Pointer, dtype: DType, shape: Sequence[int]) -> MemRef:
        return MemRef(base, dtype, tuple(shape), row_major(shape))

    def position(self, indices: Sequence[Any]) -> Any:
        return sum((i * step for i, step in zip(indices, self.strides, strict=False)), self.offset)

    def at(self, indices: Sequence[Any]) -> MemRef:
        """Index the leading axes, and give the view of the remaining ones."""
        rest = slice(len(indices), None)
        offset = int(self.position(indices))
        return replace(self, shape=self.shape[rest], strides=self.strides[rest], offset=offset)

    def sliced(self, offsets: Sequence[int], sizes: Sequence[int], steps: Sequence[int]) -> MemRef:
        strides = tuple(a * b for a, b in zip(self.strides, steps, strict=True))
        return replace(self, shape=tuple(sizes), strides=strides, offset=self.position(offsets))

    def read(self) -> Array:
        return self.base.read(self.dtype, self.position(grid(self.shape)))

    def write(self, values: Array) -> None:
        if values.size != math.prod(self.shape):
            raise CannotCheck(f"a value of shape {values.shape} is stored in {self.shape}")
        self.base.write(self.dtype, self.position(grid(self.shape)), values.reshape(self.shape))
