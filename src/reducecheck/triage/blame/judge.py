"""Says whether a snapshot already has the fault that the compiled program showed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import Array, as_f64, dtype_of
from reducecheck.core.verdict import Status, Verdict
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir.model import Operation
from reducecheck.ir.reader import read
from reducecheck.load.parameters import Weights
from reducecheck.oracle.interpreter.lowered import TooSlow, World, execute
from reducecheck.oracle.interpreter.lowered.memory import Heap
from reducecheck.oracle.interpreter.registry import OutOfBounds
from reducecheck.triage.case import Case

SECONDS = 20  # of CPU time, for all the snapshots of one case
_SECONDS_EACH = 5
# Its undefined bytes make a large negative number of every type, where the usual make a positive.
_OTHER_WORLD = World(filler=0xDA, backwards=True, fused=True)
_ALIKE = 0.05  # the relative distance within which two wrong values are taken for the same


@dataclass(frozen=True)
class FailedCall:
    """A case, and how it failed when it was compiled and run."""

    case: Case
    verdict: Verdict
    outputs: Sequence[Array] = ()  # stacks of one call, if it returned
    steady: bool = True  # it failed every time that it was run
    seconds: float = SECONDS  # with fewer than the usual, LLVM's passes are not searched either


class Unjudged(Exception):
    """Nothing can be said of a snapshot. The message says why."""


class OutOfTime(Unjudged):
    """A snapshot could have been judged with more time."""

    def __init__(self) -> None:
        super().__init__("it takes too long to interpret")


class Strays(Unjudged):
    """A snapshot reaches outside a tensor, so it has no result."""


def _alike(ours: Array, theirs: Array) -> Array:
    dtype = dtype_of(theirs)
    if not dtype.is_float:
        return np.asarray(ours == theirs)
    return np.isclose(as_f64(ours), as_f64(theirs), _ALIKE, dtype.smallest_normal, equal_nan=True)


class SnapshotJudge:
    """Runs snapshots on the failing input, and tests them against what the source accepts.

    A snapshot is wrong only if it fails as the compiled program did. One that fails otherwise may
    be misread by the interpreter, or hold another fault, so it is left unjudged.
    """

    def __init__(self, failed: FailedCall) -> None:
        self._case, self._seen = failed.case, failed.outputs
        self._crashed = failed.verdict.status is Status.CRASH
        self._weights = Weights(failed.case.program.archives)
        self._deadline = time.process_time() + failed.seconds

    def is_wrong(self, mlir: str, in_place: bool, thorough: bool) -> bool:
        """Judge a snapshot. With `thorough`, it must be right with other undefined values too."""
        if time.process_time() > self._deadline:  # even to read a snapshot can take a second
            raise OutOfTime
        try:
            module = read(mlir)
        except BadInput as error:
            raise Unjudged(str(error)) from None
        worlds = [replace(world, in_place=in_place) for world in (World(), _OTHER_WORLD)]
        first, heap = self._run(module, worlds[0])
        if self._crashed:
            return heap.strayed or (thorough and self._run(module, worlds[1])[1].strayed)
        # A write past a buffer is lost here, but in the real run it may have hit any result.
        if heap.overran or self._fails_alike(first):
            return True
        if not thorough and not self._fails(first):
            return False
        second, _ = self._run(module, worlds[1])
        if self._fails_alike(second) or self._undefined_where_seen(first, second):
            return True
        if self._fails(first) or self._fails(second):
            raise Unjudged("it computes a wrong result other than the one that was seen")
        return False

    def _run(self, module: Operation, world: World) -> tuple[list[Array], Heap]:
        program, arguments = self._case.program, self._case.arguments
        seconds = min(self._deadline - time.process_time(), _SECONDS_EACH)
        try:
            ran = execute(module, program.function, arguments, world, seconds, self._weights)
        except TooSlow:
            raise OutOfTime from None
        except (BadInput, CannotCheck) as error:
            kind = Strays if isinstance(error.__cause__, OutOfBounds) else Unjudged
            raise kind(str(error)) from None
        except (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError):
            # Nothing verifies a snapshot, and any release may have spelt an op in another way.
            raise Unjudged("the interpreter does not know the form of one of its ops") from None
        outputs = [*ran.results, *(ran.arguments if program.echo else ())]
        return [np.asarray(output)[None] for output in outputs], ran.heap

    def _fits(self, outputs: Sequence[Array]) -> bool:
        wanted = [(tensor.shape, tensor.dtype.numpy) for tensor in self._case.types]
        return [(stack.shape[1:], stack.dtype) for stack in outputs] == wanted

    def _rows(self, outputs: Sequence[Array]) -> list[Array]:
        return [own.select(own.view.rows(outputs[own.view.result])) for own in self._case.accepted]

    def _wrong(self, outputs: Sequence[Array]) -> list[Array]:
        pairs = zip(self._case.accepted, self._rows(outputs), strict=True)
        return [accepted.wrong(rows) for accepted, rows in pairs]

    def _fails(self, outputs: Sequence[Array]) -> bool:
        return not self._fits(outputs) or any(wrong.any() for wrong in self._wrong(outputs))

    def _fails_alike(self, outputs: Sequence[Array]) -> bool:
        both = outputs, self._seen
        if not all(map(self._fits, both)):
            ours, theirs = ([(stack.shape, stack.dtype) for stack in side] for side in both)
            return ours == theirs
        sides = (*map(self._wrong, both), *map(self._rows, both))
        return any((a & b & _alike(x, y)).any() for a, b, x, y in zip(*sides, strict=True))

    def _undefined_where_seen(self, first: Sequence[Array], second: Sequence[Array]) -> bool:
        """Tell whether an element that was seen to be wrong depends on an undefined value."""
        if not all(map(self._fits, (first, second, self._seen))):
            return False
        sides = (*map(self._wrong, (self._seen, first, second)), *map(self._rows, (first, second)))
        return any(
            (seen & (a | b) & ((a != b) | ~_alike(x, y))).any()
            for seen, a, b, x, y in zip(*sides, strict=True)
        )
