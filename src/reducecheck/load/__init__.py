"""Reads what users bring: MLIR files, tensors, weights and flags."""
