"""Runs a program as it is in the middle of a compile: with streams, buffers, vectors or LLVM's ops.

These ops give one concrete run and no bounds. They have a table of their own, so that `judge` never
takes one run of them for the only right answer.
"""

from reducecheck.oracle.interpreter.lowered import (
    attention,
    buffer_loops,
    launch,
    llvm,
    llvm_memory,
    memref,
    reductions,
    stream,
    torch,
    transfers,
    ukernels,
    vector,
)
from reducecheck.oracle.interpreter.lowered.machine import Returned, TooSlow, World, execute

__all__ = [
    "Returned", "TooSlow", "World", "attention", "buffer_loops", "execute", "launch", "llvm",
    "llvm_memory", "memref", "reductions", "stream", "torch", "transfers", "ukernels", "vector",
]  # fmt: skip
