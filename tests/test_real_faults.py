"""Faults that shipped in IREE: a suite must find each on a bad release, and not on a good one."""

import pytest

from reducecheck.engine.batch import run_alone
from reducecheck.engine.job import Settings
from reducecheck.generate.ids import parse_id
from reducecheck.generate.selection import Selection, plan
from reducecheck.toolchain.find import resolve

NOW = None  # the installed release
FMAXF, SEGV = "undefined symbol: fmaxf", "the compiler dies with SIGSEGV"
NO_IDENTITY = "'linalg.generic' op Failed to get an identity value for the reduction operation."

# The suite, one of its kernels, the symptom, a bad release and a good one.
FAULTS = [
    ("default", "max.maximumf.f32.5x37.ax1", "stuck-at-minus-zero", "3.12.0", NOW),
    ("default", "min.minimumf.f32.5x37.ax1", "stuck-at-largest", "3.12.0", NOW),
    ("default", "softmax.linalg.f32.5x37.ax1", "nan-invented", "20240724.964", NOW),
    ("default", "softmax.maximumf.f32.5x37.ax1", "nan-invented", "3.12.0", NOW),
    ("default", "softmax.linalg.f32.4x16.ax1", SEGV, "20231004.665", NOW),
    ("default", "softmax.linalg.f16.4x16.ax1", FMAXF, NOW, "20240724.964"),
    ("default", "max.maxnumf.f16.4x16.ax1", FMAXF, NOW, "20240724.964"),
    ("default", "min.minnumf.f16.4x16.ax1", "undefined symbol: fminf", NOW, "20240724.964"),
    ("nightly", "argmax.i64.f32.131072.ax0.pre-abs", "wrong-value", "3.10.0", NOW),
    (
        "nightly",
        "softmax.linalg.f32.24x24.ax1.pre-matmul+mask.with-data-tiling",
        "wrong-value",
        "3.10.0",
        NOW,
    ),
    ("nightly", "max.maximumf.f32.2x0x4.ax1", "the compiler dies with SIGFPE", "3.10.0", NOW),
    (
        "nightly",
        "sum.addf.f32.8192x4.ax0.pre-negate.at-body.with-split-reduction",
        NO_IDENTITY,
        NOW,
        "3.10.0",
    ),
    ("nightly", "sum.addf.f32.3x3x4.ax2.pre-slice1+reverse1", "wrong-value", "3.10.0", NOW),
    ("nightly", "softmax.linalg.f64.4x10.ax1", "undefined symbol: exp", "3.12.0", NOW),
]


@pytest.mark.parametrize("suite", ["default", pytest.param("nightly", marks=pytest.mark.slow)])
def test_the_suite_holds_the_kernels_of_these_faults(suite):
    listed = {kernel.id for kernel in plan(Selection(suite)).kernels}
    assert {name for own, name, *_ in FAULTS if own == suite} <= listed


@pytest.mark.parametrize(
    ("name", "symptom", "bad", "good"), [f[1:] for f in FAULTS], ids=[f[1] for f in FAULTS]
)
def test_a_kernel_shows_the_fault_on_the_bad_release_only(name, symptom, bad, good):
    kernel = parse_id(name)
    if symptom.startswith("undefined symbol"):  # a host with AVX512-FP16 calls fewer functions
        kernel = kernel.on_target("x86-64-v3")
    failure = run_alone(resolve(bad), kernel, Settings()).verdict
    assert failure.status.failed and failure.shows(failure.status, symptom)
    assert run_alone(resolve(good), kernel, Settings()).status == "pass"


@pytest.mark.slow
@pytest.mark.parametrize("release", ["20231004.665", "20240724.964", "3.12.0"])
def test_the_whole_default_suite_finds_them(sweep, release):
    done = sweep(f"--iree {release} --no-shrink")
    found = {name for finding in done.report["findings"] for name in finding["kernels"]}
    assert done.returncode == 1
    assert {f[1] for f in FAULTS if f[0] == "default" and f[3] == release} <= found
    assert not {f[1] for f in FAULTS if f[0] == "default" and f[4] == release} & found


@pytest.mark.slow
def test_the_installed_release_has_only_the_known_failures(sweep, pytestconfig):
    done = sweep("--known", pytestconfig.rootpath / "known-failures.toml")
    assert done.returncode == 0
    assert {finding["fault"] for finding in done.report["findings"]} >= {"f16-fmaxf-link"}


@pytest.mark.slow
def test_the_f32_default_suite_gives_a_finding_for_each_fault(sweep):
    findings = sweep("--iree 3.12.0 --dtype f32 --no-shrink").report["findings"]
    causes = [(f["fault"], {name.partition(".")[0] for name in f["kernels"]}) for f in findings]
    # The NaN of a softmax comes from its maximum.
    assert causes == [("masked-max-zero", {"max", "softmax"}), ("masked-min-largest", {"min"})]
