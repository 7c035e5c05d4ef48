"""Vulkan, on Mesa's software driver, and vmvx."""

from pathlib import Path

import numpy as np
import pytest

import reducecheck
from reducecheck.core.feed import Feed
from reducecheck.generate.ids import parse_id
from reducecheck.ir.custom import parse
from reducecheck.oracle.interpreter import judge

TARGETS = ["vulkan", "vmvx"]
SUM = parse_id("sum.addf.f32.5x37.ax1").program().mlir
SUBTRACTING = 'sed -i "s/addf %a, %acc0/subf %acc0, %a/" "$source"'


@pytest.mark.thorough
@pytest.mark.parametrize("target", TARGETS)
def test_right_folds_pass_and_the_report_says_what_was_not_checked(target):
    report = reducecheck.sweep(
        "smoke", op=["max", "sum"], variant=["maximumf", "addf"], dtype="f32",
        shape=["4x16", "5x37"], static=True, target=target, jobs=1, strict=True,
    )  # fmt: skip
    assert report.ok and len(report.results) == 4 and "checked" in report.notes[0]


@pytest.mark.thorough
def test_a_fault_on_one_target_is_told_from_the_others(wrapped, tmp_path):
    iree = wrapped(f'case "$*" in *vulkan*) {SUBTRACTING};; esac')
    report = reducecheck.check(
        SUM, iree=iree, target=["vmvx", "vulkan"], shrink=False, out=tmp_path / "out"
    )
    assert [(own.id.split()[-1], own.status) for own in report.results] == [
        ("vmvx", "pass"), ("vulkan", "mismatch"),
    ]  # fmt: skip
    script = tmp_path / "out" / report.findings[0].bundle / "repro.sh"
    assert "--device=vulkan" in script.read_text()


def test_a_fault_is_found_on_vmvx(wrapped):
    assert not reducecheck.check(SUM, iree=wrapped(SUBTRACTING), target="vmvx", shrink=False).ok


def test_the_bounds_are_the_targets_own():
    module = parse(parse_id("max.maximumf.f32.2x1.ax1.pre-math-exp").program().mlir)
    feed = Feed.single([np.float32([[40], [np.inf]])], "")
    cpu, gpu = (
        judge(module, "f", feed, target=own).values()[0].full() for own in ("host", "vulkan")
    )
    ulps = [(own.hi[0, 0] / own.best[0, 0] - 1) * 2**23 for own in (cpu, gpu)]
    assert ulps[0] < 5 and 82 < ulps[1] < 90  # the specification allows 3 + 2 * 40
    assert gpu.free[0, 1] and not np.any(cpu.free)


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        ("sum.addf.f32.4.ax0.cpu-vulkan%3Ardna3", "only compiled"),
        ("sum.addf.bf16.4.ax0.cpu-vulkan", "has no bf16"),
        ("sum.addf.f16.4.ax0.cpu-vmvx", "has no f16"),
    ],
)
def test_what_the_device_cannot_run_is_skipped_by_name(cli, kernel, reason):
    done = cli("replay", kernel)
    assert done.returncode == 3 and reason in done.stdout


def test_a_missing_driver_and_a_wrong_device_are_no_findings(cli):
    selection = ["sweep", "--suite", "smoke", "--target", "vulkan"]
    done = cli(*selection, env={"VK_ICD_FILENAMES": "/none", "VK_DRIVER_FILES": "/none"})
    assert done.returncode == 3 and "mesa-vulkan-drivers" in done.stderr
    done = cli(*selection, "--device", "vulkan://77")
    assert done.returncode == 2 and "valid: vulkan://" in done.stderr


@pytest.mark.slow
def test_a_torch_model_passes_on_vulkan():
    model = Path(__file__).parent / "front_ends/torch_layernorm.mlir"
    assert reducecheck.check(model, target="vulkan", strict=True).ok
