"""A run says in its last line what it did not prove, and --strict makes that exit 3."""

import json

import numpy as np
import pytest
from mutation import programs

import reducecheck
from reducecheck.core.report import Report, Result, Run, ToolchainInfo
from reducecheck.core.verdict import Status, Verdict

HALF_WRITTEN = """
func.func @f(%x: tensor<4xf32>) -> tensor<8xf32> {
  %room = tensor.empty() : tensor<8xf32>
  %twice = arith.addf %x, %x : tensor<4xf32>
  %r = tensor.insert_slice %twice into %room[0] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %r : tensor<8xf32>
}
"""
SWAMPED = """
func.func @f(%x: tensor<4x300xf32>) -> tensor<4xf32> {
  %far = arith.constant dense<1.0e30> : tensor<4xf32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<4x300xf32>) outs(%far : tensor<4xf32>)
      dimensions = [1]
  return %sum : tensor<4xf32>
}
"""


def test_a_sum_that_no_probe_shows_passes_only_in_part(cli, tmp_path):
    (tmp_path / "sum.mlir").write_text(SWAMPED)
    done = cli("check", "sum.mlir", "--input=4x300xf32=1", "--strict", cwd=tmp_path)
    last = done.stdout.splitlines()[-1]
    assert done.returncode == 3
    assert "passed only in part: f_dispatch_0_reduction_4x300_f32 was judged without power" in last
    [dispatch] = json.loads((tmp_path / "reducecheck-out/report.json").read_text())["dispatches"]
    assert "no probe shows one wrong term among the 300" in dispatch["weakness"]
    assert "<error" in (tmp_path / "reducecheck-out/junit.xml").read_text()


def test_without_strict_a_pass_in_part_is_ok():
    report = reducecheck.check(HALF_WRITTEN, [np.ones(4, np.float32)])
    assert report.ok
    assert report.shortfall == "it leaves 4 elements of its results undefined"


@pytest.mark.thorough
def test_probes_make_a_strict_pass_of_a_layer_whose_own_bounds_say_nothing():
    report = reducecheck.check(*programs.layer("f16", 768), strict=True)
    assert report.ok and report.headline() == "The function passes."
    assert any("on the given input: it constrained 0 of 48" in note for note in report.notes)
    assert [(own.constrained, own.elements) for own in report.dispatches] == [(48, 48)]


def test_a_sweep_without_probes_says_which_kernel_had_no_power():
    axes = {"op": "sum", "variant": "addf", "dtype": "f16", "shape": "4x1000", "static": True}
    axes |= {"init": "identity", "producer": "none", "frontend": "linalg", "strict": True}
    assert reducecheck.sweep("smoke", jobs=1, **axes).ok
    report = reducecheck.sweep("smoke", jobs=1, pattern="normal", **axes)
    assert not report.ok
    assert "passed only in part: sum.addf.f16.4x1000.ax1 was judged without" in report.headline()


@pytest.mark.parametrize(("strict", "code"), [(False, 0), (True, 3)])
def test_a_kernel_that_was_not_judged_makes_a_sweep_pass_in_part(strict, code):
    verdicts = {"a": Verdict(Status.PASS, 5), "b": Verdict.unjudged("no such CPU")}
    results = tuple(Result(name, verdict, {"op": "max"}) for name, verdict in verdicts.items())
    report = Report(ToolchainInfo("1"), Run(strict=strict), results)
    assert report.exit_code() == code
    assert report.headline() == "Nothing new. The sweep passed only in part: b was not judged."
