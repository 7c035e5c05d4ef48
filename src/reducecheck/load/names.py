"""Finds the names that a program gives to its arguments and its results."""

import re
from dataclasses import dataclass
from pathlib import Path

from reducecheck.ir import scan

_STATED = re.compile(r'(?:iree\.abi\.name|jax\.(?:arg|result)_info|tf\.\w*name) = "([^"]+)"')


@dataclass(frozen=True)
class Names:
    arguments: tuple[str, ...] = ()
    results: tuple[str, ...] = ()


def names_in_onnx(path: Path) -> Names:
    import onnx

    graph = onnx.load(path, load_external_data=False).graph
    weights = {own.name for own in graph.initializer}
    arguments = tuple(own.name for own in graph.input if own.name not in weights)
    return Names(arguments, tuple(own.name for own in graph.output))


def names_in_text(mlir: str, function: str) -> Names:
    """An argument goes by the name that an attribute states, or else by its own without the %."""
    start = re.search(rf"func +(?:public +)?@{re.escape(function)} *(?=\()", mlir)
    if not start:
        return Names()
    end = scan.bracket_end(mlir, start.end())
    each = (
        _STATED.search(own) or re.match(r"%(\S+?):", own)
        for own in scan.items(mlir[start.end() : end])
    )
    arrow = re.compile(r"\s*->\s*(?=\()").match(mlir, end)
    results = mlir[arrow.end() : scan.bracket_end(mlir, arrow.end())] if arrow else ""
    return Names(tuple(own[1] for own in each if own), tuple(_STATED.findall(results)))
