"""From a commit to a toolchain, by the user's build command."""

import contextlib
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from reducecheck.bisect.checkout import Checkout, borrowed
from reducecheck.bisect.git import Repo
from reducecheck.bisect.judge import Untestable
from reducecheck.bisect.session import Session
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.find import Toolchain, resolve
from reducecheck.toolchain.versions import is_release


def check_build(command: str, iree: str | None) -> None:
    if not command.strip():
        raise BadInput("--build is empty; valid: a shell command that builds IREE")
    if iree is not None and (not iree or is_release(iree) or Path(iree).is_file()):
        raise BadInput(f"bad --iree {iree!r}; valid with --build: the folder that the build fills")


def run_build(command: str, folder: Path, log: IO[bytes]) -> str:
    """How it failed, or "". After a failure the tools on disk are some other commit's."""
    finished = process.run(["/bin/sh", "-c", command], None, cwd=folder, log=log)
    if finished.code == 0:
        return ""
    return f"the build fails with {finished.signal or finished.stderr or f'exit {finished.code}'}"


def fresh_toolchain(iree: str | None) -> Toolchain:
    """Unlike every earlier one, whatever its path and `--version` say."""
    return resolve(iree, build=uuid.uuid4().hex)


@dataclass(frozen=True)
class BuildCommand:
    folder: Path  # --repo, where the command runs
    command: str
    iree: str
    superproject: str | None = None  # the revision at which to hold the enclosing repository


@dataclass(frozen=True)
class Workspace:
    """A borrowed checkout, ready to build in."""

    build: BuildCommand
    repo: Repo
    checkout: Checkout
    outer_commit: str | None

    @property
    def question(self) -> list[object]:
        return [self.build.folder, self.build.command, self.build.iree, self.outer_commit]

    def go(self, commit: str) -> None:
        self.checkout.go(self.outer_commit or commit, {self.repo.path: commit})


@contextlib.contextmanager
def open_workspace(build: BuildCommand) -> Iterator[Workspace]:
    check_build(build.command, build.iree)
    repo = Repo.holding(build.folder)
    # Now, because the current folder may not exist at every commit.
    iree = str(Path(build.iree).expanduser().absolute())
    build = replace(build, folder=build.folder.resolve(), iree=iree)
    top = repo.superproject if build.superproject else repo
    if not top:
        raise BadInput(f"--superproject needs --repo to be a submodule, and {repo.path} is none")
    with borrowed(top) as checkout:
        outer = top.commit(build.superproject, "--superproject") if build.superproject else None
        if outer and str(repo.path.relative_to(top.path)) not in top.gitlinks(outer.hash):
            raise BadInput(f"bad --superproject: {repo.path} is no submodule of {outer}")
        yield Workspace(build, repo, checkout, outer.hash if outer else None)


class Builder:
    def __init__(self, workspace: Workspace, session: Session) -> None:
        self._site, self._session = workspace, session
        self._latest: tuple[str, Toolchain] | None = None

    def toolchain(self, commit: str, key: str) -> Toolchain:
        if not self._latest or self._latest[0] != key:
            self._latest = None
            self._site.go(commit)
            self._latest = key, self._survivor(key) or self._build(key)
        return self._latest[1]

    def _survivor(self, key: str) -> Toolchain | None:
        """A build that finished just before a kill, if the compiler is provably still that one."""
        built = self._session.journal.built
        if built and built[0] == key and built[1]:
            with contextlib.suppress(BadInput, CannotCheck):
                toolchain = fresh_toolchain(self._site.build.iree)
                return toolchain if toolchain.identity() == built[1] else None
        return None

    def _log(self, key: str) -> Path:
        out, name, again = self._session.out, f"logs/{key[:12]}.log", 1
        while (out.path / name).exists():
            again += 1
            name = f"logs/{key[:12]}-{again}.log"
        self._session.journal.logs[key] = name
        return out.claim(name)

    def _build(self, key: str) -> Toolchain:
        journal, build, path = self._session.journal, self._site.build, self._log(key)
        journal.built = None
        self._session.save()
        with path.open("wb") as log:
            if failure := run_build(build.command, build.folder, log):
                raise Untestable(f"{failure}; see {path}")
        try:
            toolchain = fresh_toolchain(self._site.build.iree)
        except (BadInput, CannotCheck) as error:
            raise Untestable(f"after the build, {error}") from None
        journal.built = key, toolchain.identity()
        self._session.save()
        return toolchain
