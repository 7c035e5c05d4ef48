"""One function, one input and what is accepted for it: all that a bundle holds."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import Array, Tensor, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.core.program import Config
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.checks import output_types, verdict_of
from reducecheck.generate.kernel import Kernel
from reducecheck.generate.render import function_names, render_module
from reducecheck.oracle.accepted import Accepted, View
from reducecheck.oracle.diff import diff
from reducecheck.oracle.golden import expectations
from reducecheck.toolchain import process
from reducecheck.toolchain.compiler import compile_file
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.find import Toolchain
from reducecheck.toolchain.runner import loaded

_KEPT_ELEMENTS = 2**21  # of accepted sets, which take about 40 bytes an element


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    outputs: list[Array]  # stacks of one call; none if the function gave no answer


@dataclass(frozen=True)
class Case:
    mlir: str
    function: str
    config: Config
    feed: Feed | None = None  # one call; None if the case is only compiled
    types: tuple[Tensor, ...] = ()  # of the outputs
    accepted: tuple[Accepted, ...] = ()
    expected: tuple[Array, ...] = ()  # one tensor for each output, to show
    echo: bool = False  # the outputs end with the arguments as they are after the call

    @contextlib.contextmanager
    def compiled(self, toolchain: Toolchain, timeout: float) -> Iterator[Path]:
        with process.scratch() as folder:
            (folder / "case.mlir").write_text(self.mlir)
            compile_file(
                toolchain, folder / "case.mlir", self.config, folder / "case.vmfb", timeout
            )
            yield folder / "case.vmfb"

    def call(self, toolchain: Toolchain, module: Path, timeout: float) -> Outcome:
        if self.feed is None:
            return Outcome(Verdict(Status.PASS), [])
        try:
            with loaded(toolchain, module, self.function, self.config, timeout, self.echo) as call:
                outputs = call(self.feed.arguments, 1, self.types)
        except Fault as fault:
            return Outcome(fault.verdict(), [])
        if not self.accepted and any(tensor.size for tensor in self.types):
            return Outcome(Verdict(Status.PASS), outputs)  # no reference: it only has to return
        return Outcome(verdict_of([diff(self.feed, self.types, self.accepted, outputs)]), outputs)

    def run(self, toolchain: Toolchain, timeout: float) -> Outcome:
        try:
            with self.compiled(toolchain, timeout) as module:
                return self.call(toolchain, module, timeout)
        except Fault as fault:
            return Outcome(fault.verdict(), [])


def digest(
    types: Iterable[Tensor], accepted: Iterable[Accepted], outputs: list[Array]
) -> tuple[tuple[Accepted, ...], tuple[Array, ...]]:
    """A case's `accepted` and `expected`.

    Of a very large result only some chunks are kept: the first, and as many that `outputs` fail.
    """
    expected = [np.zeros((1, *tensor.shape), tensor.dtype.numpy) for tensor in types]
    comparable = [o.shape for o in outputs] == [e.shape for e in expected]
    kept, room = [], {False: _KEPT_ELEMENTS, True: _KEPT_ELEMENTS}
    rows: dict[View, tuple[Array, Array]] = {}
    for chunk in accepted:
        view = chunk.view
        if view not in rows:
            shown = view.rows(expected[view.result])
            rows[view] = shown, view.rows(outputs[view.result]) if comparable else shown
        shown, actual = rows[view]
        chunk.select(shown)[...] = dtype_of(shown).cast(chunk.expected)
        failing = room[False] <= 0 and bool(chunk.wrong(chunk.select(actual)).any())
        if room[failing] > 0:
            room[failing] -= chunk.expected.size
            kept.append(chunk)
    for view, (shown, _) in rows.items():  # rows along an outer axis were a copy
        target = view.moved(expected[view.result])
        target[...] = shown.reshape(target.shape)
    return tuple(kept), tuple(tensor[0, ...] for tensor in expected)


def case_of(kernel: Kernel, feed: Feed, outputs: list[Array]) -> Case:
    """`feed` is one call, and `outputs` what it gave, if anything."""
    types = tuple(output_types(kernel, feed.shape))
    accepted, expected = digest(types, expectations(kernel, feed), outputs)
    return Case(
        render_module([kernel]),
        function_names(1)[0],
        kernel.config,
        feed,
        types,
        accepted,
        expected,
        kernel.aliases,
    )
