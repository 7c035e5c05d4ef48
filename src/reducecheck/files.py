"""Reads the files that users write, and writes ours so that none is ever half written."""

import codecs
import os
from pathlib import Path

from reducecheck.errors import BadInput
from reducecheck.limits import require_file_within


def read_bytes(path: Path) -> bytes:
    try:
        require_file_within(path, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None


def decode(data: bytes, path: Path) -> str:
    """Decode UTF-8 with or without a BOM, or UTF-16 as PowerShell writes it, with any line ends."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text: bad byte at offset {error.start}") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def write_whole(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    partial.write_text(text, encoding="utf-8", errors="replace")
    partial.replace(path)
