"""A transformer block from three front ends, on the releases that README.md names."""

import json

import numpy as np
import pytest

import reducecheck
from reducecheck.toolchain.machine import HOST_ARCH

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(HOST_ARCH != "x86_64", reason="these faults were seen on x86-64"),
]


def inputs(block, mask="mask.npy"):
    return [block / "x.npy", block / mask]


@pytest.mark.parametrize(
    ("model", "release", "dispatch", "source"),
    [
        ("jax_conf.mlir", "3.12.0", "main_dispatch_21_", "stablehlo.reduce at jax_conf.mlir:105"),
        ("jax_conf.flow.mlir", "3.12.0", "main_dispatch_21_", "at jax_conf.flow.mlir:394"),
        ("onnx_block.mlir", "20240621.931", "dispatch_12_softmax", "onnx.Softmax at onnx_block"),
    ],
)
def test_the_wrong_dispatch_is_named_and_shrunk(
    block, cli, tmp_path, model, release, dispatch, source
):
    given = [f"--input={path}" for path in inputs(block)]
    flags = ["--flagfile", block / "flags.txt"] * ("flow" in model)
    done = cli("check", block / model, *given, *flags, "--iree", release, "--out", tmp_path)
    assert done.returncode == 1, done.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    (finding,) = report["findings"]
    assert dispatch in finding["dispatch"]
    assert source in done.stdout
    wrong = [own["name"] for own in report["dispatches"] if own["standing"] != "right"]
    assert wrong == [finding["dispatch"]]
    bundle = tmp_path / finding["bundle"]
    assert max(np.load(file).size for file in bundle.glob("*.npy")) <= 64
    assert cli("replay", bundle, "--iree", release).returncode == 1
    assert cli("replay", bundle, "--iree", "3.14.0").returncode == 0


@pytest.mark.parametrize("file", ["dispatch_21.mlir", "dispatch_21_benchmark.mlir"])
def test_a_dumped_dispatch_is_judged_on_generated_inputs(block, file):
    (finding,) = reducecheck.check(block / file, iree="3.12.0", shrink=False).findings
    assert finding.dispatch == "main_dispatch_21_reduction_37x37_f32"
    assert reducecheck.check(block / file, iree="3.14.0").ok


@pytest.mark.parametrize(
    ("model", "answer", "release"),
    [
        ("onnx_block.mlir", "block_y.npy", "3.12.0"),
        ("block.onnx", "block_y.npy", "3.14.0"),
        ("jax_conf.mlir", "jax_conf_y.npy", "3.13.0"),
        ("torch_params.mlir", "block_y.npy", "3.12.0"),
        ("torch_params.mlir", None, "3.14.0"),
        ("torch_sdpa.mlir", "torch_sdpa_y.npy", "3.12.0"),
        ("torch_sdpa.mlir", None, "3.14.0"),
    ],
)
def test_a_right_model_has_every_element_of_every_dispatch_judged(block, model, answer, release):
    weights = [f"model={block}/torch_params.irpa"] * ("params" in model)
    report = reducecheck.check(
        block / model, inputs(block), answer and block / answer, iree=release, parameters=weights
    )
    report.assert_ok()
    assert len(report.dispatches) > 10
    assert all(0 < own.constrained == own.elements for own in report.dispatches)


def test_a_nan_from_a_masked_row_is_the_models_own(block):
    report = reducecheck.check(block / "jax_block.mlir", inputs(block, "mask_inf.npy"))
    assert report.ok
    notes = "\n".join(report.notes)
    assert "the NaN in the result is the model's own" in notes
    assert "stablehlo.subtract at jax_block.mlir:50:11: a row is all -inf" in notes


def test_syntax_that_is_too_new_for_a_release_is_not_a_finding(block, cli):
    given = [f"--input={path}" for path in inputs(block)]
    done = cli("check", block / "torch_sdpa.mlir", *given, "--iree", "20240621.931")
    assert done.returncode == 3
    assert "cannot read the program's syntax" in done.stderr
