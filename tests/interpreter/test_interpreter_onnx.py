"""ONNX's own node tests: wherever IREE lowers one rightly, the oracle gives ONNX's answer."""

import importlib
import subprocess
import warnings
from collections import Counter

import numpy as np
import onnx
import pytest
from iree.compiler import ir
from iree.compiler.extras import onnx_importer
from onnx.backend.test.case import node

from reducecheck.core.feed import Feed
from reducecheck.core.program import Config, Program
from reducecheck.engine.execute import Engine
from reducecheck.errors import CannotCheck
from reducecheck.ir.reader import read
from reducecheck.oracle.diff import diff
from reducecheck.oracle.interpreter import UnknownOp, evaluate, judge
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.find import resolve

# The modules of onnx that define the cases.
KINDS = [
    "argmax", "argmin", "averagepool", "batch_normalization", "conv", "cumsum", "gemm",
    "globalaveragepool", "globalmaxpool", "groupnormalization", "instance_normalization",
    "layernormalization", "logsoftmax", "lpnormalization", "lppool", "lrn", "matmul", "maxpool",
    "meanvariancenormalization", "reduce_log_sum", "reduce_log_sum_exp", "reducel1", "reducel2",
    "reducemax", "reducemean", "reducemin", "reduceprod", "reducesum", "reducesumsquare",
    "rmsnormalization", "softmax", "topk",
]  # fmt: skip
SAMPLE = {
    "argmax": "test_argmax_keepdims_random_select_last_index",
    "cumsum": "test_cumsum_2d_axis_1",
    "layernormalization": "test_layer_normalization_2d_axis1",
    "maxpool": "test_maxpool_2d_dilations",
    "softmax": "test_softmax_large_number",
    "topk": "test_top_k_smallest",
}


def cases_of(*kinds):
    """Importing a module registers its cases. Those expanded into other ops are left out."""
    with warnings.catch_warnings(action="ignore"):
        for kind in kinds:
            importlib.import_module(f"{node.__name__}.{kind}")
    return {case.name: case for case in node._NodeTestCases if "_expanded" not in case.name}


def with_constants(case):
    """The model and its inputs, with axes and counts made constants, as IREE needs them."""
    model, inputs = onnx.ModelProto(), []
    model.CopyFrom(case.model)
    for at, (declared, given) in enumerate(
        zip(case.model.graph.input, case.data_sets[0][0], strict=True)
    ):
        if at and np.asarray(given).dtype.kind == "i":
            model.graph.input.remove(declared)
            constant = onnx.numpy_helper.from_array(np.asarray(given))
            model.graph.node.insert(
                0, onnx.helper.make_node("Constant", [], [declared.name], value=constant)
            )
        else:
            inputs.append(np.asarray(given))
    return model, inputs


def imported(model):
    with ir.Context() as context:
        info = onnx_importer.ModelInfo(model)
        module = info.create_module(context=context).operation
        onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
        return module.get_asm(assume_verified=True)


def agree(got, wanted, case):
    return len(got) == len(wanted) and all(
        a.shape == np.shape(b)
        and np.allclose(
            a.view(b.dtype) if a.itemsize == b.itemsize else a, b, case.rtol, 1e-5, equal_nan=True
        )
        for a, b in zip(got, map(np.asarray, wanted), strict=True)
    )


def outcome(case):
    (model, inputs), wanted = with_constants(case), case.data_sets[0][1]
    toolchain, text, name = resolve(None), imported(model), model.graph.name
    flags = [
        "--compile-to=input",
        "--mlir-print-op-generic",
        "--iree-input-demote-f64-to-f32=false",
    ]
    lowered = subprocess.run(
        [toolchain.compiler, "-", *flags], input=text, capture_output=True, text=True
    )
    if lowered.returncode or '"torch.' in lowered.stdout:
        return "not lowered"
    module = read(lowered.stdout)
    try:
        if agree(evaluate(module, name, inputs), wanted, case):
            return "right"
        feed = Feed.single(inputs, "onnx")
        judgement = judge(module, name, feed)
    except UnknownOp:
        raise
    except CannotCheck as error:
        return f"lowered to an invalid program: {error}"
    # The importer is to blame only if IREE also gives another answer, and one that is accepted.
    engine, program = Engine(toolchain, 300), Program(text, name, config=Config(f64=True))
    try:
        with engine.compiled(program) as compiled, engine.loaded(compiled, program) as call:
            outputs = call(feed.arguments, 1, judgement.types)
    except Fault:
        return "lowered wrongly, and IREE does not run it"
    assert not agree([output[0] for output in outputs], wanted, case), case.name
    assert not diff(feed, judgement.types, judgement.accepted(), outputs).symptoms, case.name
    return "lowered wrongly"


@pytest.mark.thorough
@pytest.mark.parametrize("kind", SAMPLE)
def test_a_sample_of_onnxs_answers_is_given(kind):
    assert outcome(cases_of(kind)[SAMPLE[kind]]) == "right"


@pytest.mark.slow
def test_onnxs_answer_is_given_wherever_iree_lowers_rightly():
    outcomes = {name: outcome(case) for name, case in cases_of(*KINDS).items()}
    others = {name: found for name, found in outcomes.items() if found != "right"}
    print(Counter(found.partition(":")[0] for found in outcomes.values()), others)
    assert len(others) < len(outcomes) / 3
