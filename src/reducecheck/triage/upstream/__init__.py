"""Reproduces a fault with upstream MLIR alone, as a test that LLVM's maintainers can run.

The function is taken as it was before the guilty pass, and IREE's bindings become its parameters.
A `main` calls it as IREE's host code would, and returns the number of wrong elements. Only ops
whose syntax has held since MLIR 19 are printed in custom form. The test is claimed only after it
has been run, and has failed as the case did.
"""

from reducecheck.triage.upstream.culprit import Culprit
from reducecheck.triage.upstream.reproducer import (
    NotUpstream,
    Reproducer,
    reproduce,
    reproduce_whole,
)

__all__ = ["Culprit", "NotUpstream", "Reproducer", "reproduce", "reproduce_whole"]
