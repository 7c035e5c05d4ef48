"""Finds and runs upstream's `mlir-opt` and its runner, in the folder that `--mlir` names."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Diagnostics, banner_of
from reducecheck.toolchain.process import Finished

RUNNERS = ("mlir-runner", "mlir-cpu-runner")  # it was renamed in LLVM 20
DIAGNOSTICS = Diagnostics(
    "mlir-opt", RUNNERS[0], lacks={r"Unknown command line argument '([^'=]+)": "has no flag {}"}
)


@dataclass(frozen=True)
class MlirTools:
    opt: Path
    runner: Path
    version: str

    @property
    def commit(self) -> None:
        """LLVM's tools do not state their commit."""

    def identity(self) -> None:
        """There is no hash of these tools, so a build that a kill interrupted is run again."""

    def lower(self, source: Path, pipeline: str, timeout: float) -> Finished:
        """Run a pipeline. The result is on stdout, as it is in a RUN line."""
        command: list[str | Path] = [self.opt, source, f"--pass-pipeline={pipeline}"]
        return process.run(command, timeout, env={"LLVM_DISABLE_SYMBOLIZATION": "1"})

    def run(self, lowered: Path, flags: Sequence[str], timeout: float) -> Finished:
        return process.run([self.runner, lowered, *flags], timeout)


def _tool(folder: Path, names: Sequence[str]) -> Path:
    paths = [path for n in names for place in ("", "bin") if (path := folder / place / n).is_file()]
    if not paths:
        raise BadInput(f"no {' or '.join(names)} in {folder}, nor in its bin/")
    # A build tree that has crossed the renaming keeps a stale runner under the other name.
    newest = max(paths, key=lambda path: path.stat().st_mtime)
    if not os.access(newest, os.X_OK):
        raise CannotCheck(f"{newest} is not executable")
    return newest


def _version(tool: Path) -> str:
    stated = re.search(r"LLVM version (\S+)", banner_of(tool))
    return stated[1] if stated else "(unknown)"


def find_mlir(spec: str) -> MlirTools:
    """Find the two tools in a folder, or in the bin/ of an LLVM build or install tree."""
    folder = Path(spec).expanduser().absolute()
    if not spec or not folder.is_dir():
        raise BadInput(f"bad --mlir {spec!r}; valid: a folder with mlir-opt and {RUNNERS[0]}")
    opt, runner = _tool(folder, ["mlir-opt"]), _tool(folder, RUNNERS)
    _version(runner)
    return MlirTools(opt, runner, _version(opt))
