"""Element types and tensor types, as MLIR and numpy each know them."""

import math
import re
from dataclasses import dataclass, field
from functools import cache, cached_property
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
    narrow: int = 0  # the bits of a type that does not fill its numpy type, such as i4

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

    @property
    def bits(self) -> int:
        """The width that MLIR gives it. `width` is that of the numpy type that holds it."""
        return self.narrow or self.width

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
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type, as it is held."""
        return (0, 1) if self.kind == "b" else (-(1 << self.bits - 1), (1 << self.bits - 1) - 1)

    @property
    def _finfo(self) -> Any:
        return ml_dtypes.finfo(self.numpy)  # type: ignore[no-untyped-call]

    @cached_property
    def largest(self) -> float:
        return float(self._finfo.max)

    @cached_property
    def smallest_normal(self) -> float:
        return float(self._finfo.smallest_normal)

    @cached_property
    def subnormal_step(self) -> float:
        return float(self._finfo.smallest_subnormal)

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
        if isinstance(values, np.ndarray) and values.dtype == self.numpy:
            return values
        with np.errstate(all="ignore"):
            return np.asarray(values).astype(self.numpy, copy=False)

    def wrap(self, integers: Array) -> Array:
        """Keep the low bits of each integer, as this integer type."""
        if self.kind == "b":
            return integers if integers.dtype == bool else np.asarray(integers & 1, bool)
        held, spare = self.cast(integers), self.width - self.bits
        return np.asarray(held << spare >> spare) if spare else held

    def from_storage(self, raw: Array) -> Array:
        """Read bytes that hold one element in each `width` bits."""
        return raw.view(self.numpy) if self.is_float else self.wrap(raw.view(self.signed))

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
        DType("i1", np.dtype(np.bool_), narrow=1),
        DType("i8", np.dtype(np.int8)),
        DType("i16", np.dtype(np.int16)),
        DType("i32", np.dtype(np.int32)),
        DType("i64", np.dtype(np.int64)),
    )
}
# These occur inside programs only.
_SMALL_FLOATS = {
    name: DType(name, np.dtype(numpy), precision, 0 if name[1] == "8" else int(name[1]))
    for name, numpy, precision in (
        ("f8E5M2", ml_dtypes.float8_e5m2, 3),
        ("f8E4M3", ml_dtypes.float8_e4m3, 4),
        ("f8E3M4", ml_dtypes.float8_e3m4, 5),
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn, 4),
        ("f8E5M2FNUZ", ml_dtypes.float8_e5m2fnuz, 3),
        ("f8E4M3FNUZ", ml_dtypes.float8_e4m3fnuz, 4),
        ("f8E4M3B11FNUZ", ml_dtypes.float8_e4m3b11fnuz, 4),
        ("f8E8M0FNU", ml_dtypes.float8_e8m0fnu, 1),
        ("f6E2M3FN", ml_dtypes.float6_e2m3fn, 4),
        ("f6E3M2FN", ml_dtypes.float6_e3m2fn, 3),
        ("f4E2M1FN", ml_dtypes.float4_e2m1fn, 2),
    )
}
_BY_NUMPY = {dtype.numpy: dtype for dtype in (*DTYPES.values(), *_SMALL_FLOATS.values())}


@cache
def element_type(name: str) -> DType | None:
    """The type that holds any of MLIR's scalars. `index` is i64, and `ui8` and `si8` are i8."""
    integer = re.fullmatch(r"[su]?i([1-9]\d?)", "i64" if name == "index" else name)
    if not integer:
        return DTYPES.get(name) or _SMALL_FLOATS.get(name)
    bits = int(integer[1])
    holder = next((f"i{width}" for width in (8, 16, 32, 64) if width >= bits), None)
    if holder is None:
        return None
    return DTYPES.get(f"i{bits}") or DType(f"i{bits}", DTYPES[holder].numpy, narrow=bits)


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
    # Its integers are declared unsigned. That changes how they are shown, and not their bits.
    unsigned: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        return f"{shape_text(self.shape)}x{self.dtype}" if self.shape else str(self.dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def admits(self, shape: Shape) -> bool:
        return len(shape) == len(self.shape) and all(
            want in (-1, got) for want, got in zip(self.shape, shape, strict=True)
        )
