"""A fault that only a probe shows is a finding like any other."""

import contextlib
from functools import partial

import numpy as np
import pytest
from mutation import faults
from mutation.plant import Fault, Site
from mutation.toolchain import Mutator, NotPlanted

import reducecheck
from reducecheck.toolchain.machine import HOST_ARCH

x86 = pytest.mark.skipif(HOST_ARCH != "x86_64", reason="the fault was seen on x86-64")
pytestmark = [pytest.mark.slow, x86]

# The maximum is an inner dispatch, and no argument of the function can make its rows negative.
INNER_MAXIMUM = """
func.func @f(%x: tensor<5x8xf32>, %w: tensor<8x37xf32>) -> tensor<5xf32> {
  %zeros = arith.constant dense<0.0> : tensor<5x37xf32>
  %a = math.absf %x : tensor<5x8xf32>
  %b = math.absf %w : tensor<8x37xf32>
  %y = linalg.matmul ins(%a, %b : tensor<5x8xf32>, tensor<8x37xf32>)
      outs(%zeros : tensor<5x37xf32>) -> tensor<5x37xf32>
  %low = arith.constant dense<0xFF800000> : tensor<5xf32>
  %r = linalg.reduce { arith.maximumf } ins(%y : tensor<5x37xf32>) outs(%low : tensor<5xf32>)
      dimensions = [1]
  return %r : tensor<5xf32>
}
"""


def test_a_real_fault_of_an_inner_dispatch_is_shrunk_blamed_and_bundled(cli, tmp_path):
    inputs = [np.ones((5, 8), np.float32), np.ones((8, 37), np.float32)]
    report = reducecheck.check(INNER_MAXIMUM, inputs, iree="3.12.0", out=tmp_path)
    [finding] = report.findings
    assert "reduction_5x37" in finding.dispatch and "is stuck at -0.0" in finding.title
    assert any(line.startswith("found by a probe") for line in finding.evidence)
    assert finding.shrunk and finding.passes == ("iree-convert-to-llvm",)
    assert cli("replay", tmp_path / finding.bundle, "--iree", "3.12.0").returncode == 1
    assert cli("replay", tmp_path / finding.bundle).returncode == 0


def test_a_sweep_shrinks_and_bundles_a_term_that_only_a_probe_shows(cli, tmp_path):
    site = Site("maximumf", 300, function=r"_\dx300_")
    fault = Fault("drop", site, partial(faults.drop, at=faults.At(77, row=1)))
    planting = Mutator(tmp_path / "tools").planting([fault], fault)
    # The search for a workaround tries flags with which the planted code does not compile.
    with contextlib.suppress(NotPlanted), planting as iree:
        report = reducecheck.sweep(
            "smoke", op="max", variant="maximumf", dtype="f32", shape="5x300", static=True,
            init="identity", producer="none", frontend="linalg", iree=iree, jobs=1,
            out=tmp_path / "out",
        )  # fmt: skip
        [finding] = report.findings
        assert report.results[0].verdict.failed_patterns == ["probe"] and finding.shrunk
        assert cli("replay", tmp_path / "out" / finding.bundle, "--iree", iree).returncode == 1
        assert cli("replay", finding.minimal, "--iree", iree).returncode == 1
    assert cli("replay", tmp_path / "out" / finding.bundle).returncode == 0


@pytest.mark.parametrize("release", ["20240621.931", "2.9.0"])
def test_an_old_release_compiles_the_entry_points_of_probes(release):
    summing = INNER_MAXIMUM.replace("maximumf", "addf").replace("0xFF800000", "0.0")
    inputs = [np.ones((5, 8), np.float32), np.ones((8, 37), np.float32)]
    report = reducecheck.check(summing, inputs, iree=release, strict=True)
    report.assert_ok()
    assert sum(own.probes > 0 for own in report.dispatches) >= 2
