"""How IREE's host code calls a program's dispatches, read from `--compile-to=executable-targets`.

At that stage the host code is in the stream dialect, and each export has its workgroup count.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.ir.model import Block, Operation
from reducecheck.triage.upstream.culprit import Inexpressible
from reducecheck.triage.upstream.integers import integer_result

# What fresh memory holds. It is a large number in every type, so an unwritten result is not 0.
_UNWRITTEN = 0x5A
# Their first results are their first operands.
_FORWARDING = (
    "stream.timepoint.await", "stream.tensor.export", "util.assume.int",
    "util.optimization_barrier",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Place:
    """A position in a buffer."""

    buffer: Array  # its bytes, as they are before the first dispatch that uses it
    offset: int = 0

    def __add__(self, offset: int) -> "Place":
        return Place(self.buffer, self.offset + offset)

    def bytes(self, length: int) -> Array:
        return self.buffer[self.offset : self.offset + length]


@dataclass(frozen=True)
class Launch:
    """One call of a dispatch."""

    function: str
    constants: tuple[int, ...]
    workgroups: tuple[int, ...]  # their number along x, y and z
    bindings: tuple[Place, ...]


@dataclass(frozen=True)
class Schedule:
    launches: tuple[Launch, ...]
    results: tuple[Place, ...]  # where the program's results are afterwards


@dataclass
class _Host:
    module: Operation
    values: dict[str, Any] = field(default_factory=dict)  # None for what is not known
    launches: list[Launch] = field(default_factory=list)

    def run(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        """Follow a block, and return the operands of its terminator."""
        self.values.update(zip((a.name for a in block.arguments), arguments, strict=False))
        operands: list[Any] = []
        for op in block.operations:
            operands = [self.values.get(operand.name) for operand in op.operands]
            results = self._results(op, operands)
            self.values.update(zip((r.name for r in op.results), results, strict=False))
        return operands

    def _results(self, op: Operation, operands: list[Any]) -> list[Any]:
        if op.name in _FORWARDING:
            return operands
        if op.name == "hal.buffer_view.dim":
            return [operands[0].shape[op.get("index")]]
        if op.name == "stream.tensor.import":
            return [Place(np.frombuffer(operands[0].tobytes(), np.uint8).copy())]
        if op.name in ("stream.resource.alloca", "stream.resource.alloc"):
            return [Place(np.full(_known(operands, op)[0], _UNWRITTEN, np.uint8))]
        if op.name == "stream.resource.subview":
            return [_known(operands, op)[0] + operands[2]]
        if op.name == "stream.cmd.dispatch":
            self.launches.append(self._launch(op, _known(operands, op)))
        elif op.name in ("stream.cmd.execute", "stream.cmd.concurrent", "stream.cmd.serial"):
            self.run(op.body, operands)
        elif op.name in ("stream.cmd.fill", "stream.cmd.copy"):
            self._transfer(op, _known(operands, op))
        return [integer_result(op, operands)]

    def _launch(self, op: Operation, operands: list[Any]) -> Launch:
        workload, constants, buffers, _, offsets, _ = (operands[part] for part in op.segments)
        name = op.get("entry_points")[0].path[-1]
        exports = (op for op in self.module.walk() if op.name == "hal.executable.export")
        export = next(op for op in exports if op.get("sym_name") == name)
        counts = _Host(self.module).run(export.body, [None, *workload])  # None is the device
        bindings = tuple(buffer + offset for buffer, offset in zip(buffers, offsets, strict=True))
        return Launch(name, tuple(constants), tuple(_known(counts, export)), bindings)

    def _transfer(self, op: Operation, operands: list[Any]) -> None:
        """Fill or copy now, which is right only if no earlier dispatch has used the buffers."""
        used = {id(place.buffer) for launch in self.launches for place in launch.bindings}
        if any(isinstance(place, Place) and id(place.buffer) in used for place in operands):
            raise Inexpressible(f"a {op.name} follows a dispatch")
        if op.name == "stream.cmd.copy":
            source, _, start, target, _, offset, length = operands
            (target + offset).bytes(length)[:] = (source + start).bytes(length)
        else:
            target, _, offset, length, value = operands
            width = int(str(op.operands[-1].type).removeprefix("i"))
            (target + offset).bytes(length).view(f"u{width // 8}")[:] = value % 2**width


def _known(operands: list[Any], op: Operation) -> list[Any]:
    # An allocation may also wait for a timepoint, which is of no interest.
    needed = operands[:1] if op.name == "stream.resource.alloca" else operands
    if any(operand is None for operand in needed):
        raise Inexpressible(f"{op.name} uses a global, a weight or another computed value")
    return operands


def schedule_of(module: Operation, function: str, arguments: Sequence[Array]) -> Schedule:
    """Follow the host function on these arguments."""
    host = _Host(module)
    results = host.run(module.symbols()[function].body, arguments)
    if not all(isinstance(result, Place) for result in results):
        raise Inexpressible("a result of the program is not a tensor that a dispatch writes")
    return Schedule(tuple(host.launches), tuple(results))
