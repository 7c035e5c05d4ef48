"""What a report says of each dispatch of a user's model."""

from dataclasses import dataclass
from enum import StrEnum

from reducecheck.core.verdict import Example


class Standing(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    NOT_JUDGED = "not judged"


@dataclass(frozen=True)
class Dispatch:
    """One place where a model calls a dispatch. IREE gives equal dispatches one name."""

    name: str
    function: str  # of the user's file
    standing: Standing
    reason: str = ""  # why it is wrong, or was not judged
    sources: tuple[str, ...] = ()  # the ops that it was made from, each with its location
    runs: int = 0
    elements: int = 0  # that it gave, in all its runs
    constrained: int = 0  # those of them that were constrained, in a run or in a probe
    probes: int = 0  # the calls of its code on probes, which equal dispatches share
    weakness: str = ""  # why it was judged without power, if it was
    # What went in and came out, in words: in its first wrong run, or else its first.
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    makes: str = ""  # "NaN" or "infinity", if some came out and none went in
    example: Example | None = None
