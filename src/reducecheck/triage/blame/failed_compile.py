"""Finds the pass in which a compile fails, crashes or hangs, and the IR that went into it."""

from collections.abc import Sequence

from reducecheck.core.verdict import Status, Verdict
from reducecheck.toolchain.inspector import Inspector
from reducecheck.toolchain.snapshots import Moment, Snapshot
from reducecheck.triage.blame.answer import Blame

_WORDS = {
    Status.COMPILE_ERROR: "it is the pass that reports the error",
    Status.CRASH: "the compiler crashes in it",
    Status.TIMEOUT: "it was still running when the time was up",
}


def stopping_pass(snapshots: Sequence[Snapshot]) -> tuple[Snapshot, int] | None:
    """Find the innermost pass that failed or never ended, and count its earlier runs."""
    running: list[tuple[Snapshot, int]] = []
    for at, snapshot in enumerate(snapshots):
        if snapshot.moment is Moment.BEFORE:
            running.append((snapshot, at))
        elif snapshot.moment is Moment.FAILED:
            break
        elif running:
            running.pop()
    if not running:
        return None
    stopped, began = running[-1]
    earlier = (s for s in snapshots[:began] if (s.name, s.moment) == (stopped.name, stopped.moment))
    return stopped, sum(1 for _ in earlier)


def blame_stop(inspector: Inspector, verdict: Verdict) -> Blame:
    if verdict.status is Status.COMPILE_ERROR and (failures := inspector.failures()):
        failed = failures[0]
        own = [s.mlir for s in inspector.before(failed.name) if s.symbol == failed.symbol]
        mlir = own[-1] if own else ""
        return Blame((failed.name,), _WORDS[verdict.status], mlir, failed.mlir, failed.symbol)
    found = stopping_pass(inspector.pass_events())
    if found is None:
        return Blame((), "the compiler stops outside its passes, or prints no snapshots")
    stopped, earlier = found
    before = inspector.before(stopped.name)
    if before and len(before) != earlier + 1:
        return Blame((), "the compiler does not stop in the same pass each time")
    mlir, symbol = (before[-1].mlir, before[-1].symbol) if before else ("", "")
    return Blame((stopped.name,), _WORDS[verdict.status], mlir, "", symbol)
