"""The ops that the interpreter knows. Importing a module registers its ops."""

from reducecheck.oracle.interpreter.ops import (
    affine,
    attention,
    casts,
    comparisons,
    constants,
    control,
    floats,
    flow,
    functions,
    ints,
    iree,
    linalg,
    ordering,
    quantised,
    scatter,
    tensor,
)

__all__ = [
    "affine", "attention", "casts", "comparisons", "constants", "control", "floats", "flow",
    "functions", "ints", "iree", "linalg", "ordering", "quantised", "scatter", "tensor",
]  # fmt: skip
