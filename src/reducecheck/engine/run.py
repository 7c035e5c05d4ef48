"""Sources in, results out, on all cores."""

import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from reducecheck.core.report import Result, ToolchainInfo
from reducecheck.engine.batch import Batcher
from reducecheck.engine.job import Settings
from reducecheck.engine.pool import Pool
from reducecheck.generate.cost import batches
from reducecheck.generate.source import Source
from reducecheck.toolchain.cache import ModuleCache
from reducecheck.toolchain.interface import Toolchain


def describe(toolchain: Toolchain) -> ToolchainInfo:
    return ToolchainInfo(
        toolchain.version, toolchain.spec, toolchain.release, toolchain.commit,
        toolchain.identity(), toolchain.product, toolchain.option,
    )  # fmt: skip


def sweep(
    toolchain: Toolchain, sources: Sequence[Source], settings: Settings, pool: Pool
) -> Iterator[Result]:
    """Yield the results in the order in which they finish."""
    cache = ModuleCache.of(toolchain) if settings.cache else None
    try:
        yield from pool.run(Batcher(toolchain, settings, cache), batches(sources, pool.jobs))
    finally:
        if cache:
            cache.trim()


def _until(deadline: float, batcher: Batcher, batch: list[Source]) -> Iterator[Result]:
    for result in batcher(batch):
        yield result
        if time.time() > deadline:
            return


def sweep_for(
    seconds: float, toolchain: Toolchain, endless: Iterable[list[Source]], settings: Settings,
    pool: Pool,
) -> Iterator[Result]:  # fmt: skip
    """Take batches from `endless` until the time is up."""
    deadline = time.time() + seconds
    in_time = itertools.takewhile(lambda _: time.time() < deadline, endless)
    return pool.run(partial(_until, deadline, Batcher(toolchain, settings)), in_time)
