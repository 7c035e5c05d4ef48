"""Reads tensor types as the command line spells them, and as a function declares them."""

import re

from reducecheck.core.dtypes import DTYPES, Tensor
from reducecheck.ir.types import OpaqueType, ShapedType, Type, parse_type, tensor_of

_SPELLED = re.compile(r"((?:(?:[0-9]{1,18}|\?)x)*)([a-z]+[0-9]+)", re.IGNORECASE)
# MLIR's bindings keep the types of the torch dialect as text.
_TORCH = re.compile(r"!torch\.vtensor<\[([0-9?, ]*)\], ?(\w+)>")


def _ranked(type_: Type) -> Tensor | None:
    return tensor_of(type_) if isinstance(type_, ShapedType) and type_.kind == "tensor" else None


def is_runnable(tensor: Tensor) -> bool:
    """Tell whether a runtime can be handed the type. The oracle also holds f8 and i4."""
    return tensor.dtype in DTYPES.values()


def spelled_type(text: str) -> Tensor | None:
    """Read `4x8xf32`, or `f32` for rank 0."""
    found = _SPELLED.fullmatch(text)
    tensor = _ranked(parse_type(f"tensor<{found[0].lower()}>")) if found else None
    return tensor if tensor and is_runnable(tensor) else None


def declared_type(type_: Type) -> Tensor | None:
    """Give None for anything but a ranked tensor of numbers."""
    if isinstance(type_, OpaqueType) and (found := _TORCH.fullmatch(type_.text)):
        extents = "".join(f"{extent}x" for extent in found[1].replace(",", " ").split())
        type_ = parse_type(f"tensor<{extents}{found[2]}>")
    return _ranked(type_)
