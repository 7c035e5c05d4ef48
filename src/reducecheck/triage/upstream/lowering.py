"""Chooses the upstream passes that take a test to the LLVM dialect."""

from collections.abc import Iterable

from reducecheck.ir.model import Operation

_TOSA = "func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor)"
# Each pass, in order, with the dialects or the ops that call for it.
_TO_LOOPS = {
    _TOSA: {"tosa"},
    "inline,convert-elementwise-to-linalg": {"tensor"},
    "one-shot-bufferize{bufferize-function-boundaries}": {"tensor"},
    "convert-linalg-to-loops": {"tensor", "linalg"},
}
_TO_LLVM = {
    "func.func(lower-vector-multi-reduction)": {"vector.multi_reduction"},
    "func.func(lower-vector-mask),convert-vector-to-scf": {
        "vector.transfer_read", "vector.transfer_write", "vector.gather",
    },
    "expand-strided-metadata": {"memref"},
    "lower-affine": {"memref"},
    "convert-scf-to-cf": {"scf"},
    "convert-vector-to-llvm": {"vector"},
    "convert-math-to-llvm": {"math", "tensor"},
    "finalize-memref-to-llvm": {"memref"},
    "arith-expand": {"arith.ceildivsi", "arith.ceildivui", "arith.floordivsi"},
    "convert-arith-to-llvm": {"arith"},
    "convert-index-to-llvm": {"index"},
    "convert-ub-to-llvm": {"ub", "vector"},
    "convert-func-to-llvm": {"func"},
    "convert-cf-to-llvm": {"scf"},
    "reconcile-unrealized-casts": {"func"},
}  # fmt: skip
_IN_MAIN = {"arith", "func", "memref", "scf"}


def _chosen(passes: dict[str, set[str]], functions: Iterable[Operation]) -> list[str]:
    present = set(_IN_MAIN)
    for op in (op for function in functions for op in function.walk()):
        present |= {op.name, op.dialect}
        present |= {getattr(value.type, "kind", "") for value in (*op.operands, *op.results)}
    return [name for name, causes in passes.items() if causes & present]


def passes_to_loops(ops: Iterable[Operation]) -> list[str]:
    """List the passes that remove tensors and linalg ops. Every iree-opt has these too."""
    return _chosen(_TO_LOOPS, ops)


def passes_to_llvm(ops: Iterable[Operation]) -> list[str]:
    return _chosen(_TO_LLVM, ops)


def pipeline(passes: Iterable[str]) -> str:
    return f"builtin.module({','.join(passes)})"
