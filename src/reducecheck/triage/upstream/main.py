"""Writes a test's `main`, which calls the function and returns the number of wrong elements.

It prints nothing itself, so the runner needs none of MLIR's support libraries.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.ir.types import ScalarType, ShapedType
from reducecheck.oracle.interpreter.lowered.memory import row_major
from reducecheck.triage.upstream.bounds import Bounds
from reducecheck.triage.upstream.call import Call, Output, dense
from reducecheck.triage.upstream.texts import render


@dataclass(frozen=True)
class _Table:
    """A constant with an entry for each element of a result."""

    name: str
    type: ShapedType
    data: str


def _table(name: str, values: Array) -> _Table:
    element = ScalarType({"f": "f64", "i": "i64", "b": "i1"}[values.dtype.kind])
    return _Table(name, ShapedType(values.shape, element, "memref"), dense(values, element))


def _tables(bounds: Bounds, is_float: bool) -> dict[str, _Table]:
    """Leave out the tables that the interval makes needless."""
    columns = {"lo": bounds.lo, "hi": bounds.hi}
    if is_float:
        if bounds.nan.any():
            columns["nan_ok"] = bounds.nan
        zero = (bounds.lo <= 0) & (bounds.hi >= 0)
        if not np.array_equal([bounds.plus_zero, bounds.minus_zero], [zero, zero]):
            columns |= {"plus_zero_ok": bounds.plus_zero, "minus_zero_ok": bounds.minus_zero}
    return {name: _table(name, values) for name, values in columns.items()}


def _widening(output: Output, tensor: Tensor) -> list[tuple[str, str, str]]:
    """List the casts from an element as it is stored to an f64 or an i64."""
    stored, dtype = str(output.type.element), tensor.dtype
    if not dtype.is_float:
        extend = "extsi" if dtype.kind == "i" else "extui"
        return [(extend, stored, "i64")] * (stored != "i64")
    casts = [("bitcast", stored, dtype.name), ("extf", dtype.name, "f64")]
    return [cast for cast in casts if cast[1] != cast[2]]


def main_text(call: Call, types: Sequence[Tensor], bounds: Sequence[Bounds]) -> str:
    checks = [
        {
            "output": output,
            "size": tensor.size,
            "is_float": tensor.dtype.is_float,
            "tables": _tables(own, tensor.dtype.is_float),
            "casts": _widening(output, tensor),
            "axes": list(zip(output.type.shape, row_major(output.type.shape), strict=True)),
        }
        for output, tensor, own in zip(call.outputs, types, bounds, strict=False)
        if tensor.size
    ]
    return render("main.mlir.j2", call=call, checks=checks)
