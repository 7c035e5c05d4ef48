"""The two ways in which a command can fail that are not findings."""

from collections.abc import Iterable


class ReducecheckError(Exception):
    """The base of both, for callers of the Python API."""


class BadInput(ReducecheckError, ValueError):
    """An option or a file is wrong. The message is one line for the user; the exit code is 2."""


class CannotCheck(ReducecheckError):
    """The question was fine but could not be answered. The exit code is 3."""


class BrokenToolchain(CannotCheck):
    """The toolchain cannot compile or run anything for the CPU, so it has no verdict."""


def require_one_of(what: str, value: str, valid: Iterable[str]) -> None:
    names = list(valid)
    if value not in names:
        raise BadInput(f"unknown {what} {value!r}; valid: {', '.join(names)}")
