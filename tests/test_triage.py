"""From real failures to findings, minimal cases and bundles."""

import math
import os
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

from reducecheck.generate.ids import parse_id
from reducecheck.generate.kernel import Kernel
from reducecheck.toolchain.find import resolve
from reducecheck.triage.shrink.loop import one_by_one, shrink
from reducecheck.triage.shrink.values import shrink_values


@pytest.fixture(scope="module")
def minus_zero(sweep):
    return sweep(
        "--iree 3.12.0 --op max --dtype f32 --init identity --shape 3x5x101 --shape 4x64 --static"
    )


def repro(bundle, release, tmp_path):
    """With the two tools, a Python that has only numpy, and the system's basics on PATH."""
    toolchain, tools = resolve(release), tmp_path / f"tools-{release}"
    (tools / "site").mkdir(parents=True)
    for tool in (toolchain.compiler, toolchain.runner):
        (tools / tool.name).symlink_to(tool)
    for folder in (np.__path__[0], np.__path__[0] + ".libs"):
        (tools / "site" / os.path.basename(folder)).symlink_to(folder)  # noqa: PTH119
    (tools / "python3").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -S "$@"\n')
    (tools / "python3").chmod(0o755)
    env = {"PATH": f"{tools}:/usr/bin:/bin", "PYTHONPATH": str(tools / "site")}
    return subprocess.run([bundle / "repro.sh"], env=env, cwd="/", capture_output=True, text=True)


def moved(done, tmp_path):
    return shutil.copytree(done.out / done.report["findings"][0]["bundle"], tmp_path / "it's moved")


def test_the_minus_zero_fault_is_shrunk_explained_and_bundled(minus_zero, cli, tmp_path):
    [finding] = minus_zero.report["findings"]
    assert "stuck at -0.0" in finding["title"]
    assert "maxnumf passes in its place" in finding["evidence"]
    assert finding["reproduced"] == finding["reruns"] > 1
    assert "--iree-llvmcpu-vector-pproc-strategy=peel" in finding["workarounds"]
    assert math.prod(parse_id(finding["minimal"]).shape) <= 40
    assert parse_id(finding["minimal"]).target != "host"
    assert f"reducecheck replay {finding['minimal']} --iree 3.12.0" in minus_zero.stdout

    bundle = moved(minus_zero, tmp_path)
    assert set(np.load(bundle / "input0.npy").flat) == {-1}
    assert {".mlir", ".ll", ".s"} <= {file.suffix for file in (bundle / "compiled").iterdir()}
    issue = (bundle / "issue.md").read_text()
    assert "### Steps to reproduce your issue" in issue and "cpu=host" not in issue
    bad, good = repro(bundle, "3.12.0", tmp_path), repro(bundle, None, tmp_path)
    assert (bad.returncode, good.returncode) == (1, 0), bad.stderr + good.stderr
    assert "expected -1.0, got -0.0" in bad.stdout
    assert [cli("replay", bundle, *spec).returncode for spec in (["--iree", "3.12.0"], [])] == [
        1,
        0,
    ]

    (bundle / "accepted.npz").write_bytes(b"PK")
    assert cli("replay", bundle).returncode == 2


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("selection", "bad", "good"),
    [
        (
            "--op softmax --variant maximumf --dtype bf16 --init identity --pattern far",
            "3.12.0",
            None,
        ),
        ("--op softmax --variant linalg --dtype f64", "3.12.0", None),
        ("--op softmax --variant linalg --dtype f16 --target x86-64-v3", None, "20240724.964"),
    ],
)
def test_repro_fails_exactly_when_the_fault_shows(sweep, tmp_path, selection, bad, good):
    done = sweep(
        f"{selection} --shape 5x37 --static --no-shrink --jobs 1", *(["--iree", bad] if bad else [])
    )
    bundle = moved(done, tmp_path)
    assert repro(bundle, bad, tmp_path).returncode == 1
    assert repro(bundle, good, tmp_path).returncode == 0


@pytest.mark.thorough
def test_repro_shows_an_overwritten_argument(sweep, tmp_path):
    done = sweep("--op sum --dtype f32 --init carried --shape 2x4 --static --no-shrink --jobs 1")
    shown = repro(moved(done, tmp_path), None, tmp_path)
    assert shown.returncode == 1 and "result 2" in shown.stdout


@pytest.mark.thorough
def test_a_flaky_failure_is_called_flaky(sweep, wrapped, tmp_path):
    count = shlex.quote(str(tmp_path / "count"))
    every_other = f"echo >> {count}; n=$(wc -l < {count})"
    every_other += "; [ $n -gt 4 ] && [ $((n % 2)) = 0 ] || kill -SEGV $$"
    options = "--op max --variant maxnumf --dtype f32 --shape 1 --static --init identity"
    options += " --pattern negative"
    done = sweep(options, "--jobs", 1, "--iree", wrapped(run=every_other))
    [finding] = done.report["findings"]
    assert 0 < finding["reproduced"] < finding["reruns"]
    assert "flaky" in done.stdout and not finding["workarounds"]


@pytest.mark.parametrize(
    ("fails", "minimal"),
    [
        (lambda k: True, "sum.addf.f32.1.ax0"),
        (lambda k: k.extent > 8 and k.extent % 8, "sum.addf.f32.9.ax0"),
        (lambda k: k.extent >= 8192 and k.profile == "O3", "sum.addf.f32.8192.ax0.with-O3"),
        (
            lambda k: "reverse1" in k.producers and k.dtype == "f16",
            "sum.addf.f16.1x1.ax1.pre-reverse1",
        ),
    ],
)
def test_shrinking_keeps_only_what_the_fault_needs(fails, minimal):
    start = parse_id(
        "sum.addf+fast.f16.3x7x9001.ax2.dyn.init-value.pre-abs+reverse1.at-body.post-cast.cpu-generic.with-O3.iree-x"
    )
    assert shrink(start, start.passes(), Kernel.complexity, one_by_one(fails)).id == minimal


def test_values_shrink_to_the_few_that_matter():
    values = np.linspace(-3.3, 7.7, 37, dtype=np.float32)
    values[20] = np.nan
    shrunk = shrink_values(values, lambda x: bool(np.isnan(x[20]) and x[36] > 5))
    assert {at: repr(float(x)) for at, x in enumerate(shrunk) if x != 0} == {20: "nan", 36: "8.0"}
