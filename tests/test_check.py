"""`reducecheck check` on real compilers."""

import io
import json
import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from iree.compiler import ir
from junitparser import JUnitXml

from reducecheck.cli.check import check as command
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.machine import HOST_ARCH

CASES = Path(__file__).parent / "cases"
MAXIMUM = CASES / "masked-maximumf/case.mlir"
RELEASES = ("3.14.0", "3.12.0", "3.10.0", "20240724.964", "20240621.931")
x86 = pytest.mark.skipif(HOST_ARCH != "x86_64", reason="these faults were seen on x86-64")

SOFTMAX = """func.func @softmax(%x: {t}) -> {t} {{
  %e = tensor.empty() : {t}
  %r = linalg.softmax dimension({axis}) ins(%x : {t}) outs(%e : {t}) -> {t}
  return %r : {t}
}}"""
REDUCE = """func.func @largest(%x: tensor<{rows}x{n}xf32>) -> tensor<{rows}xf32> {{
  %init = arith.constant dense<-3.40282347E+38> : tensor<{rows}xf32>
  %r = linalg.reduce {{ arith.maximumf }} ins(%x : tensor<{rows}x{n}xf32>)
      outs(%init : tensor<{rows}xf32>) dimensions = [{axis}]
  return %r : tensor<{rows}xf32>
}}"""
ADD = """func.func @add(%x: tensor<4x{t}>, %y: tensor<4x{t}>) -> tensor<4x{t}> {{
  %r = arith.addf %x, %y : tensor<4x{t}>
  return %r : tensor<4x{t}>
}}"""
UNKNOWN_OP = """func.func @f(%x: tensor<f32>) -> tensor<f32> {
  %a = tensor.extract %x[] : tensor<f32>
  %z = complex.create %a, %a : complex<f32>
  %b = complex.re %z : complex<f32>
  %r = tensor.from_elements %b : tensor<f32>
  return %r : tensor<f32>
}"""
UNINITIALISED = """func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %r = arith.addf %x, %e : tensor<4xf32>
  return %r : tensor<4xf32>
}"""


@pytest.fixture
def check(tmp_path, capsys):
    """Runs the command in this process, which spares a start of Python and of the runtime."""

    def run(source, *args):
        if isinstance(source, str | bytes):
            data, source = source, tmp_path / "model.mlir"
            source.write_bytes(data if isinstance(data, bytes) else data.encode())
        out = tmp_path / "out"
        code = command.main([*map(str, [source, *args, "--out", out])], standalone_mode=False)
        report = json.loads((out / "report.json").read_text())
        return SimpleNamespace(
            code=code, text=capsys.readouterr().out, out=out, findings=report["findings"],
            kernels=report["kernels"],
        )  # fmt: skip

    return run


def repro(bundle, release, tmp_path):
    """The exit code of a moved bundle's script, with nothing of ours on PATH."""
    moved = shutil.copytree(bundle, tmp_path / f"moved to {release}")
    tools, toolchain = tmp_path / f"tools-{release}", resolve(release)
    tools.mkdir()
    programs = {"iree-compile": toolchain.compiler, "iree-run-module": toolchain.runner}
    for name, program in {**programs, "python3": sys.executable}.items():
        (tools / name).write_text(f'#!/bin/sh\nexec "{program}" "$@"\n')
        (tools / name).chmod(0o755)
    path = f"{tools}{os.pathsep}{os.defpath}"
    return subprocess.run([moved / "repro.sh"], env={"PATH": path}, capture_output=True).returncode


QUICK = ("masked-maximumf", "onnx-bool-max", "empty-axis", "negated-sum-split")


@x86
@pytest.mark.parametrize(
    ("name", "side"),
    [
        pytest.param(
            path.parent.name, side, marks=[pytest.mark.slow] * (path.parent.name not in QUICK)
        )
        for path in sorted(CASES.glob("*/case.json"))
        for side in ("good", "bad")
        if json.loads(path.read_text())[side]
    ],
)
def test_real_faults_get_the_right_verdict_with_default_tolerances(check, tmp_path, name, side):
    folder, case = CASES / name, json.loads((CASES / name / "case.json").read_text())
    release = next((release for release in RELEASES if release in case[side]), case[side][-1])
    options = [f"--iree={release}"] if release != resolve(None).release else []
    for path in sorted(folder.glob("in*")):
        if path.suffix == ".xz":
            (tmp_path / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
        options += ["--input", tmp_path / path.stem if path.suffix == ".xz" else path]
    options += [f"--flag={flag}" for flag in case["flags"]]
    options += ["--expected", folder / "expected.npy", "--target", case["target"], "--no-shrink"]
    done = check(folder / "case.mlir", *options)
    suite = next(iter(JUnitXml.fromfile(str(done.out / "junit.xml"))))
    assert (suite.tests, suite.failures, suite.errors) == (1, int(side == "bad"), 0)
    assert done.code == len(done.findings) == int(side == "bad")
    assert ("passes" in (done.out / "summary.md").read_text()) == (side == "good")
    for finding in done.findings:
        assert (finding["status"] == "mismatch") == (case["symptom"] == "wrong result")
        assert (done.out / finding["bundle"] / "repro.sh").exists()


@pytest.mark.thorough
@x86
def test_a_bare_reduction_goes_from_the_file_alone_to_a_tiny_reproducer(check, tmp_path):
    done = check(REDUCE.format(rows=6, n=301, axis=1), "--iree", "3.12.0")
    [finding] = done.findings
    assert done.code == 1
    assert np.load(done.out / finding["bundle"] / "input0.npy").size <= 40
    assert finding["workarounds"]
    assert repro(done.out / finding["bundle"], "3.12.0", tmp_path) == 1
    assert repro(done.out / finding["bundle"], None, tmp_path) == 0


@pytest.mark.thorough
@x86
def test_a_partly_dynamic_function_runs_at_many_extents(check):
    source = REDUCE.format(rows=16, n="?", axis=1)
    done = check(source, "--iree", "3.12.0", "--target", "x86-64-v3", "--no-shrink")
    failed = done.kernels[0]["failed_extents"]
    assert {9, 37, 1178} <= set(failed)
    assert all(extent % 8 for extent in failed)
    assert "not a multiple of 8" in done.text


@pytest.mark.thorough
@x86
def test_the_oracle_judges_a_given_input_and_says_which_rows_are_wrong(check, tmp_path):
    values = np.ones((7, 13), np.float32)
    values[[1, 2, 3, 6]] = -4
    np.save(tmp_path / "x.npy", values)
    done = check(MAXIMUM, "--input", tmp_path / "x.npy", "--iree", "3.12.0", "--no-shrink")
    assert done.code == 1
    assert "4 of 7 elements of the result (7xf32) are wrong: [1] to [3], [6]" in done.text
    assert "at [1]: expected -4.0, got -0.0" in done.text


@pytest.mark.thorough
@x86
def test_without_shrinking_the_users_file_is_bundled(check, tmp_path):
    folder = CASES / "slice-flip-sum"
    options = ["--input", folder / "in0.npy", "--target", "x86-64-v3", "--no-shrink"]
    done = check(folder / "case.mlir", *options, "--iree", "3.10.0", "--against", "3.12.0")
    bundle = done.out / done.findings[0]["bundle"]
    assert done.findings[0]["title"] == "@f in case.mlir returns wrong values"
    assert (bundle / "case.mlir").read_text() == (folder / "case.mlir").read_text()
    assert repro(bundle, "3.10.0", tmp_path) == 1
    assert repro(bundle, "3.12.0", tmp_path) == 0
    # The bundle lies under --out, which the next run clears of all that it does not read.
    done = check(bundle / "case.mlir", *options, "--against", "3.12.0")
    assert (
        done.code == 0 and "compared with IREE 3.12.0 (f32: rtol 0.0001, atol 1e-05)" in done.text
    )
    assert (bundle / "case.mlir").exists()


@pytest.mark.thorough
def test_a_wrong_reference_is_doubted_when_the_oracle_accepts_the_result(check):
    done = check(MAXIMUM, "--input", "2x8xf32=1", "--expected", "2xf32=1,1.5", "--no-shrink")
    assert done.code == 1
    assert "doubt the reference" in done.text
    assert "the answer is at fault" in done.findings[0]["title"]
    done = check(MAXIMUM, "--input", "2x8xf32=1", "--expected", "2xf32=1,1.5", "--atol", "0.5")
    assert done.code == 0


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("dtype", "small", "total"), [("f64", "1e-12", "1.000000000001"), ("bf16", "0.5", "1.5")]
)
def test_arithmetic_is_done_in_the_type_that_the_file_names(check, dtype, small, total):
    inputs = ["--input", f"4x{dtype}=1", "--input", f"4x{dtype}={small}"]
    exact = ["--expected", f"4x{dtype}={total}", "--rtol", "0", "--atol", "0"]
    assert check(ADD.format(t=dtype), *inputs, *exact).code == 0


def test_bytecode_is_judged_like_text(check):
    with ir.Context():
        ir.Module.parse(MAXIMUM.read_text()).operation.write_bytecode(file := io.BytesIO())
    bytecode = file.getvalue()
    assert bytecode.startswith(b"ML\xefR")
    done = check(bytecode, "--input", "2x5xf32=-1")
    assert done.code == 0 and "constrained 2 of 2 elements" in done.text


def test_syntax_that_only_the_release_under_test_reads_is_checked(check):
    source = """func.func @f(%x: tensor<4xf32>) -> tensor<2x2xf32> {
      %e = tensor.empty() : tensor<4xf32>
      %y = linalg.elemwise_unary {fun = #linalg.unary_fn<abs>} ins(%x : tensor<4xf32>)
          outs(%e : tensor<4xf32>) -> tensor<4xf32>
      %r = tensor.expand_shape %y [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
      return %r : tensor<2x2xf32>
    }"""
    options = ["--input", "4xf32=-2", "--expected", "2x2xf32=2"]
    assert check(source, *options, "--iree", "20240724.964").code == 0
    with pytest.raises(BadInput, match=r"model\.mlir:3:\d+: not valid MLIR"):
        check(source, *options)


def test_a_reference_toolchain_that_fails_is_not_a_pass(check):
    with pytest.raises(CannotCheck, match="gives no reference"):
        check(MAXIMUM, "--against", "20240724.964", "--flag=--iree-opt-level=O1")


def test_valid_mlir_that_does_not_compile_is_a_finding_without_any_reference(check):
    source = """
    func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
      %r = builtin.unrealized_conversion_cast %x : tensor<4xf32> to tensor<2xf64>
      %s = builtin.unrealized_conversion_cast %r, %x : tensor<2xf64>, tensor<4xf32> to tensor<4xf32>
      return %s : tensor<4xf32>
    }"""
    done = check(source, "--no-shrink")
    assert done.code == 1
    assert "does not compile" in done.findings[0]["title"]


@pytest.mark.parametrize(
    ("source", "options", "code", "words"),
    [
        ("func.func @f(%x: tensor<4xf32>) {\n  %y = \n}", [], 2, "model.mlir:2:"),
        (ADD.format(t="f32"), ["--input", "4xf32=1"], 2, "pass one --input for each"),
        (UNKNOWN_OP, [], 3, "complex.create at model.mlir:3:"),
        (UNINITIALISED, [], 3, "could not judge"),
        (MAXIMUM.read_text(), ["--input", "gone.npy"], 2, "cannot read gone.npy"),
        (MAXIMUM.read_text(), ["--flag=--iree-no-such-flag"], 2, "no flag --iree-no-such-flag"),
        (MAXIMUM.read_text(), ["--target", "pentium99"], 2, "unknown target 'pentium99'"),
    ],
    ids=[
        "syntax",
        "too few inputs",
        "unknown op",
        "nothing constrained",
        "missing input",
        "flag",
        "target",
    ],
)
def test_what_cannot_be_checked_gets_one_line_and_its_exit_code(
    cli, tmp_path, source, options, code, words
):
    (tmp_path / "model.mlir").write_text(source)
    done = cli("check", "model.mlir", *options, cwd=tmp_path)
    assert done.returncode == code
    assert words in done.stderr
    assert len(done.stderr.splitlines()) == 1


@x86
@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        SOFTMAX.format(t="tensor<2x24x1178x1178xf32>", axis=3),
        REDUCE.format(rows="2x24x1178", n=1178, axis=3),
    ],
    ids=["softmax", "maximumf"],
)
def test_a_model_sized_function_shrinks_to_a_tiny_reproducer(check, tmp_path, source):
    done = check(source, "--iree", "20240621.931")
    [finding] = done.findings
    assert np.load(done.out / finding["bundle"] / "input0.npy").size <= 40
    assert repro(done.out / finding["bundle"], "20240621.931", tmp_path) == 1
    assert repro(done.out / finding["bundle"], None, tmp_path) == 0
