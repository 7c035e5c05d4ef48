"""Starts every compiler and runtime. `interface.py` says what callers can ask of one."""
