"""Finds the call that a crash goes back to.

A write out of bounds may only damage the heap, so that a later call dies, which is innocent.
Whether the guilty call dies alone depends on the heap too, so the interpreter is asked instead.
"""

import contextlib
import itertools

from reducecheck.core.feed import Witness
from reducecheck.core.verdict import Verdict
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Job
from reducecheck.toolchain.fault import Fault
from reducecheck.triage.blame.judge import FailedCall, SnapshotJudge, Unjudged
from reducecheck.triage.case import Case

_MOST_CALLS = 16


def guilty_call(engine: Engine, job: Job, crash: Verdict, fatal: Witness) -> Witness:
    """Keep `fatal` if it fails alone. Else give a call on which the last snapshot strays."""
    if engine.run(job.on(fatal.feed)).verdict.status.failed:
        return fatal
    calls = itertools.islice(job.call_by_call().portions(job.feeds()), _MOST_CALLS)
    with contextlib.suppress(Fault, Unjudged):
        last = engine.inspect(job.program).timeline()[-1:]
        for state, feed in itertools.product(last, calls):
            call = Witness(feed, [])
            judge = SnapshotJudge(FailedCall(Case.of(job, call), crash))
            if judge.is_wrong(state.mlir, state.in_place, thorough=False):
                return call
    return fatal
