"""The only code that touches IREE: find, install, compile, run."""
