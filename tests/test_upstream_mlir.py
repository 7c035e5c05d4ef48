"""Upstream MLIR as the toolchain: real mlir-opt, real transforms, real faults."""

import dataclasses
import json
import os
import subprocess
from pathlib import Path

import pytest

import reducecheck
from reducecheck.engine.batch import Batcher
from reducecheck.engine.job import Settings
from reducecheck.generate.cost import batches
from reducecheck.generate.ids import parse_id
from reducecheck.generate.kernel import Kernel
from reducecheck.generate.schedules.named import SWEPT, Schedule, recipes
from reducecheck.generate.selection import Selection, plan
from reducecheck.toolchain.find import resolve

CASES = Path(__file__).parent / "upstream_cases"
NEWEST = "22"
MIXED = {
    "max.maxnumf.f32.5x37.ax1.by-affine_tile": "pass",
    "max.maxnumf.f32.5x37.ax1.by-tile4+peel": "pass",
    "max.maxnumf.f32.19x6.ax0.by-simplify": "unsupported",
    "argmax.pair.f32.37x3.ax0.dyn.by-masked4": "unsupported",
    "or.ori.i1.5x37.ax1.by-vectorize": "mismatch",
    "or.ori.i64.5x37.ax1.dyn.pre-iota.at-body.by-masked4": "compile-error",
    "xor.xori.i32.3x0.ax1.by-forall2": "crash",
}
slow = pytest.mark.slow


def described(name):
    return json.loads((CASES / name / "case.json").read_text())


def checked(name, version, **options):
    folder, pipeline = CASES / name, described(name)["pipeline"]
    schedule = None if pipeline else folder / "schedule.mlir"
    return reducecheck.check(
        folder / "case.mlir", mlir_tools=version, schedule=schedule, pipeline=pipeline, **options
    )


def each(side, quick):
    return [
        pytest.param(
            path.parent.name, version, marks=[slow] * ((path.parent.name, version) not in quick)
        )
        for path in sorted(CASES.glob("*/case.json"))
        for version in described(path.parent.name)[side]
    ]


@pytest.mark.parametrize(("name", "version"), each("bad", [("masked-max-negative", "19")]))
def test_a_wrong_transform_is_named_and_its_bundle_needs_only_llvm(name, version, tmp_path, cli):
    [finding] = checked(name, version, out=tmp_path).findings
    assert finding.passes == (described(name)["guilty"],)
    bundle = tmp_path / finding.bundle
    assert "// RUN: mlir-opt" in (bundle / "upstream/test.mlir").read_text()
    path = f"{resolve(None, mlir=version).opt.parent}:{os.defpath}"
    assert subprocess.run([bundle / "repro.sh"], env={"PATH": path}).returncode == 1
    assert cli("replay", bundle, "--mlir", version).returncode == 1


@pytest.mark.parametrize(("name", "version"), each("good", [("tile-offset-map", NEWEST)]))
def test_a_mended_transform_passes(name, version):
    assert checked(name, version, strict=True).ok


@pytest.mark.thorough
def test_the_schedule_is_shrunk_with_the_kernel(tmp_path):
    folder = CASES / "specialize-drops-negation"
    passes = "cse,linalg-specialize-generic-ops,canonicalize"
    report = reducecheck.check(folder / "case.mlir", mlir_tools=22, pipeline=passes, out=tmp_path)
    manifest = json.loads((tmp_path / report.findings[0].bundle / "bundle.json").read_text())
    assert manifest["config"]["pipeline"] == "builtin.module(linalg-specialize-generic-ops)"


def test_a_lit_test_is_checked_part_by_part(tmp_path, cli):
    def part(name):
        return "".join((CASES / name / f).read_text() for f in ("case.mlir", "schedule.mlir"))

    idle = part("pad-max-with-zero").replace('"linalg.generic"', '"linalg.matmul"')
    buffers = "func.func @main(%x: memref<4xf32>) -> memref<4xf32> { return %x : memref<4xf32> }\n"
    parts = [
        "// RUN: true\n" + part("tile-offset-map"),
        part("split-reduction-index"),
        idle,
        buffers,
    ]
    (tmp_path / "lit.mlir").write_text("\n// -----\n\n".join(parts))
    report = reducecheck.check(tmp_path / "lit.mlir", mlir_tools=NEWEST, shrink=False)
    assert [own.status for own in report.results] == ["pass", "mismatch", *["unsupported"] * 2]
    assert "does not apply" in report.results[2].verdict.symptom
    line = sum(own.count("\n") + 3 for own in parts[:1]) + 1
    assert report.results[1].id == f"@main in lit.mlir:{line}"


@pytest.mark.parametrize(
    ("options", "code", "said"),
    [
        (["--pipeline", "cse"], 2, "pass --mlir too"),
        (["--mlir", NEWEST, "--iree", "3.12.0"], 2, "only one of them"),
        (["--mlir", NEWEST, "--pipeline", "no-such-pass"], 2, "no-such-pass"),
        (
            ["--mlir", NEWEST, "--schedule", CASES / "tile-offset-map/case.mlir"],
            2,
            "__transform_main",
        ),
        (["--mlir", "18"], 2, "too old"),
        (["--mlir", CASES], 2, "no mlir-opt in"),
    ],
)
def test_bad_uses_are_refused_in_one_line(cli, options, code, said):
    done = cli("check", CASES / "pad-max-with-zero/case.mlir", *options)
    assert (done.returncode, done.stderr.count("\n")) == (code, 1) and said in done.stderr


def test_a_sweep_finds_the_masked_maximum_and_spares_its_neighbours(sweep):
    done = sweep(
        "--suite smoke --op max --shape 5x37 --static --no-shrink --schedule inner_reduction8 "
        "--schedule tile4+peel --schedule partial_cyclic2 --mlir 19"
    )
    failed = [name for name, status in done.status.items() if status not in ("pass", "unsupported")]
    assert failed == ["max.maximumf.f32.5x37.ax1.by-inner_reduction8"] and len(done.status) > 5


@pytest.mark.thorough
def test_kernels_of_one_module_get_the_verdicts_that_they_get_alone():
    """Among them are two pipelines, one that is idle, a wrong result, and transforms that fail."""
    kernels = [parse_id(name) for name in MIXED]
    run = Batcher(resolve(None, mlir=NEWEST), Settings())
    assert [len(batch) for batch in batches(kernels, 1)] == [len(kernels)]
    together = {own.id: (own.status, own.verdict.symptom, own.batch) for own in run(kernels)}
    alone = {own.id: (own.status, own.verdict.symptom, ()) for own in map(run.alone, kernels)}
    assert together == alone
    assert {name: status for name, (status, *_) in together.items()} == MIXED


class Unlinkable(Kernel):
    """It calls a function that no library has, which only the runner finds out."""

    def program(self, function="f"):
        whole = super().program(function)
        mlir = whole.mlir.replace("  return ", "  func.call @absent() : () -> ()\n  return ")
        mlir += "func.func private @absent()\n"
        return dataclasses.replace(whole, mlir=mlir, reference=whole.mlir)


def test_a_kernel_that_the_runner_refuses_leaves_its_neighbours_judged():
    good, other = (parse_id(f"{own}.f32.5x37.ax1.by-plain") for own in ("max.maxnumf", "sum.addf"))
    bad = Unlinkable(**{own.name: getattr(other, own.name) for own in dataclasses.fields(other)})
    judged, refused = Batcher(resolve(None, mlir=NEWEST), Settings())([good, bad])
    assert (judged.status, refused.status) == ("pass", "unsupported")
    assert refused.verdict.symptom == "this toolchain has no runtime library with absent"


def test_a_schedule_that_breaks_a_precondition_has_no_id():
    assert "0xFF800000" in parse_id("max.maximumf.f32.5x37.ax1.by-pad4").program().config.schedule
    for name in ("max.maximumf.f32.5x37.ax1.by-pack_reduced4", "sum.addf.f32.37.ax0.by-forall2"):
        with pytest.raises(reducecheck.BadInput, match="precondition"):
            parse_id(name)


def test_every_recipe_is_swept():
    assert {Schedule.named(name).recipe for name in SWEPT} | {"scalable"} == {"", *recipes()}


@pytest.mark.thorough
@pytest.mark.parametrize(
    "target",
    [
        "riscv64-rvv256",
        *(
            pytest.param(f"{own}{n}", marks=slow)
            for own in ("aarch64-sve", "riscv64-rvv")
            for n in (128, 512)
        ),
    ],
)
def test_scalable_vectors_run_under_qemu(target):
    report = reducecheck.sweep(
        "smoke", op="max", variant=["maxnumf", "maximumf"], shape="5x37", static=True,
        schedule="scalable4", target=target, mlir_tools=NEWEST, shrink=False, jobs=1,
    )  # fmt: skip
    assert {own.parameters["variant"]: own.status for own in report.results} == {
        "maxnumf": "pass", "maximumf": "mismatch",
    }  # fmt: skip


@slow
def test_the_nightly_crosses_every_schedule_with_kernels():
    kernels = plan(Selection("nightly", scheduled=True)).kernels
    assert {kernel.schedule for kernel in kernels} >= set(SWEPT)
