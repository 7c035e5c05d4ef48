"""Runs iree-compile with the flags that a config stands for."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reducecheck.core.program import Config
from reducecheck.core.verdict import Stage, Status
from reducecheck.errors import BadInput
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Fault, unsupported
from reducecheck.toolchain.interface import Phase, Skip
from reducecheck.toolchain.iree.diagnostics import DIAGNOSTICS
from reducecheck.toolchain.iree.flags import (
    BACKEND_SPELLINGS,
    backend_flags,
    flag_name,
    known_flags,
    lacks,
)
from reducecheck.toolchain.iree.installation import Installation
from reducecheck.toolchain.iree.targets import BACKENDS, CONTROL, find_target
from reducecheck.toolchain.process import Finished

STAGES = {Phase.LINALG: "input", Phase.DISPATCHES: "flow", Phase.LLVM: "executable-targets"}
KEEP_F64 = ("--iree-input-demote-f64-to-f32", "--iree-opt-demote-f64-to-f32")
_SKIPS = {
    Skip.DEBUG_SYMBOLS: "--iree-llvmcpu-debug-symbols=false",
    # The commands of each call are recorded anew. That spares the compiler a global for each
    # function, whose optimisation is a sixth of a batch's time.
    Skip.HOST_OPTIMISATION: "--iree-hal-memoization=false",
    Skip.VERIFIER: "--verify=false",
}
_READ = ("IREE_", "LLVM_", "MLIR_")  # how the variables begin that the compiler may read
_OTHER_TOOLS = re.compile(r"link-embedded=(false|0)|link-static|linker-path|plugin")
_LINKED_FUNCTION = re.compile(r"\.o:\((\w+?)(?:\$async)?_dispatch")
# Words of MLIR's parser and verifier. A pass can use them too, so they prove nothing alone.
_SYNTAX = re.compile(
    r"expected|custom op|unknown|invalid|requires|not found|parse|must|regist", re.I
)
# With its heap in huge pages, the compiler gets through a batch about a seventh sooner.
_HUGE_PAGES = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=8388608"


def skipping_flags(iree: Installation, config: Config, skip: Skip) -> list[str]:
    """Give those flags for `skip` that the compiler is known to have and the config leaves open."""
    usable = known_flags(iree) - set(map(flag_name, config.flags))
    return [flag for work, flag in _SKIPS.items() if work in skip and flag_name(flag) in usable]


def flags_for(iree: Installation, config: Config) -> list[str]:
    """Give the flags of a config. Raises an `unsupported` fault for an unknown CPU or flag."""
    target = find_target(iree, config.target)
    if target is None:
        raise unsupported(f"this toolchain knows no CPU {config.target}")
    for flag in (*target.flags[2:], *config.flags):
        if lacks(iree, flag):
            raise unsupported(f"this toolchain has no flag {flag.partition('=')[0]}")
    keep = [f"{flag}=false" for flag in KEEP_F64 if config.f64 and not lacks(iree, flag)]
    # A user's own choice of back end or CPU stands: most options may be given only once.
    given = set(map(flag_name, config.flags))
    chosen = given & {flag_name(flag) for spelling in BACKEND_SPELLINGS for flag in spelling}
    backend = [f"{BACKENDS}={target.backend}"] if target.backend else backend_flags(iree)
    ours = [*(() if chosen else backend), *target.flags, *keep]
    return [*(flag for flag in ours if flag_name(flag) not in given), *config.flags]


def settings(iree: Installation, config: Config, skip: Skip) -> list[str] | None:
    """Give None if the compile runs a tool that is not part of the installation.

    A variable may name a linker, and the system's linker reads files that only it knows of.
    """
    flags = [*flags_for(iree, config), *skipping_flags(iree, config, skip)]
    variables = {name: value for name, value in os.environ.items() if name.startswith(_READ)}
    if any("LINKER" in name for name in variables) or any(map(_OTHER_TOOLS.search, flags)):
        return None
    return [*flags, *(f"{name}={variables[name]}" for name in sorted(variables))]


def _fails_alone(iree: Installation, config: Config, timeout: float) -> Fault | None:
    with process.scratch() as folder:
        try:
            compile_file(iree, CONTROL, config, folder / "control.vmfb", max(timeout, 60))
        except Fault as fault:
            return fault
    return None


def require_valid(iree: Installation, config: Config, timeout: float) -> None:
    """A flag that the compiler lacks, or with which it compiles nothing, is the user's mistake."""
    config = starting_at(config, Phase.SOURCE)
    fault = _fails_alone(iree, config, timeout) if config.flags else None
    if not fault or _fails_alone(iree, replace(config, flags=()), timeout):
        return
    each = ((flag, replace(config, flags=(flag,))) for flag in config.flags)
    named = next((flag for flag, own in each if _fails_alone(iree, own, timeout)), "")
    said = " ".join(fault.stderr.strip().partition("\n")[0].split())[:200] or fault.gist
    raise BadInput(
        f"bad flag {named or ' '.join(config.flags)}: IREE {iree.version} cannot compile even a "
        f"trivial program with it: {said}"
    )


def invoke(
    iree: Installation, source: Path, flags: Sequence[str], out: Path, timeout: float,
    quick: bool = True,
) -> Finished:  # fmt: skip
    """Run the compiler, whatever comes of it. With `quick`, a crash's stack has no names."""
    out.unlink(missing_ok=True)
    # Compiles run side by side, so each keeps to one thread.
    command = [str(iree.compiler), str(source), *flags, "--mlir-disable-threading"]
    with process.shell_safe_scratch() as litter:  # a failed link leaves its objects behind
        env = {"TMPDIR": str(litter), **({"LLVM_DISABLE_SYMBOLIZATION": "1"} if quick else {})}
        env["GLIBC_TUNABLES"] = os.environ.get("GLIBC_TUNABLES", _HUGE_PAGES)
        finished = process.run([*command, "-o", str(out)], timeout, env=env, limited=True)
    stderr = finished.stderr.replace(f"{source.parent}/", "").replace(f"{litter}/", "")
    return replace(finished, stderr=stderr)


def _cannot_read(iree: Installation, source: Path, fault: Fault, timeout: float) -> bool:
    """Tell whether the compiler refused the text itself, before it ran its first pass."""
    located = re.search(rf"^{re.escape(source.name)}:[1-9]\d*:\d+: error: (.*)", fault.stderr, re.M)
    if fault.status is not Status.COMPILE_ERROR or not located or not _SYNTAX.search(located[1]):
        return False
    flags = [*backend_flags(iree), "--compile-to=input", "--mlir-print-ir-before-all"]
    flags += ["--mlir-elide-elementsattrs-if-larger=1", "--mlir-elide-resource-strings-if-larger=1"]
    flags = [flag for flag in flags if not lacks(iree, flag)]
    with process.scratch() as folder:
        said = invoke(iree, source, flags, folder / "out.mlir", timeout).stderr
    return located[0] in said and "IR Dump Before" not in said


def compile_file(
    iree: Installation, source: Path, config: Config, out: Path, timeout: float,
    extra: Sequence[str] = (), quick: bool = True,
) -> None:  # fmt: skip
    """Write `out`, or raise a Fault. With `quick`, a crash's stack is left without names."""
    flags = [*flags_for(iree, config), *extra]
    finished = invoke(iree, source, flags, out, timeout, quick)
    if finished.code == 0 and out.is_file() and out.stat().st_size:
        return
    fault = DIAGNOSTICS.fault_of(finished, Stage.COMPILE)
    if _cannot_read(iree, source, fault, timeout):
        reason = f"this toolchain cannot read the program's syntax: {fault.gist}"
        raise unsupported(reason, stderr=fault.stderr)
    fault.functions = tuple(_LINKED_FUNCTION.findall(fault.stderr))
    raise fault


def lowered(
    iree: Installation, source: str | bytes, file: str, config: Config, flags: Sequence[str],
    timeout: float,
) -> str:  # fmt: skip
    """Compile with flags that make the output text, and give that text."""
    with process.scratch() as folder:
        path, out = folder / file, folder / "out.mlir"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(source.encode() if isinstance(source, str) else source)
        compile_file(iree, path, config, out, timeout, flags)
        return out.read_text("utf-8", "replace").replace(f'"{path}"', f'"{file}"')


def starting_at(config: Config, phase: Phase) -> Config:
    starts = {own: f"--compile-from={stage}" for own, stage in STAGES.items()}
    kept = [flag for flag in config.flags if flag != starts[Phase.DISPATCHES]]
    return replace(config, flags=(*kept, starts[phase]) if phase in starts else tuple(kept))
