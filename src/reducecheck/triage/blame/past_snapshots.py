"""Looks for a fault that no snapshot shows: in LLVM, or in the passes that make the host's code."""

import re
from collections.abc import Sequence
from dataclasses import replace

from reducecheck.core.program import Program
from reducecheck.core.verdict import Status
from reducecheck.engine.execute import Engine
from reducecheck.toolchain.snapshots import State
from reducecheck.triage.blame.answer import Blame, Listings
from reducecheck.triage.blame.judge import FailedCall
from reducecheck.triage.blame.search import boundary


def _fails(engine: Engine, failed: FailedCall, program: Program) -> bool | None:
    """Tell whether a changed program fails as the case did. Gives None for any other failure."""
    verdict, seen = replace(failed.case, program=program).run(engine).verdict, failed.verdict
    if verdict.status is Status.PASS:
        return False
    return True if verdict.status is seen.status and verdict.stage is seen.stage else None


def _listings(engine: Engine, before: Program, after: Program) -> Listings:
    """Give the optimised LLVM IR of two programs if that differs, and else their assembly."""
    dumps = [engine.inspect(program).dumps() for program in (before, after)]

    def texts(suffix: str) -> list[str]:
        files = ([data for name, data in own.items() if name.endswith(suffix)] for own in dumps)
        return [b"".join(own).decode(errors="replace") for own in files]

    old, new = texts(".optimized.ll")
    return Listings(".ll", old, new) if old != new else Listings(".s", *texts(".s"))


def _in_optional_pass(engine: Engine, failed: FailedCall) -> Blame | None:
    inspector = engine.inspect(failed.case.program)
    limited = inspector.with_llvm_passes
    if (without := _fails(engine, failed, limited(0))) is True:
        return None
    runs = inspector.llvm_passes()
    start = 0 if without is False else -1
    tries = iter(range(4 * len(runs).bit_length()))  # each costs a compile, even without an answer

    def fails(passes: int) -> bool | None:
        return None if next(tries, None) is None else _fails(engine, failed, limited(passes))

    right, wrong = boundary(start, len(runs), fails) if runs else (-1, 0)
    if right < 0:
        return None
    names = tuple(dict.fromkeys(run.title for run in runs[right:wrong]))
    if len(names) == 1:
        names = (inspector.command_line_name(runs[wrong - 1]),)
    reason = f"in LLVM: the result is right with --opt-bisect-limit={right}, and wrong with {wrong}"
    listings = _listings(engine, limited(right), limited(wrong))
    function = re.search(r"\w*dispatch\w*", runs[wrong - 1].unit)
    return Blame(names, reason, symbol=function[0] if function else "", listings=listings)


def _in_llvm(found: Blame, states: Sequence[State]) -> Blame:
    function = re.compile(rf'"func\.func".*sym_name = "{re.escape(found.symbol) or ".*"}"')
    unconverted = (state.mlir for state in reversed(states) if function.search(state.mlir))
    return replace(found, before=next(unconverted, ""), after=states[-1].mlir, in_llvm=True)


def _in_back_end(engine: Engine, failed: FailedCall, last: State) -> Blame | None:
    """Blame LLVM's back end if the same host code is right with dispatches for a generic CPU."""
    inspector = engine.inspect(failed.case.program)
    generic = inspector.on_generic_cpu(last)
    if not generic or _fails(engine, failed, generic) is not False:
        return None
    reason = (
        "in the part of LLVM's back end that cannot be skipped, such as instruction selection: "
        "the same LLVM dialect gives the right result on a generic CPU"
    )
    return Blame((inspector.llvm_runner,), reason)


def blame_past_snapshots(engine: Engine, failed: FailedCall, states: Sequence[State]) -> Blame:
    """Give the pass or the range, on the assumption that the last of the states is right."""
    last = states[-1]
    if not failed.steady:
        return Blame((), "no snapshot shows the fault, and it comes and goes when the code is run")
    if found := _in_optional_pass(engine, failed) or _in_back_end(engine, failed, last):
        return _in_llvm(found, states)
    later = tuple(engine.inspect(failed.case.program).passes_after(last))
    reason = (
        "the program is right in the LLVM dialect, and wrong without LLVM's optional passes too, "
        "so the fault is in LLVM's back end, in the host's code or in the runtime"
    )
    return Blame(later if len(later) > 1 else (), reason, last.mlir)
