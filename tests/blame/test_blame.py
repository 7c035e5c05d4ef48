"""Blame on real releases, and on real passes that a flag sends wrong."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from reducecheck.core.feed import Feed
from reducecheck.core.verdict import Status
from reducecheck.engine.batch import run_alone
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Settings, job_for
from reducecheck.generate.ids import parse_id
from reducecheck.toolchain.find import resolve
from reducecheck.triage.blame import FailedCall, blame
from reducecheck.triage.blame.judge import OutOfTime, SnapshotJudge
from reducecheck.triage.case import Case
from reducecheck.triage.shrink.kernels import first_call, minimal_case

RELEASED = Path(__file__).parent.parent / "released/format-1"
slow = pytest.mark.slow


def sighted(kernel, iree, values=None, flags=()):
    """Run a kernel for 8 lanes on these values, or else on normal ones."""
    engine = Engine(resolve(iree and str(iree)), 120)
    job = job_for(parse_id(kernel).on_target("x86-64-v3"), Settings(0, ("normal",)))
    config = replace(job.program.config, flags=(*job.program.config.flags, *flags))
    job = replace(job, program=replace(job.program, config=config))
    if values is not None:
        [tensor] = job.program.arguments
        job = job.on(Feed.single([tensor.dtype.cast(np.resize(values, tensor.shape))], "input"))
    case = Case.of(job, first_call(job))
    outcome = case.run(engine)
    return engine, FailedCall(case, outcome.verdict, outcome.outputs)


def blamed(*args, **options):
    engine, sighting = sighted(*args, **options)
    assert sighting.verdict.status.failed
    return blame(engine, sighting)


WRONG = {
    "iree-convert-to-llvm": ("softmax.maximumf.f32.9.ax0", "3.12.0", [-200]),
    "iree-convert-bf16-arith-to-f32": (
        "softmax.maximumf.bf16.2.ax0.pre-narrow.at-body", "3.14.0", [1000001],
    ),
    "iree-dispatch-creation-split-reduction-ops": (
        "argmax.i64.f32.131072.ax0.pre-abs", "3.11.0", [1, -2, 0],
    ),
    # Its formula for the sine is right only until the back end fuses a product with a difference.
    "iree-codegen-math-transform": ("max.maximumf.f32.1.ax0.pre-math-sin", "3.14.0", [1e21]),
    "arith-expand": ("max.maximumf.f32.2x8.ax0", "20231004.665", [0.0] * 8 + [-0.0] * 8),
    "iree-llvmcpu-virtual-vector-lowering": (
        "sum.addf.f32.3x3x4.ax2.pre-slice1+reverse1", "3.10.0",
    ),
    "iree-codegen-materialize-device-encoding": (
        "softmax.linalg.f32.24x24.ax1.pre-matmul+mask.with-data-tiling", "3.10.0",
    ),
    "iree-stream-materialize-copy-on-write": ("sum.addf.f32.2.ax0.init-carried", "3.14.0"),
    "sccp": ("max.maximumf.bf16.2048.ax0.with-split-reduction", "3.10.0", [7] + [1] * 2047),
}  # fmt: skip


@pytest.mark.parametrize(
    "guilty", [pytest.param(name, marks=[slow] * (at > 1)) for at, name in enumerate(WRONG)]
)
def test_a_wrong_result_is_blamed_on_its_pass(guilty):
    found = blamed(*WRONG[guilty])
    assert (found.outcome, found.passes) == ("found", (guilty,))


@slow
def test_the_init_of_a_max_pool_is_blamed_on_the_pass_that_detaches_it(cli, tmp_path):
    (tmp_path / "pool.mlir").write_text("""
    func.func @f(%x: tensor<1x3x3x2xf32>, %floor: tensor<2xf32>) -> tensor<1x2x2x2xf32> {
      %e = tensor.empty() : tensor<1x2x2x2xf32>
      %start = linalg.broadcast ins(%floor : tensor<2xf32>) outs(%e : tensor<1x2x2x2xf32>)
          dimensions = [0, 1, 2]
      %window = tensor.empty() : tensor<2x2xf32>
      %r = linalg.pooling_nhwc_max ins(%x, %window : tensor<1x3x3x2xf32>, tensor<2x2xf32>)
          outs(%start : tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32>
      return %r : tensor<1x2x2x2xf32>
    }""")
    done = cli("check", "pool.mlir", "--iree", "3.14.0", "--out", "out", cwd=tmp_path)
    [finding] = json.loads((tmp_path / "out/report.json").read_text())["findings"]
    assert finding["passes"] == ["iree-global-opt-detach-elementwise-from-named-ops"]
    assert finding["passes"][0] in done.stdout


@pytest.mark.parametrize(
    ("kernel", "status", "guilty"),
    [
        ("max.maxnumf.f16.2.ax0", Status.COMPILE_ERROR, "iree-hal-serialize-target-executables"),
        ("minmax.maximumf.f32.0.ax0", Status.CRASH, "iree-flow-annotate-dispatches"),
    ],
)  # fmt: skip
def test_a_compile_that_stops_is_blamed_on_the_pass_that_was_running(kernel, status, guilty):
    engine, sighting = sighted(kernel, "3.14.0")
    found = blame(engine, sighting)
    assert (sighting.verdict.status, found.passes) == (status, (guilty,))
    assert ("llvm.intr.maxnum" if status is Status.COMPILE_ERROR else "linalg.") in found.before


@slow
def test_a_pass_of_llvm_is_found_with_its_ir():
    """Told that the dispatch never returns, LLVM drops its code."""
    found = blamed("sum.addf.f32.8.ax0", "3.14.0", flags=["--force-attribute=noreturn"])
    assert (found.passes, found.in_llvm) == (("simplifycfg",), True)
    assert "store " in found.listings.before.partition("@f_dispatch_0")[2]
    assert "\n+  unreachable" in found.difference


@slow
def test_a_fault_of_the_runtime_gives_a_range_and_no_pass_that_snapshots_clear(wrapped):
    swap = 'case "$a" in --input=*) a=--input=8xf32=7;; esac'
    lying = wrapped(run=f'for a; do shift; {swap}; set -- "$@" "$a"; done')
    found = blamed("sum.addf.f32.8.ax0", lying, [1])
    assert found.outcome == "range" and "runtime" in found.reason
    assert "iree-hal-conversion" in found.passes and "iree-convert-to-llvm" not in found.passes


@slow
def test_llvm_is_not_searched_for_a_fault_that_comes_and_goes():
    engine, failed = sighted("sum.addf.f32.8.ax0", "3.14.0", flags=["--force-attribute=noreturn"])
    found = blame(engine, replace(failed, steady=False))
    assert found.outcome == "none" and "comes and goes" in found.reason


def test_no_pass_is_blamed_for_a_program_that_is_wrong_as_it_is_read(wrapped):
    editing = wrapped('sed -i s/arith.maximumf/arith.minimumf/ "$source"')
    found = blamed("max.maximumf.f32.2.ax0", editing, [1, 2])
    assert found.outcome == "none" and "before any pass" in found.reason


@slow
@pytest.mark.parametrize("iree", ["20231004.665", "20240828.999", "3.10.0", "3.14.0"])
@pytest.mark.parametrize(
    "kernel",
    [
        "softmax.maxnumf.f32.5x37.ax0.dyn",
        "argmax.i64.f32.3x19.ax1.pre-negate",
        "and.andi.i1.5x9.ax1",
    ],
)
def test_every_snapshot_of_a_kernel_that_passes_is_judged_right(iree, kernel):
    engine, sighting = sighted(kernel, iree)
    assert sighting.verdict.status is Status.PASS
    states = engine.inspect(sighting.case.program).timeline()
    assert '"llvm.func"' in states[-1].mlir
    wrong = [s.name for s in states if SnapshotJudge(sighting).is_wrong(s.mlir, s.in_place, True)]
    assert not wrong


@pytest.mark.thorough
def test_a_bundle_of_the_first_release_is_blamed_with_two_executables_alone(cli, wrapped, tmp_path):
    [bundle] = RELEASED.glob("sweep/findings/*max-maximumf-is-stuck*")
    done = cli("blame", bundle, "--iree", wrapped(release="3.12.0"), "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert "guilty pass: iree-convert-to-llvm" in done.stdout
    record = json.loads((tmp_path / "out/blame.json").read_text())
    assert (record["format"], record["outcome"]) == (1, "found")
    assert record["passes"] == ["iree-convert-to-llvm"]
    assert "vector.reduction" in (tmp_path / "out/before.mlir").read_text()
    assert "llvm.intr.vector.reduce" in (tmp_path / "out/after.mlir").read_text()
    assert "```diff" in (tmp_path / "out/issue.md").read_text()

    kept = shutil.copytree(tmp_path / "out", tmp_path / "kept")
    assert cli("blame", kept, "--out", kept).returncode == 2
    # The same folder then holds no answer of the earlier run.
    done = cli("blame", kept, "--iree", "3.14.0", "--out", tmp_path / "out")
    assert (done.returncode, "passes on IREE 3.14.0" in done.stdout) == (3, True)
    assert [file.name for file in (tmp_path / "out").glob("[!.]*")] == ["blame.json"]


@slow
def test_a_kernel_id_gets_a_whole_bundle_with_an_upstream_test(cli, tmp_path):
    done = cli("blame", "max.maximumf.f32.37.ax0", "--iree", "3.12.0", "--out", tmp_path)
    assert done.returncode == 0 and "gets this case right" in done.stdout
    assert "<maximumf>" in (tmp_path / "upstream/test.mlir").read_text()
    assert cli("replay", tmp_path, "--iree", "3.12.0").returncode == 1


@slow
def test_the_smoke_suite_keeps_two_causes_apart_and_says_that_they_share_a_pass(sweep):
    done = sweep("--suite smoke --iree 3.12.0")
    assert [f["passes"] for f in done.report["findings"]] == [["iree-convert-to-llvm"]] * 2
    shared = "Findings 1 and 2 come from the same pass"
    assert shared in done.stdout and shared in (done.out / "summary.md").read_text()


@slow
def test_an_importer_is_blamed_against_the_answer_that_is_expected(cli, tmp_path):
    case = Path(__file__).parent.parent / "cases/onnx-bool-max"
    files = [case / "case.mlir", "--input", case / "in0.npy", "--expected", case / "expected.npy"]
    cli("check", *files, "--iree", "3.12.0", "--out", tmp_path)
    [finding] = json.loads((tmp_path / "report.json").read_text())["findings"]
    assert finding["passes"][-1] == "convert-torch-to-linalg" and len(finding["passes"]) <= 3


def test_a_stray_write_is_blamed_on_a_call_that_makes_it_and_not_on_the_one_that_dies():
    name = "stablehlo.scatter.scatter.f32.19x3.ax0.outside-drop.combiner-min.narrow.method-slices"
    engine, settings = Engine(resolve("3.14.0"), 120), Settings()
    result = run_alone(engine.toolchain, parse_id(name), settings)
    assert result.status.failed
    _, case, _ = minimal_case(engine, result, settings, shrinking=False)
    (_, index, table) = case.arguments
    assert index.min() < 0 or index.max() >= len(table)


@slow
def test_an_importer_is_not_blamed_for_want_of_time(monkeypatch):
    """The import is right, and so is each snapshot up to the one that wrongly gives -0.0."""
    engine, sighting = sighted("onnx.max.reducemax.f32.5x37.ax1.opset-20", "3.12.0", [-1])
    guilty = blame(engine, sighting).passes
    judge = SnapshotJudge.is_wrong

    def only_the_wrong_in_time(self, *snapshot):
        if not judge(self, *snapshot):
            raise OutOfTime
        return True

    monkeypatch.setattr(SnapshotJudge, "is_wrong", only_the_wrong_in_time)
    assert len(guilty) == 1 and guilty[0] in blame(engine, sighting).passes
