"""Shrinks any failing program by editing its IR.

It starts from the linalg form if that fails in the same way, and otherwise from the front end's,
whose ops can be cut but keep their shapes. Each reduction is first tried alone and with its
neighbours. Then the edits of `Sample` are repeated until none helps. What a removed op made becomes
an argument, with the value that the interpreter computed for it.

A candidate reaches the compiler only if it verifies and is well defined on its inputs. It must fail
with the same status and symptom. There is one exception, because later ops change how a wrong value
looks: if many ops are left, the first small part that is wrong in any way is taken.

A function with several blocks is not shrunk, and ops whose shapes are not known keep them.
"""

from reducecheck.triage.shrink.ir.run import SHRINK_SECONDS, cut_case, shrink_case
from reducecheck.triage.shrink.ir.shrunk import Ending, Shrunk

__all__ = ["SHRINK_SECONDS", "Ending", "Shrunk", "cut_case", "shrink_case"]
