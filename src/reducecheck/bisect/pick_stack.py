"""Applies cherry-picks in git's object store alone.

A conflict therefore costs no build and never reaches the checkout, and files that two sets share
keep their times, so the build stays incremental. No ref points at the commits made here.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reducecheck.bisect.git import Commit, Repo
from reducecheck.errors import BadInput, CannotCheck

REVERT = "revert:"
# Fixed, so that a set of picks is the same commit after a resume, and git needs no user.name.
_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (
        ("NAME", "reducecheck"),
        ("EMAIL", "reducecheck@invalid"),
        ("DATE", "@1 +0000"),
    )
}


@dataclass(frozen=True)
class Pick:
    commit: Commit
    revert: bool = False

    @property
    def name(self) -> str:
        return (REVERT if self.revert else "") + self.commit.hash

    @property
    def short(self) -> str:
        return (REVERT if self.revert else "") + self.commit.hash[:12]

    def __str__(self) -> str:
        return f"{self.short} {self.commit.subject}"


def parse_picks(repo: Repo, texts: Sequence[str]) -> list[Pick]:
    """Read each text as REV or A..B, optionally after `revert:`. A range reverts newest first."""
    picks: list[Pick] = []
    for text in texts:
        revert, wanted = text.startswith(REVERT), text.removeprefix(REVERT)
        if "..." in wanted:
            raise BadInput(f"bad --pick {text!r}; valid: REV, A..B, or either after {REVERT}")
        if ".." in wanted:
            old, new = (repo.commit(end or "HEAD", "--pick").hash for end in wanted.split("..", 1))
            if not (commits := repo.log("--no-merges", f"{old}..{new}")):
                raise BadInput(f"bad --pick {text!r}: the range is empty")
        else:
            commits = [repo.commit(wanted, "--pick")]
        picks += [Pick(commit, revert) for commit in commits[:: -1 if revert else 1]]
    return list(dict.fromkeys(picks))


@dataclass(frozen=True)
class Conflict:
    pick: Pick
    files: tuple[str, ...]


class Stack:
    def __init__(self, repo: Repo, base: Commit) -> None:
        version = re.findall(r"\d+", repo.git("version"))[:2]
        if tuple(map(int, version)) < (2, 38):
            raise CannotCheck(f"bisect picks needs git 2.38 or later, not {'.'.join(version)}")
        self.repo, self.base = repo, base
        self._base_tree = self._tree_of(base.hash)
        self._applied: dict[tuple[str, Pick], str | Conflict] = {}

    def _tree_of(self, commit: str) -> str:
        return self.repo.git("rev-parse", f"{commit}^{{tree}}")

    def _commit(self, tree: str, parent: str | None, message: str = "reducecheck") -> str:
        options = ["--no-gpg-sign", "-m", message, *(["-p", parent] if parent else [])]
        return self.repo.git("commit-tree", *options, tree, env=_IDENTITY)

    def _apply(self, tree: str, pick: Pick) -> str | Conflict:
        """Apply a pick to a tree, as a three-way merge whose base is the pick's first parent."""
        parents = pick.commit.parents
        before = parents[0] if parents else self._commit(self.repo.git("mktree"), None)
        old, new = (pick.commit.hash, before) if pick.revert else (before, pick.commit.hash)
        sides = self._commit(tree, old), self._commit(f"{new}^{{tree}}", old)
        merged = self.repo.attempt(
            "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides
        )
        result, *files = merged.stdout.decode(errors="replace").split("\0")
        if not result:
            said = " ".join(merged.stderr.decode(errors="replace").split())
            raise CannotCheck(f"git cannot apply {pick.short}: {said}")
        return Conflict(pick, tuple(filter(None, files))) if merged.returncode else result

    def tree(self, picks: Sequence[Pick]) -> str | Conflict:
        tree = self._base_tree
        for pick in picks:
            if (tree, pick) not in self._applied:
                self._applied[tree, pick] = self._apply(tree, pick)
            result = self._applied[tree, pick]
            if isinstance(result, Conflict):
                return result
            tree = result
        return tree

    def commit(self, picks: Sequence[Pick], tree: str) -> str:
        message = "\n".join(["Picks under test by reducecheck", "", *map(str, picks)])
        return self._commit(tree, self.base.hash, message) if picks else self.base.hash

    def files(self, pick: Pick) -> frozenset[str]:
        """List the files that a pick changes."""
        commits = (*pick.commit.parents[:1], pick.commit.hash)
        options = ("-r", "--root", "--name-only", "--no-commit-id")
        return frozenset(self.repo.names("diff-tree", *options, *commits))

    def in_base(self, pick: Pick) -> bool:
        """Tell whether the base's history has the commit, or one with the same patch."""
        name = pick.commit.hash
        if pick.revert or not pick.commit.parents:
            return False
        if self.repo.merge_base(name, self.base.hash) == name:
            return True
        return self.repo.git("cherry", self.base.hash, name, f"{name}^").startswith("-")

    def sort_out(self, picks: Sequence[Pick]) -> tuple[list[Pick], dict[Pick, Conflict | None]]:
        """Split the picks into those that apply in turn and those that are left out.

        Each one left out maps to its conflict, or to None if the base has it already.
        """
        applied: list[Pick] = []
        left_out: dict[Pick, Conflict | None] = {}
        for pick in picks:
            result = self.tree([*applied, pick])
            if isinstance(result, Conflict):
                left_out[pick] = None if self.in_base(pick) else result
            elif result == self.tree(applied) and self.tree([pick]) == self._base_tree:
                left_out[pick] = None
            else:
                applied.append(pick)
        return applied, left_out
