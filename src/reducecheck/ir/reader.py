"""Reads MLIR's generic form, as any release prints it after any pass.

No library does this job. MLIR's own bindings verify what they read, so they refuse the ops and
attributes of other releases, and a function cut from its module. xDSL takes about 60 ms for one
small function, and a sweep reads thousands. This reader knows the generic grammar and no dialect.
"""

import re

from reducecheck.errors import BadInput
from reducecheck.ir import scan
from reducecheck.ir.attributes import Attribute, entries
from reducecheck.ir.model import Block, Operation, Region, Value, module_of
from reducecheck.ir.types import FunctionType, Type, parse_type, type_end

_MAX_EXPANSION = 2**27  # characters that aliases may add; they can nest, and so grow exponentially

_SPACE = re.compile(r"(?:\s+|//[^\n]*)*+")
_HEAD = re.compile(r'(?:(%[^="]*)=\s*)?"([^"\n]+)"\s*\(([^()]*)\)\s*(?:\[([^][]*)\]\s*)?')
_RESULT = re.compile(r"(%[\w.$-]+)(?:\s*:\s*(\d{1,6}))?")
_LABEL = re.compile(r"\^[\w.$-]+")
_ARGUMENT = re.compile(r"\s*(%[\w.$-]+)\s*:\s*")
_DEFINITION = re.compile(r"([#!][\w$-]+) = ")
_LATER_DEFINITION = re.compile(r"\n([#!][\w$-]+) = ")
_ALIAS = re.compile(r'"(?:[^"\\]|\\.)*+"|[#!][\w$-]++(?![.<])')
_BLOB = re.compile(r'([\w.$-]+|"[^"]*")\s*:\s*"0x')
_RESOURCE = re.compile(r"dense_resource<([^>]*)>")


def _blobs(text: str, start: int) -> dict[str, str]:
    found = {}
    while blob := _BLOB.search(text, start):
        start = scan.string_end(text, blob.end() - 3)
        found[blob[1]] = text[blob.end() : start - 1]
    return found


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.at, self.added = text, 0, 0
        # Resources and the aliases of locations are defined after their uses.
        metadata = text.find("\n{-#")
        self.end = len(text) if metadata < 0 else metadata
        self.blobs = _blobs(text, self.end)
        defined = [_DEFINITION.match(text), *_LATER_DEFINITION.finditer(text, 0, self.end)]
        self.aliases = {
            found[1]: text[found.end() : _line_end(text, found.end())].strip()
            for found in defined
            if found
        }
        self.expansions: dict[str, str] = {}

    def expanded(self, piece: str, depth: int = 0) -> str:
        if not self.aliases or ("#" not in piece and "!" not in piece):
            return piece
        if depth > scan.MAX_NESTING:
            raise scan.too_deep()

        def meaning(found: re.Match[str]) -> str:
            name = found[0]
            if name not in self.aliases:
                return name
            if name not in self.expansions:
                full = self.expanded(self.aliases[name], depth + 1)
                self.expansions[name] = full
            full = self.expansions[name]
            inside = piece.startswith("loc(") and full.startswith("loc(")
            self.added += len(full)
            if self.added > _MAX_EXPANSION + len(self.text):
                raise BadInput(f"the MLIR's aliases expand to over {_MAX_EXPANSION >> 20} MB")
            return full[4:-1] if inside else full

        return _ALIAS.sub(meaning, piece)

    def sees(self, word: str) -> bool:
        if space := _SPACE.match(self.text, self.at):
            self.at = space.end()
        return self.text.startswith(word, self.at)

    def takes(self, word: str) -> bool:
        if found := self.sees(word):
            self.at += len(word)
        return found

    def expect(self, word: str) -> None:
        if not self.takes(word):
            raise scan.malformed(self.text, self.at, f"expected {word!r}")

    def type_at(self, start: int) -> tuple[Type, int]:
        end = type_end(self.text, start)
        return parse_type(self.expanded(self.text[start:end])), end

    def dictionary(self) -> dict[str, Attribute]:
        if not self.sees("{") or self.sees("{-#"):
            return {}
        texts, self.at = entries(self.text, self.at)
        return {name: self.attribute(self.expanded(text)) for name, text in texts.items()}

    def attribute(self, text: str) -> Attribute:
        names = _RESOURCE.findall(text) if self.blobs else []
        return Attribute(text, tuple((n, self.blobs[n]) for n in names if n in self.blobs))

    def operation(self, depth: int) -> Operation:
        head = _HEAD.match(self.text, self.at)
        if not head:
            raise scan.malformed(self.text, self.at, "expected an operation")
        self.at, properties, regions = head.end(), {}, []
        if self.takes("<"):
            properties = self.dictionary()
            self.expect(">")
        if self.takes("("):
            regions.append(self.region(depth + 1))
            while self.takes(","):
                regions.append(self.region(depth + 1))
            self.expect(")")
        attributes = self.dictionary()
        self.expect(":")
        self.sees("(")
        type_, self.at = self.type_at(self.at)
        location = ""
        if self.sees("loc("):
            start, self.at = self.at, scan.bracket_end(self.text, self.at + 3)
            location = self.expanded(self.text[start : self.at])

        operands = head[3].replace(",", " ").split()
        results = [
            f"{name}#{i}" if int(count or 1) > 1 else name
            for name, count in _RESULT.findall(head[1] or "")
            for i in range(int(count or 1))
        ]
        if not isinstance(type_, FunctionType) or len(operands) != len(type_.inputs):
            raise scan.malformed(self.text, head.start(), "operands and their types differ")
        if len(results) != len(type_.results):
            raise scan.malformed(self.text, head.start(), "results and their types differ")
        return Operation(
            head[2], tuple(map(Value, operands, type_.inputs)),
            tuple(map(Value, results, type_.results)), properties, attributes, tuple(regions),
            tuple(_LABEL.findall(head[4] or "")), location,
        )  # fmt: skip

    def block(self, depth: int) -> Block:
        arguments, operations = [], []
        label = _LABEL.match(self.text, self.at)
        if label:
            self.at = label.end()
            if self.sees("("):
                spans, self.at = scan.spans(self.text, self.at)
                for start, _ in spans:
                    if not (name := _ARGUMENT.match(self.text, start)):
                        raise scan.malformed(self.text, start, "expected a block's argument")
                    arguments.append(Value(name[1], self.type_at(name.end())[0]))
            self.expect(":")
        while not self.sees("}") and not self.text.startswith("^", self.at):
            operations.append(self.operation(depth))
        if not label and not operations:
            raise scan.malformed(self.text, self.at, "expected a block")
        return Block(tuple(arguments), tuple(operations), label[0] if label else "^bb0")

    def region(self, depth: int) -> Region:
        if depth > scan.MAX_NESTING:
            raise scan.too_deep()
        self.expect("{")
        blocks = []
        while not self.takes("}"):
            blocks.append(self.block(depth))
        return Region(tuple(blocks))

    def file(self) -> list[Operation]:
        operations = []
        while self.sees("") and self.at < self.end:
            if _DEFINITION.match(self.text, self.at):
                self.at = _line_end(self.text, self.at)
            else:
                operations.append(self.operation(0))
        return operations


def read(text: str) -> Operation:
    """Read a module, with its aliases expanded. Anything but one module is wrapped in a module."""
    operations = _Reader(text).file()
    if len(operations) == 1 and operations[0].name == "builtin.module":
        return operations[0]
    return module_of(operations)
