"""Which of these cherry-picks are needed, and is it safe to take them?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from reducecheck.bisect.answer import Answer, Conclusion, Direction, Section
from reducecheck.bisect.build import BuildCommand, Builder, open_workspace
from reducecheck.bisect.judge import Experiment, Mark
from reducecheck.bisect.safety import Safety, with_changes
from reducecheck.bisect.search import steps_for
from reducecheck.bisect.session import Point, Session, open_session
from reducecheck.bisect.stack import Conflict, Pick, Stack, parse_picks
from reducecheck.bisect.subsets import Subset, shortest_prefix, smallest
from reducecheck.core.report import counted
from reducecheck.generate.selection import Selection, plan


@dataclass(frozen=True)
class LeftOut:
    reason: str  # `in-base`, `conflict` or `untestable`
    detail: str


def _left_out(conflict: Conflict | None) -> LeftOut:
    if conflict:
        return LeftOut("conflict", f"conflicts in {', '.join(conflict.files) or 'a folder'}")
    return LeftOut("in-base", "is already in the base")


class _Hunt:
    def __init__(self, session: Session, builder: Builder, stack: Stack, picks: list[Pick]) -> None:
        self.session, self.builder, self.stack, self.picks = session, builder, stack, picks
        applied, refused = stack.sort_out(picks)
        self.applied = self._subset(applied)
        self.left_out = {pick: _left_out(conflict) for pick, conflict in refused.items()}

    def _subset(self, picks: Sequence[Pick]) -> Subset:
        return tuple(index for index, pick in enumerate(self.picks) if pick in picks)

    def chosen(self, subset: Subset) -> list[Pick]:
        return [self.picks[index] for index in subset]

    def _applies(self, subset: Subset) -> bool:
        return isinstance(self.stack.tree(self.chosen(subset)), str)

    def point(self, subset: Subset) -> Point:
        """Keyed by tree, so that sets with the same content share one build."""
        picks = self.chosen(subset)
        tree = self.stack.tree(picks)
        assert isinstance(tree, str), "only sets that apply are built"
        commit = self.stack.commit(picks, tree)
        named = [pick.short for pick in picks] if len(picks) < 5 else [counted(len(picks), "pick")]
        at = "+".join([self.stack.base.hash, *(pick.name for pick in picks)])
        title = " + ".join([f"base {self.stack.base.hash[:12]}", *named])
        return Point(tree, at, title, partial(self.builder.toolchain, commit, tree))

    def reaches(self, result: Mark, subset: Subset, left: int) -> bool | None:
        if not self._applies(subset):
            return None
        return self.session.reaches(self.point(subset), result, left)

    def _testable(self, pool: Subset, result: Mark) -> Subset:
        """`pool` without the picks that stop the build or bring in some other failure."""

        def spoilt(subset: Subset, left: int) -> bool:
            return self.reaches(result, subset, left) is None

        while spoilt(pool, steps_for(len(pool)) + 2):
            end, _ = shortest_prefix(pool, spoilt)
            if self.reaches(result, pool[:end], 1):
                return pool[:end]
            seen = self.session.observe(self.point(pool[: end + 1]), 1)
            why = f"cannot be tested: {self.session.detail(seen)}"
            self.left_out[self.picks[pool[end]]] = LeftOut("untestable", why)
            applied, refused = self.stack.sort_out(self.chosen(pool[:end] + pool[end + 1 :]))
            self.left_out |= {pick: _left_out(conflict) for pick, conflict in refused.items()}
            pool = self._subset(applied)
        return pool

    def pools(self, result: Mark) -> Iterator[Subset]:
        """All that apply together; then each pick that lost to a rival, in the rival's place."""
        rivals = [pick for pick, why in self.left_out.items() if why.reason == "conflict"]
        yield self._testable(self.applied, result)
        for (index,) in (self._subset([pick]) for pick in rivals):
            earlier = tuple(other for other in self.applied if other < index)
            starts = ((*earlier[:end], index) for end in range(len(earlier), -1, -1))
            if pool := next(filter(self._applies, starts), None):
                for other in self.applied:
                    if self._applies(larger := tuple(sorted({*pool, other}))):
                        pool = larger
                yield self._testable(pool, result)

    def told(self, answer: Answer, needed: Subset = ()) -> Answer:
        """With what became of each pick."""
        wanted = self.chosen(needed)
        left_out = {pick: why for pick, why in self.left_out.items() if pick not in wanted}
        spare = [pick for pick in self.picks if pick not in wanted and pick not in left_out]
        sections = (
            Section("Needed", tuple(map(str, wanted)), whole=True),
            Section("Not needed" if needed else "Tried", tuple(map(str, spare))),
            Section("Left out", tuple(f"{pick}: {why.detail}" for pick, why in left_out.items())),
        )
        details = {
            "base": self.stack.base.hash,
            "reverts": [pick.commit.hash for pick in wanted if pick.revert],
            "not_needed": [pick.name for pick in spare],
            "left_out": [{"pick": p.name, **vars(why)} for p, why in left_out.items()],
            "fixed": [],
            "newly_broken": [],
        }
        culprits = tuple(pick.commit.hash for pick in wanted)
        return replace(answer, culprits=culprits, sections=sections, details=details)


def _hunt(hunt: _Hunt, safety: Safety) -> Answer:
    session, base = hunt.session, hunt.point(())
    steps = steps_for(len(hunt.applied))
    # The base comes second, so that it is still built when it turns out to be worth sweeping.
    session.observe(hunt.point(hunt.applied), steps + 3)
    seen = session.observe(base, steps + 2)
    session.pin(seen)
    if (before := session.mark(seen)) is Mark.UNTESTABLE:
        raise session.dead_end("--base", seen)
    direction = Direction.FIXED if before is Mark.BAD else Direction.BROKE
    reaches = partial(hunt.reaches, direction.result)

    pool = next((pool for pool in hunt.pools(direction.result) if reaches(pool, 1)), None)
    if pool is None:
        which = "picks that could be tested" if hunt.left_out else "picks"
        does = "fails" if before is Mark.BAD else "passes"
        headline = f"No change: the test {does} with and without the {which}"
        return hunt.told(Answer(Conclusion.NO_CHANGE, None, headline))

    old = safety.results(base)
    needed = smallest(pool, reaches)
    picks = hunt.chosen(needed)
    together = f"{len(picks)} picks together" if picks[1:] else f"Pick {picks[0].short}"
    answer = hunt.told(Answer(Conclusion.FOUND, direction, f"{together} {direction} it"), needed)
    return with_changes(answer, old, safety.results(hunt.point(needed)))


def bisect_picks(
    experiment: Experiment,
    build: BuildCommand,
    base: str,
    picks: Sequence[str],
    out: Path,
    *,
    selection: Selection,
    jobs: int = 1,
) -> Answer:
    planned = plan(selection)
    with open_workspace(build) as workspace:
        stack = Stack(workspace.repo, workspace.repo.commit(base, "--base"))
        parsed = parse_picks(workspace.repo, picks)
        question = ["picks", *workspace.question, stack.base.hash, *(pick.name for pick in parsed)]
        with open_session(experiment, out, question) as session:
            hunt = _Hunt(session, Builder(workspace, session), stack, parsed)
            return session.finish(_hunt(hunt, Safety(session, planned, jobs)))
