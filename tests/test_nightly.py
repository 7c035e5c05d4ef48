"""Shards, merge, diff and the whole job, on real releases."""

import json
import os
import shutil
import subprocess
import sys

import pytest

# The fault needs a whole vector and a tail.
SELECTION = "--op max --dtype f32 --init identity --shape 5x37 --shape 3x17 --static"
SELECTION += " --target x86-64-v3 --no-shrink --jobs 1"


@pytest.mark.thorough
def test_merged_shards_are_the_unsharded_run(cli, sweep, tmp_path):
    whole = sweep(f"{SELECTION} --iree 3.12.0")
    one, two = (sweep(f"{SELECTION} --iree 3.12.0 --shard {i}/2").out for i in (1, 2))
    assert cli("merge", two, one, "--out", tmp_path / "all").returncode == 1
    merged = json.loads((tmp_path / "all/report.json").read_text())
    assert merged["kernels"] == whole.report["kernels"]
    [mine], [theirs] = merged["findings"], whole.report["findings"]
    assert all(mine[key] == theirs[key] for key in ("title", "kernels", "evidence"))
    assert cli("replay", tmp_path / "all" / mine["bundle"], "--iree", "3.12.0").returncode == 1

    (tmp_path / "known.toml").write_text(cli("known", tmp_path / "all").stdout)
    assert (
        cli(
            "merge", one, two, "--out", tmp_path / "all", "--known", tmp_path / "known.toml"
        ).returncode
        == 0
    )
    newer = sweep(SELECTION, "--strict-known", "--known", tmp_path / "known.toml")
    assert newer.returncode == 1 and "fixed" in newer.stdout
    forward, back = cli("diff", whole.out, newer.out), cli("diff", newer.out, whole.out)
    assert (forward.returncode, back.returncode) == (0, 1)
    assert "fixed: 2" in forward.stdout and "newly broken: 2" in back.stdout

    def edited(section, key, value):
        copy = shutil.copytree(two, tmp_path / key)
        document = json.loads((copy / "report.json").read_text())
        document[section][key] = value
        (copy / "report.json").write_text(json.dumps(document))
        return copy

    refusals = {
        "missing shard 2/2": [one],
        "repeated shard 1/2": [one, one, two],
        "different toolchains": [one, edited("toolchain", "identity", "0" * 64)],
        "different seeds": [one, edited("run", "seed", 1)],
        "different suites": [one, edited("run", "fingerprint", "other")],
        "interrupted": [one, edited("run", "complete", False)],
    }
    for said, folders in refusals.items():
        done = cli("merge", *folders, "--out", tmp_path / "refused")
        assert done.returncode == 3 and said in done.stderr


def test_a_night_goes_red_on_a_new_fault_and_names_the_release(pytestconfig, tmp_path):
    (tmp_path / "suite.toml").write_text('[[grid]]\nop = "max"\nshape = "17"\n')
    (tmp_path / "known.toml").write_text("known = []\n")  # the project's own names this fault

    def night(release):
        settings = {
            "IREE": release,
            "SUITE": tmp_path / "suite.toml",
            "KNOWN": tmp_path / "known.toml",
            "NIGHT": tmp_path,
            "SHARDS": 2,
        }
        command = [
            "make",
            "nightly",
            f"VENV={sys.prefix}",
            "READY=",
            *(f"{k}={v}" for k, v in settings.items()),
        ]
        env = {
            name: value for name, value in os.environ.items() if name not in ("LAST", "MAKEFLAGS")
        }
        done = subprocess.run(
            command, cwd=pytestconfig.rootpath, env=env, capture_output=True, text=True
        )
        assert (tmp_path / "report/summary.md").exists(), done.stderr
        return done.returncode, (tmp_path / "report/summary.md").read_text()

    code, summary = night("3.13.0")
    assert code == 0 and "no earlier night" in summary
    code, summary = night("3.12.0")
    assert code != 0
    assert "stuck at -0.0" in summary.partition("## New")[2]
    assert "newly broken: 1" in summary and "IREE 3.13.0 fixed it" in summary
    [line] = [line for line in summary.splitlines() if "IREE 3.13.0 fixed it" in line]
    assert line.endswith("The guilty pass is `iree-convert-to-llvm`.")
    assert "\nreducecheck blame " in summary.partition("Run next:")[2]
    history = json.loads((tmp_path / "report/last-good.json").read_text())
    assert history["kernels"] == {"max.maximumf.f32.17.ax0": "3.13.0"}


@pytest.mark.parametrize(
    ("given", "chosen"), [("", "3.15.0rc20261202"), ("3.12.0", "3.12.0"), ("1\nx=y", None)]
)
def test_the_version_is_the_newest_whole_nightly_or_the_one_given(cli, tmp_path, given, chosen):
    wheels = [
        (p, v) for p in ("compiler", "runtime") for v in ("3.9.0rc20251101", "3.15.0rc20261202")
    ]
    for package, version in [*wheels, ("compiler", "3.15.0rc20261203")]:
        (tmp_path / f"iree_base_{package}-{version}-py3-none-any.whl").touch()
    done = cli("nightly", "version", "--find-links", tmp_path, "--", given)
    assert (done.returncode, done.stdout) == ((0, f"{chosen}\n") if chosen else (2, ""))
