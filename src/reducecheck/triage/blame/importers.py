"""Narrows a range of passes whose snapshots are in a front end's dialect, which the oracle lacks.

A snapshot is right if one of its own ops is imported wrongly, since the fault is then still to
come. It is wrong if all its reductions are imported rightly, since the result is wrong all the same.
"""

from reducecheck.engine.execute import Engine
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir.reader import read
from reducecheck.load.mlir import in_front_end_dialect
from reducecheck.load.parameters import Weights
from reducecheck.toolchain.snapshots import State
from reducecheck.triage.blame.search import boundary
from reducecheck.triage.case import Case
from reducecheck.triage.imports import Imports


def _is_wrong(engine: Engine, case: Case, state: State) -> bool | None:
    try:
        module = read(state.mlir)
        if not in_front_end_dialect(module):
            return None
        imports = Imports.of(engine, module, case.program, Weights(case.program.archives))
        if imports.first_wrong(case.arguments, ""):
            return False
    except (BadInput, CannotCheck):
        return None
    return None if any(map(imports.reduces, imports.unjudged)) else True


def within_importers(
    engine: Engine, case: Case, before: str, suspects: list[State]
) -> tuple[str, list[State]]:
    """Give fewer suspects, and the state before them. The last one is known to be wrong."""
    right, wrong = boundary(-1, len(suspects) - 1, lambda at: _is_wrong(engine, case, suspects[at]))
    return suspects[right].mlir if right >= 0 else before, suspects[right + 1 : wrong + 1]
