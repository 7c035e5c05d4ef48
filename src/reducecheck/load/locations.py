"""Traces a location in lowered IR back to the ops of the user's file."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from reducecheck.ir import scan
from reducecheck.ir.model import FUNCTIONS, Operation
from reducecheck.toolchain.interface import SOURCE_NAME

_PLACE = re.compile(r'("(?:[^"\\]|\\.)*")(:\d+:\d+)?')
_CONSTANTS = ("constant", "Constant", "const", "literal", "empty")


def _leaves(location: str) -> list[str]:
    """Take a location apart into those of single ops: out of a fusion, and without the callers."""
    text = (
        location.removeprefix("loc(").removesuffix(")") if location.startswith("loc(") else location
    )
    if text.startswith("fused"):
        start = scan.bracket_end(text, 5) if text.startswith("fused<") else 5
        return [leaf for item in scan.items(text, start) for leaf in _leaves(item)]
    if text.startswith("callsite("):
        inner, at = text[9:-1], 0
        while not inner.startswith(" at ", at):
            skip = {'"': scan.string_end, "(": scan.bracket_end, "[": scan.bracket_end}.get(
                inner[at]
            )
            at = skip(inner, at) if skip else at + 1
        return _leaves(inner[:at])
    return [text] if text and text != "unknown" else []


class SourceOps:
    """The ops of a file by their locations. `name` is what the user calls the file."""

    def __init__(self, source: Operation | None, name: str) -> None:
        self._name = name
        self._ops: dict[str, list[Operation]] = {}
        self._inner: set[Operation] = set()
        for op in source.walk() if source else ():
            if op.name in FUNCTIONS or op.name == "builtin.module":
                continue
            if not op.name.startswith(("scf.", "flow.exec", "stablehlo.while", "torch.prim.")):
                self._inner.update(op.children())
            for leaf in _leaves(op.location)[:1]:
                self._ops.setdefault(self._words(leaf), []).append(op)

    def _words(self, leaf: str) -> str:
        """Give the name that a front end gave the op, if any, and then its first file and line."""
        words: list[str] = []
        for text, position in _PLACE.findall(leaf):
            file = scan.unquoted(text)
            if position:
                ours = PurePath(file).name in ("-", SOURCE_NAME, PurePath(self._name).name)
                return " ".join([*words[:1], (self._name if ours else file) + position])
            words.append(file)
        return "".join(words[:1])

    def of(self, ops: Iterable[Operation]) -> list[str]:
        """Name the source ops that `ops` were made from, such as `onnx.Softmax at f.mlir:9:5`."""
        found: dict[str, None] = {}
        for op in ops:
            for place in filter(None, map(self._words, _leaves(op.location))):
                names = [_name(own) for own in self._ops.get(place, ()) if own not in self._inner]
                # Several ops can come from one line of a script.
                named = ", ".join(
                    dict.fromkeys(n for n in names if n.rpartition(".")[2] not in _CONSTANTS)
                )
                if named or place not in self._ops:
                    found[f"{named or op.name} at {place}"] = None
        return list(found)


def _name(op: Operation) -> str:
    return str(op.get("name")) if op.name == "torch.operator" else op.name
