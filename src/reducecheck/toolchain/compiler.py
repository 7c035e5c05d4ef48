"""iree-compile: its flags for a config, what it knows, and one compile."""

import contextlib
import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from reducecheck.core.program import Config
from reducecheck.core.verdict import Stage, Status
from reducecheck.errors import BadInput
from reducecheck.resources import MLIR_CASES
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import Fault, fault_of, unsupported
from reducecheck.toolchain.find import Toolchain
from reducecheck.toolchain.machine import raise_if_machine_at_fault
from reducecheck.toolchain.process import Finished

HOST_ARCH = {"arm64": "aarch64", "AMD64": "x86_64"}.get(platform.machine(), platform.machine())
# Two ways to ask for the CPU. The first is marked for removal, and old releases lack the second.
BACKEND_SPELLINGS = (
    ("--iree-hal-target-backends=llvm-cpu",),
    ("--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"),
)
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
# Words of MLIR's parser and verifier. A pass can use them too, so they prove nothing alone.
_SYNTAX = re.compile(
    r"expected|custom op|unknown|invalid|requires|not found|parse|must|regist", re.I
)
# With its heap in huge pages, the compiler gets through a batch about a seventh sooner.
_HUGE_PAGES = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=8388608"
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
    command = [str(toolchain.compiler), *backend_flags(toolchain), *flags, str(_CONTROL)]
    finished = process.run([*command, "--compile-to=executable-sources"], _PROBE_SECONDS)
    if finished.code:
        raise_if_machine_at_fault(finished, Stage.COMPILE)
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


def _name(flag: str) -> str:
    return flag.lstrip("-").partition("=")[0]


def _lacks(toolchain: Toolchain, flag: str) -> bool:
    known = known_flags(toolchain)  # empty if a wrapper does not pass the question on
    return bool(known) and _name(flag) not in known


def backend_flags(toolchain: Toolchain) -> tuple[str, ...]:
    old, new = BACKEND_SPELLINGS
    return new if _lacks(toolchain, old[0]) else old


def optional_flags(toolchain: Toolchain, config: Config, flags: Sequence[str]) -> list[str]:
    """Keep the flags that the toolchain is known to have, and that the config does not set."""
    usable = known_flags(toolchain) - set(map(_name, config.flags))
    return [flag for flag in flags if _name(flag) in usable]


def flags_for(toolchain: Toolchain, config: Config) -> list[str]:
    """Raises an `unsupported` fault if the toolchain lacks the CPU or a flag."""
    target = find_target(toolchain, config.target)
    if target is None:
        raise unsupported(f"this toolchain knows no CPU {config.target}")
    for flag in (*target.flags[2:], *config.flags):
        if _lacks(toolchain, flag):
            raise unsupported(f"this toolchain has no flag {flag.partition('=')[0]}")
    keep = [f"{flag}=false" for flag in KEEP_F64 if config.f64 and not _lacks(toolchain, flag)]
    # A user's own choice of back end or CPU stands: most options may be given only once.
    given = set(map(_name, config.flags))
    chosen = given & {_name(flag) for spelling in BACKEND_SPELLINGS for flag in spelling}
    ours = [*(() if chosen else backend_flags(toolchain)), *target.flags, *keep]
    return [*(flag for flag in ours if _name(flag) not in given), *config.flags]


def invoke(
    toolchain: Toolchain, source: Path, flags: Sequence[str], out: Path, timeout: float,
    quick: bool = True,
) -> Finished:  # fmt: skip
    """Run the compiler, whatever comes of it. With `quick`, a crash's stack has no names."""
    out.unlink(missing_ok=True)
    # Compiles run side by side, so each keeps to one thread.
    command = [str(toolchain.compiler), str(source), *flags, "--mlir-disable-threading"]
    with process.shell_safe_scratch() as litter:  # a failed link leaves its objects behind
        env = {"TMPDIR": str(litter), **({"LLVM_DISABLE_SYMBOLIZATION": "1"} if quick else {})}
        env["GLIBC_TUNABLES"] = os.environ.get("GLIBC_TUNABLES", _HUGE_PAGES)
        finished = process.run([*command, "-o", str(out)], timeout, env=env)
    stderr = finished.stderr.replace(f"{source.parent}/", "").replace(f"{litter}/", "")
    return replace(finished, stderr=stderr)


def _cannot_read(toolchain: Toolchain, source: Path, fault: Fault, timeout: float) -> bool:
    """Tell whether the compiler refused the text itself, before it ran its first pass."""
    located = re.search(rf"^{re.escape(source.name)}:[1-9]\d*:\d+: error: (.*)", fault.stderr, re.M)
    if fault.status is not Status.COMPILE_ERROR or not located or not _SYNTAX.search(located[1]):
        return False
    flags = [*backend_flags(toolchain), "--compile-to=input", "--mlir-print-ir-before-all"]
    flags += ["--mlir-elide-elementsattrs-if-larger=1", "--mlir-elide-resource-strings-if-larger=1"]
    flags = [flag for flag in flags if not _lacks(toolchain, flag)]
    with process.scratch() as folder:
        said = invoke(toolchain, source, flags, folder / "out.mlir", timeout).stderr
    return located[0] in said and "IR Dump Before" not in said


def compile_file(
    toolchain: Toolchain, source: Path, config: Config, out: Path, timeout: float,
    extra: Sequence[str] = (), quick: bool = False,
) -> None:  # fmt: skip
    """Write `out`, or raise a Fault. With `quick`, a crash's stack is left without names."""
    flags = [*flags_for(toolchain, config), *extra]
    finished = invoke(toolchain, source, flags, out, timeout, quick)
    if finished.code == 0 and out.is_file() and out.stat().st_size:
        return
    fault = fault_of(finished, Stage.COMPILE)
    if _cannot_read(toolchain, source, fault, timeout):
        reason = f"this toolchain cannot read the program's syntax: {fault.gist}"
        raise unsupported(reason, stderr=fault.stderr)
    raise fault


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
