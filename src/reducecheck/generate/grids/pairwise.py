"""Cover every pair of values with few combinations, stably.

The two longest axes are crossed in full, and the other values are chosen by hashing. No seed and
no randomness come in, so the same axes give the same kernels on every night and every machine.
"""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

from reducecheck.steps.base.draw import stable_hash

T = TypeVar("T")
Axes = Sequence[Sequence[Hashable]]
Combination = tuple[Hashable, ...]
_ATTEMPTS = 120  # to complete a pair validly; small spaces are searched in full


def _completions(axes: Axes, plain: Axes, fixed: dict[int, Hashable]) -> Iterator[Combination]:
    free = [[fixed[i]] if i in fixed else values for i, values in enumerate(axes)]
    total, pair = math.prod(map(len, free)), repr(sorted(fixed.items()))
    start = stable_hash(pair)
    # A stride that is prime visits every combination once, in a scattered order.
    for attempt in range(min(total, _ATTEMPTS)):
        number, picked = (start + attempt * 1_000_003) % total, []
        for values in free:
            number, index = divmod(number, len(values))
            picked.append(values[index])
        yield tuple(picked)
    if plain:
        yield from itertools.product(
            *([fixed[i]] if i in fixed else v for i, v in enumerate(plain))
        )


def pairwise(axes: Axes, build: Callable[[Combination], T | None], plain: Axes = ()) -> list[T]:
    """`build` makes the thing that a combination stands for, or None if there is no such thing.

    `plain` has a few values of each axis. All their combinations are tried if hashing finds none.
    """
    covered: set[tuple[int, Hashable, int, Hashable]] = set()
    pairs = list(itertools.combinations(range(len(axes)), 2))
    made = []
    for i, j in sorted(pairs, key=lambda pair: -len(axes[pair[0]]) * len(axes[pair[1]])):
        for one, other in itertools.product(axes[i], axes[j]):
            if (i, one, j, other) in covered:
                continue
            for picked in _completions(axes, plain, {i: one, j: other}):
                if (thing := build(picked)) is not None:
                    made.append(thing)
                    covered.update((a, picked[a], b, picked[b]) for a, b in pairs)
                    break
    return made
