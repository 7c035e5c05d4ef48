"""Finds the pass in which a compile fails, crashes or hangs, and the IR that went into it."""

from collections.abc import Sequence

from reducecheck.core.program import Program
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.execute import Engine
from reducecheck.toolchain.snapshots import Moment, Snapshot, headers_of, snapshots_of
from reducecheck.triage.blame.answer import Blame

_WORDS = {
    Status.COMPILE_ERROR: "it is the pass that reports the error",
    Status.CRASH: "the compiler crashes in it",
    Status.TIMEOUT: "it was still running when the time was up",
}


def stopping_pass(snapshots: Sequence[Snapshot]) -> tuple[Snapshot, int] | None:
    """The innermost pass that failed or never ended, and how often it had begun before that."""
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


def blame_stop(engine: Engine, program: Program, verdict: Verdict) -> Blame:
    toolchain, timeout = engine.toolchain, engine.timeout
    if verdict.status is Status.COMPILE_ERROR:
        # Passes fail from the inside out, and this flag prints no others.
        flags = ["--mlir-print-ir-after-failure"]
        failed = snapshots_of(toolchain, program, flags, timeout)
        if failed:
            name, left = failed[0].name, failed[0].mlir
            before = snapshots_of(toolchain, program, [f"--mlir-print-ir-before={name}"], timeout)
            own = [snapshot.mlir for snapshot in before if snapshot.symbol == failed[0].symbol]
            return Blame((name,), _WORDS[verdict.status], "".join(own[-1:]), left, failed[0].symbol)
    every = ["--mlir-print-ir-before-all", "--mlir-print-ir-after-all"]
    found = stopping_pass(headers_of(toolchain, program, every, timeout))
    if found is None:
        return Blame((), "the compiler stops outside its passes, or prints no snapshots")
    stopped, earlier = found
    before = snapshots_of(toolchain, program, [f"--mlir-print-ir-before={stopped.name}"], timeout)
    if before and len(before) != earlier + 1:
        return Blame((), "the compiler does not stop in the same pass each time")
    mlir, symbol = (before[-1].mlir, before[-1].symbol) if before else ("", "")
    return Blame((stopped.name,), _WORDS[verdict.status], mlir, "", symbol)
