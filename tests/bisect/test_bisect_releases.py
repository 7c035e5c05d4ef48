import json
import shutil
import zipfile
from pathlib import Path

import pytest
from bisect_helpers import (
    AUGUST,
    BUNDLE,
    F16_SOFTMAX,
    F32_SOFTMAX,
    JULY,
    MINUS_ZERO,
    RELEASED,
    RIGHT,
    WRONG,
)
from packaging.tags import platform_tags

from reducecheck.bisect.releases import releases_between
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain.releases import versions
from reducecheck.toolchain.releases.install import NATIVE_COMPILER, NATIVE_RUNNER, install
from reducecheck.toolchain.releases.published import index_environment, published
from reducecheck.toolchain.releases.source import iree_build_command

NIGHTS = ["3.13.0rc20260901", "3.13.0rc20260902"]


def releases(run, out, test, first, last, *more):
    done = run("bisect", "releases", test, "--from", first, "--to", last, "--out", out, *more)
    assert done.returncode == 0, done.stderr
    return done, json.loads((out / "bisect.json").read_text())


def test_the_minus_zero_fault_is_fixed_by_3_13(run, tmp_path):
    done, report = releases(run, tmp_path, BUNDLE, f"v{WRONG}", "3.14.0")
    assert (report["outcome"], report["direction"]) == ("found", "fixed")
    assert report["culprits"] == [RIGHT]
    old, new = report["commits"][WRONG], report["commits"][RIGHT]
    assert len(old) == len(new) == 40
    assert f"--from {old} --to {new}" in done.stdout
    assert "-DIREE_ENABLE_WERROR_FLAG=OFF" in done.stdout


def test_a_journal_of_the_first_release_resumes(run, tmp_path):
    shutil.copy(Path(__file__).with_name("journal-of-0.1.0.json"), tmp_path / "bisect-journal.json")
    (tmp_path / ".reducecheck-files").write_text("bisect-journal.json\n")
    done, report = releases(run, tmp_path, BUNDLE, WRONG, RIGHT)
    assert done.stderr == "Resuming after 2 finished steps.\n"
    assert report["culprits"] == [RIGHT]
    released = json.loads((RELEASED / "bisect/bisect.json").read_text())
    assert report.keys() >= released.keys()
    assert report["steps"][0].keys() >= released["steps"][0].keys()


def test_the_steps_of_another_device_are_not_resumed(run, tmp_path):
    shutil.copy(Path(__file__).with_name("journal-of-0.1.0.json"), tmp_path / "bisect-journal.json")
    (tmp_path / ".reducecheck-files").write_text("bisect-journal.json\n")
    done, report = releases(run, tmp_path, BUNDLE, WRONG, RIGHT, "--device", "local-task")
    assert "Resuming" not in done.stderr and report["culprits"] == [RIGHT]


def test_the_suggested_build_has_only_the_importers_that_the_test_needs():
    assert iree_build_command((BUNDLE / "case.mlir").read_text()).count("=OFF") == 4
    onnx = iree_build_command('%r = torch.operator "onnx.ReduceMax"(%x)')
    assert "-DIREE_INPUT_STABLEHLO=OFF -DIREE_INPUT_TORCH=ON -DIREE_INPUT_TOSA=OFF" in onnx


def test_f16_softmax_stops_linking_in_august_2024(run, tmp_path):
    _, report = releases(run, tmp_path, F16_SOFTMAX, JULY, "2.9.0")
    assert (report["direction"], report["culprits"]) == ("broke", [AUGUST])
    assert "fmaxf" in (tmp_path / "bisect.md").read_text()


@pytest.mark.slow
def test_all_prints_a_timeline(run, tmp_path):
    done, report = releases(run, tmp_path, F32_SOFTMAX, "20240621.931", AUGUST, "--all")
    assert [step["verdict"] for step in report["steps"]] == ["bad", "bad", "good"]
    assert report["changes"] == [{"direction": "fixed", "culprits": [AUGUST]}]
    assert "Timeline" in done.stdout


def wheel(folder, package, version, tool, target):
    """Stands in for a nightly: its tool runs a real release's."""
    with zipfile.ZipFile(folder / f"{package}-{version}-py3-none-any.whl", "w") as archive:
        script = zipfile.ZipInfo(str(tool))
        script.external_attr = 0o100755 << 16
        archive.writestr(script, f'#!/bin/sh\nexec "{target / tool}" "$@"\n')
        info = f"{package}-{version}.dist-info"
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"
        )
        archive.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr(f"{info}/RECORD", "")


@pytest.mark.slow
def test_nightlies_are_installed_from_find_links(run, tmp_path, monkeypatch):
    for night, release in zip(NIGHTS, (WRONG, RIGHT), strict=True):
        wheel(tmp_path, "iree_base_compiler", night, NATIVE_COMPILER, install(release))
        wheel(tmp_path, "iree_base_runtime", night, NATIVE_RUNNER, install(release))
    monkeypatch.setenv("REDUCECHECK_CACHE", str(tmp_path / "cache"))
    _, report = releases(run, tmp_path / "out", MINUS_ZERO, *NIGHTS, "--find-links", tmp_path)
    assert report["culprits"] == NIGHTS[1:]


def test_releases_are_in_true_order_across_the_renaming():
    listed = published(oldest=AUGUST, newest="3.0.0")
    assert listed == [AUGUST, "20241104.1068", "2.9.0", "3.0.0"]


def links(folder, *nights):
    for night in nights:
        for package in ("compiler", "runtime"):
            (folder / f"iree_base_{package}-{night}-py3-none-any.whl").touch()
    return [str(folder)]


@pytest.mark.parametrize("dated", [True, False], ids=["known date", "newer than reducecheck"])
def test_nightlies_tagged_after_a_release_was_cut_come_after_it(tmp_path, monkeypatch, dated):
    if not dated:
        monkeypatch.delitem(versions._NIGHTLY_DATES, RIGHT)
    before, same, after = (f"3.13.0rc202610{day}" for day in (15, 16, 17))
    listed = links(tmp_path, before, same, after)
    assert releases_between(before, after, listed) == ([before, same, RIGHT, after], "")
    assert releases_between(RIGHT, after, listed)[0] == [RIGHT, after]
    with pytest.raises(BadInput, match="must be older"):
        releases_between(after, RIGHT, listed)


def test_a_range_that_reaches_past_the_links_says_so(tmp_path):
    listed = links(tmp_path, *NIGHTS)
    found, note = releases_between(WRONG, RIGHT, listed)
    assert found == [WRONG, *NIGHTS, RIGHT]
    assert f"nothing older than {NIGHTS[0]}" in note and "900" in note
    with pytest.raises(BadInput, match="900"):
        releases_between("3.13.0rc20260801", RIGHT, listed)


def test_a_night_counts_only_if_both_wheels_suit_this_platform(tmp_path):
    here = next(platform_tags())
    wheels = [
        *((package, night, here) for package in ("compiler", "runtime") for night in NIGHTS),
        ("compiler", "3.13.0rc20260903", here),
        ("runtime", "3.13.0rc20260903", "win_amd64"),
    ]
    names = [f"iree_base_{name}-{night}-cp311-cp311-{tag}.whl" for name, night, tag in wheels]
    page = tmp_path / "links.html"
    page.write_text("".join(f'<a href="files/{name}#sha256=0">a wheel</a>' for name in names))
    assert published(True, [str(page)], WRONG, RIGHT) == [WRONG, *NIGHTS, RIGHT]
    with pytest.raises(BadInput, match="cannot read --find-links"):
        published(True, [str(tmp_path / "missing")])


def test_pips_index_is_used_unless_uv_has_its_own(tmp_path, monkeypatch):
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_CONFIG_FILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("PIP_INDEX_URL", tmp_path.as_uri())
    with pytest.raises(CannotCheck, match="cannot list"):
        published()
    monkeypatch.setenv("UV_DEFAULT_INDEX", tmp_path.as_uri())
    assert index_environment() == {}


@pytest.mark.parametrize(
    ("first", "last", "cause"), [("2.9.0", AUGUST, "older"), (WRONG, "3.12.9", "not published")]
)
def test_bad_ends_are_refused_in_one_line(run, first, last, cause):
    done = run("bisect", "releases", MINUS_ZERO, "--from", first, "--to", last)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr
