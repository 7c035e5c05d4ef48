"""IREE's affine quantisation: a float stands for (stored - zero point) * scale."""

import numpy as np

from reducecheck.core.dtypes import DTYPES, DType
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.loops import structured
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.registry import lazy
from reducecheck.oracle.interpreter.terms import Lazy
from reducecheck.oracle.interpreter.values import Bounded

I64 = DTYPES["i64"]
_SHARED = ("indexing_maps", "quant_min", "quant_max", "zp_unsigned")


def _whole(run: Execution, value: Lazy, unsigned: bool) -> Lazy:
    if value.dtype == I64:
        return value
    return run.apply("arith.extui" if unsigned else "arith.extsi", I64, value)


def _float(run: Execution, value: Lazy, dtype: DType) -> Lazy:
    if value.dtype == dtype:
        return value
    if not value.dtype.is_float:
        return run.apply("arith.sitofp", dtype, value)
    return run.apply(
        "arith.extf" if dtype.bits > value.dtype.bits else "arith.truncf", dtype, value
    )


@lazy("iree_linalg_ext.dequantize_affine", attributes=[*_SHARED, "input_unsigned"])
def dequantise(run: Execution, op: Operation, *operands: Lazy) -> list[Lazy]:
    def body(elements: list[Lazy]) -> list[Lazy]:
        stored, scale, *points, out = elements
        steps = _whole(run, stored, op.get("input_unsigned", False))
        for point in points:
            steps = run.apply("arith.subi", I64, steps, _whole(run, point, op.get("zp_unsigned")))
        real = run.apply("arith.mulf", scale.dtype, _float(run, steps, scale.dtype), scale)
        return [_float(run, real, out.dtype)]

    return structured(run, op.get("indexing_maps"), operands[:-1], operands[-1:], body)


@lazy("iree_linalg_ext.quantize_affine", attributes=[*_SHARED, "storage_unsigned"])
def quantise(run: Execution, op: Operation, *operands: Lazy) -> list[Lazy]:
    def body(elements: list[Lazy]) -> list[Lazy]:
        real, scale, *points, out = elements
        dtype = scale.dtype
        steps = run.apply("arith.divf", dtype, _float(run, real, dtype), scale)
        steps = run.apply("math.roundeven", dtype, steps)
        for point in points:
            moved = _float(run, _whole(run, point, op.get("zp_unsigned")), dtype)
            steps = run.apply("arith.addf", dtype, steps, moved)
        for name, limit in (("arith.maximumf", "quant_min"), ("arith.minimumf", "quant_max")):
            steps = run.apply(
                name, dtype, steps, Bounded(dtype, dtype.cast(np.array([op.get(limit)])))
            )
        return [run.apply("arith.trunci", out.dtype, run.apply("arith.fptosi", I64, steps))]

    return structured(run, op.get("indexing_maps"), operands[:-1], operands[-1:], body)
