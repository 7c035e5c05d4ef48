"""The suites `around` and `composed` find real faults, and the manual's cases show them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import reducecheck
from reducecheck.engine.job import Settings
from reducecheck.engine.pool import Pool
from reducecheck.engine.run import sweep
from reducecheck.generate.selection import Selection, plan
from reducecheck.toolchain.find import resolve

pytestmark = pytest.mark.slow
PAGE = (Path(__file__).parents[2] / "docs/program-faults.md").read_text()
CASES = re.findall(r"```mlir\n([^`]*)```\n\nError: `(.*?)`", PAGE)

RUNS = re.findall(r"```mlir\n([^`]*)```\n\nWith (?:`(.*?)`|no input) it prints `(.*?)`", PAGE)


@pytest.mark.parametrize(
    ("kind", "words", "bad", "good"),
    [
        (r"sum\.addf\..*init-constant", "write affecting operations", "3.14.0", "20240828.999"),
        (r"sum\..*pre-rotate.*(squeeze|index)", "or a rank-reduced version", "3.9.0", "3.14.0"),
    ],
)
def test_the_nightly_finds_a_fault_on_its_last_bad_release_only(kind, words, bad, good):
    kernels = [k for k in plan(Selection("nightly")).kernels if re.match(kind, k.id)]
    before, after = (list(sweep(resolve(r), kernels, Settings(), Pool(1))) for r in (bad, good))
    assert any(words in result.verdict.symptom for result in before if result.status.failed)
    assert {result.status for result in after} == {"pass"}


def compiled(mlir, folder):
    (folder / "case.mlir").write_text(mlir)
    _, *arguments = re.search(r"^iree-compile .*", PAGE, re.M)[0].split()
    command = [resolve("3.14.0").compiler, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(("mlir", "error"), CASES, ids=range(len(CASES)))
def test_each_case_of_the_manual_stops_iree_compile(mlir, error, tmp_path):
    done = compiled(mlir, tmp_path)
    assert done.returncode and error in done.stderr


@pytest.mark.parametrize(("mlir", "inputs", "printed"), RUNS, ids=range(len(RUNS)))
def test_each_wrong_result_of_the_manual_shows_by_hand_and_in_check(
    mlir, inputs, printed, tmp_path
):
    assert compiled(mlir, tmp_path).returncode == 0
    runner = Path(sys.executable).with_name("iree-run-module")
    command = [runner, "--module=case.vmfb", "--function=f"]
    done = subprocess.run(command + inputs.split(), cwd=tmp_path, capture_output=True, text=True)
    assert printed in done.stdout + done.stderr
    tensors = [word.removeprefix("--input=") for word in inputs.split()]
    assert reducecheck.check(mlir, tensors, target="x86-64-v3", shrink=False).findings
