"""The ops that the interpreter knows. Importing a module registers its ops."""

from reducecheck.oracle.interpreter.ops import (
    casts,
    control,
    floats,
    functions,
    ints,
    iree,
    linalg,
    tensor,
)

__all__ = ["casts", "control", "floats", "functions", "ints", "iree", "linalg", "tensor"]
