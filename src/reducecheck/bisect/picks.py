"""Finds which of some cherry-picks are needed, and whether it is safe to take them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from reducecheck.bisect.answer import Answer, Conclusion, Direction, Section
from reducecheck.bisect.build import BuildCommand, Builder, open_workspace
from reducecheck.bisect.judge import Experiment, Mark
from reducecheck.bisect.pick_stack import Conflict, Pick, Stack, parse_picks
from reducecheck.bisect.safety import Safety, with_changes
from reducecheck.bisect.search import steps_for
from reducecheck.bisect.session import Point, Session, open_session
from reducecheck.bisect.subsets import Subset, partial_sets, shortest_prefix, smallest
from reducecheck.core.report import counted
from reducecheck.generate.selection import Selection, plan

PARTIAL_SETS = 24  # how many are built, by default, when all the picks together fix nothing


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
        """Make the point for a set. Its key is the tree, so equal contents share one build."""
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
        """Remove the picks that stop the build or bring in some other failure."""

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
        """Yield the largest sets that can be tested.

        The first has all the picks that apply together. Each of the others has a pick that
        conflicted with them, in place of those that it conflicts with.
        """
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

    def undone_fix(self, pool: Subset, patience: int) -> tuple[Subset | None, int]:
        """Look for a part of `pool` that fixes the test, and count the parts left untried."""
        sets = partial_sets(pool, [self.stack.files(pick) for pick in self.chosen(pool)])
        sets = list(filter(self._applies, sets))
        tried = sets[:patience]
        for done, subset in enumerate(tried):
            if self.reaches(Mark.GOOD, subset, len(tried) - done):
                return subset, 0
        return None, len(sets) - len(tried)

    def undoing(self, pool: Subset, needed: Subset) -> str:
        """Say which other pick of `pool` brings the failure back when it is added to `needed`."""

        def fails(subset: Subset, left: int) -> bool | None:
            return self.reaches(Mark.BAD, tuple(sorted(subset + needed)), left)

        others = tuple(index for index in pool if index not in needed)
        end, sure = shortest_prefix(others, fails)
        culprit = f"{self.picks[others[end]]}{'' if sure else ', or a pick before it,'}"
        return f"Do not take all the picks: {culprit} undoes the fix."

    def explained(self, answer: Answer, needed: Subset = ()) -> Answer:
        """Add what became of each pick."""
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
            "swept": False,
            "fixed": [],
            "newly_broken": [],
        }
        culprits = tuple(pick.commit.hash for pick in wanted)
        return replace(answer, culprits=culprits, sections=sections, details=details)


def _hunt(hunt: _Hunt, safety: Safety, patience: int) -> Answer:
    session, base = hunt.session, hunt.point(())
    steps = steps_for(len(hunt.applied))
    # The base comes second, so that it is still built when it turns out to be worth sweeping.
    together = session.observe(hunt.point(hunt.applied), steps + 3)
    seen = session.observe(base, steps + 2)
    session.pin(seen)
    session.sought = session.sought.with_stand_in([*seen.verdicts, *together.verdicts])
    if (before := session.mark(seen)) is Mark.UNTESTABLE:
        raise session.dead_end("--base", seen)
    direction = Direction.FIXED if before is Mark.BAD else Direction.BROKE
    reaches = partial(hunt.reaches, direction.result)

    pools = hunt.pools(direction.result)
    whole = next(pools)
    pool = next((pool for pool in itertools.chain([whole], pools) if reaches(pool, 1)), None)
    undone, untried = pool is None and before is Mark.BAD, 0
    if undone:
        pool, untried = hunt.undone_fix(whole, patience)
    if pool is None:
        which = "picks that could be tested" if hunt.left_out else "picks"
        does = "fails" if before is Mark.BAD else "passes"
        headline = f"No change: the test {does} with and without the {which}"
        note = (
            f"One pick may undo another's fix: {counted(untried, 'smaller set')} went untried, "
            "and a higher --patience tries more."
        )
        answer = Answer(Conclusion.NO_CHANGE, None, headline).noting(note if untried else "")
        return hunt.explained(answer)

    old = safety.results(base)
    needed = smallest(pool, reaches)
    new = safety.results(hunt.point(needed))
    picks = hunt.chosen(needed)
    what = f"{len(picks)} picks together" if picks[1:] else f"Pick {picks[0].short}"
    answer = Answer(Conclusion.FOUND, direction, f"{what} {direction} it", of_picks=True)
    answer = answer.noting(hunt.undoing(whole, needed) if undone else "")
    answer = hunt.explained(answer, needed)
    return with_changes(answer, old, new, safety.plan.scheduled)


def bisect_picks(
    experiment: Experiment,
    build: BuildCommand,
    base: str,
    picks: Sequence[str],
    out: Path,
    *,
    selection: Selection,
    jobs: int = 1,
    patience: int = PARTIAL_SETS,
) -> Answer:
    planned = plan(replace(selection, scheduled=build.tools.is_mlir))
    with open_workspace(build) as workspace:
        stack = Stack(workspace.repo, workspace.repo.commit(base, "--base"))
        parsed = parse_picks(workspace.repo, picks)
        question = ["picks", *workspace.question, stack.base.hash, *(pick.name for pick in parsed)]
        with open_session(experiment, out, question) as session:
            hunt = _Hunt(session, Builder(workspace, session), stack, parsed)
            safety = Safety(session, planned, jobs)
            return session.finish(_hunt(hunt, safety, patience))
