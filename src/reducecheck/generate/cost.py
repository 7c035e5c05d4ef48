"""What kernels cost, roughly, and how to divide them: into shards, and into batches."""

import itertools
import math
from collections.abc import Iterable, Sequence

from reducecheck.generate.kernel import Kernel
from reducecheck.generate.ops import Family
from reducecheck.generate.patterns import EVERY_POSITION

BATCH_SIZE = 28  # past about 32 functions a module, each costs more to compile again


def cost(kernel: Kernel) -> int:
    """Milliseconds, by the kernel's parameters alone, so that every machine agrees."""
    n, exp = kernel.extent, kernel.spec.family is Family.EXP
    rows = 200 + 2 * n if n <= EVERY_POSITION else 100
    elements = max(rows * n, math.prod(kernel.shape)) + 5_000_000 * kernel.many_extents
    total = (
        (200 if exp else 80) + 30 * len(kernel.producers) + elements // (20_000 if exp else 80_000)
    )
    return total + 800 * kernel.target.startswith("aarch64")


def _runs(kernels: Iterable[Kernel], size: int) -> list[list[Kernel]]:
    """Runs of up to `size` kernels of one config, similar ones side by side, dearest first."""
    ordered = sorted(kernels, key=lambda k: (repr(k.config), k.dtype, k.op, k.variant, k.id))
    runs = []
    for _, same in itertools.groupby(ordered, key=lambda k: k.config):
        group = list(same)
        count = -(-len(group) // size)
        edges = [len(group) * index // count for index in range(count + 1)]
        runs += [group[start:end] for start, end in itertools.pairwise(edges)]
    return sorted(runs, key=lambda run: -sum(map(cost, run)))


def batches(kernels: Sequence[Kernel], jobs: int) -> list[list[Kernel]]:
    return _runs(kernels, max(1, min(BATCH_SIZE, -(-len(kernels) // jobs))))


def shard(kernels: Sequence[Kernel], index: int, count: int) -> list[Kernel]:
    """Shard `index`, counted from 1, of `count` of about equal cost."""
    loads = [0] * min(count, len(kernels))
    mine: set[Kernel] = set()
    for run in _runs(kernels, max(1, min(BATCH_SIZE, len(kernels) // (8 * count)))):
        lightest = loads.index(min(loads))
        loads[lightest] += sum(map(cost, run))
        if lightest == index - 1:
            mine.update(run)
    return [kernel for kernel in kernels if kernel in mine]
