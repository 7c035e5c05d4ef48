"""Searches the snapshots of a program that compiles, and then gives a wrong result or crashes."""

from collections import Counter
from dataclasses import replace

from reducecheck.engine.execute import Engine
from reducecheck.toolchain.inspector import Inspector
from reducecheck.toolchain.snapshots import State
from reducecheck.triage.blame.answer import Blame
from reducecheck.triage.blame.importers import within_importers
from reducecheck.triage.blame.judge import (
    SECONDS,
    FailedCall,
    OutOfTime,
    SnapshotJudge,
    Strays,
    Unjudged,
)
from reducecheck.triage.blame.past_snapshots import blame_past_snapshots
from reducecheck.triage.blame.search import boundary


class _StateSearch:
    """State -1 is the source, and the state after the last is the compiled program."""

    def __init__(self, failed: FailedCall, states: list[State]) -> None:
        self._judge, self._states = SnapshotJudge(failed), states
        self.reasons: dict[int, Unjudged] = {}  # why each state could not be judged

    def is_wrong(self, state: State, at: int, thorough: bool) -> bool | None:
        if at in self.reasons:
            return None
        try:
            return self._judge.is_wrong(state.mlir, state.in_place, thorough)
        except Unjudged as why:
            self.reasons[at] = why
            return None

    def narrowed(self) -> tuple[int, int]:
        """Find the last right state, and the first wrong one."""
        states = self._states

        def is_wrong(at: int) -> bool | None:
            return self.is_wrong(states[at], at, False)

        # The states before code generation have no loops yet, so they are quick, and go first.
        looping = next((at for at, own in enumerate(states) if own.has_loops), len(states))
        right, wrong = boundary(-1, looping, is_wrong)
        if wrong == looping:
            right, wrong = boundary(right, len(states), is_wrong)
        # One choice of undefined values can hide a fault, which a later pass would be blamed for.
        confirmed = right < 0 or self.is_wrong(states[right], right, True) is False
        if confirmed:
            return right, wrong
        return boundary(-1, wrong, lambda at: self.is_wrong(states[at], at, True))

    def between(self, right: int, wrong: int) -> list[Unjudged]:
        return [why for at, why in self.reasons.items() if right < at < wrong]

    def obstacle(self, right: int, wrong: int) -> str:
        between = Counter(map(str, self.between(right, wrong)))
        return f"some snapshots cannot be judged: {between.most_common(1)[0][0]}"


def _names_of(states: list[State]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(state.name for state in states))


def _timeline(inspector: Inspector, failed: FailedCall) -> list[State]:
    """Printing snapshots is most of the cost, so there are none past an import that is wrong."""
    imported = inspector.import_timeline()
    if imported and _StateSearch(failed, imported).is_wrong(imported[-1], 0, False):
        return imported
    return inspector.timeline()


def blame_result(engine: Engine, failed: FailedCall) -> Blame:
    program = failed.case.program
    inspector = engine.inspect(program)
    states = _timeline(inspector, failed)
    if not states:
        return Blame((), "the compiler printed no snapshots")
    search = _StateSearch(failed, states)
    right, wrong = search.narrowed()
    before = states[right].mlir if right >= 0 else inspector.as_read()
    if right < 0 and search.is_wrong(State("", "", before), right, True):
        return Blame((), "the program is already wrong as the compiler reads it, before any pass")
    suspects = states[right + 1 : wrong + 1]
    if wrong < len(states) and isinstance(why := search.reasons.get(right + 1), Strays):
        first = suspects[0]
        reason = f"the IR is right before it, and reads out of bounds after it: {why}"
        return Blame((first.name,), reason, before, first.mlir, first.symbol)
    if len(suspects) > 1 and wrong < len(states):
        # A snapshot that was passed over may be right, though the import is over by then.
        hurried = any(isinstance(why, OutOfTime) for why in search.between(right, wrong))
        before, suspects = within_importers(engine, failed.case, before, suspects, not hurried)
    if wrong == len(states) and inspector.executor:
        known = (
            f"the IR is right as far as {states[right].name}"
            if right >= 0
            else "no snapshot can be judged"
        )
        return Blame(
            (), f"{known}; the fault is in a later pass, or it may be {inspector.executor}"
        )
    if wrong == len(states) and failed.seconds < SECONDS:
        return Blame((), "no snapshot that could be judged in the time is wrong")
    if wrong == len(states):
        beyond = blame_past_snapshots(engine, failed, states)
        if not suspects:
            return beyond
        # If one of those snapshots is wrong, a pass of LLVM may only bring its fault to light.
        names = (
            tuple(dict.fromkeys((*_names_of(suspects), *beyond.passes))) if beyond.passes else ()
        )
        return Blame(names, search.obstacle(right, wrong), before, states[-1].mlir)
    names, last = _names_of(suspects), suspects[-1]
    reason = "the IR is right before it, and wrong after it"
    if len(names) > 1:
        reason = search.obstacle(right, wrong)
    elif -1 in search.reasons:
        reason = "the ops before it still mean what the source does, and those after it do not"
    found = Blame(names, reason, before, last.mlir, last.symbol)
    return _inside(engine, failed, found) if len(names) == 1 else found


def _inside(engine: Engine, failed: FailedCall, found: Blame) -> Blame:
    """Look inside a pass that compiles and runs part of the program, to fold constants."""
    (name,) = found.passes
    if not (program := engine.inspect(failed.case.program).without_nested_compile(name)):
        return found
    case = replace(failed.case, program=program)
    outcome = case.run(engine)
    if not outcome.verdict.shows(failed.verdict.status, failed.verdict.symptom):
        return found
    inner = blame_result(engine, replace(failed, case=case, outputs=outcome.outputs))
    reason = f"{inner.reason}; it runs inside {name}"
    return replace(inner, reason=reason) if len(inner.passes) == 1 else found
