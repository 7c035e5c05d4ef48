"""Reproduces a fault with upstream MLIR alone, as a test that LLVM's maintainers can run."""

from reducecheck.triage.upstream.culprit import Culprit
from reducecheck.triage.upstream.reproducer import (
    NotUpstream,
    Reproducer,
    reproduce,
    reproduce_whole,
)

__all__ = ["Culprit", "NotUpstream", "Reproducer", "reproduce", "reproduce_whole"]
