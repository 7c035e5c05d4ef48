"""The machine that we run on, and the failures that are its fault and not the compiler's."""

import platform
import re
import shutil
import tempfile
from pathlib import Path

from reducecheck.core.verdict import Stage
from reducecheck.errors import BrokenToolchain, CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.process import Finished

_CANNOT_START = (126, 127)  # what a shell or the dynamic loader exits with
_LEAST_FREE_BYTES = 2**24  # a tool that fails with less room than this gets the benefit of doubt
_EXHAUSTED = re.compile(r"No space left on device|Disk quota exceeded|Too many open files")
_BROKEN = {
    r"target backend (?:'llvm-cpu' )?not registered|line argument '--iree-llvmcpu-target-cpu=": (
        "iree-compile was built without the llvm-cpu back end"
    ),
    # 32256 and 32512 are the shell's 126 and 127, as wait() gives them.
    r"linker tool .* not found|command line returned exit code (?:32256|32512)": (
        "iree-compile cannot start its linker"
    ),
    r"(?:bytecode|Module \w+) version mismatch": "the runtime is not this compiler's",
}
_VECTOR_FEATURES = ("avx2", "avx512f", "avx512_bf16", "avx512_fp16", "asimd", "sve")


def raise_if_machine_at_fault(finished: Finished, stage: Stage) -> None:
    said = " ".join((finished.stderr or finished.stdout).split())
    full = shutil.disk_usage(process.scratch_root()).free < _LEAST_FREE_BYTES
    if (exhausted := _EXHAUSTED.search(said)) or full:
        cause = exhausted[0] if exhausted else "No space left on device"
        raise CannotCheck(f"cannot work in TMPDIR ({tempfile.gettempdir()}): {cause}")
    for evidence, cause in _BROKEN.items():
        if re.search(evidence, said):
            raise BrokenToolchain(f"the toolchain is broken: {cause}: {said[:300]}")
    if finished.code in _CANNOT_START:
        tool = "iree-compile" if stage is Stage.COMPILE else "iree-run-module"
        how = f"exit {finished.code} {said[:300]}".strip()
        raise BrokenToolchain(f"the toolchain is broken: {tool} cannot start: {how}")


def cpu_name() -> str:
    """Describe the CPU as the kernel sees it. LLVM's name for one CPU varies by release."""
    try:
        first = Path("/proc/cpuinfo").read_text(encoding="utf-8").partition("\n\n")[0]
    except OSError:
        return platform.machine()
    info = dict(re.findall(r"^(.*?)\s*: (.*)$", first, re.MULTILINE))
    features = info.get("flags", info.get("Features", "")).split()
    # Virtual machines give one model name to several generations.
    details = [f"{key} {info[key]}" for key in ("cpu family", "model", "CPU part") if key in info]
    details += [name for name in _VECTOR_FEATURES if name in features]
    return f"{info.get('model name', platform.machine())} ({', '.join(details)})"
