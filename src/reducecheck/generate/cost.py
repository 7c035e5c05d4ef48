"""Dividing the sources of a sweep by their estimated cost: into shards, and into batches."""

import itertools
from collections.abc import Iterable, Sequence

from reducecheck.generate.source import BATCH_SIZE, Source


def _module_key(source: Source) -> tuple[str, str, int]:
    """Only sources with equal keys can share a module."""
    return source.config.key, source.parameters["frontend"], source.most_in_module


def _order(source: Source) -> tuple[object, ...]:
    named = source.parameters
    alike = source.schedule, named["dtype"], named["op"], named["variant"]
    return _module_key(source), *alike, source.id


def _cost(run: Iterable[Source]) -> int:
    return sum(source.cost for source in run)


def _runs(sources: Iterable[Source], size: int) -> list[list[Source]]:
    """Cut into runs that can share a module: similar sources together, the dearest run first."""
    runs = []
    for _, same in itertools.groupby(sorted(sources, key=_order), key=_module_key):
        group = list(same)
        count = -(-len(group) // min(size, group[0].most_in_module))
        edges = [len(group) * index // count for index in range(count + 1)]
        runs += [group[start:end] for start, end in itertools.pairwise(edges)]
    return sorted(runs, key=lambda run: -_cost(run))


def batches(sources: Sequence[Source], jobs: int) -> list[list[Source]]:
    return _runs(sources, max(1, -(-len(sources) // jobs)))


def shard(sources: Sequence[Source], index: int, count: int) -> list[Source]:
    """Give shard `index`, counted from 1, of `count` shards of about equal cost."""
    loads = [0] * min(count, len(sources))
    mine: set[Source] = set()
    for run in _runs(sources, max(1, min(BATCH_SIZE, len(sources) // (8 * count)))):
        lightest = loads.index(min(loads))
        loads[lightest] += _cost(run)
        if lightest == index - 1:
            mine.update(run)
    return [source for source in sources if source in mine]
