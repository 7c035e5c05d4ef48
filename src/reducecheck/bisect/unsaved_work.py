"""Checks that a checkout can be moved between commits without losing any of the user's work."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence

from reducecheck.bisect.git import Repo
from reducecheck.errors import BadInput
from reducecheck.toolchain import process

_OPERATIONS = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase or `git am`",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick or revert",
    "BISECT_LOG": "a `git bisect`",
    "index.lock": "another git command (index.lock exists)",
}


def family(repo: Repo) -> Iterator[Repo]:
    """Yield the repository and, at any depth, its submodules that are checked out."""
    yield repo
    for inner in filter(None, map(repo.submodule, repo.gitlinks("HEAD"))):
        yield from family(inner)


def hiding_flags(repo: Repo) -> dict[str, list[str]]:
    """Map each index flag that makes `git status` overlook edits to the files that have it.

    Files that a sparse checkout leaves out have skip-worktree too. They are not listed.
    """
    flags: dict[str, list[str]] = {}
    for entry in repo.names("ls-files", "-v"):
        tag, file = entry[0], entry[2:]
        if tag.islower():
            flags.setdefault("assume-unchanged", []).append(file)
        if tag in "Ss" and os.path.lexists(repo.path / file):
            flags.setdefault("skip-worktree", []).append(file)
    return flags


def set_flags(
    repo: Repo, flags: Mapping[str, Sequence[str]], on: bool, env: Mapping[str, str] | None = None
) -> None:
    """Set or clear index flags, on those of the files that are still tracked."""
    for flag, files in flags.items():
        tracked = set(repo.names("ls-files")).intersection(files)
        option, paths = f"--{flag}" if on else f"--no-{flag}", "".join(f"{f}\0" for f in tracked)
        repo.git("update-index", option, "-z", "--stdin", env=env, stdin=paths)


def edited(repo: Repo, ignore_submodules: str = "all") -> list[str]:
    """List the tracked files that differ from HEAD, even where an index flag hides that.

    Untracked files do not count: they are often a build folder, and they stay as they are.
    """
    options = ("--porcelain", "--untracked-files=no", "--no-renames")
    with process.scratch() as folder:
        env = {}
        if flags := hiding_flags(repo):
            env["GIT_INDEX_FILE"] = str(shutil.copy2(repo.git_dir / "index", folder))
            set_flags(repo, flags, False, env)
        found = repo.names("status", *options, f"--ignore-submodules={ignore_submodules}", env=env)
    return [entry[3:] for entry in found]


def refuse_operations(repo: Repo) -> None:
    folder = repo.git_dir
    for marker, operation in _OPERATIONS.items():
        if (folder / marker).exists():
            raise BadInput(f"{operation} is in progress in {repo.path}; finish or abort it first")


def refuse_untidy(top: Repo) -> None:
    if not top.find("HEAD"):
        raise BadInput(f"{top.path} has no commit checked out")
    for repo in family(top):
        refuse_operations(repo)
        if files := edited(repo, ignore_submodules="dirty"):
            more = f" and {len(files) - 1} more" if files[1:] else ""
            remedy = "run `git submodule update`" if repo.submodule(files[0]) else "stash them"
            hidden = "".join(
                f"; `git status` hides it until you run `git update-index --no-{flag}` on it"
                for flag, flagged in hiding_flags(repo).items()
                if files[0] in flagged
            )
            raise BadInput(
                f"{repo.path} has uncommitted changes ({files[0]}{more}); commit them or {remedy}"
                + hidden
            )
