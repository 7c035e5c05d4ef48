"""Takes apart a file that is written as LLVM's lit tests are, by its text alone.

The parts need not be valid together, and a schedule may be in a syntax that only its own MLIR
reads. Whatever is cut out leaves its line breaks behind, so that places stay as they are.
"""

import re
from collections.abc import Iterator

from reducecheck.ir import scan

SEPARATOR = "// -----"
_SEPARATOR = re.compile(r"^[ \t]*// -----[ \t]*$", re.MULTILINE)
_COMMENT = re.compile(r'("(?:[^"\\\n]++|\\.)*+")|//.*')
_SEQUENCE = re.compile(r"\btransform\.named_sequence\b")
_MARK = "transform.with_named_sequence"
_EMPTY_MODULE = re.compile(
    rf"\b(?:builtin\.)?module[^{{}}]*\{{[^{{}}]*{_MARK}[^{{}}]*\}}\s*\{{\s*\}}"
)


def parts_of(text: str) -> Iterator[tuple[int, str]]:
    """Yield each part that holds more than comments, with the line at which its code starts."""
    before = 0
    for part in _SEPARATOR.split(text) if SEPARATOR in text else [text]:
        if code := re.search(r"^[ \t]*(?!//)\S", part, re.MULTILINE):
            yield before + part.count("\n", 0, code.start()) + 1, "\n" * before + part
        before += part.count("\n")


def _blank(found: str) -> str:
    return "\n" * found.count("\n")


def _sequence_end(text: str, start: int) -> int:
    """Find the end of a named sequence. Its body is the first brace outside its arguments."""
    at = scan.bracket_end(text, text.index("(", start))
    at = text.index("{", at)
    if text[:at].rstrip().endswith("attributes"):
        at = text.index("{", scan.bracket_end(text, at))
    return scan.bracket_end(text, at)


def without_schedule(text: str) -> tuple[str, str]:
    """Give a text without its transform ops, and those as a module of their own, if it has any."""
    if "transform.named_sequence" not in text:
        return text, ""
    rest, sequences = _COMMENT.sub(lambda found: found[1] or "", text), []
    while found := _SEQUENCE.search(rest):
        try:
            end = _sequence_end(rest, found.end())
        except ValueError:  # it is malformed, and a parser will say where
            return text, ""
        sequences.append(rest[found.start() : end])
        rest = rest[: found.start()] + _blank(sequences[-1]) + rest[end:]
    rest = _EMPTY_MODULE.sub(lambda empty: _blank(empty[0]), rest)
    rest = re.sub(rf"attributes\s*\{{\s*{_MARK}\s*\}}|{_MARK}\s*,|,\s*{_MARK}", "", rest)
    return rest, schedule_module("\n  ".join(sequences)) if sequences else ""


def schedule_module(sequences: str) -> str:
    """Wrap named sequences. The module is private, so `symbol-dce` removes it when it is done."""
    head = f'module @schedule attributes {{{_MARK}, sym_visibility = "private"}}'
    return f"{head} {{\n  {sequences}\n}}\n"
