"""Reading what users bring: MLIR files and tensors."""
