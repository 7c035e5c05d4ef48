"""The states of a program as it is compiled, until its dispatches are in the LLVM dialect."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from reducecheck.core.program import Program
from reducecheck.engine.execute import Engine
from reducecheck.toolchain.snapshots import Moment, Snapshot, snapshots_of
from reducecheck.triage.blame.layouts import with_one_layout

LAST_STAGE = "executable-targets"
CHANGES = ("--mlir-print-ir-after-all", "--mlir-print-ir-after-change")
# This pass adds the copies that let stream ops overwrite their tied operands, as they do after it.
_COPY_ON_WRITE = "iree-stream-materialize-copy-on-write"


@dataclass(frozen=True)
class State:
    """The whole program after a pass that changed it."""

    name: str  # of that pass
    symbol: str  # of the op that it ran on
    mlir: str
    in_place: bool = False  # stream ops overwrite their tied operands

    @property
    def has_loops(self) -> bool:
        return '"scf.for' in self.mlir


def states_in(snapshots: Iterable[Snapshot]) -> list[State]:
    """A pass that runs a pipeline ends on the text of its last inner pass, and so is left out."""
    states: list[State] = []
    in_place, marker = False, None
    for snapshot in snapshots:
        if marker and snapshot.name != marker.name:  # it changed no text, but it changes the rules
            states.append(State(marker.name, marker.symbol, marker.mlir, True))
        marker = None
        if snapshot.moment is Moment.BEFORE:
            in_place, marker = True, snapshot
        elif snapshot.mlir and (not states or snapshot.mlir != states[-1].mlir):
            states.append(State(snapshot.name, snapshot.symbol, snapshot.mlir, in_place))
    return states


def timeline(engine: Engine, program: Program) -> list[State]:
    flags = [*CHANGES, f"--compile-to={LAST_STAGE}"]
    # The program has compiled, so verifying it would only take time.
    quick = [*flags, "--verify=false", f"--mlir-print-ir-before={_COPY_ON_WRITE}"]
    snapshots = snapshots_of(engine.toolchain, program, quick, engine.timeout)
    states = states_in(snapshots or snapshots_of(engine.toolchain, program, flags, engine.timeout))
    reordered = with_one_layout([state.mlir for state in states])
    return [replace(states[at], mlir=mlir) for at, mlir in reordered]


def as_read(engine: Engine, program: Program) -> str:
    """The program in generic form, before any pass."""
    flags = ["--mlir-print-ir-before-all", "--compile-to=input"]
    snapshots = snapshots_of(engine.toolchain, program, flags, engine.timeout)
    return snapshots[0].mlir if snapshots else ""


def names_of(states: Sequence[State | Snapshot]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(state.name for state in states))
