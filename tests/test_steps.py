"""Any producer, init and consumer goes with any op, and released ids keep their meaning."""

import itertools
import lzma
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from goldens.producers import operand_of
from released.sample import meaning_of

from reducecheck.cli.kernels import list_kernels
from reducecheck.core.dtypes import as_f64
from reducecheck.errors import BadInput
from reducecheck.generate.ids import parse_id
from reducecheck.generate.parameters import possible
from reducecheck.generate.selection import Selection, plan
from reducecheck.generate.suite import Grid
from reducecheck.ir.custom import parse
from reducecheck.oracle.interpreter import evaluate
from reducecheck.steps.catalogue import COMBINERS, PRODUCERS

SELECTIONS = [
    "--op layernorm --producer mask",
    "--op mean --producer pad",
    "--op maxpool --producer abs",
    "--op cumsum --consumer cast",
    "--op topk --producer reverse1",
    "--op conv --producer narrow",
    "--op max --frontend onnx --producer abs",
    "--op rmsnorm --frontend torch --producer scale",
    "--op avgpool --producer slice1+negate --consumer cast",
    "--op variance --init computed --consumer subtract",
    "--op attention --producer transpose+scale --consumer relu",
    "--op matmul --producer abs --placement inplace",
]


@pytest.mark.parametrize("suite", ["smoke", "default"])
@pytest.mark.parametrize("options", SELECTIONS)
def test_a_selection_crosses_its_steps(suite, options):
    words = shlex.split(options)
    done = CliRunner().invoke(list_kernels, ["--suite", suite, *words], catch_exceptions=False)
    kernels = list(map(parse_id, done.output.split()))
    assert kernels
    for kernel, (option, value) in itertools.product(
        kernels, zip(words[::2], words[1::2], strict=True)
    ):
        assert kernel.parameters[option[2:]] == value


@pytest.mark.slow
@pytest.mark.parametrize("options", SELECTIONS)
def test_a_crossed_selection_runs(sweep, pytestconfig, options):
    known = pytestconfig.rootpath / "known-failures.toml"
    done = sweep(f"--suite smoke --no-shrink {options} --known", known)
    assert done.returncode == 0 and "pass" in done.status.values()


@pytest.mark.parametrize(
    ("axes", "reason"),
    [
        (
            {"op": "conv", "frontend": "tosa", "consumer": "subtract"},
            "does not line up with the operand",
        ),
        ({"op": "mean", "consumer": "concat"}, "needs two results of one type"),
        ({"op": "topk", "init": "value"}, "has no accumulator"),
        ({"op": "conv", "frontend": "onnx", "init": "value"}, "starts from the identity alone"),
        ({"op": "mean", "producer": "abs", "placement": "body"}, "no placement 'body' in mean"),
        ({"op": "mean", "producer": "pad", "shape": "5x3"}, "axis 1 needs at least 4"),
        ({"op": "max", "frontend": "tosa", "producer": "narrow"}, "tosa has no type f64"),
        ({"op": "max", "frontend": "onnx", "producer": "math-sinh"}, "as exact as math.sinh"),
    ],
)
def test_a_combination_that_cannot_exist_is_refused_with_its_reason(axes, reason):
    with pytest.raises(BadInput, match=reason):
        plan(Selection("smoke", Grid.of({"dtype": "f32", **axes})))


@pytest.mark.parametrize(
    "name",
    [
        "linalg.maxpool.pooling_nhwc_max.f32.1x3x7x8.window-2.pre-slice1+negate",
        "onnx.max.reducemax.f16.5x37.ax1.opset-20.pre-transpose+narrow+scale",
        "torch.topk.topk.f32.2x16x3.ax1.k-3.pre-collapse1+negate+reverse1",
    ],
)
def test_the_reduction_sees_each_pattern_behind_its_producers(name):
    behind, alone = parse_id(name), parse_id(name).bare()
    for pattern in ("negative", "needle", "infinite", "nan"):
        ((feed,), (wanted,)) = (k.feeds(patterns=[pattern]) for k in (behind, alone))
        seen, meant = as_f64(operand_of(behind, feed)), as_f64(wanted.arguments[0])
        np.testing.assert_allclose(seen, meant, rtol=0, atol=2e-4)  # subnormal halves are dropped


def test_each_indexing_producer_reads_through_its_own_map():
    kernel = parse_id("linalg.cumsum.scan.i32.1x19.ax1.pre-mod+floordiv")
    given = np.arange(5, dtype=np.int32)[None]
    (result,) = evaluate(parse(kernel.program().mlir), "f", [given])
    np.testing.assert_array_equal(result, np.cumsum(np.arange(19) // 3 % 5)[None])


def test_two_reductions_in_front_each_fold_an_axis_of_their_own():
    kernel = parse_id("torch.norm.norm-scalaropt_dim.f32.1.ax0.pre-sum+max")
    given = np.arange(9, dtype=np.float32).reshape(1, 3, 3)
    (result,) = evaluate(parse(kernel.program().reference), "f", [given])
    assert result == pytest.approx(6 + 7 + 8, rel=1e-5)


def test_any_two_producers_leave_each_axis_a_loop_of_its_own():
    kinds = {producer.template: name for name, producer in PRODUCERS.items()}.values()
    bare = parse_id("linalg.cumsum.scan.f32.4x6x12.ax2")
    pairs = map("+".join, itertools.product(kinds, repeat=2))
    kernels = list(filter(None, (possible(replace(bare, producer=pair)) for pair in pairs)))
    assert len(kernels) > 300
    for kernel in kernels:
        for source in (source for link in kernel.chain.links for source in link.sources):
            assert len(set(filter(str.isidentifier, source.index))) == source.rank, kernel.id


def test_a_dequantised_input_is_fed_bytes_whatever_follows_it():
    behind = parse_id("onnx.max.reducemax.f32.5x37.ax1.opset-20.pre-dq-unsigned+negate")
    (feed,), (wanted,) = (k.feeds(patterns=["negative"]) for k in (behind, behind.bare()))
    assert feed.arguments[0].dtype == np.int8
    seen = -(feed.arguments[0].view(np.uint8) - 131.0) / 2
    np.testing.assert_allclose(seen, np.clip(wanted.arguments[0], -62, 65.5), rtol=0, atol=0.25)


@pytest.mark.parametrize(
    ("name", "arguments", "result"),
    [
        ("linalg.mean.generic.f32.4.ax0.init-value.pre-abs", [[1, -2, 2, -4]], [3]),
        ("onnx.sum.reducesum.f32.2.ax0.opset-20.keep.pre-scale.post-subtract", [[1, 2]], [-4, -2]),
        ("torch.cumsum.cumsum.f32.3.ax0.pre-reverse0.post-relu", [[5, 1, -2]], [0, 0, 4]),
        ("linalg.maxpool.pooling_nwc_max.f32.1x1x2.window-2.init-0x40800000", [[1, 2]], [4]),
    ],
)  # fmt: skip
def test_a_reference_includes_the_steps_around_its_op(name, arguments, result):
    program = parse_id(name).program()
    typed = [
        type_.dtype.cast(values).reshape(type_.shape)
        for type_, values in zip(program.arguments, arguments, strict=True)
    ]
    (got,) = evaluate(parse(program.reference or program.mlir), "f", typed)
    assert got.ravel().tolist() == result


def test_the_shrinker_drops_the_steps_that_do_not_matter():
    kernel = parse_id("torch.mean.mean-dim.f16.5x37.ax1.keep.pre-slice1+abs+scale.post-cast")
    while simpler := [
        candidate
        for propose in kernel.passes()
        for candidate in propose(kernel)
        if "abs" in candidate.producers and candidate.complexity() < kernel.complexity()
    ]:
        kernel = simpler[0]
    assert kernel.id == "torch.mean.mean-dim.f32.1.ax0.pre-abs"


@pytest.mark.thorough
def test_the_crossed_suite_puts_steps_around_every_op():
    kernels = plan(Selection("crossed")).kernels
    assert 900 <= len(kernels) <= 1200
    for producer in ("abs", "transpose", "slice0"):
        assert {k.op for k in kernels if k.producer == producer} == set(COMBINERS)
    assert {k.op for k in kernels if k.consumer == "cast"} == set(COMBINERS)
    for kernel in {(k.frontend, k.producer): k for k in kernels}.values():
        parse(kernel.program().mlir, kernel.id)


# The references of these did not allow just what their front ends do. Their MLIR is the same.
CORRECTED = r"tosa\.conv\.transpose_conv2d|onnx\.avgpool\..*\.ceil\.countpad|onnx\.logsumexp"


@pytest.mark.parametrize("step", [59, pytest.param(1, marks=pytest.mark.slow)])
def test_an_id_of_a560d91_keeps_its_program_and_its_inputs(step):
    recorded = lzma.decompress((Path(__file__).parent / "released/a560d91-ids.txt.xz").read_bytes())
    for name, *hashes in map(str.split, recorded.decode().splitlines()[::step]):
        now = meaning_of(name)
        if re.match(CORRECTED, name):
            del now[1], hashes[1]
        assert now == hashes, name
