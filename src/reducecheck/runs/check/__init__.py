"""A check of MLIR that a user wrote."""
