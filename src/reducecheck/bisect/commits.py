"""Finds the commit that broke the test, or fixed it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from reducecheck.bisect.answer import Answer, Conclusion, Direction, Section
from reducecheck.bisect.build import BuildCommand, Builder, Workspace, open_workspace
from reducecheck.bisect.git import Commit, Repo
from reducecheck.bisect.judge import Experiment
from reducecheck.bisect.search import PATIENCE
from reducecheck.bisect.session import Point, Session, open_session
from reducecheck.bisect.submodules import Bump, bumps_of
from reducecheck.bisect.two_ends import SearchSpan, direction_between, locate, no_change
from reducecheck.errors import BadInput


@dataclass(frozen=True)
class Range:
    """The two ends of a search, and `fork`, their merge base.

    `fork` differs from `first` if that carries commits which `last` lacks, as IREE's LLVM does.
    """

    first: Commit
    last: Commit
    fork: Commit
    suspects: frozenset[str]  # those that touch --path


def _range(workspace: Workspace, start: str, end: str, paths: Sequence[str]) -> Range:
    repo = workspace.repo
    first, last = repo.commit(start, "--from"), repo.commit(end, "--to")
    if first == last:
        raise BadInput(f"--from {start} and --to {end} are the same commit")
    if not (fork := repo.merge_base(first.hash, last.hash)):
        raise BadInput(f"--from {start} and --to {end} share no history; is the clone shallow?")
    if fork == last.hash:
        raise BadInput(f"--from {start} comes after --to {end}; swap them")
    touching: list[str] = []
    for path in paths:
        both = f"{first.hash}...{last.hash}"
        listed = Repo(workspace.build.folder).maybe("rev-list", "--full-history", both, "--", path)
        if not listed:
            raise BadInput(f"bad --path {path!r}: no commit between --from and --to touches it")
        touching += listed.split()
    return Range(first, last, repo.commit(fork), frozenset(touching))


def _point(builder: Builder, commit: Commit) -> Point:
    name = commit.hash
    return Point(name, name, str(commit), partial(builder.toolchain, name, name))


def _span(repo: Repo, builder: Builder, within: Range, end: Commit) -> SearchSpan:
    other = within.first if end == within.last else within.last
    commits = repo.log(f"{other.hash}..{end.hash}")
    index = {commit.hash: number for number, commit in enumerate(commits)}
    return SearchSpan(
        _point(builder, within.fork),
        [_point(builder, commit) for commit in commits],
        [[index[parent] for parent in commit.parents if parent in index] for commit in commits],
        [number for name, number in index.items() if name in within.suspects],
    )


def _submodule_command(workspace: Workspace, session: Session, culprit: Commit, bump: Bump) -> str:
    recipe = workspace.build
    build = f"cd {shlex.quote(str(recipe.folder))} || exit; {recipe.command}"
    return shlex.join([
        "reducecheck", "bisect", "commits", *session.experiment.arguments(session.sought),
        "--repo", str(workspace.repo.path / bump.path), "--superproject", culprit.hash,
        "--from", bump.old, "--to", bump.new, "--build", build,
        recipe.tools.flag, str(recipe.tools.spec),
        "--out", str(session.out.path / Path(bump.path).name),
    ])  # fmt: skip


def _explained(
    answer: Answer, workspace: Workspace, session: Session, upstream: str | None
) -> Answer:
    """Add the culprit's author and subject, and the submodules that it moves."""
    culprit = workspace.repo.commit(answer.culprits[0])
    about = (culprit.hash, f"{culprit.author}, {culprit.date}", culprit.subject)
    bumps, notes = bumps_of(workspace.repo, culprit, upstream), answer.notes
    if len(culprit.parents) > 1:
        notes += ("It is a merge: neither side makes the change alone.",)
    return replace(
        answer,
        notes=notes,
        sections=(Section("Commit", about), *(bump.section() for bump in bumps)),
        commands=tuple(_submodule_command(workspace, session, culprit, bump) for bump in bumps),
        details={**answer.details, "submodules": [bump.to_json() for bump in bumps]},
    )


def _search(workspace: Workspace, session: Session, within: Range, patience: int) -> Answer:
    builder = Builder(workspace, session)
    span = _span(workspace.repo, builder, within, within.last)
    first, last = _point(builder, within.first), span.points[-1]
    steps = span.steps + (within.fork != within.first)
    # A project often cannot be built with the submodule that it has just moved away from.
    direction = direction_between(session, first, last, steps, lenient=bool(workspace.outer_commit))
    if not direction:
        return no_change(session, last)

    # If the fork already behaves as --to does, the change is the loss of a commit of --from's.
    dropped = bool(session.reaches(span.start, direction.result, span.steps + 1))
    if dropped:
        span = _span(workspace.repo, builder, within, within.first)
        undone = Direction.FIXED if direction is Direction.BROKE else Direction.BROKE
        located = locate(session, span, undone, patience)
    else:
        located = locate(session, span, direction, patience)
    candidates, notes = list(located.candidates), located.notes
    if located.open_start and within.fork != within.first:
        candidates[:1] = _span(workspace.repo, builder, within, within.first).points
    culprits = tuple(point.at for point in candidates)
    if within.suspects and within.suspects.isdisjoint(culprits):
        notes += ("The change lies outside --path.",)
    if dropped:
        notes += ("--from carries it, and --to does not.",)

    answer = Answer(located.outcome, direction, "", culprits, notes, details={"dropped": dropped})
    if located.outcome is Conclusion.FOUND:
        what = f"{'Dropping' if dropped else 'Commit'} {culprits[0][:12]}"
        return replace(answer, headline=f"{what} {direction} it")
    return replace(
        answer,
        headline=f"Untestable commits hide which one {direction} it",
        sections=(Section("Candidates", tuple(point.title for point in candidates)),),
    )


def bisect_commits(
    experiment: Experiment,
    recipe: BuildCommand,
    start: str,
    end: str,
    out: Path,
    *,
    paths: Sequence[str] = (),
    upstream: str | None = None,
    patience: int = PATIENCE,
) -> Answer:
    with open_workspace(recipe) as workspace:
        within = _range(workspace, start, end, paths)
        inner = filter(None, map(workspace.repo.submodule, workspace.repo.gitlinks("HEAD")))
        if upstream and not any(submodule.find(upstream) for submodule in inner):
            raise BadInput(f"bad --upstream {upstream!r}: no submodule has such a branch")
        question = ["commits", *workspace.question, within.first.hash, within.last.hash]
        with open_session(experiment, out, question) as session:
            answer = _search(workspace, session, within, patience)
            if answer.outcome is Conclusion.FOUND:
                answer = _explained(answer, workspace, session, upstream)
            return session.finish(answer)
