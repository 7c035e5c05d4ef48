"""Installs published releases into the user's cache.

An entry is built beside its final place and renamed into it under a lock, so it is whole or absent.
"""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import platformdirs
import uv
from filelock import FileLock
from packaging.version import Version

from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.releases.published import index_environment
from reducecheck.toolchain.releases.versions import (
    LINKS_LIMIT,
    NIGHTLY_LINKS,
    is_dated,
    is_nightly,
    is_release,
    packages,
    release_key,
)

NATIVE_COMPILER = Path("iree/compiler/_mlir_libs/iree-compile")
NATIVE_RUNNER = Path("iree/_runtime_libs/iree-run-module")
# If a release has no wheel for our Python, another Python's wheel has the same native tools.
_OTHER_PYTHONS = ("3.11", "3.12")


def cache_folder() -> Path:
    chosen = os.environ.get("REDUCECHECK_CACHE")
    return Path(chosen or platformdirs.user_cache_dir("reducecheck")).absolute() / "toolchains"


def _requirements(release: str) -> tuple[str, str]:
    compiler, runtime = packages(release)
    version = Version(release)
    # A patch release of the compiler may come without one of the runtime.
    patched = not is_dated(release) and not is_nightly(release) and version.micro > 0
    wanted = f">={version.major}.{version.minor},<={release}" if patched else f"=={release}"
    return f"{compiler}=={release}", runtime + wanted


def not_published(release: str) -> BadInput:
    hint = LINKS_LIMIT if is_nightly(release) else "`reducecheck toolchains --published` lists them"
    return BadInput(f"IREE {release} is not published; {hint}")


def _uv_install(folder: Path, release: str, links: Sequence[str], arguments: list[str]) -> None:
    links = links or ([NIGHTLY_LINKS] if is_nightly(release) else [])
    command = [
        uv.find_uv_bin(),
        "pip",
        "install",
        "--quiet",
        "--color=never",
        "--target",
        str(folder),
    ]
    command += ["--python", sys.executable, "--only-binary=:all:", *arguments]
    command += [f"--find-links={link}" for link in links]
    failures = []
    for other in ([], *(["--no-deps", f"--python-version={v}"] for v in _OTHER_PYTHONS)):
        finished = process.run(
            list(dict.fromkeys(command + other)), timeout=1800, env=index_environment()
        )
        if finished.code == 0:
            _link_tools(folder)
            return
        failures.append(" ".join(finished.stderr.split()))
        if "No solution found" not in finished.stderr or "no version of" in failures[0]:
            break
    if "no version of" in failures[0]:
        raise not_published(release)
    raise CannotCheck(f"cannot install IREE {release}: {failures[0][:600]}")


def _link_tools(entry: Path) -> None:
    """Replace the scripts in the entry's bin/ with links to its native tools.

    The scripts that uv writes there start our own Python, which imports our own IREE.
    """
    folder = entry / "bin"
    folder.mkdir(exist_ok=True)
    for script in folder.iterdir():
        if not script.is_symlink() and not script.is_dir():
            script.unlink(missing_ok=True)
    for native in (NATIVE_COMPILER, NATIVE_RUNNER):
        for tool in (entry / native.parent).glob("iree-*"):
            with contextlib.suppress(FileExistsError):
                (folder / tool.name).symlink_to(".." / tool.relative_to(entry))


def cached_entry(
    name: str, title: str, needs: Sequence[Path], build: Callable[[Path], None]
) -> Path:
    """Give a folder of the cache that has the files in `needs`, and build it if it does not."""
    folder = cache_folder() / name
    if all((folder / need).exists() for need in needs):
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / f".{name}.lock"):
            if all((folder / need).exists() for need in needs):
                return folder
            partial = folder.with_name(f".{name}.partial")
            for stale in (partial, folder):
                shutil.rmtree(stale, ignore_errors=True)
            print(f"Installing {title} into {folder.parent}", file=sys.stderr)
            try:
                build(partial)
                if missing := [need.name for need in needs if not (partial / need).exists()]:
                    raise CannotCheck(f"the packages of {title} hold no {missing[0]}")
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise CannotCheck(f"cannot install {title}: {error}") from error
    return folder


def install(release: str, links: Sequence[str] = ()) -> Path:
    """Install a release unless it is cached, and return the folder that holds its packages."""
    cached()  # which repairs the entries of earlier versions
    # Each worker imports ml_dtypes through iree.runtime, and 0.7.0 takes a second over that.
    beside = ["numpy<2"] if is_dated(release) else ["numpy", "ml_dtypes!=0.7.0"]
    wanted = [*_requirements(release), *beside]
    return cached_entry(
        release,
        f"IREE {release}",
        [NATIVE_COMPILER, NATIVE_RUNNER],
        lambda into: _uv_install(into, release, links, wanted),
    )


def install_aarch64_runner(release: str, links: Sequence[str] = ()) -> Path:
    wanted = [_requirements(release)[1], "--no-deps", "--python-platform=aarch64-manylinux_2_34"]
    folder = cached_entry(
        f"{release}-aarch64",
        f"IREE {release}-aarch64",
        [NATIVE_RUNNER],
        lambda into: _uv_install(into, release, links, wanted),
    )
    return folder / NATIVE_RUNNER


def cached() -> list[Path]:
    """List the entries, oldest first, and repair those whose bin/ still holds uv's scripts."""

    def release(entry: Path) -> str:
        return entry.name.removesuffix("-aarch64")

    entries = [entry for entry in cache_folder().glob("*") if is_release(release(entry))]
    for entry in entries:
        if not (entry / "bin" / NATIVE_RUNNER.name).is_symlink():
            try:
                _link_tools(entry)
            except OSError as error:
                print(f"Do not use {entry}/bin, which runs another IREE: {error}", file=sys.stderr)
    return sorted(entries, key=lambda entry: (release_key(release(entry)), entry.name))


def remove(entry: Path) -> None:
    with FileLock(entry.parent / f".{entry.name}.lock"):
        doomed = entry.with_name(f".{entry.name}.partial")
        shutil.rmtree(doomed, ignore_errors=True)
        entry.rename(doomed)
        shutil.rmtree(doomed)
