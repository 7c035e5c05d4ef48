"""Describes the result of shrinking a program."""

from dataclasses import dataclass
from enum import Enum

from reducecheck.core.dtypes import Array
from reducecheck.core.report import counted
from reducecheck.core.verdict import Verdict
from reducecheck.triage.case import Case


class Ending(Enum):
    MINIMAL = "no edit makes it smaller"
    OUT_OF_TIME = "the time for shrinking ran out"
    INTERRUPTED = "shrinking was interrupted"
    UNCHANGED = "no part of it was seen to fail in the same way"


@dataclass(frozen=True)
class Shrunk:
    case: Case
    verdict: Verdict  # of this case, led by the symptom that was kept
    outputs: tuple[Array, ...] = ()  # stacks of one call; none if the function gave no answer
    ops: int = 0  # not counting constants, empty and filled tensors, and scalars; 0 if not known
    elements: int = 0  # of the largest tensor
    compiles: int = 0
    ending: Ending = Ending.UNCHANGED
    kinds: tuple[str, ...] = ()  # of those ops, in the words of `ir.edit.summary`
    summaries: tuple[str, ...] = ()  # the same with their types
    positions: tuple[int, ...] = ()  # of those ops among the ones that shrinking started from

    @property
    def size(self) -> str:
        tensors = f" on tensors of at most {counted(self.elements, 'element')}"
        return counted(self.ops, "op") + (tensors if self.elements else "")

    @property
    def summary(self) -> str:
        if not self.ops:
            return f"the program was not shrunk: {self.ending.value}"
        cut_short = "" if self.ending is Ending.MINIMAL else f"; then {self.ending.value}"
        return f"shrunk to {self.size}, in {counted(self.compiles, 'compile')}{cut_short}"
