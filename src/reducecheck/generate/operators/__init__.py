"""Operator kernels: windows, products, scans and statistics, and every op of a front end.

A form (`forms.py`) is a table of attributes, read from mlir_cases/. A family's shape rule
(`rows.py`, `windows.py`, `products.py`) turns attributes into a blueprint of tensors. Templates
then spell the blueprint twice: in the front end, and in linalg as the oracle's reference.
"""
