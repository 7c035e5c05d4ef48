"""Knows where upstream's code runs: on this CPU, or with scalable vectors under qemu."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reducecheck.core.program import Config
from reducecheck.core.verdict import Stage
from reducecheck.errors import BadInput
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import unsupported
from reducecheck.toolchain.interface import Targets
from reducecheck.toolchain.upstream.compiler import ENTRY
from reducecheck.toolchain.upstream.tools import DIAGNOSTICS, MlirTools

_WIDTHS = (128, 256, 512)  # bits in a vector register; a name without one has the first
_SCALABLE = re.compile(r"vector<[^>]*\[")


@dataclass(frozen=True)
class _Architecture:
    name: str
    debian: str  # its name in Debian's packages
    llc: tuple[str, ...]
    cpu: str  # for qemu, with a place for the width in bits and for that in bytes
    loader: str


_ARCHITECTURES = {
    "aarch64-sve": _Architecture(
        "aarch64", "arm64", ("-mattr=+sve",), "max,sve-default-vector-length={1}",
        "ld-linux-aarch64.so.1",
    ),
    "riscv64-rvv": _Architecture(
        "riscv64", "riscv64", ("-mattr=+m,+a,+f,+d,+c,+v", "-target-abi=lp64d"),
        "rv64,v=true,vext_spec=v1.0,vlen={0}", "ld-linux-riscv64-lp64d.so.1",
    ),
}  # fmt: skip
_EMULATED = {
    f"{name}{ending}": (architecture, width)
    for name, architecture in _ARCHITECTURES.items()
    for ending, width in (("", _WIDTHS[0]), *((str(width), width) for width in _WIDTHS))
}


class UpstreamTargets(Targets):
    def knows(self, target: str) -> bool:
        return target == "host" or target in _EMULATED

    def require(self, target: str) -> None:
        if not self.knows(target):
            raise BadInput(
                f"unknown target {target!r}; valid with --mlir: host, {', '.join(_EMULATED)}"
            )

    def portable(self, target: str) -> list[str]:
        return []

    def exact(self, target: str) -> str:
        return target

    def alternatives(self, config: Config) -> Iterator[tuple[str, Config]]:
        yield from ()


def _emulated(tools: MlirTools, source: Path, target: str, timeout: float) -> list[str]:
    """Link the module against the C library of another architecture, to run it under qemu."""
    (own, width), folder = _EMULATED[target], source.parent
    root, major = Path(f"/usr/{own.name}-linux-gnu"), tools.version.partition(".")[0]
    translate, llc, linker = map(tools.beside, ("mlir-translate", "llc", "ld.lld"))
    qemu = shutil.which(f"qemu-{own.name}")
    if not (translate and llc and linker and qemu and root.is_dir()):
        packages = f"qemu-user llvm-{major} lld libc6-{own.debian}-cross"
        raise unsupported(f"running {target} needs: sudo apt-get install {packages}", Stage.RUN)
    libraries = [str(root / "lib" / name) for name in ("libc.so.6", "libm.so.6", own.loader)]
    steps: list[list[str | Path]] = [
        [translate, "--mlir-to-llvmir", source, "-o", "module.ll"],
        [llc, "module.ll", f"-mtriple={own.name}-linux-gnu", *own.llc, "-O1", "-filetype=obj"],
        [linker, "module.o", *libraries, "-e", ENTRY, "--dynamic-linker", f"/lib/{own.loader}"],
    ]
    for step in steps:
        if (finished := process.run(step, timeout, folder, limited=True)).code != 0:
            fault = DIAGNOSTICS.fault_of(finished, Stage.COMPILE)
            # Not every scalable type has code on every CPU, and we chose the CPU.
            raise unsupported(
                f"{Path(step[0]).name} cannot take it: {fault.gist}", stderr=fault.stderr
            )
    return [qemu, "-cpu", own.cpu.format(width, width // 8), "-L", str(root), str(folder / "a.out")]


def server_command(tools: MlirTools, source: Path, target: str, timeout: float) -> list[str]:
    """Give the command that runs the server in `source`. Raises a Fault if there is none."""
    if target in _EMULATED:
        return _emulated(tools, source, target, timeout)
    if target != "host":
        raise unsupported(f"this toolchain has no target {target}")
    if _SCALABLE.search(source.read_text(encoding="utf-8")):
        raise unsupported("scalable vectors need --target aarch64-sve or riscv64-rvv", Stage.RUN)
    libraries = [f"--shared-libs={path}" for path in tools.libraries]
    return [
        str(tools.runner),
        str(source),
        "-O0",
        "-e",
        ENTRY,
        "--entry-point-result=void",
        *libraries,
    ]
