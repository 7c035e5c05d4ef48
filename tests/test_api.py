"""The Python API, and the examples of docs/python.md from an installed wheel."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import reducecheck

MAXIMUM = Path(__file__).parent / "cases/masked-maximumf/case.mlir"
UNLINKABLE = {
    "target": "x86-64-v3",  # a host with AVX512-FP16 would not call fmaxf
    "op": "max",
    "variant": "maxnumf",
    "static": True,
    "init": "identity",
    "shrink": False,
}


@pytest.fixture(scope="module")
def installed(pytestconfig, tmp_path_factory):
    """Runs Python with the package's wheel in front of the checkout, in an empty folder."""
    site = tmp_path_factory.mktemp("site")
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--no-deps"]
    options = ["--target", site, "--python", sys.executable, pytestconfig.rootpath]
    subprocess.run([*install, *options], check=True)

    def run(source, *launcher):
        folder, script = tmp_path_factory.mktemp("cwd"), tmp_path_factory.mktemp("s") / "test_it.py"
        origin = (
            f"\nfrom reducecheck.resources import MLIR_CASES as m\nassert {str(site)!r} in str(m)"
        )
        script.write_text(source + origin)
        done = subprocess.run(
            [sys.executable, *launcher, script], cwd=folder, capture_output=True, text=True,
            env={**os.environ, "PYTHONPATH": str(site)},
        )  # fmt: skip
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout, [path.name for path in folder.iterdir()]

    return run


@pytest.mark.thorough
def test_the_manuals_examples_run_and_write_nothing(installed, pytestconfig):
    page = (pytestconfig.rootpath / "docs/python.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    [test] = [block for block in blocks if "import pytest" in block]
    assert installed("\n".join(block for block in blocks if block is not test)) == ("", [])
    assert "2 passed" in installed(test, "-m", "pytest", "-q", "-p", "no:cacheprovider")[0]


@pytest.mark.thorough
def test_a_script_without_a_main_guard_sweeps_and_bundles(installed):
    source = f"""import pathlib, reducecheck
print("started")
report = reducecheck.sweep(dtype="f16", shape=["4", "5"], jobs=2, out="out", **{UNLINKABLE})
print(len(report.results), pathlib.Path("out", report.findings[0].bundle, "issue.md").exists())
"""
    assert installed(source) == ("started\n2 True\n", ["out"])


@pytest.mark.thorough
def test_assert_ok_fails_with_the_findings_text():
    report = reducecheck.sweep(dtype=np.float16, shape=(2, 3), jobs=1, **UNLINKABLE)
    assert [result.id for result in report.results] == ["max.maxnumf.f16.2x3.ax1.cpu-x86-64-v3"]
    assert report.findings[0].bundle is None
    with pytest.raises(AssertionError, match="does not compile: undefined symbol: fmaxf"):
        report.assert_ok()


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: reducecheck.sweep(opp="max"), "unknown key 'opp'"),
        (lambda: reducecheck.sweep(op="maks"), "unknown op 'maks'"),
        (lambda: reducecheck.sweep(jobs=0), "bad jobs"),
        (lambda: reducecheck.sweep(resume=True), "needs the folder"),
        (lambda: reducecheck.check("absent.mlir"), "cannot read absent.mlir"),
        (lambda: reducecheck.check("func.func @f( {"), "not valid MLIR"),
        (lambda: reducecheck.check(MAXIMUM, np.zeros((2, 3))), "holds float64"),
        (lambda: reducecheck.check(MAXIMUM, [np.zeros(3, np.float32)]), "has shape 3"),
    ],
)
def test_a_wrong_argument_is_a_typed_error(call, said):
    with pytest.raises(reducecheck.BadInput, match=said):
        call()
