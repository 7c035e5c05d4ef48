"""Refuses a program that is past a limit, before anything is compiled or allocated."""

import math

from reducecheck.errors import BadInput
from reducecheck.ir.model import Operation
from reducecheck.limits import MOST_TENSOR_BYTES
from reducecheck.load.types import declared_type


def require_within_limits(module: Operation, name: str) -> None:
    blocks = (block for op in module.walk() for region in op.regions for block in region.blocks)
    values = (
        v
        for own in blocks
        for v in (*own.arguments, *(r for op in own.operations for r in op.results))
    )
    for tensor in filter(None, map(declared_type, dict.fromkeys(value.type for value in values))):
        size = math.prod(map(abs, tensor.shape)) * tensor.dtype.numpy.itemsize
        if size > MOST_TENSOR_BYTES:
            raise BadInput(
                f"{name} has a tensor<{tensor}> of {size:,} bytes, past the limit of "
                f"{MOST_TENSOR_BYTES:,}"
            )
