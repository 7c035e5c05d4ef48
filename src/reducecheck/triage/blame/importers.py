"""Narrows a range of passes whose snapshots are in a front end's dialect, which the oracle lacks.

A snapshot is right if one of its own ops is imported wrongly, since the fault is then still to
come. It is wrong if all its reductions are imported rightly, since the result is still wrong. That
second step holds only if the result is known to be wrong as soon as the import is over.
"""

import contextlib
from collections.abc import Sequence
from itertools import pairwise

from reducecheck.engine.execute import Engine
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir.reader import read
from reducecheck.load.mlir import in_front_end_dialect
from reducecheck.load.parameters import Weights
from reducecheck.toolchain.snapshots import State
from reducecheck.triage.blame.dataflow import dataflow
from reducecheck.triage.blame.search import boundary
from reducecheck.triage.case import Case
from reducecheck.triage.imports import Imports


def _is_wrong(engine: Engine, case: Case, mlir: str) -> bool | None:
    try:
        module = read(mlir)
        imports = Imports.of(engine, module, case.program, Weights(case.program.archives))
    except (BadInput, CannotCheck):
        return None
    if not in_front_end_dialect(module):
        return None
    with contextlib.suppress(BadInput, CannotCheck):
        if imports.first_wrong(case.arguments, ""):
            return False
    return None if any(map(imports.reduces, imports.unjudged)) else True


def within_importers(
    engine: Engine, case: Case, before: str, suspects: Sequence[State], import_is_wrong: bool
) -> tuple[str, list[State]]:
    """Give fewer suspects, and the IR before them. The last one is known to be wrong.

    Passes that leave the computation as it is are dropped. Each of the others is judged by the last
    snapshot before the next, whose types are the most refined.
    """
    texts = [before, *(state.mlir for state in suspects)]
    flows = [dataflow(text, case.program.function) for text in texts]
    kept = [at for at, (old, new) in enumerate(pairwise(flows)) if old is None or old != new]
    if not kept:
        return before, list(suspects)

    def is_wrong(at: int) -> bool | None:
        answer = _is_wrong(engine, case, texts[kept[at + 1]])
        return None if answer and not import_is_wrong else answer

    right, wrong = boundary(-1, len(kept) - 1, is_wrong)
    return texts[kept[right + 1]], [suspects[at] for at in kept[right + 1 : wrong + 1]]
