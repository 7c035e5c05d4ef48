"""Holds the failing case and the guilty pass from which an upstream reproducer is made."""

from collections.abc import Sequence
from dataclasses import dataclass

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.core.verdict import Verdict
from reducecheck.triage.case import Case


@dataclass(frozen=True)
class Culprit:
    """A failing case, and the pass that is to blame for it."""

    case: Case
    verdict: Verdict
    outputs: Sequence[Array]  # what IREE returned, if it got that far
    pass_name: str  # as on the command line
    before: str  # the generic form of the op that the pass ran on
    # The pass is LLVM's own, and `before` is the last MLIR before the conversion to LLVM.
    in_llvm: bool = False

    @property
    def results(self) -> tuple[Tensor, ...]:
        """Give the types of the results, without the arguments that are read back after them."""
        echoed = len(self.case.arguments) if self.case.program.echo else 0
        return self.case.types[: len(self.case.types) - echoed]

    @property
    def pass_is_irees(self) -> bool:
        """IREE gives all its passes one prefix."""
        return self.pass_name.startswith("iree-")


class Inexpressible(Exception):
    """The case cannot be written or run as an upstream test. The message says why."""
