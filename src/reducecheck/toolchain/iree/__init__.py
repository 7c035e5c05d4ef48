"""IREE behind the toolchain interface. Only `toolchain/find.py` imports this package."""
