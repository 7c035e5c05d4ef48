"""Converts constants between their MLIR spelling and numpy."""

import math
import re

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape
from reducecheck.errors import CannotCheck
from reducecheck.ir.attributes import Attribute
from reducecheck.ir.types import ScalarType, Type, parse_type, tensor_of

_LISTED = 64  # more elements than this are printed in hex
_ALIGNMENT_DIGITS = 8  # a resource's blob starts with its alignment, in four bytes


def type_of(attribute: Attribute) -> Type:
    """Give the type after the colon of a number, a dense constant or a parameter."""
    text = attribute.text
    if text in ("true", "false"):
        return ScalarType("i1")
    typed = re.search(r"\s:\s*((?:tensor|vector|memref)<.*>|\w+)$", text[-2000:])
    return parse_type(typed[1]) if typed else ScalarType("f64" if "." in text else "i64")


def from_bytes(data: bytes, shape: Shape, dtype: DType) -> Array:
    raw, size = np.frombuffer(data, np.uint8), math.prod(shape)
    if len(raw) == dtype.numpy.itemsize * size:
        return dtype.from_storage(raw).reshape(shape)
    if dtype.bits < 8 and len(raw) == -(-size * dtype.bits // 8):
        bits = np.unpackbits(raw, bitorder="little")[: size * dtype.bits].reshape(size, -1)
        return dtype.from_storage(np.packbits(bits, axis=1, bitorder="little")).reshape(shape)
    if len(raw) == dtype.numpy.itemsize:
        return np.broadcast_to(dtype.from_storage(raw).reshape(()), shape)
    raise CannotCheck(f"a constant of {size} {dtype} elements has {len(raw)} bytes")


def _from_literals(words: list[str], dtype: DType) -> Array:
    if not dtype.is_float:
        truth = {"true": "1", "false": "0"}
        numbers = [int(truth.get(w, w), 16 if "x" in w else 10) % 2**64 for w in words]
        return dtype.wrap(np.array(numbers, np.uint64))
    values = dtype.cast([0.0 if "x" in word else float(word) for word in words])
    for at, word in enumerate(words):
        if "x" in word:
            values.view(dtype.unsigned)[at] = int(word, 16)
    return values


def array_of(attribute: Attribute) -> Array:
    """Give the exact value of a number or a dense constant. A splat is a read-only view."""
    text, tensor = attribute.text, tensor_of(type_of(attribute))
    if tensor is None or not re.match(r"dense<|dense_resource<|true|false|-?\d", text):
        raise CannotCheck(f"cannot read the constant {text[:80]}")
    shape, dtype = tensor.shape, tensor.dtype
    if text.startswith("dense_resource<"):
        if not attribute.resources:
            raise CannotCheck(f"the file does not hold the data of {text[:80]}")
        return from_bytes(
            bytes.fromhex(attribute.resources[0][1][_ALIGNMENT_DIGITS:]), shape, dtype
        )
    if text.startswith('dense<"0x'):
        return from_bytes(bytes.fromhex(text[9 : text.index('"', 9)]), shape, dtype)
    body = text[6 : text.index(">")] if text.startswith("dense<") else text.partition(":")[0]
    values = _from_literals(re.findall(r"[^][,\s]+", body), dtype)
    return np.broadcast_to(values.reshape(()), shape) if values.size == 1 else values.reshape(shape)


def _literal(value: Array, dtype: DType, unsigned: bool) -> str:
    if dtype.kind == "b":
        return "true" if value else "false"
    if not dtype.is_float:
        return str(int(value) % 2**dtype.bits if unsigned else int(value))
    if not math.isfinite(wide := float(value)):
        return f"0x{int(value.view(dtype.unsigned)):0{dtype.width // 4}X}"
    digits, mark, exponent = repr(wide).partition("e")
    return f"{digits}{'' if '.' in digits else '.0'}{mark}{exponent}"


def constant_of(values: Array, type_: Type) -> Attribute:
    """Spell exactly these values, as a number or a dense constant of `type_`."""
    tensor = tensor_of(type_)
    if tensor is None:
        raise ValueError(f"{type_} holds no numbers")
    dtype, unsigned = tensor.dtype, bool(re.search(r"(?:\b|x)ui\d", str(type_)))
    values = dtype.cast(values)

    def listed(part: Array) -> str:
        if part.ndim:
            return f"[{', '.join(listed(part[i, ...]) for i in range(len(part)))}]"
        with np.errstate(all="ignore"):
            return _literal(part, dtype, unsigned)

    if isinstance(type_, ScalarType):
        return Attribute(listed(values) + ("" if dtype.kind == "b" else f" : {type_}"))
    flat = values.reshape(-1)
    if not flat.size:
        body = ""
    elif (flat.view(dtype.unsigned) == flat.view(dtype.unsigned)[0]).all():
        body = listed(flat[0, ...])
    elif flat.size <= _LISTED or dtype.bits < 8:  # releases pack narrow types differently
        body = listed(values)
    else:
        body = f'"0x{flat.tobytes().hex().upper()}"'
    return Attribute(f"dense<{body}> : {type_}")
