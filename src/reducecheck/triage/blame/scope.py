"""Cuts out of a whole module the part that a pass went wrong on, for an upstream reproducer."""

import re

from reducecheck.ir.model import FUNCTIONS, Operation
from reducecheck.ir.printer import printed
from reducecheck.ir.reader import read


def _unnumbered(op: Operation) -> str:
    return re.sub(r"%[\w.$-]+", "%", printed(op))


def scope_of(before: str, after: str, symbol: str) -> str:
    """Give the function `symbol`, or else the first dispatch that changed, or else everything."""
    module = read(before)
    for op in module.walk():
        if op.name in FUNCTIONS and op.get("sym_name") == symbol:
            return printed(op)
    unchanged = {_unnumbered(op) for op in read(after).walk() if op.name == "builtin.module"}
    for executable in module.children():
        for op in executable.walk() if executable.name == "hal.executable" else ():
            pending = op.name == "builtin.module" and _unnumbered(op) not in unchanged
            if pending and any(inner.name == "func.func" for inner in op.children()):
                return printed(op)
    return before
