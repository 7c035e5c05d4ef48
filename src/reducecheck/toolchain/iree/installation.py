"""Finds an iree-compile and the runtime that belongs to it, and tells one build from another."""

import importlib.machinery
import importlib.metadata
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import banner_of
from reducecheck.toolchain.identity import head_of, identity_of
from reducecheck.toolchain.releases.install import NATIVE_COMPILER, NATIVE_RUNNER, install
from reducecheck.toolchain.releases.versions import (
    OLDEST,
    is_release,
    release_key,
    release_named,
    release_stated_in,
)


@dataclass(frozen=True)
class Bindings:
    """A Python, and the folder from which it can import `iree.runtime`."""

    python: Path
    packages: Path


@dataclass(frozen=True)
class Installation:
    spec: str  # a release, a folder as the user gave it, or empty for the installed IREE
    compiler: Path
    runner: Path
    bindings: Bindings | None
    banner: str  # what `iree-compile --version` prints
    release: str | None  # None for a source build
    links: tuple[str, ...] = ()  # where its wheels came from, if not from the index
    # Answers about a toolchain are cached by its value; this sets a rebuild apart from the last.
    build: str = ""
    source_commit: str | None = None  # of the checkout that a CMake build tree was made from
    device: str = ""

    @property
    def version(self) -> str:
        return self.release or f"source build {(self.commit or '')[:12]}".strip()

    @property
    def commit(self) -> str | None:
        found = re.search(r"@ ([0-9a-f]{7,40})\b", self.banner)
        return found[1] if found else self.source_commit

    @property
    def opt(self) -> Path:
        """Give the place of iree-opt, which an installation need not have."""
        return self.compiler.with_name("iree-opt")

    @classmethod
    def find(cls, spec: str | None, links: Sequence[str], build: str) -> Self:
        spec = spec and (release_named(spec) or spec)
        compiler, runner, packages, bindings = _tools(spec, links)
        banner = banner_of(compiler)
        release = (_packaged_release(packages) if packages else None) or release_stated_in(banner)
        commit = None if release else _source_commit(compiler)
        return cls(
            spec or "", compiler, runner, bindings, banner, release, tuple(links), build, commit
        )

    def identity(self) -> str | None:
        return self._identity

    @cached_property
    def _identity(self) -> str | None:
        extensions = _extensions(self.bindings.packages) if self.bindings else []
        return identity_of(self.compiler, self.runner, _linkers(self.compiler), extensions)


def _linkers(compiler: Path) -> list[Path]:
    """List where a wheel, an install tree and a build tree keep the linker of the kernels."""
    tools = compiler.resolve().parent
    return [compiler.with_name("iree-lld"), tools / "lld", tools.parent / "llvm-project/bin/lld"]


def _source_commit(compiler: Path) -> str | None:
    """Ask the checkout behind a CMake build tree, because a source build states no version."""
    cache = compiler.resolve().parent.parent / "CMakeCache.txt"
    settings = os.fsdecode(cache.read_bytes()) if cache.is_file() else ""
    for variable in ("IREE_SOURCE_DIR", "CMAKE_HOME_DIRECTORY"):
        if source := re.search(rf"^{variable}:\w+=([^\r\n]+)", settings, re.MULTILINE):
            head = process.run(["git", f"--git-dir={source[1]}/.git", "rev-parse", "HEAD"], 30)
            return head.stdout.strip() if head.code == 0 else None
    return None


def _extensions(packages: Path) -> list[Path]:
    return sorted((packages / "iree/_runtime_libs").glob("_runtime*.so"))


def _our_bindings(packages: Path) -> Bindings | None:
    """Return the runtime in `packages`, if it was built for the Python that we run on."""
    names = {f"_runtime{suffix}" for suffix in importlib.machinery.EXTENSION_SUFFIXES}
    usable = any(path.name in names for path in _extensions(packages))
    return Bindings(Path(sys.executable), packages) if usable else None


def _packaged_release(packages: Path) -> str | None:
    for info in packages.glob("iree*_compiler-*.dist-info"):
        if is_release(version := info.stem.partition("-")[2]):
            return version
    return None


def _packages_behind(script: Path, native: Path) -> Path | None:
    """If `script` launches the native tool of a wheel, return the folder of its packages."""
    if script.resolve() == (script.parent.parent / native).resolve():  # a link in our own cache
        return script.parent.parent
    if not re.search(rb"^from iree\.[\w.]+ import main$", head_of(script), re.MULTILINE):
        return None
    prefix = script.resolve().parent.parent
    folders = [*prefix.glob("lib/python*/site-packages"), prefix]
    return next((folder for folder in folders if (folder / native).exists()), None)


def _tool(folder: Path, native: Path) -> tuple[Path, Path | None]:
    """Find the executable, and the folder of packages that it came from, if any."""
    for place in ("", "bin", "tools"):
        path = folder / place / native.name
        if path.is_file():
            if not os.access(path, os.X_OK):
                raise CannotCheck(f"{path} is not executable")
            packages = _packages_behind(path, native)  # the native tool starts twice as fast
            return (packages / native, packages) if packages else (path, None)
    if (folder / native).is_file():
        return folder / native, folder
    raise BadInput(f"no {native.name} in {folder}, nor in its bin/ or tools/")


def _wheel_bindings(packages: Path | None) -> Bindings | None:
    """Only a wheel's bindings are used: those of a build tree may be left from an older build."""
    if not packages:
        return None
    python = packages.parent.parent.parent / "bin/python"
    own = packages.name == "site-packages" and python.exists()
    return Bindings(python, packages) if own else _our_bindings(packages)


def _installed(package: str) -> Path:
    try:
        return Path(str(importlib.metadata.distribution(package).locate_file("")))
    except importlib.metadata.PackageNotFoundError:
        raise CannotCheck(f"{package} is not installed; install it, or pass --iree") from None


def _tools(
    spec: str | None, links: Sequence[str]
) -> tuple[Path, Path, Path | None, Bindings | None]:
    """Give the compiler, the runner, the compiler's folder of packages, and the bindings."""
    if spec and not is_release(spec):
        folder = Path(spec).expanduser().absolute()
        if not folder.is_dir():
            raise BadInput(
                f"bad --iree {spec!r}; valid: a release such as 3.12.0 or 20240621.931, or a folder"
            )
        compiler, packages = _tool(folder, NATIVE_COMPILER)
        runner, runtime = _tool(folder, NATIVE_RUNNER)
        return compiler, runner, packages, _wheel_bindings(runtime)
    if spec and release_key(spec) < release_key(OLDEST):
        raise BadInput(f"release {spec} is too old; valid: {OLDEST} and later")
    packages = install(spec, links) if spec else _installed("iree-base-compiler")
    runtime = packages if spec else _installed("iree-base-runtime")
    return packages / NATIVE_COMPILER, runtime / NATIVE_RUNNER, packages, _our_bindings(runtime)
