"""Splits a submodule's bump into the upstream range and the commits that the fork carries."""

from dataclasses import dataclass

from reducecheck.bisect.answer import Section
from reducecheck.bisect.git import Commit, Repo
from reducecheck.core.report import counted

_USUAL_UPSTREAMS = (
    "upstream/main", "upstream/master", "origin/main", "origin/master", "origin/HEAD", "main",
)  # fmt: skip
# A fork's own main branch often lags, and would make months of upstream look carried.
_MOST_CARRIED = 100


@dataclass(frozen=True)
class Split:
    old_base: str
    new_base: str
    upstream_commits: int
    added: tuple[Commit, ...]
    dropped: tuple[Commit, ...]
    kept: tuple[Commit, ...]
    landed: tuple[Commit, ...]  # those of `dropped` that upstream now has
    reference: str  # the branch that stood for upstream; "" if it had to be guessed


@dataclass(frozen=True)
class Bump:
    path: str
    old: str
    new: str
    split: Split | None  # None if the submodule, or a history that joins the two, is not here

    def to_json(self) -> dict[str, object]:
        entry: dict[str, object] = {"path": self.path, "from": self.old, "to": self.new}
        if split := self.split:
            entry["upstream"] = {
                "from": split.old_base, "to": split.new_base, "commits": split.upstream_commits,
            }  # fmt: skip
            for kind in ("added", "dropped", "kept", "landed"):
                entry[kind] = [commit.hash for commit in getattr(split, kind)]
        return entry

    def section(self) -> Section:
        heading = f"It moves the submodule {self.path} from {self.old[:12]} to {self.new[:12]}"
        if not (split := self.split):
            return Section(
                heading, ("check it out and fetch both commits to see what they differ in",)
            )
        source = f"by {split.reference}" if split.reference else "a guess: name it with --upstream"
        lines = [
            f"upstream: {split.old_base[:12]}..{split.new_base[:12]}, "
            f"{counted(split.upstream_commits, 'commit')} ({source})",
            *(f"carried, added: {commit}" for commit in split.added),
            *(
                f"carried, dropped: {commit}{' (now upstream)' if commit in split.landed else ''}"
                for commit in split.dropped
            ),
            *(f"carried, kept: {commit}" for commit in split.kept),
        ]
        return Section(heading, tuple(lines))


def _count(repo: Repo, span: str) -> int:
    return int(repo.git("rev-list", "--count", span))


def _guessed_base(repo: Repo, common: str, old: str, new: str) -> str:
    """Guess the last upstream commit under `new`, when no branch says which it is.

    A commit counts as carried if it has a cherry-pick trailer, or if `old` carried its subject.
    """
    carried = {commit.subject for commit in repo.log(f"{common}..{old}")}
    marked = repo.log("--grep=(cherry picked from commit", "--fixed-strings", f"{common}..{new}")
    top = repo.log("--first-parent", f"--max-count={_MOST_CARRIED}", f"{common}..{new}")
    return next((c.parents[0] for c in top if c.subject in carried or c in marked), new)


def _bases(repo: Repo, old: str, new: str, upstream: str | None) -> tuple[str, str, str] | None:
    if not (common := repo.merge_base(old, new)):
        return None
    for reference in (upstream,) if upstream else _USUAL_UPSTREAMS:
        tip = repo.find(reference)
        if tip and (old_base := repo.merge_base(old, tip)) and (base := repo.merge_base(new, tip)):
            # A local branch that holds the new pin is more likely the fork's than upstream's.
            least = 0 if "/" in reference else 1
            if upstream or least <= _count(repo, f"{tip}..{new}") <= _MOST_CARRIED:
                return old_base, base, reference
    return common, _guessed_base(repo, common, old, new), ""


def _split(repo: Repo, old: str, new: str, upstream: str | None) -> Split | None:
    if not (bases := _bases(repo, old, new, upstream)):
        return None
    old_base, new_base, reference = bases
    before, after = repo.log(f"{old_base}..{old}"), repo.log(f"{new_base}..{new}")
    # By patch, not subject: a carried commit that was reworked is as suspect as a new one.
    differing = repo.git("rev-list", "--cherry-pick", f"{old}...{new}").split()
    subjects = {commit.subject for commit in before}
    kept = [c for c in after if c.hash not in differing and c.subject in subjects]
    dropped = [c for c in before if c.subject not in {commit.subject for commit in kept}]
    arrived = {commit.subject for commit in repo.log(f"{old_base}..{new_base}")}
    return Split(
        old_base, new_base, _count(repo, f"{old_base}...{new_base}"),
        tuple(commit for commit in after if commit not in kept), tuple(dropped), tuple(kept),
        tuple(commit for commit in dropped if commit.subject in arrived), reference,
    )  # fmt: skip


def bumps_of(repo: Repo, commit: Commit, upstream: str | None = None) -> list[Bump]:
    before = repo.gitlinks(commit.parents[0]) if commit.parents else {}
    bumps = []
    for path, new in repo.gitlinks(commit.hash).items():
        if (old := before.get(path, new)) != new:
            inner = repo.submodule(path)
            bumps.append(Bump(path, old, new, _split(inner, old, new, upstream) if inner else None))
    return bumps
