"""`reducecheck check`: MLIR that we did not write."""
