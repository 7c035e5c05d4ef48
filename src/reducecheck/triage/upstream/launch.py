"""Finds out how a program's host code calls its dispatches, by running that code in the oracle."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from reducecheck.core.dtypes import Array
from reducecheck.ir.edit.build import without_dead
from reducecheck.ir.model import Block, Operation
from reducecheck.oracle.interpreter.judgement import results_of
from reducecheck.oracle.interpreter.lowered.launch import Workgroup
from reducecheck.oracle.interpreter.lowered.machine import ConcreteRun, World
from reducecheck.oracle.interpreter.lowered.memory import Heap, MemRef, Pointer
from reducecheck.oracle.interpreter.machine import Mode
from reducecheck.triage.upstream.culprit import Inexpressible

_TRANSFERS = ("stream.cmd.fill", "stream.cmd.copy", "stream.resource.load")


@dataclass(frozen=True)
class Launch:
    """One call of a dispatch."""

    function: str
    workgroup: Workgroup  # the first. Its buffers are as they were before any dispatch ran.

    @property
    def counts(self) -> tuple[int, ...]:
        """Give the number of workgroups along x, y and z."""
        if self.workgroup.counts is None:
            raise Inexpressible("the number of workgroups is not stated")
        return self.workgroup.counts


@dataclass(frozen=True)
class Schedule:
    launches: tuple[Launch, ...]
    results: tuple[Pointer, ...]  # where the program's results are afterwards


@dataclass
class _HostRun(ConcreteRun):
    """Runs the host code, and notes each dispatch instead of running it."""

    launches: list[Launch] = field(default_factory=list)
    exported: dict[int, Pointer] = field(default_factory=dict)  # by the id of the tensor

    def invoke(self, function: Operation, *arguments: Any) -> list[Any]:
        if self.launch is None:
            return super().invoke(function, *arguments)
        if not any(self.launch.ids):
            self.launches.append(Launch(function.get("sym_name"), self.launch))
        return []

    def execute(self, op: Operation, operands: Sequence[Any]) -> Any:
        if op.name in _TRANSFERS:
            used = {id(own.buffer) for launch in self.launches for own in launch.workgroup.bindings}
            if any(isinstance(own, Pointer) and id(own.buffer) in used for own in operands):
                raise Inexpressible(f"a {op.name} follows a dispatch")
        results = super().execute(op, operands)
        if op.name == "stream.tensor.export":
            self.exported[id(results[0])] = operands[0]
        return results


def schedule_of(module: Operation, function: str, arguments: Sequence[Array]) -> Schedule:
    """Call a function of a module whose host code is in the stream dialect."""
    run = _HostRun(module, Mode.BEST, heap=Heap(World.filler))
    results = results_of(run, function, [values[None].copy() for values in arguments])
    if not all(id(result) in run.exported for result in results):
        raise Inexpressible("a result of the program is not a tensor that a dispatch writes")
    return Schedule(tuple(run.launches), tuple(run.exported[id(result)] for result in results))


def views_of(function: Operation, subspans: Sequence[Operation], launch: Launch) -> list[MemRef]:
    """Run just the ops of a dispatch that work out the offsets and shapes of its bindings."""
    computing = [op for op in function.body.operations if op.results]
    needed = without_dead(computing, (value for op in subspans for value in op.operands))
    run = ConcreteRun(function, Mode.BEST, launch=launch.workgroup)
    run.block(Block((), (*needed, *subspans)), ())
    return [run.values[op.results[0].name] for op in subspans]
