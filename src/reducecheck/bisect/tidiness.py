"""Whether a checkout can be moved about without any of the user's work being at risk."""

from collections.abc import Iterator

from reducecheck.bisect.git import Repo
from reducecheck.errors import BadInput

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
    """The repository and, at any depth, its submodules that are checked out."""
    yield repo
    for inner in filter(None, map(repo.submodule, repo.gitlinks("HEAD"))):
        yield from family(inner)


def edited(repo: Repo, ignore_submodules: str = "all") -> list[str]:
    """Untracked files do not count: they are often a build folder, and they stay as they are."""
    options = ("--porcelain", "--untracked-files=no", "--no-renames")
    entries = repo.names("status", *options, f"--ignore-submodules={ignore_submodules}")
    return [entry[3:] for entry in entries]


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
            raise BadInput(
                f"{repo.path} has uncommitted changes ({files[0]}{more}); commit them or {remedy}"
            )
