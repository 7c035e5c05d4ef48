"""The worked example of docs/extending.md, run as it is written."""

import json
import os
import re
import shutil
import subprocess
import sys


def test_the_worked_example_adds_a_family_a_producer_and_a_pattern(cli, pytestconfig, tmp_path):
    page = (pytestconfig.rootpath / "docs/extending.md").read_text()
    for folder in ("src", "mlir_cases"):
        shutil.copytree(pytestconfig.rootpath / folder, tmp_path / folder)
    (tmp_path / "tests").mkdir()
    for name, text in re.findall(r"^`(\S+)`\n```\w+\n(.*?)^```", page, re.M | re.S):
        assert "count" not in name or not (tmp_path / name).exists()
        with (tmp_path / name).open("a") as file:
            file.write(f"\n{text}")
    [command] = re.findall(r"```shell\nreducecheck (.*)\n", page)
    env = {"PYTHONPATH": str(tmp_path / "src")}

    its_test = [sys.executable, "-m", "pytest", "tests/test_count.py"]
    subprocess.run(its_test, cwd=tmp_path, env=os.environ | env, check=True)
    done = cli(*command.split(), cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    kernels = json.loads((tmp_path / "reducecheck-out/report.json").read_text())["kernels"]
    assert {kernel["id"]: kernel["status"] for kernel in kernels} == {
        "linalg.count.generic.f32.5x37.ax1": "pass",
        "linalg.count.generic.i32.5x37.ax1": "pass",
        "linalg.count.generic.i32.5x37.ax1.pre-invert": "pass",
        "torch.count.count_nonzero.f32.5x37.ax1": "pass",
        "max.maxsi.i32.5x37.ax1.pre-invert.at-body": "pass",
    }
