"""Checks of shapes and axes that several families make."""

import math

from reducecheck.core.dtypes import DType, Shape, shape_text
from reducecheck.errors import BadInput

MAX_RANK = 6
MAX_BYTES = 2**29
MAX_EXTENT = 2**24  # the oracle holds a few f64 copies of one row


def require(condition: object, otherwise: str) -> None:
    """Refuse what cannot exist, and say why."""
    if not condition:
        raise BadInput(otherwise)


def check_size(shape: Shape, axes: Shape, dtype: DType) -> None:
    bulk = [max(extent, 1) for extent in shape]
    if math.prod(bulk) * max(dtype.numpy.itemsize, 4) > MAX_BYTES:
        raise BadInput(
            f"shape {shape_text(shape)} of {dtype} is past the memory limit; "
            f"valid: up to {MAX_BYTES // max(dtype.numpy.itemsize, 4):,} elements"
        )
    if math.prod(bulk[axis] for axis in axes) > MAX_EXTENT:
        raise BadInput(
            f"shape {shape_text(shape)} is past the memory limit; "
            f"valid: up to {MAX_EXTENT:,} elements reduced to one"
        )


def resolve_axes(shape: Shape, axes: Shape) -> Shape:
    rank = len(shape)
    for axis in axes:
        if not -rank <= axis < rank:
            raise BadInput(
                f"axis {axis} is out of range for shape {shape_text(shape)}; valid: 0 to {rank - 1}"
            )
    resolved = tuple(sorted({axis % rank for axis in axes}))
    if len(resolved) < len(axes):
        raise BadInput(f"axes {','.join(map(str, axes))} repeat an axis; valid: each at most once")
    return resolved
