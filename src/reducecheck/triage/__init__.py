"""Turns failures into findings. Each package here does one job of that."""
