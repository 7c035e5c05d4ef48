"""Searches for the step from right to wrong, among states of which some cannot be judged."""

from collections.abc import Callable
from itertools import pairwise


def boundary(right: int, wrong: int, is_wrong: Callable[[int], bool | None]) -> tuple[int, int]:
    """Narrow a right state and a later wrong one, until all states between them give None.

    Each state is asked about once at most. States that cannot be judged come in runs, so the next
    try after one of them is the state furthest from all that have been tried.
    """
    unjudged: set[int] = set()
    while True:
        tried = [right, *sorted(at for at in unjudged if right < at < wrong), wrong]
        low, high = max(pairwise(tried), key=lambda gap: gap[1] - gap[0])
        if high - low < 2:
            return right, wrong
        answer = is_wrong(middle := (low + high) // 2)
        if answer is None:
            unjudged.add(middle)
        elif answer:
            wrong = middle
        else:
            right = middle
