"""A wheel and a git URL each install into an empty environment, and work outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAXIMUM = ROOT / "tests/cases/masked-maximumf/case.mlir"


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_then_sweeps_and_checks(source, tmp_path):
    scripts = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", scripts.parent, cwd=tmp_path)
    pinned = ["--constraint", ROOT / "constraints.txt"]
    run(scripts / "pip", "install", *pinned, source(tmp_path), cwd=tmp_path)
    swept = run(scripts / "reducecheck", "sweep", "--suite", "smoke", "--op", "max", cwd=tmp_path)
    assert "(6 pass)" in swept
    assert "function passes" in run(scripts / "reducecheck", "check", MAXIMUM, cwd=tmp_path)
