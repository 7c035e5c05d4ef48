"""Proposes smaller versions of a function. A candidate may not even be valid MLIR."""
