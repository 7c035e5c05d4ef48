"""Operator kernels: their ids, grids, covers, inputs and references. Nothing here compiles."""

import itertools
import math
import pickle
from functools import cache

import numpy as np
import pytest

from reducecheck.errors import BadInput
from reducecheck.generate.explore import explore
from reducecheck.generate.forms import all_forms
from reducecheck.generate.frontends import FRONTENDS
from reducecheck.generate.ids import parse_id
from reducecheck.generate.selection import Selection, plan
from reducecheck.generate.suite import Grid
from reducecheck.ir.custom import parse
from reducecheck.oracle.interpreter import evaluate

NAN, INF = math.nan, math.inf


@cache
def selected(suite="default", **axes):
    return plan(Selection(suite, Grid.of(axes))).kernels


def reference_value(name, *arguments):
    program = parse_id(name).program()
    typed = [
        type_.dtype.cast(values).reshape(type_.shape)
        for type_, values in zip(program.arguments, arguments, strict=True)
    ]
    module = parse(program.reference or program.mlir, "reference")
    return [result.ravel().tolist() for result in evaluate(module, "f", typed)]


def test_the_default_suite_touches_every_op_and_front_end():
    assert {k.parameters["frontend"] for k in selected()} == set(FRONTENDS)
    assert {k.parameters["op"] for k in selected()} == {form.op for form in all_forms()}


def test_every_form_has_a_kernel_that_parses_and_is_rebuilt_from_its_id(tmp_path):
    suite = tmp_path / "forms.toml"
    suite.write_text(f"[[grid]]\nfrontend = {list(FRONTENDS)}")
    kernels = selected(str(suite))
    assert {kernel.form for kernel in kernels} == set(all_forms())
    for kernel in kernels:
        program = kernel.program()
        parse(program.mlir, kernel.id)
        assert parse_id(kernel.id) == kernel == pickle.loads(pickle.dumps(kernel))


def test_a_selection_without_a_front_end_keeps_to_row_kernels():
    assert {k.parameters["frontend"] for k in selected(op="max")} == {"linalg"}
    assert {k.parameters["op"] for k in selected(dtype="f16")} == {"max", "min", "softmax"}
    assert {k.parameters["frontend"] for k in selected(op="conv")} == set(FRONTENDS)


def test_a_front_end_is_an_axis_of_any_suite():
    kernels = selected("smoke", frontend="ONNX", op="max", shape="5x37", dtype="i1", dynamic=False)
    assert [kernel.id for kernel in kernels] == ["onnx.max.reducemax.i1.5x37.ax1.opset-20"]
    assert {k.parameters["op"] for k in selected("smoke", frontend="torch")} == {
        "max", "min", "softmax",
    }  # fmt: skip


def test_an_ops_grid_has_every_pair_of_its_attributes():
    kernels = [k for k in selected("nightly", frontend="onnx", op="avgpool") if k.step.layout]
    values = {
        "dilation": lambda a: max(a.dilation) > 1,
        "stride": lambda a: max(a.stride) > 1,
        "padded": lambda a: a.pad not in ("0", "valid"),
        "countpad": lambda a: a.countpad,
        "ceil": lambda a: a.ceil,
        "dynamic": lambda a: a.dyn != "no",
    }
    for one, other in itertools.combinations(values.values(), 2):
        assert len({(one(k.step), other(k.step)) for k in kernels}) == 4


def test_each_pair_of_a_windows_attributes_is_also_tried_alone():
    def unusual(a):
        given = max(a.stride) > 1, max(a.dilation) > 1, a.pad != "0", a.ceil, a.countpad
        return tuple(np.flatnonzero(given))

    kernels = selected("operators", frontend="onnx", op="avgpool")
    plain = [k.step for k in kernels if k.step.layout and not k.dynamic]
    alone = {unusual(a) for a in plain if a.dtype == "f32" and a.shape == (2, 17, 6, 5)}
    assert alone >= set(itertools.combinations(range(5), 2))


@pytest.mark.parametrize("op", ["conv", "maxpool"])
def test_a_cover_dilates_no_window_of_one_element(op):
    dilated = [
        (k.step.window, k.step.dilation)
        for k in selected("operators", frontend="stablehlo", op=op)
        if max(k.step.dilation) > 1
    ]
    assert dilated
    for window, dilation in dilated:
        assert any(min(pair) > 1 for pair in np.broadcast(window, dilation))


@pytest.mark.parametrize(
    ("axes", "cause"),
    [
        ({"frontend": "tflite"}, "unknown frontend 'tflite'; valid: linalg, tosa"),
        ({"frontend": "tosa", "op": "topk"}, "tosa has no op 'topk'"),
        ({"frontend": "tosa", "op": "conv", "dtype": "f64"}, "does not take dtype 'f64'"),
        ({"frontend": "onnx", "op": "max", "variant": "amax"}, "valid: reducemax"),
        ({"op": "matmul", "shape": "4x4"}, "its shape is M x K x N"),
        ({"op": "cumsum", "frontend": "onnx", "shape": "4x99999"}, "past the limit"),
        ({"op": "conv", "shape": "1x1x999999999999"}, "past the memory limit"),
    ],
)
def test_a_selection_of_nothing_says_why(axes, cause):
    with pytest.raises(BadInput, match=cause):
        selected(**axes)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("onnx.max", "ids look like"),
        ("onnx.max.reducemax.f32.5x37.opset-20", "it needs axes"),
        ("onnx.max.reducemax.f32.5x37.ax2.opset-20", "out of range"),
        ("onnx.max.reducemax.f32.5x37.ax1.opset-20.keep-no", "unknown part"),
        ("torch.maxpool.max_poolnd.f32.1x1x4.window-2.pad-0_1", "even padding"),
        ("torch.maxpool.max_poolnd.f32.1x1x4.window-5", "larger than the padded input"),
        ("torch.maxpool.max_poolnd.f32.1x1x4.stride-0", "start from 1"),
        ("torch.maxpool.max_poolnd.f32.1x1x4.pad-some", "bad pad"),
        ("torch.topk.topk.f32.4.ax0.k-5", "only 4 elements"),
    ],
)
def test_a_bad_id_says_why(name, cause):
    with pytest.raises(BadInput, match=cause):
        parse_id(name)


ROW = [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("name", "arguments", "results"),
    [
        # Padding counts only if asked, and what ceil mode adds never does.
        ("onnx.avgpool.averagepool.f32.1x1x5.opset-22.window-2.stride-2.pad-1",
         [ROW], [[1, 2.5, 4.5]]),
        ("onnx.avgpool.averagepool.f32.1x1x5.opset-22.window-2.stride-2.pad-1.countpad",
         [ROW], [[0.5, 2.5, 4.5]]),
        ("torch.avgpool.avg_poolnd.f32.1x1x5.window-2.stride-2.ceil.countpad",
         [ROW], [[1.5, 3.5, 5]]),
        ("onnx.avgpool.averagepool.f32.1x1x5.opset-22.window-2.dilation-2.pad-1",
         [ROW], [[2, 2, 3, 4, 4]]),
        # Ceil mode starts no window in the padding.
        ("torch.maxpool.max_poolnd.f32.1x1x5.window-2.stride-2.pad-1.ceil", [ROW], [[1, 3, 5]]),
        ("torch.topk.topk.f32.4.ax0.k-2", [[1, NAN, INF, 2]], [[NAN, INF], [1, 2]]),
        ("onnx.topk.topk.i8.4.ax0.unsigned-all.k-2", [[1, -1, 7, -1]], [[-1, -1], [1, 3]]),
        ("onnx.argmax.argmax.f32.4.ax0.last", [[2, 1, 2, 0]], [[2]]),
        ("onnx.max.reducemax.i1.3.ax0.opset-20", [[0, 1, 0]], [[True]]),
        ("onnx.cumsum.cumsum.f32.5.ax0.reverse.exclusive", [ROW], [[14, 12, 9, 5, 0]]),
        ("torch.sum.sum.i8.2.ax0.unsigned-all", [[-1, -1]], [[510]]),
        ("tosa.max.reduce_max.f32.3.ax0.nan-ignore", [[NAN, -2, -3]], [[-2]]),
        ("tosa.avgpool.avg_pool2d.i8.1x1x1x3.wide.window-1x2", [[1, 2, -5]], [[2, -2]]),
        ("torch.conv.transposed.f32.1x1x2.window-2.stride-3",
         [[1, 2], [10, 20]], [[10, 20, 0, 20, 40]]),
    ],
)  # fmt: skip
def test_a_reference_follows_its_front_ends_rules(name, arguments, results):
    for got, wanted in zip(reference_value(name, *arguments), results, strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_inputs_fit_the_program_and_each_call_names_its_pattern():
    kernel = parse_id("linalg.conv.generic.i32.2x4x9.layout-nsc_scf_nsf.pre-zext.pre2-transpose")
    (feed,) = kernel.feeds()
    for type_, stack in zip(kernel.program().arguments, feed.arguments, strict=True):
        assert (stack.shape[1:], stack.dtype) == (type_.shape, type_.dtype.numpy)
    assert list(dict.fromkeys(feed.labels[:, 0])) == kernel.patterns()
    (negative,) = kernel.feeds(patterns=["negative"])
    assert (negative.arguments[0] < 0).all()


def test_the_shrinker_reaches_the_attributes_that_matter():
    kernel = parse_id(
        "onnx.avgpool.averagepool.f16.2x17x6x5.dyn-all.opset-19.window-3x2.stride-2.dilation-2x1"
        ".pad-1.countpad.with-O3"
    )

    def fails(candidate):
        return max(candidate.step.dilation) > 1 and max(candidate.step.window) > 1

    while simpler := [
        candidate
        for propose in kernel.passes()
        for candidate in propose(kernel)
        if fails(candidate) and candidate.complexity() < kernel.complexity()
    ]:
        kernel = simpler[0]
    assert kernel.id == "onnx.avgpool.averagepool.f32.1x1x3.opset-19.window-2.dilation-2"


def test_a_budget_draws_operators_beyond_the_tables():
    batches = list(itertools.islice(explore(Grid(op=("maxpool",)), (), set(), 1), 6))
    assert all(len({(k.config, k.frontend) for k in batch}) == 1 for batch in batches)
    kernels = list(itertools.chain.from_iterable(batches))
    assert all(parse_id(kernel.id) == kernel for kernel in kernels)
    assert any(max(k.step.window) > 3 for k in kernels if k.step.layout)
    assert any(k.producer == "abs" or "+" in k.producer for k in kernels)
