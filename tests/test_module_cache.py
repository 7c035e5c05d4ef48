"""A second sweep reuses compiled modules, and only where that cannot change a verdict."""

import os
from pathlib import Path

import pytest

import reducecheck
from reducecheck.toolchain.cache import LIMIT_VARIABLE, ModuleCache
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.iree import compiler

ONE = {"op": "sum", "dtype": "f32", "shape": "4", "static": True, "init": "identity", "jobs": 1}


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Sweeps with an empty cache, and counts the real compiles that each sweep makes."""
    monkeypatch.setenv("REDUCECHECK_CACHE", str(tmp_path))
    monkeypatch.delenv(LIMIT_VARIABLE, raising=False)
    made, real = [], compiler.compile_file
    monkeypatch.setattr(compiler, "compile_file", lambda *args: made.append(real(*args)))

    def count(**changes):
        made.clear()
        report = reducecheck.sweep(**ONE, pattern="normal", **changes)
        assert report.ok and report.checks
        return len(made)

    return count


@pytest.mark.thorough
def test_only_the_same_compile_is_reused(compiles, tmp_path, monkeypatch):
    assert [compiles(), compiles(seed=1), compiles(profile="O3"), compiles(cache=False)] == [
        1,
        0,
        1,
        1,
    ]
    for entry in (tmp_path / "modules").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert [compiles(), compiles()] == [1, 0]
    monkeypatch.setenv(LIMIT_VARIABLE, "0")
    assert compiles() == 1


def test_a_wrapper_and_a_flag_that_names_a_file_are_never_cached(wrapped, tmp_path):
    assert ModuleCache.of(resolve(str(wrapped()))) is None
    cache = ModuleCache(tmp_path, 1, Path(), "")
    flags = ["--iree-opt-level=O3", "--iree-hal-dump-executable-files-to=d", "--iree-x=spec.mlir"]
    assert [bool(cache.entry("", [flag])) for flag in flags] == [True, False, False]


def test_the_modules_that_were_used_longest_ago_make_room(tmp_path):
    for age, name in enumerate("abc"):
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (100 - age, 100 - age))
    ModuleCache(tmp_path, 25, Path(), "").trim()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
