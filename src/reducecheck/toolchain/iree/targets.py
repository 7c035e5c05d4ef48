"""Knows IREE's targets, and the changes of config that often avoid its faults."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from reducecheck.core.program import Config
from reducecheck.core.verdict import Stage
from reducecheck.errors import BadInput
from reducecheck.toolchain import process
from reducecheck.toolchain.interface import Targets
from reducecheck.toolchain.iree import vulkan
from reducecheck.toolchain.iree.diagnostics import DIAGNOSTICS
from reducecheck.toolchain.iree.flags import QUESTION_SECONDS, backend_flags, flag_name
from reducecheck.toolchain.iree.installation import Installation
from reducecheck.toolchain.machine import HOST_ARCH

_CPU = "--iree-llvmcpu-target-cpu"
BACKENDS, VULKAN = "--iree-hal-target-backends", "vulkan"
_ARM = {
    "aarch64-neon": (f"{_CPU}-features=+neon",),
    "aarch64-sve": (
        f"{_CPU}-features=+neon,+sve",
        "--iree-llvmcpu-enable-scalable-vectorization=true",
    ),
}
# Features that generated code can use. Others, such as sgx, do not keep a module from running.
_INSTRUCTIONS = re.compile(
    r"s?sse|avx|amx|fma|xop|f16c|bmi|lzcnt|popcnt|movbe|gfni|tbm|egpr|ndd"
    r"|sve|sme|neon|fullfp16|fp16fml|bf16|i8mm|dotprod|lse$|rcpc|cssc|mops"
)
# The smallest program that reaches code generation, for asking the compiler questions.
CONTROL = Path(__file__).parent / "templates/control.mlir"
_WORKAROUND_FLAGS = (
    "--iree-llvmcpu-vector-pproc-strategy=none",
    "--iree-llvmcpu-vector-pproc-strategy=peel",
    "--iree-llvmcpu-reassociate-fp-reductions=false",
    "--iree-llvmcpu-target-vector-width-in-bytes=4",
    "--iree-llvmcpu-link-embedded=false",
    "--iree-opt-level=O3",
)
_WORKAROUND_CPUS = ("generic", "x86-64-v3") if HOST_ARCH == "x86_64" else ("generic",)
_COMMON_CPUS = ("x86-64-v3", "x86-64-v4") if HOST_ARCH == "x86_64" else ()


@dataclass(frozen=True)
class Target:
    arch: str
    flags: tuple[str, ...]
    cpu: str = ""
    features: frozenset[str] = frozenset()
    backend: str = ""  # if it is not llvm-cpu
    lacking: frozenset[str] = frozenset()  # element types for which it has no code


def _triple(arch: str) -> tuple[str, ...]:
    return () if arch == HOST_ARCH else (f"--iree-llvmcpu-target-triple={arch}-unknown-linux-gnu",)


@cache
def _describe(iree: Installation, arch: str, flags: tuple[str, ...]) -> Target | None:
    command = [str(iree.compiler), *backend_flags(iree), *flags, str(CONTROL)]
    finished = process.run([*command, "--compile-to=preprocessing"], QUESTION_SECONDS)
    if finished.code:
        DIAGNOSTICS.raise_if_machine_at_fault(finished, Stage.COMPILE)
    cpu = re.search(r'\bcpu = "([^"]*)"', finished.stdout)
    if not cpu or "not a recognized processor" in finished.stderr:
        return None
    listed = re.search(r'cpu_features = "([^"]*)"', finished.stdout)
    features = re.findall(r"\+([\w.-]+)", listed[1] if listed else "")
    return Target(arch, flags, cpu[1], frozenset(filter(_INSTRUCTIONS.match, features)))


@cache
def _vulkan(iree: Installation, arch: str) -> Target | None:
    """The compiler emulates the narrow integers that a GPU lacks, but no floats."""
    flags = (f"--iree-vulkan-target={arch}",) * bool(arch)
    command = [str(iree.compiler), f"{BACKENDS}=vulkan-spirv", *flags, str(CONTROL)]
    finished = process.run([*command, "--compile-to=executable-sources"], QUESTION_SECONDS)
    if finished.code and arch:
        return None
    lacking = frozenset(
        f"f{n}" for n in (16, 64) if not re.search(f"(fp|Float){n}", finished.stdout)
    )
    return Target(VULKAN, flags, arch, backend="vulkan-spirv", lacking=lacking)


def describe_host(iree: Installation) -> Target | None:
    return _describe(iree, HOST_ARCH, (f"{_CPU}=host", f"{_CPU}-features=host"))


def find_target(iree: Installation, name: str) -> Target | None:
    """Give None if the compiler knows no such CPU."""
    if name in ("host", "generic"):
        return Target(HOST_ARCH, (f"{_CPU}={name}",))
    if name == "vmvx":
        return Target(HOST_ARCH, (), backend=name, lacking=frozenset(["f16", "bf16"]))
    if name.partition(":")[0] == VULKAN:
        return _vulkan(iree, name.partition(":")[2])
    if name in _ARM:
        flags = (*_triple("aarch64"), f"{_CPU}=generic", *_ARM[name])
        return Target("aarch64", flags, features=frozenset({name.removeprefix("aarch64-")}))
    for arch in dict.fromkeys([HOST_ARCH, "x86_64", "aarch64", "riscv64"]):
        if target := _describe(iree, arch, (*_triple(arch), f"{_CPU}={name}")):
            return target
    return None


@dataclass(frozen=True)
class IreeTargets(Targets):
    iree: Installation

    def knows(self, target: str) -> bool:
        return find_target(self.iree, target) is not None

    def require(self, target: str) -> None:
        """Refuse an unknown CPU, unless the compiler cannot be asked about CPUs at all."""
        if not self.knows(target) and describe_host(self.iree):
            raise BadInput(
                f"unknown target {target!r}; valid: host, generic, {', '.join(_ARM)}, vmvx, "
                f"vulkan, or a CPU or GPU that IREE {self.iree.version} knows, such as x86-64-v3, "
                "znver4 or vulkan:rdna3"
            )
        if target == VULKAN:
            vulkan.device_of(self.iree)

    def portable(self, target: str) -> list[str]:
        host = describe_host(self.iree) if target == "host" else None
        return [*_COMMON_CPUS, host.cpu, "generic"] if host and self.knows(host.cpu) else []

    def exact(self, target: str) -> str:
        """Name the host's CPU, unless the name implies features that were not detected here."""
        host = describe_host(self.iree) if target == "host" else None
        named = find_target(self.iree, host.cpu) if host else None
        return host.cpu if host and named and named.features <= host.features else target

    def alternatives(self, config: Config) -> Iterator[tuple[str, Config]]:
        if (target := find_target(self.iree, config.target)) and target.backend:
            yield f"{BACKENDS}=llvm-cpu", replace(config, target="host")
            return
        for flag in _WORKAROUND_FLAGS:
            if flag_name(flag) not in map(flag_name, config.flags):
                yield flag, replace(config, flags=(*config.flags, flag))
        for cpu in _WORKAROUND_CPUS:
            if cpu != config.target and not config.target.startswith("aarch64"):
                yield f"{_CPU}={cpu}", replace(config, target=cpu)
        if config.driver != Config.driver:
            yield f"--device={Config.driver}", replace(config, driver=Config.driver)
