"""The only code that starts a compiler or a runtime. `interface.py` says what callers can ask."""
