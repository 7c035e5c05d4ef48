"""The types of the tensors that a dispatch is bound to."""

import re
from enum import StrEnum

from reducecheck.ir.types import ShapedType, Type, parse_type

_BOUND = re.compile(r"!\w+\.dispatch\.tensor<(\w+):(.*)>")


class Access(StrEnum):
    READ = "readonly"
    WRITE = "writeonly"
    BOTH = "readwrite"


def bound_type(type_: Type) -> ShapedType | None:
    """The tensor behind a `!flow.dispatch.tensor`, as any release spells it, or None."""
    found = _BOUND.fullmatch(str(type_))
    inner = parse_type(found[2]) if found else None
    return inner if isinstance(inner, ShapedType) else None


def access_of(type_: Type) -> Access | None:
    found = _BOUND.fullmatch(str(type_))
    return Access(found[1]) if found else None
