"""Implements the toolchain interface for IREE. Only `toolchain/find.py` imports this package."""
