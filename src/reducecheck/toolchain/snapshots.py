"""The IR as the compiler prints it before and after its passes."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from reducecheck.core.program import Program
from reducecheck.toolchain import process
from reducecheck.toolchain.compiler import flags_for, known_flags
from reducecheck.toolchain.find import Toolchain

_HEADER = re.compile(r"^// -----// IR Dump (Before|After) (.*) //----- //\n", re.MULTILINE)
_SCOPE = re.compile(r" \('[\w.]+' operation(?:: @(.*))?\)$")
# A header is `Class (name)` in older releases, and `Class: name{options}` in newer ones.
_NAMES = (
    re.compile(r"(.*?)( Failed)?: ([\w-]*)(?:\{.*)?"),
    re.compile(r"(.*?)( Failed)? \(([\w-]*)\)"),
    re.compile(r"(.*?)( Failed)?()"),
)
# Diagnostics go to the same stream. A module ends with its last line, or with its resources.
_END = re.compile(r"\n\}\) .*\n(?:\s*\{-#(?s:.*?)#-\}\n)?")


class Moment(Enum):
    BEFORE = auto()
    AFTER = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Snapshot:
    name: str  # of the pass, as on the command line; its class if it has no such name
    moment: Moment
    symbol: str  # of the op that the pass ran on, if that has a name
    mlir: str  # the whole module, in generic form; empty if its printing was cut short


def parse_snapshots(log: str) -> list[Snapshot]:
    _, *parts = _HEADER.split(log)
    snapshots = []
    for word, title, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        scope, end = _SCOPE.search(title), _END.search(text)
        title = title[: scope.start()] if scope else title
        named = next(filter(None, (spelling.fullmatch(title) for spelling in _NAMES)))
        moment = Moment.FAILED if named[2] else Moment[word.upper()]
        symbol, mlir = (scope and scope[1]) or "", text[: end.end()] if end else ""
        snapshots.append(Snapshot(named[3] or named[1], moment, symbol, mlir))
    return snapshots


def log_of(toolchain: Toolchain, program: Program, flags: Sequence[str], timeout: float) -> str:
    """Compile with more flags, and give all that the compiler prints, whatever comes of it."""
    with process.shell_safe_scratch() as folder, tempfile.TemporaryFile(dir=folder) as log:
        (folder / "case.mlir").write_text(program.mlir, encoding="utf-8")
        command = [str(toolchain.compiler), str(folder / "case.mlir"), "-o", str(folder / "out")]
        command += [*flags_for(toolchain, program.config), *flags, "--mlir-disable-threading"]
        env = {"TMPDIR": str(folder), "LLVM_DISABLE_SYMBOLIZATION": "1"}
        process.run(command, timeout, env=env, log=log)
        log.seek(0)
        return log.read().decode(errors="replace")


def snapshots_of(
    toolchain: Toolchain, program: Program, flags: Sequence[str], timeout: float
) -> list[Snapshot]:
    """`flags` choose the passes, as `--mlir-print-ir-after-all` does."""
    form = ["--mlir-print-op-generic", "--mlir-print-ir-module-scope"]
    # Aliases take time to find, but without them the data of resources is left out.
    form += [] if "dense_resource" in program.mlir else ["--mlir-print-local-scope"]
    return parse_snapshots(log_of(toolchain, program, [*form, *flags], timeout))


def headers_of(
    toolchain: Toolchain, program: Program, flags: Sequence[str], timeout: float
) -> list[Snapshot]:
    """Do the same for the names alone, with as little of the IR as the release can print."""
    brief = ["--mlir-print-local-scope", "--mlir-elide-elementsattrs-if-larger=1"]
    if "mlir-print-skip-regions" in known_flags(toolchain):
        brief.append("--mlir-print-skip-regions")
    return parse_snapshots(log_of(toolchain, program, [*brief, *flags], timeout))


def in_custom_form(toolchain: Toolchain, mlir: str, timeout: float) -> str:
    """Print a snapshot as people write MLIR, if the toolchain has an iree-opt that reads it."""
    with process.scratch() as folder:
        (folder / "in.mlir").write_text(mlir, encoding="utf-8")
        command = [str(toolchain.compiler.with_name("iree-opt")), "in.mlir", "-o", "out.mlir"]
        finished = process.run([*command, "--mlir-disable-threading"], timeout, folder)
        return (folder / "out.mlir").read_text(encoding="utf-8") if finished.code == 0 else mlir
