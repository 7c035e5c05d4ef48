"""An op that is read back from a front end's MLIR means what the kernel that wrote it means."""

import numpy as np

from reducecheck.engine.expect import Oracle
from reducecheck.generate.suite import Grid
from reducecheck.ir.custom import parse
from reducecheck.ir.edit.inline import graph_of
from reducecheck.meanings import Unread, allowed_for, is_reduction, name_of
from reducecheck.meanings.source import signless
from reducecheck.oracle.diff import diff
from reducecheck.oracle.interpreter import evaluate
from reducecheck.triage.imports import Imports
from reducecheck.triage.imports.taps import Taps

FRONT_ENDS = ("onnx", "torch", "stablehlo", "tosa")


class Untapped(Taps):
    """Knows the arguments and the constants alone, so that no importer takes part."""

    def _tapped(self, arguments, by_running):
        return [np.zeros((), np.int8)] * len(self._copy.results)


def meaning_of(program, arguments):
    """Give what the last op of a function allows, if it is a reduction of its arguments."""
    graph = graph_of(parse(program.mlir), program.function, None)
    imports = Imports(Untapped(None, graph, program, None), [v.name for v in graph.arguments])
    (op, *others) = imports.ops
    if others or not is_reduction(name_of(op)):
        raise Unread("it is not one op")
    taps = imports.taps
    values = taps.values(dict(zip(imports.arguments, arguments, strict=True)), False)
    return allowed_for(imports.source_op(op, values))


def verdicts(kernel):
    """Yield whether the meaning accepts the kernel's own answer, and whether it rejects a shift."""
    program = kernel.program()
    for feed in kernel.feeds(patterns=["ties", "normal"]):
        one = feed.call(feed.calls - 1)
        arguments = [stack[0, ...] for stack in one.arguments]
        allowed = meaning_of(program, arguments)
        best = evaluate(Oracle(program).module, program.function, arguments)
        outputs = [signless(best[at])[None] for at in allowed.positions]
        yield not diff(one, allowed.types, allowed.accepted(), outputs).symptoms


def kernels_of(frontend, cover):
    grid = Grid(frontend=(frontend,), dynamic=(False,), cover=cover)
    from reducecheck.generate.forms import forms_of
    from reducecheck.generate.grids.operators import expand

    return [k for op in forms_of(frontend) for k in expand(grid, frontend, op, [])]
