"""Finds out what a function would return if its exact ties were broken in other ways."""

import contextlib
from collections.abc import Sequence

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.errors import CannotCheck
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.judgement import results_of
from reducecheck.oracle.interpreter.machine import Execution, Mode, Parameters
from reducecheck.oracle.interpreter.terms import forced


def _may_pick(op: Operation) -> bool:
    """An argmax or a top-k gives its keys beside its indices, so it has several results."""
    return bool(op.regions) and (len(op.results) > 1 or op.name.endswith((".sort", ".topk_v2")))


def with_other_ties(
    module: Operation, function: str, stacks: Sequence[Array], parameters: Parameters | None
) -> list[list[Array]]:
    """The results in f64 when every tie goes to the next element, and to the one before.

    Each result is a stack of calls. The list is empty if no op of the module can meet a tie.
    """
    found = []
    for shift in (1, -1) if any(map(_may_pick, module.walk())) else ():
        run = Execution(module, Mode.WIDE, parameters=parameters, tie_shift=shift)
        # The program may assert something that holds only for its own way to break ties.
        with contextlib.suppress(CannotCheck), np.errstate(all="ignore"):
            found.append([forced(result).best for result in results_of(run, function, stacks)])
    return found
