import json
import zipfile

import pytest
from bisect_helpers import AUGUST, F16_SOFTMAX, F32_SOFTMAX, JULY, MINUS_ZERO, RIGHT, WRONG
from packaging.tags import platform_tags

from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain.install import NATIVE_COMPILER, NATIVE_RUNNER, install
from reducecheck.toolchain.published import index_environment, published

NIGHTS = ["3.13.0rc20260901", "3.13.0rc20260902"]


def releases(cli, out, test, first, last, *more, env=None):
    done = cli(
        "bisect", "releases", test, "--from", first, "--to", last, "--out", out, *more, env=env
    )
    assert done.returncode == 0, done.stderr
    return done, json.loads((out / "bisect.json").read_text())


def test_the_minus_zero_fault_is_fixed_by_3_13(cli, tmp_path):
    done, report = releases(cli, tmp_path, MINUS_ZERO, WRONG, "3.14.0")
    assert (report["outcome"], report["direction"]) == ("found", "fixed")
    assert report["culprits"] == [RIGHT]
    old, new = report["commits"][WRONG], report["commits"][RIGHT]
    assert len(old) == len(new) == 40
    assert f"--from {old} --to {new}" in done.stdout


def test_f16_softmax_stops_linking_in_august_2024(cli, tmp_path):
    _, report = releases(cli, tmp_path, F16_SOFTMAX, JULY, "2.9.0")
    assert (report["direction"], report["culprits"]) == ("broke", [AUGUST])
    assert "fmaxf" in (tmp_path / "bisect.md").read_text()


@pytest.mark.slow
def test_all_prints_a_timeline(cli, tmp_path):
    done, report = releases(cli, tmp_path, F32_SOFTMAX, "20240621.931", AUGUST, "--all")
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
def test_nightlies_are_installed_from_find_links(cli, tmp_path):
    for night, release in zip(NIGHTS, (WRONG, RIGHT), strict=True):
        wheel(tmp_path, "iree_base_compiler", night, NATIVE_COMPILER, install(release))
        wheel(tmp_path, "iree_base_runtime", night, NATIVE_RUNNER, install(release))
    env = {"REDUCECHECK_CACHE": str(tmp_path / "cache")}
    _, report = releases(
        cli, tmp_path / "out", MINUS_ZERO, *NIGHTS, "--find-links", tmp_path, env=env
    )
    assert report["culprits"] == NIGHTS[1:]


def test_releases_are_in_true_order_across_the_renaming():
    listed = published(oldest=AUGUST, newest="3.0.0")
    assert listed == [AUGUST, "20241104.1068", "2.9.0", "3.0.0"]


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
def test_bad_ends_are_refused_in_one_line(cli, first, last, cause):
    done = cli("bisect", "releases", MINUS_ZERO, "--from", first, "--to", last)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr
