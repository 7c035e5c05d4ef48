"""The passes of LLVM inside iree-compile, as `--opt-bisect-limit` numbers them."""

import re
from dataclasses import dataclass, replace

from reducecheck.core.program import Config, Program
from reducecheck.toolchain import process
from reducecheck.toolchain.compiler import dump
from reducecheck.toolchain.find import Toolchain
from reducecheck.toolchain.snapshots import log_of

_RUNNING = re.compile(r"^BISECT: running pass \((\d+)\) (.*?) on (.*)", re.MULTILINE)
_EVERY_PASS = 2**30
_CPU = re.compile(r'\bcpu = "[^"]*", cpu_features = "[^"]*"')


@dataclass(frozen=True)
class LlvmPass:
    """One run of a pass that LLVM can do without."""

    title: str
    unit: str  # the function, loop or module that it ran on


def limited(config: Config, passes: int) -> Config:
    """Have LLVM skip all but its first passes, as far as it can."""
    return replace(config, flags=(*config.flags, f"--opt-bisect-limit={passes}"))


def optional_passes(toolchain: Toolchain, program: Program, timeout: float) -> list[LlvmPass]:
    log = log_of(toolchain, program, [f"--opt-bisect-limit={_EVERY_PASS}"], timeout)
    return [LlvmPass(title, unit) for _, title, unit in _RUNNING.findall(log)]


def command_line_name(toolchain: Toolchain, program: Program, run: LlvmPass, timeout: float) -> str:
    """The back end gives its passes titles, and their names only where it prints their IR."""
    function = re.fullmatch(r"function \((.*)\)", run.unit)
    if not function:
        return run.title
    flags = ["--print-after-all", f"--filter-print-funcs={function[1]}"]
    header = rf"IR Dump After {re.escape(run.title)} \(([\w-]+)\)"
    found = re.search(header, log_of(toolchain, program, flags, timeout))
    return found[1] if found else run.title


def code_of(toolchain: Toolchain, program: Program, timeout: float) -> dict[str, str]:
    """The optimised LLVM IR and the assembly, by suffix. Old releases write no IR as text."""
    with process.scratch() as folder:
        (folder / "case.mlir").write_text(program.mlir, encoding="utf-8")
        (folder / "dumps").mkdir()
        files = dump(toolchain, folder / "case.mlir", program.config, folder / "dumps", timeout)
        return {
            suffix: "".join(
                file.read_text(encoding="utf-8", errors="replace").replace(f"{folder}/", "")
                for file in files
                if file.name.endswith(suffix)
            )
            for suffix in (".optimized.ll", ".s")
        }


def for_generic_cpu(mlir: str) -> str:
    """Retarget executables that are in the LLVM dialect, so that other instructions are chosen."""
    return _CPU.sub('cpu = "generic", cpu_features = ""', mlir)
