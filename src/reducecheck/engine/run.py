"""Kernels in, results out."""

import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from reducecheck.core.report import Result, ToolchainInfo
from reducecheck.engine.batch import run_batch
from reducecheck.engine.checks import Settings
from reducecheck.engine.pool import Pool
from reducecheck.generate.cost import batches
from reducecheck.generate.kernel import Kernel
from reducecheck.toolchain.find import Toolchain


def describe(toolchain: Toolchain) -> ToolchainInfo:
    return ToolchainInfo(
        toolchain.version, toolchain.spec, toolchain.release, toolchain.commit, toolchain.identity()
    )


def sweep(
    toolchain: Toolchain, kernels: Sequence[Kernel], settings: Settings, pool: Pool
) -> Iterator[Result]:
    """In the order in which they finish."""
    return pool.run(
        partial(run_batch, toolchain, batch, settings) for batch in batches(kernels, pool.jobs)
    )


def _until(
    deadline: float, toolchain: Toolchain, batch: list[Kernel], settings: Settings
) -> Iterator[Result]:
    for result in run_batch(toolchain, batch, settings):
        yield result
        if time.time() > deadline:
            return


def sweep_for(
    seconds: float,
    toolchain: Toolchain,
    source: Iterable[list[Kernel]],
    settings: Settings,
    pool: Pool,
) -> Iterator[Result]:
    deadline = time.time() + seconds
    in_time = itertools.takewhile(lambda _: time.time() < deadline, source)
    return pool.run(partial(_until, deadline, toolchain, batch, settings) for batch in in_time)
