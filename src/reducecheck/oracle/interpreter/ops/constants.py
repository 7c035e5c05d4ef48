"""Constants, external parameters and `ub.poison`."""

from functools import lru_cache
from typing import Any

from reducecheck.errors import CannotCheck
from reducecheck.ir.attributes import Attribute, DialectAttribute
from reducecheck.ir.constants import array_of, type_of
from reducecheck.ir.model import Operation
from reducecheck.ir.scan import unquoted
from reducecheck.ir.types import ScalarType, Type, shape_of, tensor_of
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.registry import op
from reducecheck.oracle.interpreter.values import (
    Bounded,
    bounded,
    uninitialised,
)

_PARAMETERS = ("flow.parameter.named", "stream.parameter.named")
_small_array_of = lru_cache(1024)(array_of)


def constant_value(run: Execution, attribute: Attribute, type_: Type) -> Any:
    """A number, a dense or resource constant, or an external parameter."""
    if isinstance(type_, ScalarType) and not attribute.text.startswith("#"):
        return run.constant(_small_array_of(attribute), type_)
    tensor = tensor_of(type_)
    if tensor is None:
        return attribute
    named = attribute.value if attribute.text.startswith("#") else None
    if not isinstance(named, DialectAttribute):
        small = len(attribute.text) < 100 and not attribute.resources
        return run.constant((_small_array_of if small else array_of)(attribute), type_)
    if named.name == "util.uninitialized":
        return uninitialised(run.dtype(type_), (1, *tensor.shape))
    if named.name not in _PARAMETERS:
        raise CannotCheck(f"cannot read the constant {attribute.text[:80]}")
    scope, _, name = named.parameters[0].rpartition('"::"')
    scope, name = (unquoted(scope + '"'), unquoted('"' + name)) if scope else ("", unquoted(name))
    if run.parameters is None:
        raise CannotCheck(f"the parameter {name!r} is not supplied")
    values = run.parameters(scope, name, tensor)
    return run.constant(values.view(tensor.dtype.numpy).reshape(tensor.shape), type_)


@op(
    "arith.constant",
    "util.unfoldable_constant",
    "flow.tensor.constant",
    "flow.tensor.dynamic_constant",
    "index.constant",
    attributes=["value"],
)
def constant(run: Execution, op: Operation) -> Any:
    value = op.attribute("value")
    assert value
    dynamic = -1 in shape_of(op.results[0].type)
    return constant_value(run, value, type_of(value) if dynamic else op.results[0].type)


@op("ub.poison", attributes=["value"])
def poison(run: Execution, op: Operation) -> Bounded:
    """A literal i1 is true or false. A kernel's reference selects on one to allow two answers."""
    dtype, shape = run.dtype(op.results[0].type), shape_of(op.results[0].type)
    if dtype.kind == "b" and not shape:
        return bounded(dtype, dtype.cast([False]), dtype.cast(False), dtype.cast(True))
    return uninitialised(dtype, (1, *shape))
