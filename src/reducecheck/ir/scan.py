"""Finds where a piece of MLIR ends, by its brackets and quotes alone."""

import re

from reducecheck.errors import BadInput

MAX_NESTING = 100  # real programs nest about ten deep, and Python's stack ends at a thousand
_MARKS = re.compile(r'->|[<>]=|[]["(){}<>,]')
_OPENING, _CLOSING = frozenset("([{<"), frozenset(")]}>")


def malformed(text: str, at: int, problem: str) -> BadInput:
    line, near = text.count("\n", 0, at) + 1, text[at : at + 40].partition("\n")[0]
    return BadInput(f"not MLIR in generic form: {problem} on line {line}, at {near!r}")


def too_deep() -> BadInput:
    return BadInput(f"the MLIR is nested more than {MAX_NESTING} deep")


def string_end(text: str, start: int) -> int:
    """Give the position after the string that opens at `start`. It skips weights quickly."""
    at = start
    while (at := text.find('"', at + 1)) >= 0:
        before = at - 1
        while text[before] == "\\":
            before -= 1
        if (at - before) % 2:
            return at + 1
    raise malformed(text, start, "a string never ends")


def bracket_end(text: str, start: int, commas: list[int] | None = None) -> int:
    """Give the position after the bracket that closes the one at `start`.

    The positions of the commas directly inside it are added to `commas`.
    """
    depth, at = 0, start
    while found := _MARKS.search(text, at):
        mark, at = found[0], found.end()
        if mark in _OPENING:
            depth += 1
            if depth > MAX_NESTING:
                raise too_deep()
        elif mark in _CLOSING:
            depth -= 1
            if not depth:
                return at
        elif mark == '"':
            at = string_end(text, at - 1)
        elif mark == "," and depth == 1 and commas is not None:
            commas.append(at - 1)
    raise malformed(text, start, "a bracket never closes")


def spans(text: str, start: int) -> tuple[list[tuple[int, int]], int]:
    """Give the span of each item of the bracketed list at `start`, and the position after it."""
    commas = [start]
    end = bracket_end(text, start, commas)
    found = [(a + 1, b) for a, b in zip(commas, [*commas[1:], end - 1], strict=True)]
    if len(found) == 1 and not text[start + 1 : min(end - 1, start + 1000)].strip():
        return [], end
    return found, end


def items(text: str, start: int = 0) -> list[str]:
    """List the items of the bracketed list at `start`."""
    return [text[a:b].strip() for a, b in spans(text, start)[0]]


def unquoted(text: str) -> str:
    """Give the value of a string literal. Anything else is returned as it is."""
    if not text.startswith('"'):
        return text

    def byte(found: re.Match[bytes]) -> bytes:
        code = found[1]
        simple = {b"n": b"\n", b"t": b"\t"}
        return bytes.fromhex(code.decode()) if len(code) == 2 else simple.get(code, code)

    raw = re.sub(rb"\\([0-9A-Fa-f]{2}|.)", byte, text[1:-1].encode())
    return raw.decode(errors="replace")


def quoted(value: str) -> str:
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in value.encode())
    return f'"{"".join(plain)}"'
