"""Makes a unified diff of two pieces of IR, in which a renumbered value is no change."""

import difflib
import re

_NUMBERED = re.compile(r"%[\w.$-]+|[!#]\d+|#[a-z_]+\d*\b(?![.<])")
_MOST_LINES = 160  # with the width, this keeps issue.md within what GitHub takes
_MOST_COMPARED = 5000  # lines on a side; difflib's time grows with their square
_WIDTH = 200


def difference(before: str, after: str) -> str:
    """Give the hunks, without file names. Long lines are cut, and so is a long diff."""
    old, new = (text.splitlines()[:_MOST_COMPARED] for text in (before, after))
    left, right = ([_NUMBERED.sub("%", line).strip() for line in side] for side in (old, new))
    if left == right:  # the change is in which value is used
        left, right = old, new
    lines = []
    for hunk in difflib.SequenceMatcher(None, left, right).get_grouped_opcodes():
        (_, a, _, b, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{a + 1},{a_end - a} +{b + 1},{b_end - b} @@")
        for kind, a, a_end, b, b_end in hunk:
            if kind != "equal":
                lines += [f"-{line}" for line in old[a:a_end]]
            lines += [f"{' ' if kind == 'equal' else '+'}{line}" for line in new[b:b_end]]
    shown = [line if len(line) <= _WIDTH else f"{line[:_WIDTH]}..." for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        shown.append(f"@@ {len(lines) - _MOST_LINES} more lines are in the bundle @@")
    return "\n".join(shown)
