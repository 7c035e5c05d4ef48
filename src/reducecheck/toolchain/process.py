"""Starts child processes that cannot outlive us, and makes scratch folders that do not either.

Each child leads a process group of its own, so that a wrapper script dies together with whatever it
started. A small shell, the reaper, is told which groups are alive. When our end of its pipe closes,
for whatever reason, SIGKILL included, it kills them and removes the scratch folder.
"""

import atexit
import contextlib
import fcntl
import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

from reducecheck.limits import tool_memory

_REAPER = """
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf -- "$1"
"""
_PREFIX, _LOCKED = "reducecheck-", ".in-use"
_KEPT_BYTES = 2**18
# For the Python processes that we start. They run side by side, so each keeps to one thread. By
# default glibc would hand every temporary array back to the kernel, and fault it in again.
NUMPY_SETTINGS = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}


def _own_folder() -> Path:
    """Make a scratch folder that is locked for as long as we live, and remove those of the dead.

    A whole job can be killed at once, with its reaper.
    """
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    for mark in folder.parent.glob(f"{_PREFIX}*/{_LOCKED}"):
        with contextlib.suppress(OSError), mark.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(mark.parent)
    descriptor, name = tempfile.mkstemp(dir=folder)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    Path(name).rename(folder / _LOCKED)
    return folder


class _Reaper:
    def __init__(self) -> None:
        self.folder = _own_folder()
        self._groups: set[int] = set()
        self._lock = threading.Lock()
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _REAPER, "reaper", str(self.folder)],
            stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            start_new_session=True, bufsize=0,
        )  # fmt: skip
        atexit.register(self._shell.communicate)

    def watch(self, group: int, alive: bool) -> None:
        with self._lock:
            (self._groups.add if alive else self._groups.discard)(group)
            if self._shell.stdin and not self._shell.stdin.closed:
                self._shell.stdin.write(" ".join(map(str, self._groups)).encode() + b"\n")


_reaper = cache(_Reaper)


def scratch_root() -> Path:
    return _reaper().folder


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=scratch_root(), ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextlib.contextmanager
def shell_safe_scratch() -> Iterator[Path]:
    """Make a scratch folder whose path has no space or quote in it, whatever TMPDIR is.

    iree-compile passes the paths of its temporary files to a shell without quoting them.
    """
    with scratch() as folder:
        if re.fullmatch(r"[\w/.+-]+", str(folder), re.ASCII):
            yield folder
            return
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            yield Path(f"/proc/{os.getpid()}/fd/{descriptor}")
        finally:
            os.close(descriptor)


def start(command: Sequence[str | Path], **options: Any) -> "subprocess.Popen[bytes]":
    reaper = _reaper()
    child = subprocess.Popen(command, start_new_session=True, **options)
    reaper.watch(child.pid, True)
    return child


def limit_memory(pid: int) -> None:
    """Keep a child that runs away from taking the machine down. It then fails to allocate."""
    with contextlib.suppress(OSError):  # it has ended, or has a lower limit already
        if (soft := resource.prlimit(pid, resource.RLIMIT_DATA)[0]) < 0 or soft > tool_memory():
            resource.prlimit(pid, resource.RLIMIT_DATA, (tool_memory(), tool_memory()))


def stop(child: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    _reaper().watch(child.pid, False)


@dataclass(frozen=True)
class Finished:
    code: int | None  # None if it ran out of time
    stdout: str
    stderr: str

    @property
    def signal(self) -> str:
        return signal_name(self.code)


def signal_name(code: int | None) -> str:
    """Name the signal that an exit code stands for, or give "".

    A shell script reports 128 + n, and a Python console script 256 - n.
    """
    if code is None or 0 <= code <= 128 or code == 255:
        return ""
    number = -code if code < 0 else code - 128 if code < 192 else 256 - code
    try:
        return signal.Signals(number).name
    except ValueError:
        return ""


def read_ends(file: IO[bytes], limit: int = _KEPT_BYTES) -> str:
    """Read the start and the end of a file, because a crashing compiler can print gigabytes."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    data = file.read(size if size <= 2 * limit else limit)
    if size > 2 * limit:
        file.seek(-limit, os.SEEK_END)
        data += b"\n[...]\n" + file.read()
    return data.decode(errors="replace")


def run(
    command: Sequence[str | Path],
    timeout: float | None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    log: IO[bytes] | None = None,
    output: IO[bytes] | None = None,
    limited: bool = False,
) -> Finished:
    """Run to the end. With `log`, all output goes there instead of into the result.

    With `output` as well, that gets the standard output. With `limited`, memory is limited.
    """
    root = scratch_root()
    with tempfile.TemporaryFile(dir=root) as out, tempfile.TemporaryFile(dir=root) as err:
        try:
            child = start(
                command, stdin=subprocess.DEVNULL, stdout=output or log or out, stderr=log or err,
                cwd=cwd, env={**os.environ, **(env or {})},
            )  # fmt: skip
        except OSError as error:
            return Finished(127, "", f"cannot run {command[0]}: {error.strerror}")
        if limited:
            limit_memory(child.pid)
        # A timer rather than wait(timeout), which polls and so slows down every short run.
        expired = threading.Event()
        timer = threading.Timer(min(timeout or 1e9, 1e9), lambda: (expired.set(), child.kill()))  # type: ignore[func-returns-value]
        timer.daemon = True
        try:
            timer.start()
            code = child.wait()
        finally:
            timer.cancel()
            stop(child)
        return Finished(None if expired.is_set() else code, read_ends(out, 2**22), read_ends(err))
