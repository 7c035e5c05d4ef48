"""Finds the point in a history at which the behaviour changes.

It knows nothing of releases, commits or compilers. Points are numbered so that parents come before
their children. The last point is known to have changed, and whatever precedes the history is known
not to have. A set of points is the bits of an int, which keeps a year of LLVM commits quick.
"""

import bisect
from collections.abc import Callable, Collection, Sequence

PATIENCE = 12

# A probe is given a point and the number of steps likely to be left. It says whether the point has
# the change, or gives None if the point cannot be tested.
Probe = Callable[[int, int], bool | None]
Parents = Sequence[Sequence[int]]


def line(length: int) -> Parents:
    return [(point - 1,) if point else () for point in range(length)]


def steps_for(candidates: int) -> int:
    return max(candidates - 1, 0).bit_length()


def _members(points: int) -> list[int]:
    return [point for point, bit in enumerate(reversed(f"{points:b}")) if bit == "1"]


def _ancestries(parents: Parents) -> list[int]:
    ancestries: list[int] = []
    for point, own in enumerate(parents):
        ancestry = 1 << point
        for parent in own:
            ancestry |= ancestries[parent]
        ancestries.append(ancestry)
    return ancestries


def _choose(
    ancestries: Sequence[int], pool: int, untestable: int, patient: bool
) -> tuple[int, bool] | None:
    """Choose the point that halves `pool` best, and say if it lies between untestable ones.

    Untestable points come in stretches, so the choice keeps its distance from them. That distance
    grows fourfold with each one that is found.
    """
    total = pool.bit_count()
    depth = {point: (ancestries[point] & pool).bit_count() for point in _members(pool)}
    blocked = sorted(depth.pop(point) for point in _members(pool & untestable))
    walls, distance = [0, *blocked, total], 4 ** min(len(blocked), 16) // 2

    def enclosed(point: int) -> bool:
        return bool(blocked) and blocked[0] <= depth[point] <= blocked[-1]

    def merit(point: int) -> tuple[float, int]:
        above = bisect.bisect_left(walls, depth[point])
        room = min(walls[above] - depth[point], depth[point] - walls[above - 1])
        split = min(depth[point], total - depth[point])
        return min(room / 4 if enclosed(point) else room, distance), split

    choices = [p for p in depth if depth[p] < total and (patient or not enclosed(p))]
    best = max(choices, key=merit, default=None)
    return None if best is None else (best, enclosed(best))


def narrow(
    parents: Parents, probe: Probe, suspects: Collection[int] = (), patience: int = PATIENCE
) -> list[int]:
    """Return the points that may have made the change: one, unless untestable points hide it.

    No point is probed twice. `suspects` are searched first. If none of them made the change, the
    search goes on among the rest. It gives up the inside of an untestable stretch after `patience`
    tries.
    """
    ancestries = _ancestries(parents)
    changed = len(parents) - 1
    candidates, suspected = ancestries[changed], sum(1 << point for point in set(suspects))
    untestable = misses = 0
    while True:
        pool = candidates & suspected | 1 << changed
        choice = _choose(ancestries, pool, untestable, misses < patience)
        if not choice and suspected >> changed & 1:
            open_parents = (p for p in parents[changed] if (candidates & ~untestable) >> p & 1)
            choice = next(((parent, False) for parent in open_parents), None)
        if not choice:
            pool = candidates
            choice = _choose(ancestries, pool, untestable, misses < patience)
        if not choice:
            return _members(candidates)
        point, enclosed = choice
        answer = probe(point, max(steps_for(pool.bit_count()), 1))
        if answer is None:
            untestable |= 1 << point
            misses += enclosed
            continue
        if enclosed:
            misses = 0
        if answer:
            changed, candidates = point, candidates & ancestries[point]
        else:
            candidates &= ~ancestries[point]
