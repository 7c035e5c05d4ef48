"""The smallest set of picks that makes a change, by the same search as for a history. Pure."""

import itertools
from collections.abc import Callable

from reducecheck.bisect.search import line, narrow

Subset = tuple[int, ...]  # ascending, which is the order in which picks are applied
# As `search.Probe`. It may be asked about a set again, so it should remember its answers.
SetProbe = Callable[[Subset, int], bool | None]


def shortest_prefix(pool: Subset, probe: SetProbe, rest: Subset = ()) -> tuple[int, bool]:
    """The index at which the first prefix that makes the change ends, and whether that is sure."""
    candidates = narrow(line(len(pool)), lambda end, left: probe(pool[: end + 1] + rest, left))
    return candidates[-1], len(candidates) == 1


def _without(pool: Subset, *unwanted: int) -> Subset:
    return tuple(pick for pick in pool if pick not in unwanted)


def _irreducible(pool: Subset, probe: SetProbe) -> Subset:
    """The last pick of the shortest prefix is needed. If it is not enough, so is an earlier one."""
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


def smallest(pool: Subset, probe: SetProbe) -> Subset:
    """`pool` makes the change, and the empty set does not.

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
