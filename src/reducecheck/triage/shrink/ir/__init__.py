"""Shrinks any failing program by editing its IR. See docs/shrinking.md."""

from reducecheck.triage.shrink.ir.run import SHRINK_SECONDS, cut_case, shrink_case
from reducecheck.triage.shrink.ir.shrunk import Ending, Shrunk

__all__ = ["SHRINK_SECONDS", "Ending", "Shrunk", "cut_case", "shrink_case"]
