"""Checks what an importer made of a front end's ops. docs/check.md describes the method."""

from reducecheck.triage.imports.examine import Imports, Misimport
from reducecheck.triage.imports.isolate import isolated

__all__ = ["Imports", "Misimport", "isolated"]
