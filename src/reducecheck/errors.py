"""Defines the two ways in which a command can fail that are not findings."""

import signal
from collections.abc import Iterable


class ReducecheckError(Exception):
    """The base of both, for callers of the Python API."""


class BadInput(ReducecheckError, ValueError):
    """An option or a file is wrong. The message is one line for the user; the exit code is 2."""


class CannotCheck(ReducecheckError):
    """The question was fine but could not be answered. The exit code is 3."""


class BrokenToolchain(CannotCheck):
    """The toolchain cannot compile or run anything for the CPU, so it has no verdict."""


class Signalled(KeyboardInterrupt):
    """Ctrl-C or SIGTERM, as the command line raises it.

    Python drops an exception that is raised in a destructor, and numpy drops some in C code. If
    that happens to this one, it asks to be raised again.
    """

    heeded = False

    def __del__(self) -> None:
        if not self.heeded:
            signal.setitimer(signal.ITIMER_REAL, 0.02)


def heed(interrupt: KeyboardInterrupt) -> None:
    """Say that an interrupt was caught on purpose, by code that saves its work and then stops."""
    if isinstance(interrupt, Signalled):
        interrupt.heeded = True


def require_one_of(what: str, value: str, valid: Iterable[str]) -> None:
    names = list(valid)
    if value not in names:
        raise BadInput(f"unknown {what} {value!r}; valid: {', '.join(names)}")


def message_of(error: BaseException) -> str:
    """Give an error's message, and then the notes that were added on its way up."""
    return " ".join([str(error), *getattr(error, "__notes__", ())])
