"""Upstream MLIR as a toolchain: `mlir-opt` compiles, and MLIR's runner or qemu runs the code."""
