"""Many kernels in one module, which is several times cheaper than one each.

A batch can only say that a kernel passes. Every failure is settled with the kernel compiled alone.
"""

import bisect
import contextlib
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from reducecheck.core.report import Result
from reducecheck.core.verdict import Status
from reducecheck.engine.checks import Settings, check_feeds, judge
from reducecheck.generate.inputs import feeds
from reducecheck.generate.kernel import Kernel
from reducecheck.generate.render import function_names, render_functions
from reducecheck.toolchain import process
from reducecheck.toolchain.compiler import compile_file
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.find import Toolchain
from reducecheck.toolchain.runner import loaded

_SECONDS_A_KERNEL = 0.5  # added to a batch's time limit; if it still runs out, all go alone


@contextlib.contextmanager
def compiled(toolchain: Toolchain, kernels: Sequence[Kernel], timeout: float) -> Iterator[Path]:
    """The module of kernels that share a config. Their functions have `function_names`."""
    with process.scratch() as folder:
        source, module = folder / "case.mlir", folder / "case.vmfb"
        source.write_text("".join(render_functions(kernels)))
        timeout += _SECONDS_A_KERNEL * (len(kernels) - 1)
        compile_file(toolchain, source, kernels[0].config, module, timeout, quick=True)
        yield module


def _run(
    toolchain: Toolchain,
    module: Path,
    function: str,
    kernel: Kernel,
    settings: Settings,
    stop_early: bool,
) -> Result:
    try:
        with loaded(
            toolchain, module, function, kernel.config, settings.timeout, kernel.aliases
        ) as call:
            inputs = feeds(kernel, settings.seed, settings.patterns)
            return judge(kernel, check_feeds(kernel, call, inputs), stop_early)
    except Fault as fault:
        return Result(kernel, fault.verdict())


def run_alone(toolchain: Toolchain, kernel: Kernel, settings: Settings) -> Result:
    try:
        with compiled(toolchain, [kernel], settings.timeout) as module:
            return _run(toolchain, module, function_names(1)[0], kernel, settings, False)
    except Fault as fault:
        return Result(kernel, fault.verdict())


def _blamed(kernels: Sequence[Kernel], stderr: str) -> list[Kernel]:
    """The kernels that a failed compile points at, by line or by the name of a dispatch."""
    ends = list(itertools.accumulate(text.count("\n") for text in render_functions(kernels)))
    lines = re.findall(r"case\.mlir:(\d+):\d+: error", stderr)
    linked = re.findall(r"\.o:\(k(\d+)_dispatch", stderr)
    found = map(int, linked) if linked else (bisect.bisect_left(ends, int(n)) for n in lines)
    return [kernels[index] for index in sorted(set(found)) if index < len(kernels)]


class _Record:
    """Which sorts of kernel have mostly failed so far. Those are not worth putting in a batch."""

    def __init__(self) -> None:
        self._score: Counter[object] = Counter()

    def _sorts(self, toolchain: Toolchain, kernel: Kernel) -> list[object]:
        combiners = kernel.form.combiners
        return [
            (toolchain, combiners, kernel.dtype, kernel.config),
            (toolchain, kernel.op, kernel.producer, kernel.placement, kernel.shape, kernel.config),
        ]

    def note(self, toolchain: Toolchain, result: Result) -> None:
        stopped = result.verdict.stage == "compile"
        for sort in self._sorts(toolchain, result.kernel):
            self._score[sort] = max(-2, min(2, self._score[sort] + (1 if stopped else -1)))

    def doubts(self, toolchain: Toolchain, kernel: Kernel) -> bool:
        return any(self._score[sort] > 0 for sort in self._sorts(toolchain, kernel))


_record = _Record()


def run_batch(
    toolchain: Toolchain, kernels: Sequence[Kernel], settings: Settings
) -> Iterator[Result]:
    """One result for each kernel, as soon as it is settled."""

    def alone(kernel: Kernel) -> Result:
        result = run_alone(toolchain, kernel, settings)
        _record.note(toolchain, result)
        return result

    rest = []
    for kernel in kernels:
        if len(kernels) == 1 or _record.doubts(toolchain, kernel):
            yield alone(kernel)
        else:
            rest.append(kernel)
    if len(rest) < 2:
        yield from map(alone, rest)
        return

    with contextlib.ExitStack() as stack:
        try:
            module = stack.enter_context(compiled(toolchain, rest, settings.timeout))
        except Fault as fault:
            blamed = _blamed(rest, fault.stderr)
            if fault.status is Status.TIMEOUT or (not blamed and len(rest) <= 6):
                blamed = rest
            yield from map(alone, blamed)
            rest = [kernel for kernel in rest if kernel not in blamed]
            for part in [rest] if blamed else [rest[: len(rest) // 2], rest[len(rest) // 2 :]]:
                yield from run_batch(toolchain, part, settings)
            return
        for kernel, function in zip(rest, function_names(len(rest)), strict=True):
            result = _run(toolchain, module, function, kernel, settings, stop_early=True)
            if result.status.failed:
                result = alone(kernel)
                result = replace(result, batch_only=result.status is Status.PASS)
            yield result
