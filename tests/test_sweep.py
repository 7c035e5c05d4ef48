"""Faults are results, and nothing is lost or left behind."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from junitparser import JUnitXml

ONE = "--op max --variant maximumf --dtype f32 --shape 4x8 --static --init identity"
ONE += " --no-shrink --jobs 1"
# A failure on the host would be compiled again for several common CPUs.
THREE = f"{ONE} --shape 4x9 --shape 4x10 --pattern negative --target generic"
VICTIM = "max.maximumf.f32.4x9.ax1.cpu-generic"


def alive(marker):
    """Processes that have `marker` in their environment, after a moment to go."""
    for _ in range(100):
        found = [
            p
            for p in psutil.process_iter(["environ"])
            if marker in (p.info["environ"] or {}).values()
        ]
        if not found:
            break
        time.sleep(0.1)
    return [p.cmdline() for p in found]


def test_a_clean_sweep_writes_every_report(sweep):
    done = sweep(ONE)
    [kernel] = done.report["kernels"]
    contract = {
        "id": "max.maximumf.f32.4x8.ax1", "op": "max", "variant": "maximumf", "dtype": "f32",
        "shape": [4, 8], "axes": [1], "dynamic": False, "target": "host", "status": "pass",
        "failed_patterns": [],
    }  # fmt: skip
    assert done.returncode == 0
    assert contract.items() <= kernel.items() and kernel["checks"] > 18
    assert (done.report["format"], done.report["findings"]) == (1, [])
    [[case]] = JUnitXml.fromfile(str(done.out / "junit.xml"))
    assert case.time > 0
    assert "Nothing new" in (done.out / "summary.md").read_text()
    assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("misbehaviour", "status"),
    [
        ("kill -ABRT $$", "crash"),
        ("kill -SEGV $$", "crash"),
        ("exit 0", "compile-error"),
        ("sleep 600", "timeout"),
    ],
)
def test_a_bad_compile_costs_its_neighbours_nothing(sweep, wrapped, tmp_path, misbehaviour, status):
    tools = wrapped(f'if grep -q 4x9x "$source"; then echo "last <words>" >&2; {misbehaviour}; fi')
    limit = 5 if status == "timeout" else 120
    done = sweep(THREE, "--timeout", limit, "--iree", tools, env={"MARK": str(tmp_path)})
    assert done.returncode == 1
    assert done.status.pop(VICTIM) == status
    assert list(done.status.values()) == ["pass", "pass"]
    assert "last <words>" in done.report["findings"][0]["stderr"]
    assert not alive(str(tmp_path))


@pytest.mark.thorough
@pytest.mark.parametrize("misbehaviour", ["kill -SEGV $$", "exit 0"])
def test_a_bad_run_is_that_kernels_crash(sweep, wrapped, misbehaviour):
    done = sweep(THREE, "--iree", wrapped(run=f'case "$*" in *4x9x*) {misbehaviour};; esac'))
    assert done.status.pop(VICTIM) == "crash"
    assert list(done.status.values()) == ["pass", "pass"]


@pytest.mark.parametrize("flag", ["--iree-no-such-flag", "--iree-opt-level=O9"])
def test_a_flag_with_which_nothing_compiles_is_the_users_mistake(cli, tmp_path, flag):
    done = cli("sweep", *ONE.split(), f"--flag={flag}", "--out", tmp_path)
    assert done.returncode == 2 and flag in done.stderr


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("--target sifive-x280", "cannot run sifive-x280"),
        ("--iree 20240724.964 --profile O3", "has no flag --iree-opt-level"),
    ],
)
def test_a_run_that_checks_nothing_is_not_green(sweep, option, reason):
    done = sweep(f"{ONE} {option}")
    assert (done.returncode, list(done.status.values())) == (3, ["unsupported"])
    assert reason in done.stdout
    assert JUnitXml.fromfile(str(done.out / "junit.xml")).errors == 1


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_error_that_stops_a_sweep_names_its_kernel(sweep, wrapped, jobs):
    tools = wrapped(run='case "$*" in *4x9x*) exit 127;; esac')
    done = sweep(THREE, "--iree", tools, "--jobs", jobs)
    assert done.returncode == 3 and f"(at {VICTIM})" in done.stderr
    assert done.report["run"]["error"].endswith(f"(at {VICTIM})")


def test_a_broken_toolchain_is_exit_3(cli, wrapped):
    tools = wrapped()
    (tools / "iree-compile").write_text("#!/bin/sh\necho no libIREECompiler.so >&2; exit 127\n")
    done = cli("sweep", "--iree", tools)
    assert done.returncode == 3 and "no libIREECompiler.so" in done.stderr


@pytest.mark.thorough
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_resumes(sweep, tmp_path, how):
    options = (
        "--op max --variant maximumf --dtype f32 --shape 4x8 --static --init identity --jobs 2"
    )
    options += " --profile default --profile mask --profile peel --profile O3 --profile data-tiling"
    out, scratch = tmp_path / "out", tmp_path / "tmp"
    scratch.mkdir()
    command = [sys.executable, "-m", "reducecheck", "sweep", *options.split(), "--out", out]
    child = subprocess.Popen(
        command, env={**os.environ, "TMPDIR": str(scratch)}, start_new_session=True
    )
    journal = out / "journal.jsonl"
    while child.poll() is None and not (journal.exists() and journal.read_text().count("\n") > 1):
        time.sleep(0.01)
    os.killpg(child.pid, how)
    assert child.wait() == (130 if how == signal.SIGINT else -how)
    assert not alive(str(scratch))
    assert not list(scratch.iterdir())
    finished = journal.read_text().count("\n") - 1
    if how == signal.SIGINT:
        assert not json.loads((out / "report.json").read_text())["run"]["complete"]
    with journal.open("a") as file:
        file.write('{"id": "torn')

    done = sweep(options, "--resume", out=out)
    assert (done.returncode, len(done.status)) == (0, 5)
    assert 0 < finished < 5 and f": {5 - finished} kernels" in done.stderr


def test_the_results_of_another_device_are_not_resumed(sweep):
    first = sweep(ONE, "--pattern", "normal")
    other = sweep(ONE, "--pattern", "normal", "--resume", "--device", "local-task", out=first.out)
    assert "Starting afresh: the device changed" in other.stderr
    same = sweep(ONE, "--pattern", "normal", "--resume", "--device", "local-task", out=first.out)
    assert "Resuming: 1 kernel done" in same.stderr


def test_a_merged_report_still_says_what_its_target_leaves_unchecked(cli, sweep, tmp_path):
    shard = sweep(ONE, "--pattern", "normal", "--target", "vmvx", "--shard", "1/1")
    merged = cli("merge", shard.out, "--out", tmp_path)
    [note] = shard.report["notes"]
    assert merged.returncode == 0 and note in merged.stdout


@pytest.mark.thorough
def test_a_wrapper_is_never_resumed(sweep, wrapped):
    options = f"{ONE} --pattern normal --target generic"
    first = sweep(options, "--iree", wrapped())
    tools = wrapped('sed -i s/arith.maximumf/arith.minimumf/ "$source"')
    again = sweep(options, "--resume", "--iree", tools, out=first.out)
    assert (first.returncode, again.returncode) == (0, 1)
    assert "wrapper script" in again.stderr


@pytest.mark.thorough
def test_out_keeps_what_is_not_ours(cli, sweep, tmp_path):
    (tmp_path / "summary.md").write_text("mine")
    refused = cli("sweep", *ONE.split(), "--out", tmp_path)
    assert refused.returncode == 2 and (tmp_path / "summary.md").read_text() == "mine"

    failing = sweep(ONE.replace("maximumf --dtype f32", "maxnumf --dtype f16 --target x86-64-v3"))
    bundle = failing.out / failing.report["findings"][0]["bundle"]
    (bundle / "notes.txt").write_text("mine")
    assert (failing.returncode, sweep(ONE, out=failing.out).returncode) == (1, 0)
    assert [file.name for file in bundle.iterdir()] == ["notes.txt"]


@pytest.mark.thorough
def test_a_budget_explores_kernels_that_replay(cli, sweep):
    done = sweep(
        "--op sum --dtype i32 --shape 4x8 --static --seed 5 --budget 1s --jobs 1 --no-shrink"
    )
    explored = set(done.status) - set(
        cli("list", *["--op", "sum", "--dtype", "i32", "--shape", "4x8", "--static"]).stdout.split()
    )
    name = min(explored)
    assert done.status[name] in cli("replay", name, "--seed", 5).stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--variant hack", ["'hack'", "maximumf"]),
        ("--shape 4xx", ["'4xx'", "5x37"]),
        ("--shape 4x8 --axis 2", ["axis 2", "0 to 1"]),
        ("--axis 7", ["axis 7", "0 to 3"]),
        ("--shape 100000x100000", ["100000x100000", "memory limit"]),
        ("--pattern nope", ["'nope'", "negative"]),
        ("--target znver99", ["'znver99'", "host"]),
        ("--op and", ["'f32'", "i32"]),
        ("--shard 3/2", ["'3/2'"]),
        ("--budget soon", ["'soon'", "10m"]),
        ("--jobs 0", ["--jobs"]),
        ("--iree nowhere", ["'nowhere'"]),
        ("--known absent.toml", ["absent.toml"]),
        ("--suite typo.toml", ["'dtyp'", "dtype"]),
    ],
)
def test_a_bad_option_is_refused_in_one_line(cli, tmp_path, arguments, said):
    (tmp_path / "typo.toml").write_text('[[grid]]\nop = "max"\nshape = "4"\ndtyp = "f32"\n')
    done = cli("sweep", *arguments.split(), cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert all(words in line for words in said), line
    assert not (tmp_path / "reducecheck-out").exists()
