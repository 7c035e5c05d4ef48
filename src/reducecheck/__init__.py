"""A correctness checker for MLIR reductions compiled by IREE. docs/python.md describes the API."""

import importlib
from typing import TYPE_CHECKING, Any

from reducecheck.errors import BadInput, CannotCheck, ReducecheckError

if TYPE_CHECKING:
    from reducecheck.api import Finding, Report, check, evaluate, sweep

__all__ = [
    "BadInput",
    "CannotCheck",
    "Finding",
    "ReducecheckError",
    "Report",
    "check",
    "evaluate",
    "sweep",
]


def __getattr__(name: str) -> Any:
    """Load the API on first use, so that a command which does not need it starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("reducecheck.api"), name)
