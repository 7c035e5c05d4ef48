"""Builds a commit with the user's command, and finds the toolchain that it made."""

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
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.interface import Toolchain
from reducecheck.toolchain.releases.versions import release_named


@dataclass(frozen=True)
class ToolsOption:
    """The value of --iree, or of --mlir, which stands in for it."""

    spec: str | None
    is_mlir: bool = False

    @property
    def flag(self) -> str:
        return "--mlir" if self.is_mlir else "--iree"

    def fresh(self) -> Toolchain:
        """Find tools that were just rebuilt, so that no cached answer about them is reused."""
        iree, mlir = (None, self.spec or "") if self.is_mlir else (self.spec, None)
        return resolve(iree, build=uuid.uuid4().hex, mlir=mlir)


def check_build(command: str, tools: ToolsOption) -> None:
    if not command.strip():
        raise BadInput("--build is empty; valid: a shell command that builds the tools")
    spec = tools.spec
    if spec is not None and (not spec or release_named(spec) or Path(spec).is_file()):
        raise BadInput(
            f"bad {tools.flag} {spec!r}; valid with --build: the folder that the build fills"
        )


def run_build(command: str, folder: Path, log: IO[bytes]) -> str:
    """Run the build, and say how it failed, or return "". A failure leaves stale tools on disk."""
    finished = process.run(["/bin/sh", "-c", command], None, cwd=folder, log=log)
    if finished.code == 0:
        return ""
    return f"the build fails with {finished.signal or finished.stderr or f'exit {finished.code}'}"


@dataclass(frozen=True)
class BuildCommand:
    folder: Path  # --repo, where the command runs
    command: str
    tools: ToolsOption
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
        return [self.build.folder, self.build.command, self.build.tools.spec, self.outer_commit]

    def go(self, commit: str) -> None:
        self.checkout.go(self.outer_commit or commit, {self.repo.path: commit})


@contextlib.contextmanager
def open_workspace(build: BuildCommand) -> Iterator[Workspace]:
    check_build(build.command, build.tools)
    repo = Repo.holding(build.folder)
    # Paths are made absolute now, because the current folder may not exist at every commit.
    tools = replace(build.tools, spec=str(Path(build.tools.spec or "").expanduser().absolute()))
    build = replace(build, folder=build.folder.resolve(), tools=tools)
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
        self._workspace, self._session = workspace, session
        self._latest: tuple[str, Toolchain] | None = None

    def toolchain(self, commit: str, key: str) -> Toolchain:
        if not self._latest or self._latest[0] != key:
            self._latest = None
            self._workspace.go(commit)
            self._latest = key, self._finished_build(key) or self._build(key)
        return self._latest[1]

    def _finished_build(self, key: str) -> Toolchain | None:
        """Reuse a build that finished just before a kill, if its identity has not changed."""
        built = self._session.journal.built
        if built and built[0] == key and built[1]:
            with contextlib.suppress(BadInput, CannotCheck):
                toolchain = self._workspace.build.tools.fresh()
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
        journal, build, path = self._session.journal, self._workspace.build, self._log(key)
        journal.built = None
        self._session.save()
        with path.open("wb") as log:
            if failure := run_build(build.command, build.folder, log):
                raise Untestable(f"{failure}; see {path}")
        try:
            toolchain = self._workspace.build.tools.fresh()
        except (BadInput, CannotCheck) as error:
            raise Untestable(f"after the build, {error}") from None
        journal.built = key, toolchain.identity()
        self._session.save()
        return toolchain
