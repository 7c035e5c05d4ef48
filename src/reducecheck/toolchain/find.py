"""From a SPEC to a toolchain: an iree-compile, and the runtime that belongs to it."""

import hashlib
import importlib.machinery
import importlib.metadata
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.install import NATIVE_COMPILER, NATIVE_RUNNER, install
from reducecheck.toolchain.versions import OLDEST, is_release, release_key


@dataclass(frozen=True)
class Bindings:
    """Where `iree.runtime` can be imported."""

    python: Path
    packages: Path


@dataclass(frozen=True)
class Toolchain:
    spec: str  # as the user gave it
    compiler: Path
    runner: Path
    bindings: Bindings | None
    banner: str  # what `iree-compile --version` prints
    release: str | None  # None for a source build
    links: tuple[str, ...] = ()  # where its wheels came from, if not from the index
    # Answers about a toolchain are cached by its value; this sets a rebuild apart from the last.
    build: str = ""

    @property
    def version(self) -> str:
        return self.release or f"source build {(self.commit or '')[:12]}".strip()

    @property
    def commit(self) -> str | None:
        found = re.search(r"@ ([0-9a-f]{7,40})\b", self.banner)
        return found[1] if found else None

    def identity(self) -> str | None:
        """A hash of the code itself, or None for a script, which could run anything.

        iree-compile is a stub whose bytes and version survive an LLVM cherry-pick unchanged.
        """
        if _is_script(self.compiler) or _is_script(self.runner):
            return None
        libraries = _libraries(self.compiler)
        if libraries is None:
            return None
        extensions = _extensions(self.bindings.packages) if self.bindings else []
        linker = self.compiler.with_name("iree-lld")
        digest = hashlib.sha256()
        for path in filter(
            Path.exists, [self.compiler, *libraries, linker, self.runner, *extensions]
        ):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024)


def _is_script(path: Path) -> bool:
    return not _head(path).startswith((b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"))


def _libraries(compiler: Path) -> list[Path] | None:
    listed = process.run(["ldd", compiler], timeout=30)
    if listed.code != 0:
        return sorted(compiler.parent.glob("*IREECompiler*")) or None
    paths = map(Path, re.findall(r"=> (/.*) \(0x", listed.stdout))
    return [path for path in paths if re.search("iree|mlir|llvm", path.name, re.IGNORECASE)]


def _extensions(packages: Path) -> list[Path]:
    return sorted((packages / "iree/_runtime_libs").glob("_runtime*.so"))


def _our_bindings(packages: Path) -> Bindings | None:
    """The runtime in `packages`, if it was built for the Python that we run on."""
    names = {f"_runtime{suffix}" for suffix in importlib.machinery.EXTENSION_SUFFIXES}
    usable = any(path.name in names for path in _extensions(packages))
    return Bindings(Path(sys.executable), packages) if usable else None


def _packaged_release(packages: Path) -> str | None:
    for info in packages.glob("iree*_compiler-*.dist-info"):
        if is_release(version := info.stem.partition("-")[2]):
            return version
    return None


def _packages_behind(script: Path, native: Path) -> Path | None:
    """If `script` is the console script of a wheel, the folder of that wheel's native tool."""
    if not re.search(rb"^from iree\.[\w.]+ import main$", _head(script), re.MULTILINE):
        return None
    prefix = script.resolve().parent.parent
    folders = [*prefix.glob("lib/python*/site-packages"), prefix]
    return next((folder for folder in folders if (folder / native).exists()), None)


def _tool(folder: Path, native: Path) -> tuple[Path, Path | None]:
    """The executable, and the folder of packages that it came from, if any."""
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


def _folder_bindings(folder: Path, runner: Path, packages: Path | None) -> Bindings | None:
    if packages:
        python = packages.parent.parent.parent / "bin/python"
        own = packages.name == "site-packages" and python.exists()
        return Bindings(python, packages) if own else _our_bindings(packages)
    if _is_script(runner):
        return None  # the wrapper is what the user wants to have run
    root = folder.parent if folder.name in ("tools", "bin") else folder
    trees = (root / "runtime/bindings/python", root / "python_packages/iree_runtime")
    return next(filter(None, map(_our_bindings, trees)), None)


def _installed(package: str) -> Path:
    try:
        return Path(str(importlib.metadata.distribution(package).locate_file("")))
    except importlib.metadata.PackageNotFoundError:
        raise CannotCheck(f"{package} is not installed; install it, or pass --iree") from None


def resolve(spec: str | None, links: Sequence[str] = (), build: str = "") -> Toolchain:
    """A release is installed on first use. A folder is looked at afresh on every call."""
    if spec and not is_release(spec):
        folder = Path(spec).expanduser().absolute()
        if not folder.is_dir():
            raise BadInput(
                f"bad --iree {spec!r}; valid: a release such as 3.12.0 or 20240621.931, or a folder"
            )
        compiler, packages = _tool(folder, NATIVE_COMPILER)
        runner, runtime = _tool(folder, NATIVE_RUNNER)
        bindings = _folder_bindings(folder, runner, runtime)
    else:
        if spec and release_key(spec) < release_key(OLDEST):
            raise BadInput(f"release {spec} is too old; valid: {OLDEST} and later")
        packages = install(spec, links) if spec else _installed("iree-base-compiler")
        runtime = packages if spec else _installed("iree-base-runtime")
        compiler, runner = packages / NATIVE_COMPILER, runtime / NATIVE_RUNNER
        bindings = _our_bindings(runtime)

    finished = process.run([compiler, "--version"], timeout=60)
    if finished.code != 0:
        how = finished.signal or ("no answer" if finished.code is None else f"exit {finished.code}")
        said = " ".join(finished.stderr.split())[:300]
        raise CannotCheck(f"the toolchain is broken: {compiler} --version: {how} {said}".strip())
    stated = re.search(r"IREE compiler version (\S+)", finished.stdout)
    release = _packaged_release(packages) if packages else None
    if not release and stated and is_release(stated[1]):
        release = stated[1]
    banner = finished.stdout.strip()
    return Toolchain(spec or "", compiler, runner, bindings, banner, release, tuple(links), build)
