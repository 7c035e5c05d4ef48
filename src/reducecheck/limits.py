"""The limits on what reducecheck takes. Each is well above what real models need.

docs/limits.md lists them.
"""

import contextlib
import math
import os
import time
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from reducecheck.errors import BadInput, CannotCheck

MOST_TENSOR_BYTES = 2**34
MOST_FILE_BYTES = 2**34  # of a file that is read whole
MOST_STEPS = 2_000_000  # ops in one evaluation, and so the trips of a loop
MOST_CALL_DEPTH = 40
MEMORY_VARIABLE = "REDUCECHECK_TOOL_MEMORY_MB"
TOO_LONG = "the program runs too long"

_oracle_seconds = ContextVar("oracle_seconds", default=math.inf)


def tool_memory() -> int:
    """Give the bytes that one compiler or kernel may allocate: by default, 3/4 of the machine's."""
    if not (megabytes := os.environ.get(MEMORY_VARIABLE, "").strip()):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
    if not megabytes.isdecimal() or not int(megabytes):
        raise BadInput(f"bad {MEMORY_VARIABLE} {megabytes!r}; valid: a whole number from 1")
    return int(megabytes) * 10**6


def require_file_within(path: Path, size: int) -> None:
    if size > MOST_FILE_BYTES:
        raise BadInput(f"{path} holds {size:,} bytes, past the limit of {MOST_FILE_BYTES:,}")


@contextlib.contextmanager
def oracle_time(seconds: float) -> Iterator[None]:
    """Allow each evaluation of the oracle so long."""
    token = _oracle_seconds.set(seconds)
    try:
        yield
    finally:
        _oracle_seconds.reset(token)


class Stopwatch:
    """Times one evaluation of the oracle, from now."""

    def __init__(self) -> None:
        self._seconds, self._start = _oracle_seconds.get(), time.monotonic()

    def check(self) -> None:
        if time.monotonic() - self._start > self._seconds:
            raise CannotCheck(
                f"{TOO_LONG}: over {self._seconds:g} s in the oracle; raise --timeout"
            )


@contextlib.contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise CannotCheck(f"this machine is out of memory. {error}".strip()) from None
