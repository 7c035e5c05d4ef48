import sys

import pytest
from bisect_helpers import (
    AUGUST,
    BUNDLE,
    F16_SOFTMAX,
    JULY,
    MINUS_ZERO,
    RIGHT,
    WRONG,
    Bench,
    Project,
)


@pytest.mark.slow
def test_git_bisect_run_finds_the_fix_past_a_commit_that_does_not_build(tmp_path):
    project = Project(tmp_path / "iree")
    start = project.commit("Start", {"release": WRONG})
    project.commit("Unrelated")
    broken = project.commit("Break the build", {"broken": ""})
    project.commit("Repair the build", {"broken": None})
    fix = project.commit("Fix", {"release": RIGHT})
    project.commit("Unrelated")
    bench = Bench(tmp_path, WRONG, RIGHT)
    project.git("bisect", "start", "--term-old=broken", "--term-new=fixed", "HEAD", start)
    said = project.git(
        "bisect", "run", sys.executable, "-m", "reducecheck", "bisect", "probe", MINUS_ZERO,
        "--build", bench.build, "--iree", bench.iree, "--fixed",
    )  # fmt: skip
    assert f"{fix} is the first fixed commit" in said
    assert f"skip {broken}" in project.git("bisect", "log")


@pytest.mark.parametrize(
    ("options", "code"),
    [([JULY], 0), ([AUGUST], 1), ([AUGUST, "--symptom", "mismatch", "--fixed"], 125)],
)
def test_it_answers_in_gits_codes(run, options, code):
    assert run("bisect", "probe", F16_SOFTMAX, "--iree", *options).returncode == code


def test_a_runner_that_does_not_start_after_the_build_is_skipped(run, wrapped):
    tools = wrapped(run="exit 127")
    assert run("bisect", "probe", BUNDLE, "--iree", tools, "--build", "true").returncode == 125
    assert run("bisect", "probe", BUNDLE, "--iree", tools).returncode == 128


@pytest.mark.parametrize(
    "arguments",
    [["no.such.kernel"], [MINUS_ZERO, "--typo"], [MINUS_ZERO, "--build", "true", "--iree", "."]],
)
def test_an_error_of_ours_stops_git(run, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("bisect", "probe", *arguments).returncode == 128
