"""How `check` reaches a verdict: from the file alone, with an answer, and against a toolchain."""

import io
import json
import lzma
import re
from pathlib import Path

import numpy as np
import pytest

import reducecheck
from reducecheck.generate.ids import parse_id
from reducecheck.toolchain.machine import HOST_ARCH
from reducecheck.toolchain.releases.versions import release_key

pytestmark = pytest.mark.skipif(HOST_ARCH != "x86_64", reason="these faults were seen on x86-64")
CASES = Path(__file__).parent / "cases"
FILES = Path(__file__).parent / "front_ends"
MAXIMUM = CASES / "masked-maximumf/case.mlir"
NEGATIVE = np.load(FILES / "neg.npy")
GATHER = """func.func @f(%table: tensor<?x7xf32>, %ids: tensor<5xi32>) -> tensor<5xf32> {
  %init = arith.constant dense<0.0> : tensor<5xf32>
  %loops = tensor.empty() : tensor<7xf32>
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>,
                       affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%ids, %loops : tensor<5xi32>, tensor<7xf32>) outs(%init : tensor<5xf32>) {
  ^bb0(%id: i32, %unused: f32, %acc: f32):
    %i = arith.index_cast %id : i32 to index
    %j = linalg.index 1 : index
    %v = tensor.extract %table[%i, %j] : tensor<?x7xf32>
    %s = arith.addf %v, %acc : f32
    linalg.yield %s : f32
  } -> tensor<5xf32>
  return %r : tensor<5xf32>
}"""
MATMUL = """func.func @f(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>)
    -> tensor<?x?xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>)
      outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}"""
SCALARS = """func.func @f(%x: tensor<4xf32>, %at: index, %scale: f32) -> (f32, tensor<4xf32>) {
  %v = tensor.extract %x[%at] : tensor<4xf32>
  %r = arith.mulf %v, %scale : f32
  return %r, %x : f32, tensor<4xf32>
}"""


def kernel(name, function="f"):
    return parse_id(name).program(function).mlir


def linalg_wrong_results():
    for path in sorted(CASES.glob("*/case.json")):
        case, mlir = json.loads(path.read_text()), path.with_name("case.mlir").read_text()
        if case["symptom"] == "wrong result" and "torch." not in mlir:
            quick = path.parent.name in ("maxpool-computed-init", "window-sum-unsigned")
            marks = () if quick else pytest.mark.slow
            for side in ("bad", "good") if case["good"] else ("bad",):
                yield pytest.param(
                    path.parent, case, side, marks=marks, id=f"{path.parent.name}-{side}"
                )


@pytest.mark.thorough
@pytest.mark.parametrize("alone", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("folder", "case", "side"), list(linalg_wrong_results()))
def test_the_oracle_finds_real_faults_without_the_answer(folder, case, side, alone):
    files = ((path.suffix, path.read_bytes()) for path in sorted(folder.glob("in*")))
    inputs = [np.load(io.BytesIO(lzma.decompress(d) if s == ".xz" else d)) for s, d in files]
    report = reducecheck.check(
        folder / "case.mlir", None if alone else inputs, iree=max(case[side], key=release_key),
        target=case["target"], flags=case["flags"], shrink=False,
    )  # fmt: skip
    assert [result.status for result in report.results] == ["mismatch" if side == "bad" else "pass"]


@pytest.mark.thorough
@pytest.mark.parametrize("inputs", [None, pytest.param([NEGATIVE], marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ["torch_amax", pytest.param("jax_max", marks=pytest.mark.slow)])
def test_a_front_end_is_lowered_first_and_the_verdict_says_so(name, inputs):
    bad, good = (
        reducecheck.check(FILES / f"{name}.mlir", inputs, iree=iree, shrink=False)
        for iree in ("3.12.0", None)
    )
    assert "is stuck at -0.0" in bad.findings[0].title and good.ok
    assert any(re.match("imports, each judged .* 1 reduction and", note) for note in good.notes)
    assert np.array_equal(
        reducecheck.evaluate(FILES / f"{name}.mlir", [NEGATIVE])[0], NEGATIVE.max(1)
    )


@pytest.mark.thorough
def test_every_public_function_is_checked():
    both = kernel("max.maxnumf.f32.5x37.ax1") + kernel("min.minimumf.f32.5x37.ax1", "g")
    report = reducecheck.check(both, iree="3.12.0", shrink=False)
    assert [result.status for result in report.results] == ["pass", "mismatch"]
    assert report.findings[0].title.startswith("@g in input.mlir is stuck at the largest")


def test_generated_indices_are_in_range_and_given_ones_must_be():
    assert reducecheck.check(GATHER).ok
    with pytest.raises(reducecheck.BadInput, match=r"not defined on these inputs.*tensor\.extract"):
        reducecheck.check(GATHER, [np.ones((3, 7), np.float32), np.arange(5, dtype=np.int32)])


@pytest.mark.thorough
def test_dynamic_extents_that_must_agree_are_varied_together():
    [result] = reducecheck.check(MATMUL).results
    assert result.status == "pass" and {1, 37, 64, 257} <= set(result.extents)


def test_scalars_are_passed_and_returned():
    assert reducecheck.check(SCALARS).ok
    assert reducecheck.evaluate(SCALARS, [np.arange(4, dtype=np.float32), 2, 1.5])[0] == 3


@pytest.mark.thorough
def test_a_function_that_keeps_state_is_judged_on_its_first_call():
    running_total = """util.global private mutable @total = dense<0.0> : tensor<4xf32>
    func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
      %before = util.global.load @total : tensor<4xf32>
      %after = arith.addf %before, %x : tensor<4xf32>
      util.global.store %after, @total : tensor<4xf32>
      return %after : tensor<4xf32>
    }"""
    report = reducecheck.check(running_total)
    assert report.ok and report.checks > 1


def test_unsigned_results_are_shown_as_unsigned():
    same = "func.func @f(%x: tensor<2xui8>) -> tensor<2xui8> { return %x : tensor<2xui8> }"
    x = np.array([200, 1], np.uint8)
    assert reducecheck.evaluate(same, [x])[0].tolist() == [200, 1]
    example = reducecheck.check(same, [x], [np.array([255, 1], np.uint8)]).findings[0].example
    assert (example.expected, example.actual) == ("255", "200")


@pytest.mark.thorough
def test_rounding_is_a_note_unless_the_tolerance_is_explicit():
    given = FILES / "torch_layernorm.mlir", [NEGATIVE], FILES / "torch_layernorm_y.npy"
    report = reducecheck.check(*given)
    assert report.ok and any("rounding explains" in note for note in report.notes)
    assert not reducecheck.check(*given, rtol=1e-6, atol=1e-6, shrink=False).ok


@pytest.mark.thorough
def test_a_long_f16_sum_differs_from_numpy_by_rounding_alone(wrapped):
    x = np.random.default_rng(0).normal(size=(64, 4096)).astype(np.float16)
    given = kernel("sum.addf.f16.64x4096.ax1"), [x], [x.sum(axis=1)]
    report = reducecheck.check(*given)
    assert report.ok and any("rounding explains" in note for note in report.notes)
    subtracting = wrapped('sed -i "s/addf %a, %acc0/subf %acc0, %a/" "$source"')
    assert not reducecheck.check(*given, iree=subtracting, shrink=False).ok


@pytest.mark.thorough
def test_an_answer_that_disagrees_with_both_is_traced_to_the_importer():
    folder = CASES / "onnx-bool-max"
    given = folder / "case.mlir", folder / "in0.npy"
    report = reducecheck.check(*given, folder / "expected.npy", iree="3.12.0", shrink=False)
    assert "onnx.ReduceMax at case.mlir:3:8 is imported wrongly" in report.findings[0].title
    [finding] = reducecheck.check(given[0], iree="3.12.0", against="3.13.0").findings
    assert "is imported wrongly" in finding.title and finding.project == "torch-mlir"


@pytest.mark.thorough
def test_the_oracle_has_its_say_against_another_toolchain():
    given = MAXIMUM, ["4x37xf32=-1"]
    with pytest.raises(reducecheck.BadInput, match="is the toolchain under test"):
        reducecheck.check(*given, iree="3.12.0", against="3.12.0")
    both_wrong = reducecheck.check(*given, iree="3.12.0", against="3.10.0", shrink=False)
    assert "is stuck at -0.0" in both_wrong.findings[0].title
    for inputs in (given[1], None):
        right = reducecheck.check(kernel("max.maximumf.f32.4x37.ax1"), inputs, against="3.12.0")
        assert (
            right.ok
            and "disagree" in right.notes[-1]
            and "rejects what IREE 3.12.0" in right.notes[-1]
        )


def test_syntax_that_is_too_new_for_the_release_is_no_finding():
    expanded = """func.func @f(%x: tensor<4xf32>) -> tensor<2x2xf32> {
      %r = tensor.expand_shape %x [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
      return %r : tensor<2x2xf32>
    }"""
    with pytest.raises(reducecheck.CannotCheck, match="cannot read the program's syntax"):
        reducecheck.check(expanded, iree="20231004.665")
