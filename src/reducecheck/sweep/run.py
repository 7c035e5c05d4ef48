"""Kernels in, results out."""

import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from reducecheck.cases.cost import batches
from reducecheck.cases.kernel import Kernel
from reducecheck.report.model import Result, ToolchainInfo
from reducecheck.sweep.batch import run_batch
from reducecheck.sweep.checks import Settings
from reducecheck.sweep.pool import Pool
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
