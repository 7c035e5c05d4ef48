"""Reads the file of compiler flags that `--flagfile` names."""

from pathlib import Path

from reducecheck.errors import BadInput
from reducecheck.files import read_text


def read_flagfile(path: Path) -> tuple[str, ...]:
    """Each line is one flag. Blank lines, and those that begin with # or //, are skipped."""
    flags = []
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if not line or line.startswith(("#", "//")):
            continue
        name, _, value = line.partition("=")
        several = len(name.split()) > 1 or (" --" in value and "pipeline" not in name)
        if not line.startswith("-") or several or line.endswith("\\"):
            raise BadInput(f"{path}:{number}: expected one flag such as --name=value, not {line!r}")
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        flags.append(f"{name}={value[1:-1]}" if quoted else line)
    return tuple(flags)
