"""Runs the loop that every shrinker shares. It knows nothing of what it shrinks."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

T = TypeVar("T", bound=Hashable)
Pass = Callable[[T], Iterable[T]]  # proposes candidates, the boldest first
# Picks the first candidate that still has the symptom. It may try several at once.
FirstFailing = Callable[[Iterator[T]], T | None]


def shrink(
    start: T, passes: Sequence[Pass[T]], order: Callable[[T], Any], first_failing: FirstFailing[T]
) -> T:
    """Apply the passes until none of them finds a simpler candidate that fails.

    Only candidates that come before the best one in `order` are tried, so shrinking ends. They are
    made on demand, and none is tried twice.
    """
    best, passed = start, set[int]()
    offered: dict[int, None] = {}

    def fresh(candidates: Iterable[T], bar: Any) -> Iterator[T]:
        for candidate in candidates:
            key = hash(candidate)
            if key not in passed and key not in offered and order(candidate) < bar:
                offered[key] = None
                yield candidate

    before = None
    while best is not before:
        before = best
        for propose in passes:
            while True:
                offered.clear()
                better = first_failing(fresh(propose(best), order(best)))
                keys = list(offered)
                passed.update(keys if better is None else keys[: keys.index(hash(better))])
                if better is None:
                    break
                best = better
    return best


def one_by_one(fails: Callable[[T], object]) -> FirstFailing[T]:
    return lambda candidates: next(filter(fails, candidates), None)


def fewer(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    """Propose a sequence without each half, each quarter, and so on down to each item."""
    width = len(items)
    while width > 1:
        width = -(-width // 2)
        for start in range(0, len(items), width):
            yield items[:start] + items[start + width :]
