"""Describes this machine, and notices when it is the cause of a failure."""

import platform
import re
import shutil
import tempfile
from pathlib import Path

from reducecheck.errors import CannotCheck
from reducecheck.toolchain import process

HOST_ARCH = {"arm64": "aarch64", "AMD64": "x86_64"}.get(platform.machine(), platform.machine())
_LEAST_FREE_BYTES = 2**24  # a tool that fails with less room than this gets the benefit of doubt
_EXHAUSTED = re.compile(r"No space left on device|Disk quota exceeded|Too many open files")
_VECTOR_FEATURES = ("avx2", "avx512f", "avx512_bf16", "avx512_fp16", "asimd", "sve")


def require_room(said: str) -> None:
    """Raise CannotCheck if a tool that failed, and printed `said`, ran out of disk or files."""
    full = shutil.disk_usage(process.scratch_root()).free < _LEAST_FREE_BYTES
    if (exhausted := _EXHAUSTED.search(said)) or full:
        cause = exhausted[0] if exhausted else "No space left on device"
        raise CannotCheck(f"cannot work in TMPDIR ({tempfile.gettempdir()}): {cause}")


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
