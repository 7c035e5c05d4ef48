"""Goldens written by hand for the row kernels: a second reference for the interpreter."""
