"""Tensor types as MLIR prints them and as iree-run-module spells them."""

import re

from reducecheck.core.dtypes import DTYPES, Tensor

_SHAPED = r"((?:(?:[0-9]{1,18}|\?)x)*)([a-z]+[0-9]+)"
_TORCH = r"!torch\.vtensor<\[((?:(?:[0-9]{1,18}|\?),? ?)*)\], ?(\w+)>"


def _tensor(found: re.Match[str] | None) -> Tensor | None:
    # The runtime holds signed and unsigned integers as the same bits.
    dtype = DTYPES.get(re.sub("^[su]i", "i", found[2])) if found else None
    if not found or not dtype:
        return None
    extents = re.findall(r"[0-9]+|\?", found[1])
    return Tensor(tuple(-1 if extent == "?" else int(extent) for extent in extents), dtype)


def spelled_type(text: str) -> Tensor | None:
    """`4x8xf32`, or `f32` for rank 0."""
    return _tensor(re.fullmatch(_SHAPED, text))


def printed_type(text: str) -> Tensor | None:
    """None for anything but a ranked tensor of one of our element types."""
    return _tensor(re.fullmatch(f"tensor<{_SHAPED}>", text) or re.fullmatch(_TORCH, text))
