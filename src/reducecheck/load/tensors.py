"""Reads what --input and --expected name: .npy files, raw files, and values written inline."""

import math
import re
import tokenize
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape, Tensor, shape_text
from reducecheck.core.report import counted
from reducecheck.errors import BadInput
from reducecheck.load.collections import Given, one_by_one
from reducecheck.load.types import spelled_type
from reducecheck.steps.base.checks import MAX_BYTES

_NPY = b"\x93NUMPY"
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf|nan", re.IGNORECASE)


def _spelled(text: str) -> tuple[Tensor | None, str]:
    """Split a spelling into its type, if any, and its values or `@file`. A real file name wins."""
    head, _, rest = text.removeprefix("&").partition("=")  # & marks storage for a result
    stated, is_file = spelled_type(head.strip()), len(text) < 256 and Path(text).is_file()
    if stated and not is_file:
        return stated, rest.strip()
    if _NUMBER.fullmatch(text) and not is_file:
        return None, text
    return None, text if text.startswith("@") else f"@{text}"


def file_of(text: str) -> Path | None:
    rest = _spelled(text)[1]
    return Path(rest[1:]).expanduser() if rest.startswith("@") else None


def _require_shape(name: object, shape: Shape, wanted: Tensor, role: str) -> None:
    if not wanted.admits(shape):
        raise BadInput(f"{name} has shape {shape_text(shape) or '()'}, but {role} is {wanted}")


def _header(file: IO[bytes], path: Path) -> tuple[Shape, bool, np.dtype[Any]]:
    formats = np.lib.format
    try:
        first = formats.read_magic(file) == (1, 0)
        return (formats.read_array_header_1_0 if first else formats.read_array_header_2_0)(file)
    except (ValueError, SyntaxError, tokenize.TokenError):
        raise BadInput(f"{path} has a truncated or damaged .npy header") from None


def _npy(file: IO[bytes], path: Path, wanted: Tensor, role: str) -> Array:
    """Everything is checked before the data is read, as a header can claim any size."""
    shape, fortran, dtype = _header(file, path)
    if dtype.hasobject:
        raise BadInput(f"{path} holds pickled objects, which are never loaded; save plain numbers")
    if min(shape, default=0) < 0:
        raise BadInput(f"{path} has a truncated or damaged .npy header")
    _require_shape(path, shape, wanted, role)
    needed, there = math.prod(shape) * dtype.itemsize, path.stat().st_size - file.tell()
    if there != needed:
        cause = "is truncated" if there < needed else f"holds more than one array (*{path} is all)"
        raise BadInput(
            f"{path} {cause}: it has {there:,} bytes of data, its header says {needed:,}"
        )
    if not dtype.itemsize or dtype.names:
        raise BadInput(f"{path} holds {dtype}, but {role} is {wanted}")
    flat = np.fromfile(file, dtype)
    if not dtype.isnative:
        flat = flat.byteswap(inplace=True).view(dtype.newbyteorder("="))
    return np.require(flat.reshape(shape, order="F" if fortran else "C"), requirements="C")


def _raw(file: IO[bytes], path: Path, wanted: Tensor, role: str) -> Array:
    size, dynamic = path.stat().st_size, wanted.shape.count(-1)
    if dynamic > 1:
        raise BadInput(
            f"{path} is raw data and {role} is {wanted}; state its shape, as in "
            f"{str(wanted).replace('?', '8')}=@{path}"
        )
    step = abs(wanted.size) * wanted.dtype.numpy.itemsize
    if (not step or size % step) if dynamic else size != step:
        cause = "is truncated: it has" if size < step else "has"
        multiple = "a multiple of " * dynamic
        raise BadInput(f"{path} {cause} {size:,} bytes, but raw {wanted} takes {multiple}{step:,}")
    bits = np.fromfile(file, wanted.dtype.unsigned).reshape(wanted.shape)
    return bits.astype(bool) if wanted.dtype.kind == "b" else bits.view(wanted.dtype.numpy)


def _converted(values: Array, dtype: DType, rounding: bool) -> Array | None:
    """Convert to `dtype` exactly, or give None. With `rounding`, the width may differ too."""
    kind, same_width = values.dtype.kind, values.itemsize == dtype.numpy.itemsize
    if values.dtype == dtype.numpy:
        return values
    # np.save has no bf16: it writes two opaque bytes, and people save the bits or f32 instead.
    if same_width and kind in {"bf16": "Vui"}.get(dtype.name, "u" * (dtype.kind == "i")):
        return values.view(dtype.numpy)
    if kind not in ("f" if dtype.is_float else "iub"):
        return None
    if not (rounding or dtype.name == "bf16" or (dtype.kind == "b" and same_width)):
        return None
    cast = dtype.cast(values)
    if rounding and dtype.is_float:
        return cast
    with np.errstate(all="ignore"):
        exact = np.array_equal(cast.astype(values.dtype), values, equal_nan=dtype.is_float)
    return cast if exact else None


def _from_file(path: Path, wanted: Tensor, stated: bool, role: str, rounding: bool) -> Array:
    try:
        with path.open("rb") as file:
            start = file.read(len(_NPY))
            file.seek(0)
            if start == _NPY:
                values = _npy(file, path, wanted, role)
            elif path.suffix.lower() in (".bin", ".raw") or (stated and path.suffix != ".npy"):
                return _raw(file, path, wanted, role)
            elif start.startswith(b"\x80"):
                raise BadInput(f"{path} is pickled, and so is never loaded; save it with np.save")
            elif start.startswith(b"PK"):
                raise BadInput(
                    f"{path} is a zip archive; name it .npz, or save each array with np.save"
                )
            elif _NPY.startswith(start):
                raise BadInput(f"{path} is {'truncated' if start else 'empty'}")
            else:
                raise BadInput(f"{path} is not a .npy file; name raw data .bin")
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror or error}") from None
    if (converted := _converted(values, wanted.dtype, rounding)) is None:
        raise BadInput(f"{path} holds {values.dtype}, but {role} is {wanted}")
    return converted


def _number(word: str, dtype: DType) -> float | int:
    if dtype.is_float:
        return float.fromhex(word) if "0x" in word.lower() else float(word)
    value = int({"true": "1", "false": "0"}.get(word.lower(), word))
    least, beyond = (0, 2) if dtype.kind == "b" else (-dtype.sign_bit, 2 * dtype.sign_bit)
    if not least <= value < beyond:
        raise ValueError
    return value - beyond if value >= dtype.sign_bit else value


def _inline(name: str, stated: Tensor, text: str) -> Array:
    """Read values that are written out. One value fills the tensor, and none means zeros."""
    numbers = []
    for word in re.findall(r"[^\s,\[\]]+", text) or ["0"]:
        try:
            numbers.append(_number(word, stated.dtype))
        except (ValueError, OverflowError):
            raise BadInput(f"{name}: {word[:40]!r} is not a value of {stated.dtype}") from None
    if len(numbers) not in (1, stated.size):
        raise BadInput(f"{name} has {len(numbers)} values; valid: 1 or {stated.size}")
    if math.prod(max(n, 1) for n in stated.shape) * stated.dtype.numpy.itemsize > 8 * MAX_BYTES:
        raise BadInput(f"{name} is past the memory limit of {8 * MAX_BYTES:,} bytes")
    values = stated.dtype.cast(numbers)
    return np.full(stated.shape, values[0]) if len(values) == 1 else values.reshape(stated.shape)


def load_tensor(text: str, wanted: Tensor, role: str, rounding: bool = False) -> Array:
    """Load a tensor that `wanted` admits. With `rounding`, a file may hold a wider type."""
    stated, rest = _spelled(text)
    name = repr(text if len(text) < 200 else f"{text[:60]}...")
    if stated:
        if -1 in stated.shape or stated.dtype != wanted.dtype:
            cause = "has an unknown extent" if -1 in stated.shape else f"is {stated.dtype}"
            raise BadInput(f"{name} {cause}, but {role} is {wanted}")
        _require_shape(name, stated.shape, wanted, role)
        wanted = replace(wanted, shape=stated.shape)
    if text in ("(null)", "(ignored)"):
        raise BadInput(f"{role} is {wanted}, and cannot be {text}")
    if path := file_of(text):
        return _from_file(path, wanted, bool(stated), role, rounding)
    _require_shape(name, wanted.shape if stated else (), wanted, role)
    return _inline(name, wanted, rest)


def given_tensor(given: Given, wanted: Tensor, role: str, rounding: bool = False) -> Array:
    """Load or convert a tensor that `wanted` admits."""
    if isinstance(given, str | Path):
        return load_tensor(given if isinstance(given, str) else f"@{given}", wanted, role, rounding)
    if isinstance(given, int | float) and not isinstance(given, np.generic):
        _require_shape(given, (), wanted, role)
        return _inline(repr(given), wanted, str(given))
    values = np.require(given, requirements="C")
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    _require_shape("the array", values.shape, wanted, role)
    if (converted := _converted(values, wanted.dtype, rounding)) is None:
        raise BadInput(f"the array holds {values.dtype}, but {role} is {wanted}")
    return converted


def given_tensors(
    name: str, given: Sequence[Given], types: Sequence[Tensor], noun: str, names: Sequence[str] = ()
) -> list[Array]:
    """Load one tensor for each `noun`, which is `argument` or `result`. Results are rounded."""
    option = "--expected" if noun == "result" else "--input"
    given = one_by_one(given, names, types)
    if len(given) != len(types):
        listed = f" ({', '.join(map(str, types))})" if types else ""
        raise BadInput(
            f"{name} has {counted(len(types), noun)}{listed}; "
            f"pass one {option} for each, not {len(given)}"
        )
    return [
        given_tensor(one, type_, f"{noun} {index} of {name}", rounding=noun == "result")
        for index, (one, type_) in enumerate(zip(given, types, strict=True))
    ]
