"""Runs git, and reads commits and submodules from it."""

import contextlib
import os
import re
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from reducecheck.errors import BadInput, CannotCheck

_SETTINGS = (
    f"core.hooksPath={os.devnull}", "submodule.recurse=false", "advice.detachedHead=false",
    "log.showSignature=false", "color.ui=false", "gc.auto=0", "core.ignoreStat=false",
)  # fmt: skip
# Set inside hooks and aliases, where they would aim every command at one repository.
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Delay SIGINT, SIGTERM and SIGHUP until the block is over."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])


@dataclass(frozen=True)
class Commit:
    hash: str
    parents: tuple[str, ...]
    author: str
    date: str
    subject: str

    def __str__(self) -> str:
        return f"{self.hash[:12]} {self.subject}"


@dataclass(frozen=True)
class Repo:
    path: Path

    @staticmethod
    def holding(folder: Path) -> "Repo":
        if not folder.is_dir():
            raise BadInput(f"bad --repo {folder}: no such folder")
        finished = Repo(folder).attempt("rev-parse", "--show-toplevel")
        if finished.returncode:
            raise BadInput(f"bad --repo {folder}: {_said(finished)}")
        return Repo(Path(os.fsdecode(finished.stdout).removesuffix("\n")))

    def attempt(
        self, *arguments: str, env: Mapping[str, str] | None = None, stdin: str = ""
    ) -> "subprocess.CompletedProcess[bytes]":
        """Run git in a session of its own, so that it finishes even if we are killed."""
        command = ["git", "-C", str(self.path), *(w for s in _SETTINGS for w in ("-c", s))]
        inherited = {name: value for name, value in os.environ.items() if name not in _LOCATIONS}
        try:
            return subprocess.run(
                [*command, *arguments], input=os.fsencode(stdin), capture_output=True, check=False,
                env={**inherited, "GIT_OPTIONAL_LOCKS": "0", **(env or {})}, start_new_session=True,
            )  # fmt: skip
        except OSError as error:
            raise CannotCheck(f"cannot run git: {error.strerror}") from None

    def git(self, *arguments: str, env: Mapping[str, str] | None = None, stdin: str = "") -> str:
        finished = self.attempt(*arguments, env=env, stdin=stdin)
        if finished.returncode:
            raise CannotCheck(f"git {arguments[0]} failed in {self.path}: {_said(finished)}")
        return os.fsdecode(finished.stdout).removesuffix("\n")

    def maybe(self, *arguments: str) -> str | None:
        finished = self.attempt(*arguments)
        return None if finished.returncode else os.fsdecode(finished.stdout).removesuffix("\n")

    def names(
        self, command: str, *arguments: str, env: Mapping[str, str] | None = None
    ) -> list[str]:
        return list(filter(None, self.git(command, "-z", *arguments, env=env).split("\0")))

    @property
    def git_dir(self) -> Path:
        return Path(self.git("rev-parse", "--absolute-git-dir"))

    @property
    def superproject(self) -> "Repo | None":
        path = self.git("rev-parse", "--show-superproject-working-tree")
        return Repo(Path(path)) if path else None

    def find(self, revision: str) -> str | None:
        # In two steps, since `:/text` would take a suffix for part of the text.
        name = self.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        if not name or name.startswith("^"):
            return None
        return self.maybe("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")

    def commit(self, revision: str, option: str = "revision") -> Commit:
        if not (found := self.find(revision)):
            raise BadInput(f"bad {option} {revision!r}: {self.path} has no such commit")
        return self.log("-1", found)[0]

    def log(self, *arguments: str) -> list[Commit]:
        """List commits, parents before their children."""
        form = "--format=%H%x00%P%x00%an%x00%as%x00%s"
        listed = self.git("rev-list", "--topo-order", "--reverse", form, *arguments, "--")
        rows = (row.split("\0") for row in listed.split("\n") if "\0" in row)
        return [
            Commit(name, tuple(parents.split()), _printable(author), date, _printable(subject))
            for name, parents, author, date, subject in rows
        ]

    def merge_base(self, one: str, other: str) -> str | None:
        return self.maybe("merge-base", one, other)

    def gitlinks(self, commit: str) -> dict[str, str]:
        """Map the path of each submodule to the commit that it is pinned to."""
        entries = (entry.partition("\t") for entry in self.names("ls-tree", "-r", "-d", commit))
        return {path: about.split()[2] for about, _, path in entries if about.startswith("160000")}

    def submodule(self, path: str) -> "Repo | None":
        """Return a submodule if it is checked out. In an empty folder, git sees the parent."""
        return Repo(self.path / path) if (self.path / path / ".git").exists() else None


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", os.fsencode(text).decode(errors="replace"))


def _said(finished: "subprocess.CompletedProcess[bytes]") -> str:
    return " ".join(finished.stderr.decode(errors="replace").split())[:400]
