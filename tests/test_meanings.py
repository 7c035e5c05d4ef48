"""An op that is read back from a front end's MLIR means what the kernel that wrote it means."""

from types import SimpleNamespace

import numpy as np
import pytest
from iree.compiler import ir
from iree.compiler.extras import onnx_importer
from onnx.backend.test.case.node import collect_testcases

import reducecheck
from reducecheck.core.feed import Feed
from reducecheck.engine.expect import Oracle
from reducecheck.generate.forms import forms_of
from reducecheck.generate.selection import Selection, plan
from reducecheck.generate.suite import Grid
from reducecheck.ir.custom import parse
from reducecheck.ir.edit.inline import graph_of
from reducecheck.ir.model import public_functions
from reducecheck.meanings import Unread, allowed_for, is_reduction, name_of
from reducecheck.meanings.source import signless
from reducecheck.oracle.diff import diff
from reducecheck.oracle.interpreter import evaluate
from reducecheck.triage.imports import Imports
from reducecheck.triage.imports.taps import Taps, tensor_type

# The expected values of this node test are typed with four digits, so they are rightly rejected.
ROUNDED = "test_averagepool_2d_ceil_last_window_starts_on_pad"
FRONT_ENDS = ("onnx", "torch", "stablehlo", "tosa")


class Untapped(Taps):
    """Knows the arguments and the constants alone, so that no importer takes part."""

    def _tapped(self, arguments, by_running):
        return [np.zeros((), tensor_type(value).dtype.numpy) for value in self._copy.results]


def meaning_of(module, program, arguments):
    """Give what a function allows, if it is one reduction of its arguments."""
    graph = graph_of(module, program.function, None)
    imports = Imports(Untapped(None, graph, program, None), [v.name for v in graph.arguments])
    if len(imports.ops) != 1 or not is_reduction(name_of(imports.ops[0])):
        raise Unread("it is not one reduction")
    values = imports.taps.values(dict(zip(imports.arguments, arguments, strict=True)), False)
    allowed = allowed_for(imports.source_op(imports.ops[0], values))
    made = [imports.ops[0].results[at] for at in allowed.positions]
    return allowed, [graph.results.index(value) for value in made]


def accepts(allowed, outputs):
    stacks = [signless(np.asarray(own))[None] for own in outputs]
    return not diff(Feed.single([], ""), allowed.types, allowed.accepted(), stacks).symptoms


def changed(values):
    return ~values if values.dtype.kind in "biu" else (1 - values / 2).astype(values.dtype)


def round_trip(kernel):
    """Tell whether the meaning accepts the kernel's own answer, and whether it rejects another."""
    program = kernel.program()
    feed = next(kernel.feeds(patterns=["ties", "normal", "exact"]))
    arguments = [stack[-1, ...] for stack in feed.arguments]
    allowed, places = meaning_of(parse(program.mlir), program, arguments)
    best = evaluate(Oracle(program).module, program.function, arguments)
    outputs = [best[at] for at in places]
    return accepts(allowed, outputs), not accepts(allowed, list(map(changed, outputs)))


def trips_of(suite, only):
    trips = {}
    for kernel in plan(Selection(suite, only)).kernels:
        try:
            trips[kernel.id] = round_trip(kernel)
        except Unread:
            continue
    assert [name for name, (accepted, _) in trips.items() if not accepted] == []
    return trips


@pytest.mark.parametrize("frontend", FRONT_ENDS)
def test_the_plainest_ops_mean_what_their_kernels_do(frontend):
    ops = [op for op in ("max", "sum", "avgpool", "matmul") if op in forms_of(frontend)]
    trips = trips_of("default", Grid(frontend=(frontend,), op=tuple(ops), shape=()))
    assert len(trips) >= 3 and sum(rejected for _, rejected in trips.values()) > 0.9 * len(trips)


@pytest.mark.slow
@pytest.mark.parametrize("frontend", FRONT_ENDS)
def test_every_op_with_every_attribute_means_what_its_kernel_does(frontend):
    """The kernels' own meanings are proved against the frameworks in test_frameworks.py."""
    trips = trips_of("operators", Grid(frontend=(frontend,), dynamic=(False,)))
    assert sum(rejected for _, rejected in trips.values()) > 0.9 * len(trips) > 50


def as_mlir(model):
    """This is what iree-import-onnx does, without a process for each of hundreds of models."""
    info = onnx_importer.ModelInfo(model)
    module = info.create_module(context=ir.Context()).operation
    onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
    return parse(str(module))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_onnxs_own_node_tests_are_accepted():
    verdicts = {}
    for case in collect_testcases(None):
        nodes = case.model.graph.node
        if len(nodes) != 1 or not is_reduction(f"onnx.{nodes[0].op_type}"):
            continue
        inputs, outputs = case.data_sets[0]
        try:
            module = as_mlir(case.model)
            program = SimpleNamespace(function=next(iter(public_functions(module))))
            allowed, places = meaning_of(module, program, list(map(np.asarray, inputs)))
        except (reducecheck.ReducecheckError, onnx_importer.OnnxImportError):
            continue
        verdicts[case.name] = accepts(allowed, [outputs[at] for at in places])
    assert len(verdicts) > 300
    assert [name for name, accepted in verdicts.items() if not accepted] == [ROUNDED]
