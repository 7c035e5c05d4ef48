"""The microkernel for a tiled matmul, as an op and as a call. Its code is assumed to be right."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType
from reducecheck.errors import CannotCheck
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.lowered.machine import ConcreteRun, groups, lowered
from reducecheck.oracle.interpreter.lowered.memory import MemRef, row_major

_MMT4D = "iree_uk_mmt4d"
# The flags of runtime/src/iree/builtins/ukernel/exported_bits.h: the types, and one more bit.
_TYPES = {
    1: ("f32", "f32"), 2: ("i8", "i32"), 3: ("f16", "f32"), 4: ("f16", "f16"), 5: ("bf16", "f32"),
    6: ("bf16", "bf16"), 7: ("i16", "i32"),
}  # fmt: skip
_ACCUMULATE = 0x100


def _types(flags: int) -> tuple[DType, DType]:
    if flags & 0xFF not in _TYPES:
        raise CannotCheck(f"{_MMT4D} is called with the flags {flags:#x}")
    factor, result = _TYPES[flags & 0xFF]
    return DTYPES[factor], DTYPES[result]


def _product(left: Array, right: Array, start: Array, flags: int) -> Array:
    dtype = _types(flags)[1]
    wide = np.float64 if dtype.is_float else np.int64
    total = np.einsum("mkac,nkbc->mnab", left.astype(wide), right.astype(wide))
    return dtype.cast(total + start.astype(wide) if flags & _ACCUMULATE else total)


@lowered(
    "iree_codegen.ukernel.generic",
    attributes=["u_kernel_fn_name", "fn_def_attrs", "strided_dims", "strided_outer_dims"],
)
def generic(_run: ConcreteRun, op: Operation, *operands: Any) -> list[Any]:
    if (name := op.get("u_kernel_fn_name")) != _MMT4D:
        raise CannotCheck(f"the oracle does not know the microkernel {name}")
    factors, (out,), (*_, flags) = groups(op, operands)
    left, right, start = (v.read() if isinstance(v, MemRef) else v for v in (*factors, out))
    results: list[Any] = [_product(left, right, start, int(flags))]
    if isinstance(out, MemRef):
        out.write(results.pop())
    return [*results, 0][: len(op.results)]


def _call_mmt4d(operands: Sequence[Any]) -> None:
    """Each matrix is a buffer, an offset and the stride of its outermost axis."""
    m, n, k, m0, n0, k0, flags = map(int, operands[9:16])
    factor, result = _types(flags)
    matrices = []
    for at, dtype, shape in (
        (0, factor, (m, k, m0, k0)), (3, factor, (n, k, n0, k0)), (6, result, (m, n, m0, n0)),
    ):  # fmt: skip
        buffer, offset, stride = operands[at : at + 3]
        base = buffer.base if isinstance(buffer, MemRef) else buffer
        strides = (int(stride), *row_major(shape[1:]))
        matrices.append(MemRef(base, dtype, shape, strides, int(offset)))
    left, right, out = matrices
    out.write(_product(left.read(), right.read(), out.read(), flags))


@lowered(
    "func.call",
    "llvm.call",
    attributes=[
        "callee",
        "CConv",
        "TailCallKind",
        "fastmathFlags",
        "op_bundle_sizes",
        "callee_type",
    ],
)
def call(run: ConcreteRun, op: Operation, *operands: Any) -> list[Any]:
    if not op.get("callee"):
        raise CannotCheck("it calls through a pointer")
    callee = run.lookup(op.get("callee"))
    if callee.regions[0].blocks:
        return run.invoke(callee, *operands)
    if callee.get("sym_name") != _MMT4D:
        raise CannotCheck(f"the module does not hold the code of {op.get('callee')}")
    _call_mmt4d(operands)
    return [0] * len(op.results)
