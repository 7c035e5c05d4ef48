"""The limits on what reducecheck takes. Each is well above what real models need.

docs/limits.md lists them.
"""

import os

from reducecheck.errors import BadInput

MEMORY_VARIABLE = "REDUCECHECK_TOOL_MEMORY_MB"


def tool_memory() -> int:
    """Give the bytes that one compiler or kernel may allocate: by default, 3/4 of the machine's."""
    if not (megabytes := os.environ.get(MEMORY_VARIABLE, "").strip()):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
    if not megabytes.isdecimal() or not int(megabytes):
        raise BadInput(f"bad {MEMORY_VARIABLE} {megabytes!r}; valid: a whole number from 1")
    return int(megabytes) * 10**6
