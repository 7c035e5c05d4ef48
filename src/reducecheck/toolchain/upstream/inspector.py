"""Shows a program after each op of its schedule, and between the passes that follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from reducecheck.core.program import Program
from reducecheck.ir.printer import printed
from reducecheck.ir.reader import read
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.inspector import Inspector, LlvmPass
from reducecheck.toolchain.snapshots import Moment, Snapshot, State, parse_snapshots, states_in
from reducecheck.toolchain.upstream.compiler import with_lowering
from reducecheck.toolchain.upstream.lowering import pipeline
from reducecheck.toolchain.upstream.tools import GENERIC
from reducecheck.toolchain.upstream.transform import INTERPRETER, Transformer, passes_in

_PRINTING = (
    "--mlir-print-ir-before-all", "--mlir-print-ir-after-all", "--mlir-print-ir-module-scope",
    *GENERIC,
)  # fmt: skip
# What the lowering's own schedule does, by the op that it takes away.
_LOWERING_OPS = {
    "linalg.softmax": "transform.structured.decompose_interface",
    ".unpack": "transform.structured.lower_unpack",
    ".pack": "transform.structured.lower_pack",
}


class _Stopped(Exception):
    """The compile has ended early."""


@dataclass(frozen=True)
class UpstreamInspector(Inspector):
    transformer: Transformer
    program: Program
    llvm_conversion = "convert-func-to-llvm"
    llvm_runner = "mlir-runner"

    def as_read(self) -> str:
        (text,) = self.transformer.as_read([self.program.mlir])
        return printed(read(text)) if isinstance(text, str) else ""

    def _of_schedule(self, events: list[Snapshot]) -> str:
        """Each op is seen by running the schedule again, as far as that op."""
        source = now = self.as_read()
        for name, schedule in self.transformer.steps_of(self.program.config.schedule):
            events.append(Snapshot(name, Moment.BEFORE, "", now))
            try:
                (made,) = self.transformer.scheduled([source], [schedule])
            except Fault:
                raise _Stopped from None
            valid = isinstance(made, str) and isinstance(self.transformer.piped([made], [])[0], str)
            now = made if isinstance(made, str) else ""
            events.append(Snapshot(name, Moment.AFTER if valid else Moment.FAILED, "", now))
            if not valid:
                raise _Stopped
        return now

    def _of_passes(self, events: list[Snapshot], text: str, passes: Sequence[str]) -> str:
        flags = [f"--pass-pipeline={pipeline(passes)}", *_PRINTING, *self.program.config.flags]
        finished = self.transformer.tools.optimise(text, flags, self.transformer.timeout)
        events += parse_snapshots(finished.stderr)
        if finished.code != 0:
            raise _Stopped
        return finished.stdout

    @cached_property
    def _events(self) -> list[Snapshot]:
        events: list[Snapshot] = []
        try:
            text = self._of_schedule(events)
            text = self._of_passes(events, text, passes_in(self.program.config.pipeline))
            lowering: list[Snapshot] = []
            try:
                self._of_passes(lowering, *with_lowering(text))
            finally:
                events += _without_library(lowering, text)
        except _Stopped:
            pass
        return events

    def timeline(self) -> list[State]:
        after = [own for own in self._events if own.moment is Moment.AFTER]
        source = Snapshot("", Moment.AFTER, "", self.as_read())
        return states_in([source, *after])[1:]

    def before(self, pass_name: str, whole_module: bool = True) -> list[Snapshot]:
        return [s for s in self._events if (s.name, s.moment) == (pass_name, Moment.BEFORE)]

    def failures(self) -> list[Snapshot]:
        return [own for own in self._events if own.moment is Moment.FAILED]

    def pass_events(self) -> list[Snapshot]:
        return self._events

    def passes_after(self, last: State) -> Sequence[str]:
        return ("mlir-translate", "llc")

    def on_generic_cpu(self, last: State) -> Program | None:
        return None

    def without_nested_compile(self, pass_name: str) -> Program | None:
        return None

    def llvm_passes(self) -> list[LlvmPass]:
        """The runner is told not to optimise, so it has no pass that LLVM can do without."""
        return []

    def with_llvm_passes(self, count: int) -> Program:
        return self.program

    def command_line_name(self, run: LlvmPass) -> str:
        return run.title

    def dumps(self) -> dict[str, bytes]:
        sources, config = self.transformer.as_read([self.program.mlir]), self.program.config
        try:
            (text,) = self.transformer.transformed(sources, [config])
        except Fault:
            return {}
        shown = self.in_custom_form(text) if isinstance(text, str) else None
        return {"transformed.mlir": shown.encode()} if shown else {}

    def in_custom_form(self, mlir: str) -> str | None:
        return self.transformer.tools.optimise(mlir, [], self.transformer.timeout).stdout or None


def _without_library(snapshots: Sequence[Snapshot], source: str) -> Iterator[Snapshot]:
    """Name the run of the lowering's own schedule by what it does to this program."""
    name = next((own for op, own in _LOWERING_OPS.items() if op in source), INTERPRETER)
    for own in snapshots:
        if own.name != "symbol-dce":
            yield Snapshot(
                name if own.name == INTERPRETER else own.name, own.moment, own.symbol, own.mlir
            )
