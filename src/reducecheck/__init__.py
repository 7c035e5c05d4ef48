"""A correctness checker for MLIR reductions compiled by IREE."""
