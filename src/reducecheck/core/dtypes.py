"""Element types and tensor types, as MLIR and numpy each know them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class DType:
    """An element type. The limits are those of floats; integers are signless, held as signed."""

    name: str
    numpy: np.dtype[Any]
    precision: int = 0  # significant bits of a float, the hidden one included

    def __str__(self) -> str:
        return self.name

    @property
    def is_float(self) -> bool:
        return self.precision > 0

    @property
    def kind(self) -> str:
        """`f` for floats, `b` for i1, `i` for the other integers."""
        return "f" if self.is_float else "b" if self.name == "i1" else "i"

    @property
    def width(self) -> int:
        return self.numpy.itemsize * 8

    @cached_property
    def unsigned(self) -> np.dtype[Any]:
        return np.dtype(f"u{self.numpy.itemsize}")

    @cached_property
    def signed(self) -> np.dtype[Any]:
        return np.dtype(f"i{self.numpy.itemsize}")

    @property
    def roundoff(self) -> float:
        """The largest relative error of one rounding: half an ulp of 1."""
        return 2.0**-self.precision

    @property
    def _limits(self) -> Any:
        return ml_dtypes.finfo(self.numpy)  # type: ignore[no-untyped-call]

    @cached_property
    def largest(self) -> float:
        return float(self._limits.max)

    @cached_property
    def smallest_normal(self) -> float:
        return float(self._limits.smallest_normal)

    @cached_property
    def subnormal_step(self) -> float:
        return float(self._limits.smallest_subnormal)

    @property
    def sign_bit(self) -> int:
        return 1 << (self.width - 1)

    @property
    def normal_bits(self) -> int:
        """The bits of the smallest normal. Magnitudes below it are subnormal or zero."""
        return 1 << (self.precision - 1)

    @property
    def infinity_bits(self) -> int:
        """The bits of +inf. Magnitudes above it are NaNs."""
        return self.sign_bit - self.normal_bits

    @property
    def quiet_bit(self) -> int:
        return self.normal_bits >> 1

    def cast(self, values: npt.ArrayLike) -> Array:
        """Round to this type. Floats overflow to infinity and integers wrap."""
        with np.errstate(all="ignore"):
            return np.asarray(values).astype(self.numpy, copy=False)

    def from_bits(self, bits: npt.ArrayLike) -> Array:
        return np.asarray(bits, dtype=self.unsigned).view(self.numpy)

    def magnitude_bits(self, values: Array) -> Array:
        magnitude: Array = values.view(self.signed) & (self.sign_bit - 1)
        return magnitude

    def order_key(self, values: Array) -> Array:
        """Integers that order as the floats do, with -0 below +0, and one apart per ulp.

        The mapping is its own inverse: apply it to keys to get the floats' bits back.
        """
        bits = values.view(self.signed)
        keys: Array = bits ^ ((bits >> (self.width - 1)) & (self.sign_bit - 1))
        return keys


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("f32", np.dtype(np.float32), 24),
        DType("f16", np.dtype(np.float16), 11),
        DType("bf16", np.dtype(ml_dtypes.bfloat16), 8),
        DType("f64", np.dtype(np.float64), 53),
        DType("i1", np.dtype(np.bool_)),
        DType("i8", np.dtype(np.int8)),
        DType("i16", np.dtype(np.int16)),
        DType("i32", np.dtype(np.int32)),
        DType("i64", np.dtype(np.int64)),
    )
}
_BY_NUMPY = {dtype.numpy: dtype for dtype in DTYPES.values()}


def dtype_of(values: Array) -> DType:
    return _BY_NUMPY[values.dtype]


def as_f64(values: Array) -> Array:
    """Exact for every float type, except that a signalling NaN becomes quiet."""
    return DTYPES["f64"].cast(values)


def shape_text(shape: Shape) -> str:
    return "x".join("?" if extent < 0 else str(extent) for extent in shape)


@dataclass(frozen=True)
class Tensor:
    """A tensor type. An extent of -1 is dynamic."""

    shape: Shape
    dtype: DType

    def __str__(self) -> str:
        return f"{shape_text(self.shape)}x{self.dtype}" if self.shape else str(self.dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def admits(self, shape: Shape) -> bool:
        return len(shape) == len(self.shape) and all(
            want in (-1, got) for want, got in zip(self.shape, shape, strict=True)
        )
