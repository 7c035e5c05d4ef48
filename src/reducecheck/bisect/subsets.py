"""Finds the smallest set of picks that makes a change, by the same search as for a history."""

import itertools
from collections.abc import Callable, Sequence

from reducecheck.bisect.search import line, narrow

Subset = tuple[int, ...]  # ascending, which is the order in which picks are applied
# Like `search.Probe`, for a set. It may be asked about one set twice, so it should cache answers.
SetProbe = Callable[[Subset, int], bool | None]


def shortest_prefix(pool: Subset, probe: SetProbe, rest: Subset = ()) -> tuple[int, bool]:
    """Return the last index of the shortest prefix that makes the change, and if it is sure."""
    candidates = narrow(line(len(pool)), lambda end, left: probe(pool[: end + 1] + rest, left))
    return candidates[-1], len(candidates) == 1


def _without(pool: Subset, *unwanted: int) -> Subset:
    return tuple(pick for pick in pool if pick not in unwanted)


def _irreducible(pool: Subset, probe: SetProbe) -> Subset:
    """Find a subset that makes the change, and from which no pick can be removed.

    The last pick of the shortest prefix is needed. The search repeats on the picks before it,
    until the needed ones are enough.
    """
    needed: Subset = ()
    doubtful: Subset = ()
    while pool and not (enough := probe(needed, 1) if needed else False):
        end, sure = shortest_prefix(pool, probe, needed)
        if not sure or (enough is None and end == 0):
            doubtful += (pool[end],)
        pool, needed = pool[:end], (pool[end], *needed)
    # Some picks were taken only because the sets without them are untestable. One that breaks the
    # build and the one that repairs it can only leave together.
    while True:
        groups = (group for size in (1, 2) for group in itertools.combinations(doubtful, size))
        if not (spare := next((g for g in groups if probe(_without(needed, *g), 1)), None)):
            return needed
        needed, doubtful = _without(needed, *spare), _without(doubtful, *spare)


def partial_sets(pool: Subset, files: Sequence[frozenset[str]]) -> list[Subset]:
    """List the sets that may hold a fix which the whole pool undoes, the likeliest first.

    They are the prefixes of the pool, and then each pick alone. `files` has what each pick of the
    pool changes. A prefix is likelier if the pick after it changes one of its files again.
    """
    touched = list(itertools.accumulate(files, lambda earlier, own: earlier | own))
    ends = sorted(range(1, len(pool)), key=lambda end: touched[end - 1].isdisjoint(files[end]))
    return [*(pool[:end] for end in ends), *((pick,) for pick in pool[1:])]


def smallest(pool: Subset, probe: SetProbe) -> Subset:
    """Find the smallest subset that makes the change. `pool` makes it, and the empty set does not.

    A smaller answer than the first must lack one of its picks, so the pool is tried without each.
    """
    best = pool
    waiting, seen = [pool], {pool}
    while waiting and len(best) > 1:
        pool = waiting.pop(0)
        if not pool or not probe(pool, 1):
            continue
        found = _irreducible(pool, probe)
        best = min(best, found, key=len)
        # Only a single pick beats a pair, and it is none of those just found.
        lacking = [found] if len(best) == 2 else [(pick,) for pick in found]
        rests = [rest for picks in lacking if (rest := _without(pool, *picks)) not in seen]
        waiting += rests
        seen.update(rests)
    return best
