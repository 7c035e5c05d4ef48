"""Drive the shrinkers with a real compiler, from a failing kernel to a minimal case."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Feed
from reducecheck.core.report import Result
from reducecheck.core.verdict import Status
from reducecheck.engine.batch import compiled
from reducecheck.engine.checks import Settings, check_feed, check_feeds, with_inits
from reducecheck.generate.inputs import feeds, tamed
from reducecheck.generate.kernel import Kernel, possible
from reducecheck.generate.render import function_names
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.find import Toolchain
from reducecheck.toolchain.runner import loaded
from reducecheck.triage.case import Case, case_of
from reducecheck.triage.shrink import shrink
from reducecheck.triage.values import shrink_values

_SHRINK_SECONDS = 60  # matters only for huge tensors and for hangs


@dataclass(frozen=True)
class Witness:
    """One call in which a kernel shows the symptom."""

    kernel: Kernel
    feed: Feed
    outputs: list[Array]


class Hunt:
    """The search for one symptom among the relatives of a kernel."""

    def __init__(
        self, toolchain: Toolchain, failure: Result, symptom: str, settings: Settings
    ) -> None:
        self._toolchain, self._settings = toolchain, settings
        self._status, self._symptom = failure.status, symptom
        self._compiles = failure.verdict.stage != "compile"
        self._deadline = time.monotonic() + _SHRINK_SECONDS
        self.last: Witness | None = None

    def _is_it(self, fault: Fault) -> bool:
        return fault.status is self._status and fault.gist == self._symptom

    def _inputs(self, kernel: Kernel) -> Iterator[Feed]:
        return feeds(kernel, self._settings.seed, self._settings.patterns)

    def any_call(self, kernel: Kernel) -> Witness:
        return Witness(kernel, with_inits(kernel, next(self._inputs(kernel)).call(0)), [])

    def _search(self, module: Path, function: str, kernel: Kernel) -> Witness | None:
        timeout, latest = self._settings.timeout, None
        try:
            with loaded(
                self._toolchain, module, function, kernel.config, timeout, kernel.aliases
            ) as call:
                for feed in self._inputs(kernel):
                    # A crash does not say which of many calls it was, so those go one by one.
                    singly = self._status is not Status.MISMATCH
                    for latest in map(feed.call, range(feed.calls)) if singly else [feed]:
                        for checked in check_feeds(kernel, call, [latest]):
                            if (at := checked.diff.first_call.get(self._symptom)) is not None:
                                outputs = [output[at : at + 1] for output in checked.outputs]
                                return Witness(kernel, checked.feed.call(at), outputs)
        except Fault as fault:
            if self._is_it(fault):
                return (
                    Witness(kernel, with_inits(kernel, latest), [])
                    if latest
                    else self.any_call(kernel)
                )
        return None

    def witness(self, kernel: Kernel) -> Witness | None:
        """With the kernel compiled alone."""
        try:
            with compiled(self._toolchain, [kernel], self._settings.timeout) as module:
                found = (
                    self._search(module, function_names(1)[0], kernel) if self._compiles else None
                )
        except Fault as fault:
            found = self.any_call(kernel) if self._is_it(fault) else None
        self.last = found or self.last
        return found

    def first_failing(self, kernels: Sequence[Kernel]) -> Kernel | None:
        """The boldest candidate goes alone, as it often fails; the rest share a module."""
        kernels = [kernel for kernel in kernels if next(self._inputs(kernel), None)]
        return self._first(kernels[:1]) or self._first(kernels[1:])

    def _first(self, kernels: Sequence[Kernel]) -> Kernel | None:
        if not kernels or time.monotonic() > self._deadline:
            return None
        if len(kernels) == 1:
            return kernels[0] if self.witness(kernels[0]) else None
        if len({kernel.config for kernel in kernels}) == 1:
            try:
                with compiled(self._toolchain, kernels, self._settings.timeout) as module:
                    for kernel, name in zip(kernels, function_names(len(kernels)), strict=True):
                        if (
                            self._compiles
                            and self._search(module, name, kernel)
                            and self.witness(kernel)
                        ):
                            return kernel
                    return None
            except Fault:
                pass
        half = len(kernels) // 2
        return self._first(kernels[:half]) or self._first(kernels[half:])

    def round_values(self, found: Witness) -> Witness:
        kernel, timeout = found.kernel, self._settings.timeout
        with (
            compiled(self._toolchain, [kernel], timeout) as module,
            loaded(
                self._toolchain,
                module,
                function_names(1)[0],
                kernel.config,
                timeout,
                kernel.aliases,
            ) as call,
        ):
            for index, argument in enumerate(found.feed.arguments):

                def fails(values: Array, index: int = index) -> bool:
                    nonlocal found
                    arguments = [*found.feed.arguments]
                    arguments[index] = values
                    feed = replace(found.feed, arguments=tamed(kernel, found.feed.shape, arguments))
                    checked = check_feed(kernel, call, feed)
                    if self._symptom in checked.diff.symptoms:
                        found = Witness(kernel, feed, checked.outputs)
                    return self._symptom in checked.diff.symptoms

                shrink_values(argument, fails)
        return found


def _pinned(found: Witness) -> list[Kernel]:
    """A kernel that ran at many shapes, at just the extent where it failed."""
    kernel, shape = found.kernel, found.feed.shape
    narrow = tuple(shape[axis] if axis in kernel.axes else n for axis, n in enumerate(kernel.shape))
    exact = (
        replace(kernel, shape=own, many_extents=False) for own in dict.fromkeys([narrow, shape])
    )
    return list(filter(None, map(possible, exact)))


def minimal_case(
    toolchain: Toolchain, failure: Result, symptom: str, settings: Settings, shrinking: bool
) -> tuple[Kernel, Case]:
    patterns = next(s.patterns for s in failure.verdict.symptoms if s.name == symptom)
    hunt = Hunt(toolchain, failure, symptom, settings)
    found = hunt.witness(failure.kernel) if failure.status is not Status.TIMEOUT else None
    if found and shrinking:
        # Fewer patterns are quicker, but pack differently: go by them only if they still show it.
        narrowed = Hunt(toolchain, failure, symptom, replace(settings, patterns=patterns))
        if patterns and failure.kernel.extent > 256 and narrowed.witness(failure.kernel):
            hunt = narrowed
        pinned = hunt.first_failing(_pinned(found)) if found.kernel.many_extents else None
        shrink(pinned or found.kernel, hunt.first_failing)
        found = hunt.last or found
        if failure.status is Status.MISMATCH:
            with contextlib.suppress(Fault):  # a round value crashes it; keep the ones we have
                found = hunt.round_values(found)
    elif shrinking and failure.status is Status.TIMEOUT:
        shrink(failure.kernel, hunt.first_failing)
        found = hunt.last
    found = found or hunt.any_call(failure.kernel)
    return found.kernel, case_of(found.kernel, found.feed, found.outputs)
