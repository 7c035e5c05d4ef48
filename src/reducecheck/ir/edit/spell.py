"""Prints a small function so that it reads well, and so that several can share a module."""

import re
import textwrap

from reducecheck.ir.custom import pretty
from reducecheck.ir.model import Operation
from reducecheck.ir.printer import printed

_WRAPPER = re.compile(r"^module \{\n(.*)^\}\s*\Z", re.S | re.M)


def readable(module: Operation, alias_prefix: str = "") -> str:
    """Verify a module and print it in the custom form. Raises BadInput if it is not valid."""
    text = _WRAPPER.sub(lambda found: textwrap.dedent(found[1]), pretty(module))
    text = re.sub(
        r"^( *)(.* linalg\.generic \{.*\}) (?=ins\(|outs\()", r"\1\2\n\1    ", text, flags=re.M
    )
    return re.sub(r"#(map\d*)\b", rf"#{alias_prefix}\1", re.sub(r" +$", "", text, flags=re.M))


def stands_alone(module: Operation) -> bool:
    """Tell whether a module is one function, whose text can follow that of another."""
    children = list(module.children())
    blobs = any(
        a.resources
        for op in module.walk()
        for a in (*op.properties.values(), *op.attributes.values())
    )
    return len(children) == 1 and not module.attributes and not module.properties and not blobs


def generic(module: Operation) -> str:
    """Print a module in the generic form, whose syntax drifts less between releases."""
    return printed(module.body.operations[0] if stands_alone(module) else module)
