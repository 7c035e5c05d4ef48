"""What changed between two sweeps."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from reducecheck.core.report import Result
from reducecheck.core.verdict import Status, Verdict


class Change(StrEnum):
    NEWLY_BROKEN = "newly broken"
    FIXED = "fixed"
    CHANGED = "changed symptom"
    STILL_FAILING = "still failing"
    NOT_COMPARABLE = "not comparable"
    STILL_PASSING = "still passing"


@dataclass(frozen=True)
class Pair:
    id: str
    old: Verdict | None
    new: Verdict | None

    @property
    def change(self) -> Change:
        old, new = self.old, self.new
        if not old or not new or Status.UNSUPPORTED in (old.status, new.status):
            return Change.NOT_COMPARABLE
        if not new.status.failed:
            return Change.FIXED if old.status.failed else Change.STILL_PASSING
        # A loud failure that turns silent is worse than it was.
        if not old.status.failed or (old.stage == "compile" and new.status is Status.MISMATCH):
            return Change.NEWLY_BROKEN
        same = old.status is new.status and {s.name for s in old.symptoms} == {
            s.name for s in new.symptoms
        }
        return Change.STILL_FAILING if same else Change.CHANGED

    @property
    def story(self) -> str:
        if self.change is Change.STILL_FAILING:
            return str(self.new)
        return f"{self.old or 'not run'} -> {self.new or 'not run'}"


Changes = dict[Change, list[Pair]]


def compare(old: Iterable[Result], new: Iterable[Result]) -> Changes:
    before, after = ({r.kernel.id: r.verdict for r in results} for results in (old, new))
    changes: Changes = {change: [] for change in Change}
    for name in sorted(before | after):
        pair = Pair(name, before.get(name), after.get(name))
        changes[pair.change].append(pair)
    return changes


def comparable(changes: Changes) -> bool:
    return any(pairs for change, pairs in changes.items() if change is not Change.NOT_COMPARABLE)


def describe(changes: Changes, most: int | None = 8) -> list[str]:
    """Each kind of change with its count, and under it up to `most` ids for each story."""
    lines = []
    for change, pairs in changes.items():
        lines.append(f"{change}: {len(pairs)}")
        stories: dict[str, list[str]] = {}
        for pair in pairs if change is not Change.STILL_PASSING else []:
            stories.setdefault(pair.story, []).append(pair.id)
        # Kernels that did not change are only counted, unless everything is asked for.
        quiet = most is not None and change in (Change.STILL_FAILING, Change.NOT_COMPARABLE)
        for story, names in sorted(stories.items(), key=lambda item: -len(item[1])):
            shown = [] if quiet else names[:most]
            lines += [f"  {len(names)} x {story}", *(f"    {name}" for name in shown)]
            if shown and len(names) > len(shown):
                lines.append(f"    and {len(names) - len(shown)} more")
    return lines
