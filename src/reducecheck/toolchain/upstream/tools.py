"""Finds `mlir-opt` and its runner, runs them, and asks them what they know."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Self

from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Diagnostics, banner_of
from reducecheck.toolchain.identity import identity_of
from reducecheck.toolchain.interface import SOURCE_NAME
from reducecheck.toolchain.process import Finished
from reducecheck.toolchain.releases.install import cached_entry

RUNNERS = ("mlir-runner", "mlir-cpu-runner")  # it was renamed in LLVM 20
NO_ALIASES = "--mlir-print-local-scope"
GENERIC = ("--mlir-print-op-generic", NO_ALIASES)
OLDEST = 19
DIAGNOSTICS = Diagnostics(
    "mlir-opt",
    RUNNERS[0],
    lacks={
        r"Unknown command line argument '([^'=]+)": "has no flag {}",
        r"'([\w-]+)' does not refer to a registered pass": "has no pass {}",
        r"Symbols not found: \[ (\w+)": "has no runtime library with {}",
        r"Dialect `(\w+)' not found": "has no dialect {}",
    },
)
# Every new buffer is filled with 0x5A, so that a read of uninitialised memory shows in each run.
FILLED_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0"}
_QUESTION_SECONDS = 60
_INSTALLERS = ("micromamba", "mamba", "conda")


@dataclass(frozen=True)
class MlirTools:
    spec: str  # a major version, or a folder as the user gave it
    opt: Path
    runner: Path
    banner: str
    release: str | None  # None for a build from source
    build: str = ""  # answers about the tools are cached by their value; this sets a rebuild apart

    @classmethod
    def find(cls, spec: str, build: str = "") -> Self:
        """Find the tools in a folder, in the bin/ of an LLVM tree, or of a version to install."""
        major = version_named(spec)
        folder = _installed(major) if major else Path(spec).expanduser().absolute()
        if not spec or not folder.is_dir():
            raise BadInput(
                f"bad --mlir {spec!r}; valid: a version such as 22, or a folder with mlir-opt and "
                f"{RUNNERS[0]}"
            )
        opt, runner = _tool(folder, ["mlir-opt"]), _tool(folder, RUNNERS)
        banner_of(runner)
        banner = banner_of(opt)
        stated = re.search(r"LLVM version ([\d.]+)\s", banner + "\n")
        built = (opt.resolve().parent.parent / "CMakeCache.txt").exists()
        return cls(spec, opt, runner, banner, stated[1] if stated and not built else None, build)

    @property
    def version(self) -> str:
        stated = re.search(r"LLVM version (\S+)", self.banner)
        return stated[1] if stated else "(unknown)"

    @property
    def commit(self) -> None:
        """LLVM's tools do not state their commit."""

    def identity(self) -> str | None:
        return self._identity

    @cached_property
    def _identity(self) -> str | None:
        return identity_of(self.opt, self.runner)

    def beside(self, name: str) -> Path | None:
        """Find another of LLVM's tools: of this build, of its version, or else on PATH."""
        places = (self.opt.with_name(name), f"{name}-{self.version.partition('.')[0]}", name)
        return next((Path(found) for place in places if (found := shutil.which(place))), None)

    @property
    def libraries(self) -> list[Path]:
        """The runner's support library, which has the conversions of bf16, if it was built."""
        prefix = self.runner.resolve().parent.parent
        return sorted(prefix.glob("lib/libmlir_c_runner_utils.so*"))[:1]

    def optimise(self, text: str | bytes, flags: Sequence[str], timeout: float) -> Finished:
        """Run mlir-opt on a text. Its whole output is in `stdout`, and all it said in `stderr`."""
        with process.scratch() as folder, (folder / "log").open("w+b") as log:
            (folder / SOURCE_NAME).write_bytes(text.encode() if isinstance(text, str) else text)
            command = [str(self.opt), SOURCE_NAME, *flags, "--mlir-disable-threading"]
            env = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
            with (folder / "out").open("w+b") as out:
                finished = process.run(command, timeout, folder, env, log, out, limited=True)
            out_text, said = ((folder / n).read_text("utf-8", "replace") for n in ("out", "log"))
            return replace(finished, stdout=out_text, stderr=said or finished.stderr)

    def run(self, lowered: Path, flags: Sequence[str], timeout: float) -> Finished:
        return process.run([self.runner, lowered, *flags], timeout, env=FILLED_HEAP)


@cache
def known_options(tools: MlirTools) -> frozenset[str]:
    """List the names of mlir-opt's flags and passes."""
    listing = process.run([tools.opt, "--help-hidden"], _QUESTION_SECONDS).stdout
    return frozenset(re.findall(r"^\s+--?([\w.-]+)", listing, re.MULTILINE))


@cache
def parses(tools: MlirTools, text: str) -> bool:
    return tools.optimise(text, [], _QUESTION_SECONDS).code == 0


def version_named(spec: str) -> int | None:
    """Read a spec such as 22, 21.1.8 or llvm-20, unless a folder has that name."""
    found = re.fullmatch(r"(?:llvm-?|mlir-?|v)?(\d{1,3})(?:\.\d+){0,2}", spec.strip().lower())
    return int(found[1]) if found and not Path(spec).is_dir() else None


def _tool(folder: Path, names: Sequence[str]) -> Path:
    paths = [path for n in names for place in ("", "bin") if (path := folder / place / n).is_file()]
    if not paths:
        raise BadInput(
            f"no {' or '.join(names)} in {folder}, nor in its bin/; build that target, or pass a "
            "version such as --mlir 22"
        )
    # A build tree that has crossed the renaming keeps a stale runner under the other name.
    newest = max(paths, key=lambda path: path.stat().st_mtime)
    if not os.access(newest, os.X_OK):
        raise CannotCheck(f"{newest} is not executable")
    return newest


def _installed(major: int) -> Path:
    """Give the prefix of a version: the distribution's, or else conda-forge's in our cache."""
    if major < OLDEST:
        raise BadInput(f"MLIR {major} is too old; valid: {OLDEST} and later")
    if (system := Path(f"/usr/lib/llvm-{major}")).joinpath("bin/mlir-opt").exists():
        return system
    advice = f"run: sudo apt-get install mlir-{major}-tools"

    def create(prefix: Path) -> None:
        if not (installer := next(filter(shutil.which, _INSTALLERS), None)):
            raise CannotCheck(f"MLIR {major} is not installed; install micromamba, or {advice}")
        command = [installer, "create", "--quiet", "--yes", "--prefix", str(prefix)]
        wanted = ["--channel", "conda-forge", f"mlir={major}", f"llvm-tools={major}"]
        if (finished := process.run([*command, *wanted], 1800)).code != 0:
            said = " ".join((finished.stderr + finished.stdout).split())[-300:]
            raise CannotCheck(f"cannot install MLIR {major} from conda-forge ({said}); {advice}")

    return cached_entry(f"mlir-{major}", f"MLIR {major}", [Path("bin/mlir-opt")], create)
