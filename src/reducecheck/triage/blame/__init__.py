"""Names the pass after which a program is first wrong.

A snapshot is the whole module after a pass that changed it. The interpreter runs snapshots on the
failing input in a binary search, and tests each against what the source accepts. Those in a front
end's dialect are judged op by op, by that front end's rules. If the last snapshot is right, the
search goes on among LLVM's passes.
"""

from reducecheck.core.verdict import Stage, Status
from reducecheck.engine.execute import Engine
from reducecheck.toolchain.fault import Fault
from reducecheck.triage.blame.answer import FILES, Blame
from reducecheck.triage.blame.failed_compile import blame_stop
from reducecheck.triage.blame.judge import FailedCall
from reducecheck.triage.blame.wrong_result import blame_result

__all__ = ["FILES", "Blame", "FailedCall", "blame"]

MOST_CHARACTERS = 2**20  # of a program; the compiler prints it again after every pass


def blame(engine: Engine, failed: FailedCall) -> Blame:
    """Look for the guilty pass. Where it cannot be found, the answer says why."""
    verdict = failed.verdict
    if len(failed.case.program.mlir) > MOST_CHARACTERS:
        return Blame((), f"the program is longer than {MOST_CHARACTERS >> 20} MB; shrink it first")
    try:
        if verdict.stage is Stage.COMPILE:
            return blame_stop(engine.inspect(failed.case.program), verdict)
        if verdict.status is Status.TIMEOUT:
            return Blame((), "a snapshot cannot show that a kernel never ends")
        return blame_result(engine, failed)
    except Fault as fault:
        return Blame((), fault.gist)
