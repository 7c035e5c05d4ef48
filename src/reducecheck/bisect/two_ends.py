"""Searches between two ends, for both `bisect releases` and `bisect commits`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reducecheck.bisect.answer import Answer, Conclusion, Direction
from reducecheck.bisect.judge import Mark
from reducecheck.bisect.search import PATIENCE, Parents, narrow, steps_for
from reducecheck.bisect.session import Point, Session


@dataclass(frozen=True)
class SearchSpan:
    """The points after `start`, parents first. The last of them is the other end."""

    start: Point
    points: Sequence[Point]
    parents: Parents
    suspects: Collection[int] = ()

    @property
    def steps(self) -> int:
        return steps_for(len(self.suspects or self.points))


def direction_between(
    session: Session, first: Point, last: Point, left: int, lenient: bool = False
) -> Direction | None:
    """Test both ends, settle the symptom, and say which way it changed. Equal ends give None.

    If one end shows the symptom and the other fails in another way, the search goes ahead, and
    needs a good step between them to prove its answer. An end that does not build usually means a
    wrong build command, so it stops the search unless `lenient` is set.
    """
    ends = []
    for name, point, more in (("--from", first, 2), ("--to", last, 1)):
        ends.append(session.observe(point, left + more))
        if not ends[-1].verdicts and not lenient:
            raise session.dead_end(name, ends[-1])
    session.pin_ends(*reversed(ends))
    old, new = marks = [session.mark(end) for end in ends]
    if Mark.UNTESTABLE in marks and Mark.BAD not in marks and (old is new or not lenient):
        which = marks.index(Mark.UNTESTABLE)
        raise session.dead_end(("--from", "--to")[which], ends[which])
    if old is new:
        return None
    return Direction.BROKE if old is Mark.GOOD or new is Mark.BAD else Direction.FIXED


def no_change(session: Session, end: Point, hint: str = "") -> Answer:
    passes = session.mark(session.observe(end, 1)) is Mark.GOOD
    headline = f"No change: the test {'passes' if passes else 'fails'} at both ends"
    return Answer(Conclusion.NO_CHANGE, None, headline, notes=(hint,) if hint else ())


@dataclass(frozen=True)
class Located:
    candidates: tuple[Point, ...]
    notes: tuple[str, ...]
    open_start: bool  # nothing showed the old behaviour, so the change may precede the span
    outcome: Conclusion


def locate(
    session: Session, span: SearchSpan, direction: Direction, patience: int = PATIENCE
) -> Located:
    def probe(index: int, left: int) -> bool | None:
        answers.append(session.reaches(span.points[index], direction.result, left))
        return answers[-1]

    answers = [session.reaches(span.start, direction.result, span.steps)]
    found = [span.points[index] for index in narrow(span.parents, probe, span.suspects, patience)]
    open_start = False not in answers
    open_end = session.reaches(found[-1], direction.result, 1) is None
    notes = [
        f"{end.title} cannot be tested, so the change may also lie {side} it."
        for end, side, is_open in (
            (span.start, "before", open_start),
            (found[-1], "after", open_end),
        )
        if is_open
    ]
    if untried := sum(point.key not in session.journal.observations for point in found):
        notes.append(
            f"{untried} of the candidates lie between untestable ones and were not tried; "
            "a higher --patience tries more."
        )
    candidates = (span.start, *found) if open_start else tuple(found)
    outcome = Conclusion.RANGE if len(candidates) > 1 or open_end else Conclusion.FOUND
    return Located(candidates, tuple(notes), open_start, outcome)
