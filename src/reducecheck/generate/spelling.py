"""Values as people type them, such as `F32`, `float32`, `5X37` or `Max`."""

import re

from reducecheck.generate.profiles import PROFILES

_NICKNAMES = {"half": "f16", "double": "f64", "bool": "i1"}


def usual_spelling(axis: str, value: str) -> str:
    """Respell a value that has only one meaning. Any other is left for its check to refuse."""
    if axis == "flag":
        return value
    plain = value.strip().lower()
    if axis == "dtype":
        short = re.sub(r"^(b?f)(?:loat|p)(?=\d)|^(i)nt(?=\d)", r"\1\2", plain)
        return _NICKNAMES.get(plain, short)
    if axis in ("shape", "axis"):
        return re.sub(r"\s*([x,:])\s*", r"\1", plain.replace("\N{MULTIPLICATION SIGN}", "x"))
    if axis == "profile":
        return next((name for name in PROFILES if name.lower() == plain), value)
    if axis == "init" and plain.startswith("0x"):
        return f"0x{plain[2:].upper()}"
    return plain
