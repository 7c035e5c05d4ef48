"""Moves the user's checkout between commits, and puts it back afterwards.

The position of each repository is saved in the git folder before it first moves, so that another
process can put it back after a kill. No branch moves, and nothing is ever cleaned. A file that is
in the way, such as a tracked file that a build edited, is saved before it is replaced.
"""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from reducecheck.bisect.git import Repo, uninterrupted
from reducecheck.bisect.session import say
from reducecheck.bisect.unsaved_work import (
    edited,
    family,
    hiding_flags,
    refuse_operations,
    refuse_untidy,
    set_flags,
)
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.files import write_whole
from reducecheck.report.store import damaged, plain, typed

_LOAN = "reducecheck-bisect.json"


@dataclass(frozen=True)
class Position:
    commit: str
    branch: str | None


@dataclass
class Loan:
    """What is needed to put a checkout back. Paths start at the top of the checkout."""

    homes: dict[str, Position] = field(default_factory=dict)
    visited: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)  # submodules that only other commits have
    rebuilt: list[str] = field(default_factory=list)  # tracked files that builds have edited
    # For each repository, the index flags that were cleared so that git would see every edit.
    flags: dict[str, dict[str, list[str]]] = field(default_factory=dict)


def _position(repo: Repo) -> Position:
    branch = repo.maybe("symbolic-ref", "--quiet", "HEAD")
    return Position(repo.git("rev-parse", "HEAD"), branch and branch.removeprefix("refs/heads/"))


class Checkout:
    def __init__(self, top: Repo) -> None:
        self.top, self._file, self._loan = top, top.git_dir / _LOAN, Loan()

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self.top.path))

    def _save(self) -> None:
        write_whole(self._file, json.dumps(plain(self._loan)))

    def go(self, commit: str, held: Mapping[Path, str]) -> None:
        """Check out a commit with its submodules. Those in `held` go to the commit given there."""
        with uninterrupted():
            self._follow(self.top, commit, held)

    def _follow(self, repo: Repo, commit: str, held: Mapping[Path, str]) -> None:
        home = self._loan.homes.setdefault(self._name(repo.path), _position(repo))
        self._move(repo, Position(commit, None))
        for path, pinned in repo.gitlinks(commit).items():
            name, wanted = self._name(repo.path / path), held.get(repo.path / path, pinned)
            if not (inner := repo.submodule(path)):
                if path in repo.gitlinks(home.commit) and self._is_users(repo):
                    continue  # the user builds without it
                self._loan.added.append(name)
                self._save()
                repo.git("submodule", "update", "--init", "--checkout", "--", path)
                inner = Repo(repo.path / path)
            if not inner.find(wanted):
                inner.attempt("fetch", "--quiet", "--no-tags", "origin", wanted)
            if not inner.find(wanted):
                raise CannotCheck(
                    f"submodule {name} lacks commit {wanted}; fetch it, and run again"
                )
            self._follow(inner, wanted, held)

    def _is_users(self, repo: Repo) -> bool:
        return not any(repo.path.is_relative_to(self.top.path / n) for n in self._loan.added)

    def _move(self, repo: Repo, to: Position) -> None:
        now = _position(repo)
        self._loan.visited += {now.commit, to.commit} - set(self._loan.visited)
        flags = hiding_flags(repo)
        for flag, files in flags.items():
            self._loan.flags.setdefault(self._name(repo.path), {}).setdefault(flag, []).extend(
                files
            )
        self._save()
        set_flags(repo, flags, False)
        self._set_edits_aside(repo)
        if now == to:
            return
        if self._loan.added:
            for path in repo.gitlinks(now.commit).keys() - repo.gitlinks(to.commit).keys():
                if self._name(repo.path / path) in self._loan.added:
                    repo.git("submodule", "deinit", "--force", "--", path)
        self._clear_the_way(repo, to.commit)
        branch_exists = to.branch and repo.find(f"refs/heads/{to.branch}")
        target = [to.branch] if to.branch and branch_exists else ["--detach", to.commit]
        repo.git("checkout", "--quiet", "--no-overwrite-ignore", *target, "--")

    def _refuge(self) -> Path:
        folder = self._file.with_name("reducecheck-saved")
        folder.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(dir=folder, prefix=""))

    def _set_edits_aside(self, repo: Repo) -> None:
        if not (files := edited(repo)):
            return
        self._loan.rebuilt += [self._name(repo.path / file) for file in files]
        self._save()
        patch = self._refuge() / "edits.patch"
        repo.git("diff-index", "--patch", "--binary", f"--output={patch}", "HEAD", "--")
        repo.git("reset", "--quiet", "--hard")
        say(f"    edits to tracked files in {repo.path} are saved as {patch}")

    def _clear_the_way(self, repo: Repo, commit: str) -> None:
        """Save untracked files that a build made where the user's own commit has a tracked one.

        Any other untracked file may be the user's, and git refuses to overwrite it.
        """
        added = ("-r", "--name-only", "--diff-filter=A", "HEAD")
        present = [f for f in repo.names("diff-tree", *added, commit) if (repo.path / f).is_file()]
        if present:
            home = self._loan.homes[self._name(repo.path)].commit
            for file in set(present) & set(repo.names("diff-tree", *added, home)):
                saved = (repo.path / file).rename(self._refuge() / Path(file).name)
                say(f"    the untracked {file} is saved as {saved}")

    def restore(self) -> None:
        with uninterrupted():
            for name, home in self._loan.homes.items():  # each before its submodules
                if (repo := self.top.submodule(name)) and self._is_users(repo):
                    self._move(repo, home)
            self._close(self._loan)

    def _close(self, loan: Loan) -> None:
        for name, flags in loan.flags.items():
            if repo := self.top.submodule(name):
                set_flags(repo, flags, True)
        self._file.unlink(missing_ok=True)
        self._loan = Loan()

    def recover(self, force: bool = False) -> bool:
        """Put back what a killed bisect left, unless the user has been at work there since."""
        if not self._file.exists():
            return False
        try:
            loan = typed(Loan, json.loads(self._file.read_text(encoding="utf-8")))
        except ValueError as error:
            raise damaged(self._file, error) from None
        here = _position(self.top)
        if here.branch and here != loan.homes.get("."):  # we only ever detach
            say(f"{self.top.path} has moved on to {here.branch} since the bisect, and stays there.")
            self._close(loan)
            return False
        for repo in family(self.top):
            refuse_operations(repo)
            if _position(repo).branch:  # it is in the user's hands again
                loan.homes.pop(self._name(repo.path), None)
            elif not force and self._name(repo.path) in loan.homes:
                self._refuse_later_work(repo, loan)
        self._loan = loan
        self.restore()
        return True

    def _refuse_later_work(self, repo: Repo, loan: Loan) -> None:
        now = _position(repo)
        work = [
            f"edits to {f}" for f in edited(repo) if self._name(repo.path / f) not in loan.rebuilt
        ]
        if now.commit not in loan.visited:
            work.append(f"moved to {now.commit[:12]}")
        if work:
            raise BadInput(
                f"{repo.path} has {work[0]} since a bisect was killed there; keep what you need, "
                "then run `reducecheck bisect reset --force`"
            )


@contextlib.contextmanager
def _locked(top: Repo) -> Iterator[Checkout]:
    lock = FileLock(top.git_dir / "reducecheck-bisect.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise BadInput(f"another reducecheck bisect is at work in {top.path}") from None
    try:
        yield Checkout(top)
    finally:
        lock.release()


@contextlib.contextmanager
def borrowed(top: Repo) -> Iterator[Checkout]:
    """Lock a tidy checkout for a bisect, and put it back at the end.

    What a killed bisect left is put back first, so that HEAD means the same when it resumes.
    """
    with _locked(top) as checkout:
        checkout.recover()
        refuse_untidy(top)
        try:
            yield checkout
        finally:
            try:
                checkout.restore()
            except CannotCheck as error:
                raise CannotCheck(
                    f"the checkout is not put back: {error}; mend that, and run "
                    "`reducecheck bisect reset`"
                ) from None


def reset(repo: Repo, force: bool = False) -> bool:
    """Put back a checkout and its superproject after a kill. Say whether either had moved."""
    restored = False
    for top in filter(None, (repo, repo.superproject)):
        with _locked(top) as checkout:
            restored |= checkout.recover(force)
    return restored
