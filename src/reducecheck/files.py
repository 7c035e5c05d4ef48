"""Reading the files that users write, and writing ours so that none is ever half there."""

import codecs
import os
import tomllib
from pathlib import Path
from typing import Any

from reducecheck.errors import BadInput


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None


def decode(data: bytes, path: Path) -> str:
    """UTF-8 with or without a BOM, or UTF-16 as PowerShell writes it, with any line ends."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text: bad byte at offset {error.start}") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(read_bytes(path), path))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not valid TOML: {error}") from None


def strings(table: dict[str, Any], key: str) -> tuple[str, ...]:
    """A key that holds a string or a list of them; () if it is absent."""
    value = table.get(key, [])
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in values) or (key in table and not values):
        raise BadInput(f"bad {key} = {value!r}; valid: a quoted string, or a list of them")
    return tuple(values)


def tables(document: dict[str, Any], key: str) -> list[dict[str, Any]]:
    value = document.get(key, [])
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise BadInput(f"bad {key!r}; valid: tables that each start with [[{key}]]")
    return value


def write_whole(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    partial.write_text(text, encoding="utf-8", errors="replace")
    partial.replace(path)
