"""Text from users and compilers, made to stay text."""

import re
from collections.abc import Callable

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(raw: str) -> str:
    """Without what XML forbids and terminals obey."""
    return _UNPRINTABLE.sub("\ufffd", re.sub(r"\x1b\[[0-9;]*m", "", raw))


def _one_line(raw: str) -> str:
    return " ".join(printable(raw).split())


def text(raw: str) -> str:
    """For Markdown prose and table cells."""
    escaped = re.sub(r"[\\`*\[\]|~#$!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(raw))
    return (
        escaped.replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace("@", "@<!---->")
    )


def _fence(raw: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", raw))])


def code(raw: str) -> str:
    line = _one_line(raw)
    fence, space = _fence(line, 1), " " * ("`" in line)
    return f"{fence}{space}{line}{space}{fence}"


def block(raw: str, language: str = "") -> str:
    fence = _fence(raw, 3)
    return f"{fence}{language}\n{printable(raw).strip(chr(10))}\n{fence}"


MARKDOWN_FILTERS: dict[str, Callable[..., str]] = {"text": text, "code": code, "block": block}
