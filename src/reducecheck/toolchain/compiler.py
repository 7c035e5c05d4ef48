"""iree-compile: its flags for a config, what it knows, and one compile."""

import contextlib
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from reducecheck.core.program import Config
from reducecheck.core.verdict import Status
from reducecheck.errors import BadInput
from reducecheck.resources import MLIR_CASES
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Fault, fault_of, unsupported
from reducecheck.toolchain.find import Toolchain

HOST_ARCH = {"arm64": "aarch64", "AMD64": "x86_64"}.get(platform.machine(), platform.machine())
_BACKEND = "--iree-hal-target-backends=llvm-cpu"
_CPU = "--iree-llvmcpu-target-cpu"
_PROBE_SECONDS = 120
KEEP_F64 = ("--iree-input-demote-f64-to-f32", "--iree-opt-demote-f64-to-f32")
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
_CONTROL = MLIR_CASES / "control.mlir"


@dataclass(frozen=True)
class Target:
    arch: str
    flags: tuple[str, ...]
    cpu: str = ""
    features: frozenset[str] = frozenset()


def _triple(arch: str) -> tuple[str, ...]:
    return () if arch == HOST_ARCH else (f"--iree-llvmcpu-target-triple={arch}-unknown-linux-gnu",)


@cache
def _describe(toolchain: Toolchain, arch: str, flags: tuple[str, ...]) -> Target | None:
    command = [str(toolchain.compiler), _BACKEND, *flags, "--compile-to=executable-sources"]
    finished = process.run([*command, _CONTROL], _PROBE_SECONDS)
    cpu = re.search(r'\bcpu = "([^"]*)"', finished.stdout)
    if not cpu or "not a recognized processor" in finished.stderr:
        return None
    listed = re.search(r'cpu_features = "([^"]*)"', finished.stdout)
    features = re.findall(r"\+([\w.-]+)", listed[1] if listed else "")
    return Target(arch, flags, cpu[1], frozenset(filter(_INSTRUCTIONS.match, features)))


def describe_host(toolchain: Toolchain) -> Target | None:
    return _describe(toolchain, HOST_ARCH, (f"{_CPU}=host", f"{_CPU}-features=host"))


def find_target(toolchain: Toolchain, name: str) -> Target | None:
    """None if this toolchain knows no such CPU."""
    if name in ("host", "generic"):
        return Target(HOST_ARCH, (f"{_CPU}={name}",))
    if name in _ARM:
        flags = (*_triple("aarch64"), f"{_CPU}=generic", *_ARM[name])
        return Target("aarch64", flags, features=frozenset({name.removeprefix("aarch64-")}))
    for arch in dict.fromkeys([HOST_ARCH, "x86_64", "aarch64", "riscv64"]):
        if target := _describe(toolchain, arch, (*_triple(arch), f"{_CPU}={name}")):
            return target
    return None


@cache
def known_flags(toolchain: Toolchain) -> frozenset[str]:
    listing = process.run([toolchain.compiler, "--help-hidden"], _PROBE_SECONDS).stdout
    return frozenset(re.findall(r"^\s+--?([\w.-]+)", listing, re.MULTILINE))


def _lacks(toolchain: Toolchain, flag: str) -> bool:
    known = known_flags(toolchain)  # empty if a wrapper does not pass the question on
    return bool(known) and flag.lstrip("-").partition("=")[0] not in known


def flags_for(toolchain: Toolchain, config: Config) -> list[str]:
    """Raises an `unsupported` fault if the toolchain lacks the CPU or a flag."""
    target = find_target(toolchain, config.target)
    if target is None:
        raise unsupported(f"this toolchain knows no CPU {config.target}")
    for flag in (*target.flags[2:], *config.flags):
        if _lacks(toolchain, flag):
            raise unsupported(f"this toolchain has no flag {flag.partition('=')[0]}")
    keep = [f"{flag}=false" for flag in KEEP_F64 if config.f64 and not _lacks(toolchain, flag)]
    return [_BACKEND, *target.flags, *keep, *config.flags]


def _invoke(
    toolchain: Toolchain,
    source: Path,
    flags: Sequence[str],
    out: Path,
    timeout: float,
    quick: bool = True,
) -> None:
    out.unlink(missing_ok=True)
    # Compiles run side by side, so each keeps to one thread.
    command = [
        str(toolchain.compiler),
        str(source),
        *flags,
        "--mlir-disable-threading",
        "-o",
        str(out),
    ]
    with process.scratch() as litter:  # a failed link leaves its objects behind
        env = {"TMPDIR": str(litter), **({"LLVM_DISABLE_SYMBOLIZATION": "1"} if quick else {})}
        finished = process.run(command, timeout, env=env)
    if finished.code != 0 or not out.is_file() or not out.stat().st_size:
        stderr = finished.stderr.replace(f"{source.parent}/", "").replace(f"{litter}/", "")
        raise fault_of(replace(finished, stderr=stderr), "compile")


@cache
def _control_fault(toolchain: Toolchain, config: Config) -> Fault | None:
    with process.scratch() as folder:
        try:
            _invoke(
                toolchain, _CONTROL, flags_for(toolchain, config), folder / "m.vmfb", _PROBE_SECONDS
            )
        except Fault as fault:
            return fault
    return None


def compile_file(
    toolchain: Toolchain, source: Path, config: Config, out: Path, timeout: float,
    extra: Sequence[str] = (), quick: bool = False,
) -> None:  # fmt: skip
    """Writes `out`, or raises a Fault. With `quick`, a crash's stack is left without names."""
    try:
        _invoke(toolchain, source, [*flags_for(toolchain, config), *extra], out, timeout, quick)
    except Fault as fault:
        # If these flags stop even a trivial program, for want of a linker, say, it is no finding.
        if fault.status is Status.COMPILE_ERROR and (config.flags or config.target != "host"):
            control = _control_fault(toolchain, config)
            if control and not _control_fault(toolchain, Config()):
                reason = f"with these flags this toolchain compiles nothing: {control.gist}"
                raise unsupported(reason, stderr=control.stderr) from None
        raise


def dump(
    toolchain: Toolchain, source: Path, config: Config, into: Path, timeout: float
) -> list[Path]:
    """The dispatches' MLIR, LLVM IR and assembly, as far as the compile gets."""
    flags = [
        f"--iree-hal-dump-executable-{kind}-to={into}" for kind in ("sources", "intermediates")
    ]
    with contextlib.suppress(Fault):
        compile_file(toolchain, source, config, into / "case.vmfb", timeout, flags)
    # Old releases write LLVM IR only as bitcode.
    ir = sorted(into.glob("*.optimized.ll")) + sorted(into.glob("*.codegen.ll"))
    return [*sorted(into.glob("*.mlir")), *(ir or into.glob("*.optimized.bc")), *into.glob("*.s")]


def require_targets(toolchain: Toolchain, names: Sequence[str]) -> None:
    """Refuse a misspelt CPU, provided that the compiler can be asked about CPUs at all."""
    for name in names:
        if find_target(toolchain, name) is None and describe_host(toolchain):
            raise BadInput(
                f"unknown target {name!r}; valid: host, generic, {', '.join(_ARM)}, or a CPU that "
                f"the LLVM of IREE {toolchain.version} knows, such as x86-64-v3 or znver4"
            )
