"""Checks what an importer made of a front end's ops.

A copy of the function that returns every tensor is imported and interpreted. Each op of the source
is then judged on the operands that it really got. A wrong import is reported only once compiled
code has shown it too.
"""

from reducecheck.triage.imports.examine import Imports, Misimport
from reducecheck.triage.imports.isolate import isolated

__all__ = ["Imports", "Misimport", "isolated"]
