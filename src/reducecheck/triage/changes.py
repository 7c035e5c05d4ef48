"""Compares two sweeps, kernel by kernel."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from reducecheck.core.report import Report, Result
from reducecheck.core.verdict import Stage, Status, Verdict


class Change(StrEnum):
    NEWLY_BROKEN = "newly broken"
    LOST = "no longer checked"
    WORSE = "got worse"
    FIXED = "fixed"
    CHANGED = "changed symptom"
    STILL_FAILING = "still failing"
    OTHER_CPU = "changed with the CPU"
    NOT_COMPARABLE = "not comparable"
    STILL_PASSING = "still passing"


REGRESSIONS = (Change.NEWLY_BROKEN, Change.LOST, Change.WORSE)


def _fails_more(old: Verdict, new: Verdict) -> bool:
    """A wrong value can vary with the code, so a few more failed checks are not yet worse."""
    doubled = new.failed_checks > 2 * old.failed_checks and new.checks <= 2 * old.checks
    return doubled or not set(new.failed_patterns) <= set(old.failed_patterns)


@dataclass(frozen=True)
class Pair:
    id: str
    old: Verdict | None
    new: Verdict | None
    other_cpu: bool = False  # the two verdicts may differ because the machines did

    @property
    def change(self) -> Change:
        change = self._change()
        return (
            Change.OTHER_CPU
            if self.other_cpu and change in (*REGRESSIONS, Change.FIXED)
            else change
        )

    def _change(self) -> Change:
        old, new = self.old, self.new
        if old and new and old.status is Status.PASS and new.status is Status.UNSUPPORTED:
            return Change.LOST
        if not old or not new or Status.UNSUPPORTED in (old.status, new.status):
            return Change.NOT_COMPARABLE
        if not new.status.failed:
            return Change.FIXED if old.status.failed else Change.STILL_PASSING
        # A loud failure that turns silent is worse than it was.
        if not old.status.failed or (old.stage == "compile" and new.status is Status.MISMATCH):
            return Change.NEWLY_BROKEN
        if old.status is new.status and _fails_more(old, new):
            return Change.WORSE
        same = old.status is new.status and {s.name for s in old.symptoms} == {
            s.name for s in new.symptoms
        }
        return Change.STILL_FAILING if same else Change.CHANGED

    @property
    def story(self) -> str:
        if self.change is Change.STILL_FAILING:
            return str(self.new)
        if self.change is Change.WORSE and self.old and self.new:
            added = [p for p in self.new.failed_patterns if p not in self.old.failed_patterns]
            counts = f"{self.old.failed_checks} -> {self.new.failed_checks} failed checks"
            return f"{self.new}: {counts}" + (f", now also on {', '.join(added)}" if added else "")
        return f"{self.old or 'not run'} -> {self.new or 'not run'}"


Changes = dict[Change, list[Pair]]


def _depends_on_cpu(result: Result) -> bool:
    unrun = result.status is Status.UNSUPPORTED and result.verdict.stage is Stage.RUN
    return unrun or result.parameters.get("target", "host") == "host"


def cpus_differ(old: Report, new: Report) -> bool:
    return bool(old.cpu and new.cpu and old.cpu != new.cpu)


def compare(old: Iterable[Result], new: Iterable[Result], other_cpu: bool = False) -> Changes:
    before, after = ({result.id: result for result in results} for results in (old, new))
    changes: Changes = {change: [] for change in Change}
    for name, result in sorted((before | after).items()):
        one, other = (side[name].verdict if name in side else None for side in (before, after))
        pair = Pair(name, one, other, other_cpu and _depends_on_cpu(result))
        changes[pair.change].append(pair)
    return changes


def comparable(changes: Changes) -> bool:
    return any(pairs for change, pairs in changes.items() if change is not Change.NOT_COMPARABLE)


def describe(changes: Changes, most: int | None = 8) -> list[str]:
    """List each kind of change with its count, and up to `most` ids for each pair of verdicts."""
    lines = []
    for change, pairs in changes.items():
        if pairs or change not in (Change.LOST, Change.WORSE, Change.OTHER_CPU):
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
