"""The worked example of docs/extending.md, run as it is written."""

import json
import re
import shutil


def test_the_worked_example_adds_an_op_a_pattern_and_a_producer(cli, pytestconfig, tmp_path):
    page = (pytestconfig.rootpath / "docs/extending.md").read_text()
    for folder in ("src", "mlir_cases"):
        shutil.copytree(pytestconfig.rootpath / folder, tmp_path / folder)
    for name, text in re.findall(r"^`(\S+)`\n```\w+\n(.*?)^```", page, re.M | re.S):
        with (tmp_path / name).open("a") as file:
            file.write(f"\n{text}")
    [command] = re.findall(r"```shell\nreducecheck (.*)\n", page)

    done = cli(*command.split(), cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "src")})
    assert done.returncode == 0, done.stdout + done.stderr
    kernels = json.loads((tmp_path / "reducecheck-out/report.json").read_text())["kernels"]
    assert [kernel["status"] for kernel in kernels] == ["pass"] * 4
    assert "count.addi.i32.5x37.ax1.pre-invert.at-body" in [kernel["id"] for kernel in kernels]
