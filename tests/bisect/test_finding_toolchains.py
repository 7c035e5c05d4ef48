import hashlib
import os
import shutil
import subprocess

import pytest
from bisect_helpers import BUNDLE, WRONG, Project, script

from reducecheck.errors import BadInput
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.releases.install import NATIVE_COMPILER, NATIVE_RUNNER, install
from reducecheck.toolchain.releases.versions import (
    parse_release,
    release_key,
    release_stated_in,
    within,
)


@pytest.fixture
def build_tree(tmp_path):
    """Laid out as CMake does it, with a real compiler and real Python bindings."""
    real, tree = resolve(None), tmp_path / "build"
    for folder in ("tools", "runtime/bindings", "llvm-project/bin"):
        (tree / folder).mkdir(parents=True)
    for tool in (real.compiler, real.runner):
        shutil.copy(tool, tree / "tools")
    for library in real.compiler.parent.glob("libIREECompiler*"):
        (tree / "tools" / library.name).symlink_to(library)
    (tree / "tools/iree-lld").symlink_to(real.compiler.with_name("iree-lld"))
    (tree / "runtime/bindings/python").symlink_to(real.bindings.packages)
    return tree


def test_a_build_tree_is_judged_by_its_runner_and_not_by_stale_bindings(build_tree, cli):
    shutil.copy(shutil.which("false"), build_tree / "tools/iree-run-module")
    assert resolve(str(build_tree)).bindings is None
    assert cli("bisect", "probe", BUNDLE, "--iree", build_tree).returncode in (125, 128)


def test_the_identity_of_a_build_tree_follows_its_linker(build_tree):
    (build_tree / "tools/iree-lld").unlink()
    linker = build_tree / "llvm-project/bin/lld"
    linker.write_text("one")
    before = resolve(str(build_tree)).identity()
    linker.write_text("another")
    assert before and resolve(str(build_tree)).identity() != before


@pytest.mark.slow
def test_the_identity_of_a_wheel_is_the_one_in_released_journals():
    assert resolve(WRONG).identity() == released_identity()


def released_identity():
    """The hash that the first release made of a wheel, spelt out."""
    compiler, runner = install(WRONG) / NATIVE_COMPILER, install(WRONG) / NATIVE_RUNNER
    files = [compiler, compiler.with_name("libIREECompiler.so"), compiler.with_name("iree-lld")]
    files += [runner, *sorted(runner.parent.glob("_runtime*.so"))]
    hashes = (hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(hashes)).hexdigest()


def test_a_source_build_takes_its_commit_from_its_checkout(tmp_path):
    source, tree = Project(tmp_path / "iree source"), tmp_path / "build"
    commit = source.commit("Start")
    for tool in ("iree-compile", "iree-run-module"):
        script(tree / "tools" / tool, "echo 'IREE compiler version (unknown)'")
    assert resolve(str(tree)).version == "source build"
    (tree / "CMakeCache.txt").write_text(f"//Computed\nIREE_SOURCE_DIR:STATIC={source.path}\n")
    for spec in (tree, tree / "tools"):
        found = resolve(str(spec))
        assert (found.commit, found.version) == (commit, f"source build {commit[:12]}")


def test_the_bin_folder_of_a_cached_release_runs_that_release(tmp_path, monkeypatch):
    real, entry = install(WRONG), tmp_path / "toolchains" / WRONG
    for name in ("iree-compile", "iree-run-module", "iree-import-onnx"):
        script(entry / "bin" / name, "echo another IREE")  # as the first release left them
    (entry / "iree").symlink_to(real / "iree")
    monkeypatch.setenv("REDUCECHECK_CACHE", str(tmp_path))
    assert install(WRONG) == entry
    said = subprocess.check_output(
        ["iree-compile", "--version"], env={**os.environ, "PATH": str(entry / "bin")}, text=True
    )
    assert f"version {WRONG}" in said
    assert (entry / "bin/iree-run-module").samefile(real / NATIVE_RUNNER)
    assert not (entry / "bin/iree-import-onnx").exists()
    assert resolve(str(real / "bin")).release == resolve(str(real)).release == WRONG


def test_a_release_may_be_typed_as_its_tag(tmp_path, monkeypatch):
    assert resolve(f"v{WRONG}") == resolve(WRONG)
    tags = ["V3.12.0 ", "iree-3.13.0rc20260901", "candidate-20240621.931"]
    assert [parse_release(tag) for tag in tags] == [WRONG, "3.13.0rc20260901", "20240621.931"]
    monkeypatch.chdir(tmp_path)
    (tmp_path / f"v{WRONG}").mkdir()
    with pytest.raises(BadInput, match="no iree-compile"):
        resolve(f"v{WRONG}")


def test_a_stable_release_is_as_old_as_the_nightly_that_it_states():
    for toolchain in (resolve(WRONG), resolve("3.13.0")):
        assert release_key(release_stated_in(toolchain.banner)) == release_key(toolchain.release)
    nights = ["3.10.0rc20260106", "3.10.0rc20260107", "3.10.0rc20260108"]
    assert [within(night, since="3.10.0") for night in nights] == [False, True, True]
    assert [within(night, before="v3.10.0") for night in nights] == [True, False, False]
    assert within("99.0.0rc20990101", since="99.0.0", before="99.0.0")  # its date is not known
