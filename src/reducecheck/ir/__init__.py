"""MLIR as plain Python values: reading the generic form, looking at it, and printing it."""
