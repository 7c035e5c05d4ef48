"""Reads the file of compiler flags that `--flagfile` names."""

import re
from pathlib import Path

from reducecheck.errors import BadInput
from reducecheck.files import read_text

_COMMENT = re.compile(r"""("[^"]*"|'[^']*')|\s+(?:#|//).*""")


def read_flagfile(path: Path) -> tuple[str, ...]:
    """Each line is one flag. A comment begins with # or //, at the start or after a space."""
    flags = []
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if not line or line.startswith(("#", "//")):
            continue
        line = _COMMENT.sub(lambda found: found[1] or "", line)
        name, _, value = line.partition("=")
        several = len(name.split()) > 1 or (" --" in value and "pipeline" not in name)
        if not line.startswith("-") or several or line.endswith("\\"):
            raise BadInput(f"{path}:{number}: expected one flag such as --name=value, not {line!r}")
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        flags.append(f"{name}={value[1:-1]}" if quoted else line)
    return tuple(flags)
