"""Describes the ops and types through which a dispatch reads and writes its tensors."""

import re
from collections.abc import Sequence
from enum import StrEnum

from reducecheck.ir.attributes import Attribute
from reducecheck.ir.edit.build import SLICE_LISTS, integers
from reducecheck.ir.model import Operation, Value
from reducecheck.ir.types import ShapedType, Type, parse_type

SUBSPAN = "hal.interface.binding.subspan"
PUSH_CONSTANT = "hal.interface.constant.load"
_DIALECTS = ("flow", "iree_tensor_ext")  # these ops moved from the first to the second
LOADS = tuple(f"{dialect}.dispatch.tensor.load" for dialect in _DIALECTS)
STORES = tuple(f"{dialect}.dispatch.tensor.store" for dialect in _DIALECTS)
# The results of these, if they have any, are their first operands.
HINTS = (
    *(f"{dialect}.dispatch.workload.ordinal" for dialect in _DIALECTS),
    "util.assume.int",
    "memref.assume_alignment",
)
_BOUND = re.compile(r"!\w+\.dispatch\.tensor<(\w+):(.*)>")


class Access(StrEnum):
    READ = "readonly"
    WRITE = "writeonly"
    BOTH = "readwrite"


def bound_type(type_: Type) -> ShapedType | None:
    """Give the tensor behind a `!flow.dispatch.tensor`, as any release spells it, or None."""
    found = _BOUND.fullmatch(str(type_))
    inner = parse_type(found[2]) if found else None
    return inner if isinstance(inner, ShapedType) else None


def access_of(type_: Type) -> Access | None:
    found = _BOUND.fullmatch(str(type_))
    return Access(found[1]) if found else None


def as_slice(op: Operation, tensors: Sequence[Value], result: Value) -> Operation:
    """Turn a load from a binding, or a store to one, into the same slice of plain tensors."""
    offsets, sizes, strides = (op.operands[part] for part in op.segments[-3:])
    properties = {key: op.attribute(key) or Attribute(integers(())) for key in SLICE_LISTS}
    counts = [*[1] * len(tensors), len(offsets), len(sizes), len(strides)]
    properties["operandSegmentSizes"] = Attribute(integers(counts, "i32"))
    name = "tensor.extract_slice" if op.results else "tensor.insert_slice"
    operands = (*tensors, *offsets, *sizes, *strides)
    return Operation(name, operands, (result,), properties, location=op.location)
