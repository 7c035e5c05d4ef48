"""Orders the states of a program with data tiling so that each of them makes sense.

An encoded tensor is laid out anew in one executable after another. In between, the dispatch that
writes it and the dispatch that reads it disagree. Executables are compiled independently, so the
same passes can be replayed in another order, in which all of them change their layout at once.
"""

import re
from collections.abc import Callable, Sequence

_EXECUTABLE = re.compile(r'(\n  "hal\.executable"\(\).*?\n  \}\) [^\n]*)', re.DOTALL)
_ENCODED = re.compile(r"tensor<[^<>]*, #(?:iree_encoding\.|iree_linalg_ext\.encoding|encoding)")


def _changes(pieces: Sequence[Sequence[str]]) -> dict[int, int]:
    """Map each executable that loses its encodings to the state in which it does."""
    changes = {}
    for at in range(1, len(pieces)):
        if len(pieces[at - 1]) == len(pieces[at]):
            for own in range(1, len(pieces[at]), 2):
                if _ENCODED.search(pieces[at - 1][own]) and not _ENCODED.search(pieces[at][own]):
                    changes[own] = at
    return changes


def with_one_layout(texts: Sequence[str]) -> list[tuple[int, str]]:
    """Give the states in the new order, each with the index of the pass that leads to it."""
    if not any(map(_ENCODED.search, texts)):
        return list(enumerate(texts))
    pieces = [_EXECUTABLE.split(text) for text in texts]
    changes = _changes(pieces)
    if len(changes) < 2:
        return list(enumerate(texts))
    first, last = min(changes.values()), max(changes.values())

    def joined(state_of: Callable[[int], int]) -> str:
        return "".join(pieces[state_of(own)][own] for own in range(len(pieces[first])))

    def before(at: int) -> str:
        return joined(lambda own: min(at, changes.get(own, first) - 1))

    def after(at: int) -> str:
        return joined(lambda own: max(at, changes.get(own, first)))

    between = [at for at in range(first, last) if at not in changes.values()]
    return [
        *enumerate(texts[:first]),
        *((at, before(at)) for at in between),
        *((at, after(at)) for at in (first, *between)),
        *enumerate(texts[last + 1 :], last + 1),
    ]
