"""Chooses the upstream passes that take a program to the LLVM dialect."""

import re
from collections.abc import Iterable
from pathlib import Path

from reducecheck.resources import templates_in

TEMPLATES = templates_in(Path(__file__).parent / "templates")
TOSA = "func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor)"
# Some ops have no pass that lowers them, only a transform op. `with_library` adds those.
FROM_LIBRARY = "transform-interpreter{entry-point=lower_for_the_runner}"
_NEED_LIBRARY = r"(linalg|tensor)\.(un)?pack|linalg\.softmax|tensor\.concat|vector\.scan"
# Each pass, in order, with a pattern for the ops or types that call for it.
_OF_VECTORS = {
    "func.func(lower-vector-multi-reduction)": r"vector\.multi_reduction",
    "func.func(lower-vector-mask)": r"vector\.mask\b",
}
_TO_LOOPS = {
    TOSA: r"\btosa\.",
    "inline,convert-elementwise-to-linalg": r"tensor<",
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}": r"tensor<",
    "convert-linalg-to-loops": r"tensor<|\blinalg\.",
}
_TO_LLVM = {
    "scf-forall-to-for": r"scf\.forall",
    # Scalable masks cannot be stored as they are, so no loop may keep one in memory.
    "convert-vector-to-scf{full-unroll}": r"vector<[^>]*\[",
    "convert-vector-to-scf": r"vector\.(transfer_|gather)",
    "expand-strided-metadata": "",
    "affine-expand-index-ops": r"linearize_index",
    "lower-affine": "",
    # The conversion to LLVM would write these as exp(x) - 1 and log(1 + x).
    "convert-math-to-libm{}": r"math\.(expm1|log1p)",
    "convert-vector-to-llvm": r"vector<",
    "convert-scf-to-cf": "",
    "convert-math-to-llvm": r"\bmath\.|tensor<",
    "convert-math-to-libm": r"\bmath\.",
    "finalize-memref-to-llvm": "",
    "arith-expand": r"arith\.(ceil|floor)div",
    "convert-arith-to-llvm": "",
    "convert-index-to-llvm": r"\bindex\.",
    "convert-ub-to-llvm": r"\bub\.|vector<",
    "convert-func-to-llvm": "",
    "convert-cf-to-llvm": "",
    "reconcile-unrealized-casts": "",
}


def _chosen(passes: dict[str, str], mlir: str) -> list[str]:
    return [name for name, cause in passes.items() if re.search(cause, mlir)]


def passes_to_loops(mlir: str) -> list[str]:
    """List the passes that remove tensors and linalg ops. Every iree-opt has these too."""
    return _chosen(_TO_LOOPS, mlir)


def passes_to_llvm(mlir: str) -> list[str]:
    return _chosen(_OF_VECTORS | _TO_LLVM, mlir)


def library_for(mlir: str) -> str:
    """Write the transform ops that `FROM_LIBRARY` runs, or nothing if the program needs none."""
    names = {found[0] for found in re.finditer(_NEED_LIBRARY, mlir)}
    return TEMPLATES.get_template("library.mlir.j2").render(names=sorted(names)) if names else ""


def lowering_of(mlir: str) -> list[str]:
    """List every pass for a program that ends with `library_for` it."""
    first = [FROM_LIBRARY, "symbol-dce"] * bool(re.search(_NEED_LIBRARY, mlir))
    return [*first, *_chosen(_OF_VECTORS | _TO_LOOPS | _TO_LLVM, mlir)]


def pipeline(passes: Iterable[str]) -> str:
    return f"builtin.module({','.join(filter(None, passes))})"
