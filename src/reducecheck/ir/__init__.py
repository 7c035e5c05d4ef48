"""Reads, edits and prints MLIR as plain Python values."""
