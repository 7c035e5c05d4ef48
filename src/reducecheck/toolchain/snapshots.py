"""Reads the IR that MLIR's pass manager prints before and after its passes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

_HEADER = re.compile(r"^// -----// IR Dump (Before|After) (.*) //----- //\n", re.MULTILINE)
_SCOPE = re.compile(r" \('[\w.]+' operation(?:: @(.*))?\)$")
# A header is `Class (name)` in older releases, and `Class: name{options}` in newer ones.
_NAMES = (
    re.compile(r"(.*?)( Failed)?: ([\w-]*)(?:\{.*)?"),
    re.compile(r"(.*?)( Failed)? \(([\w-]*)\)"),
    re.compile(r"(.*?)( Failed)?()"),
)
# Diagnostics go to the same stream. A module ends with its last line, or with its resources.
_END = re.compile(r"\n\}\) .*\n(?:\s*\{-#(?s:.*?)#-\}\n)?")


class Moment(Enum):
    BEFORE = auto()
    AFTER = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Snapshot:
    name: str  # of the pass, as on the command line; its class if it has no such name
    moment: Moment
    symbol: str  # of the op that the pass ran on, if that has a name
    mlir: str  # the whole module, in generic form; empty if its printing was cut short


@dataclass(frozen=True)
class State:
    """The whole program after a pass that changed it."""

    name: str  # of that pass
    symbol: str  # of the op that it ran on
    mlir: str
    in_place: bool = False  # ops overwrite their tied operands

    @property
    def has_loops(self) -> bool:
        return '"scf.for' in self.mlir


def states_in(snapshots: Iterable[Snapshot]) -> list[State]:
    """Keep the snapshots that differ from the one before, which drops passes that run pipelines.

    A snapshot from before a pass marks the pass from which on ops work in place.
    """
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


def parse_snapshots(log: str) -> list[Snapshot]:
    _, *parts = _HEADER.split(log)
    snapshots = []
    for word, title, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        scope, end = _SCOPE.search(title), _END.search(text)
        title = title[: scope.start()] if scope else title
        named = next(filter(None, (spelling.fullmatch(title) for spelling in _NAMES)))
        moment = Moment.FAILED if named[2] else Moment[word.upper()]
        symbol, mlir = (scope and scope[1]) or "", text[: end.end()] if end else ""
        snapshots.append(Snapshot(named[3] or named[1], moment, symbol, mlir))
    return snapshots
