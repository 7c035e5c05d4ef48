"""Finds the published release that broke the test, or fixed it."""

import itertools
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from reducecheck.bisect.answer import Answer, Conclusion, Direction, Section
from reducecheck.bisect.judge import Experiment, Mark, Untestable
from reducecheck.bisect.search import PATIENCE, line
from reducecheck.bisect.session import Point, Session, open_session
from reducecheck.bisect.two_ends import SearchSpan, direction_between, locate, no_change
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.interface import Toolchain
from reducecheck.toolchain.releases.install import not_published
from reducecheck.toolchain.releases.published import between, linked
from reducecheck.toolchain.releases.source import git_tag, iree_build_command
from reducecheck.toolchain.releases.versions import (
    LINKS_LIMIT,
    NIGHTLY_LINKS,
    OLDEST,
    ReleaseKey,
    has_known_date,
    is_nightly,
    parse_release,
    release_key,
    release_stated_in,
)


def _toolchain(release: str, links: Sequence[str]) -> Toolchain:
    try:
        return resolve(release, links)
    except (BadInput, CannotCheck) as error:
        raise Untestable(str(error)) from None


def releases_between(first: str, last: str, links: Sequence[str]) -> tuple[list[str], str]:
    """List the releases from `first` to `last`, with a note if `links` do not reach that far."""

    @cache
    def key(release: str) -> ReleaseKey:
        if links and not has_known_date(release):  # it is newer than reducecheck, so ask it
            return release_key(release_stated_in(resolve(release, links).banner) or release)
        return release_key(release)

    if key(first) >= key(last):
        raise BadInput(f"--from {first} must be older than --to {last}")
    if key(first) < key(OLDEST):
        raise BadInput(f"release {first} is too old; valid: {OLDEST} and later")
    listed = linked(links)
    releases = between(first, last, bool(links), listed, key)
    for end in (first, last):
        if end not in releases:
            raise not_published(end)
    note, oldest = "", min(listed, key=release_key, default=None)
    if links and (not oldest or key(first) < release_key(oldest)):
        missing = f"nothing older than {oldest}" if oldest else "nothing for this platform"
        note = f"The links list {missing}, so the search lacks earlier nightlies. {LINKS_LIMIT}."
    return releases[releases.index(first) : releases.index(last) + 1], note


def _blame(
    session: Session, before: str, culprits: Sequence[str], direction: Direction, nightlies: bool
) -> Answer:
    """Describe a change that came after `before`, and no later than the last of `culprits`."""
    after, seen = culprits[-1], session.journal.observations
    commits = {release: seen[release].commit for release in (before, after)}
    lines = tuple(
        f"{release:<18} {session.mark(seen[release]):<5} IREE commit {commit or 'not stated'}"
        for release, commit in commits.items()
    )
    test = session.experiment.arguments(session.sought)
    old, new = (commit or git_tag(release) for release, commit in commits.items())
    commands = [
        ["releases", *test, "--from", before, "--to", after, "--nightlies"],
        ["commits", *test, "--repo", "iree", "--from", old, "--to", new,
         "--build", iree_build_command(session.experiment.test.mlir), "--iree", "iree-build"],
    ]  # fmt: skip
    sure = len(culprits) == 1
    return Answer(
        Conclusion.FOUND if sure else Conclusion.RANGE,
        direction,
        f"IREE {after} {direction} it" if sure else f"One of {', '.join(culprits)} {direction} it",
        tuple(culprits),
        sections=(Section("Between", lines),),
        commands=tuple(shlex.join(["reducecheck", "bisect", *c]) for c in commands[nightlies:]),
        details={"before": before, "after": after, "commits": commits},
    )


def _search(session: Session, points: Sequence[Point], nightlies: bool, patience: int) -> Answer:
    span = SearchSpan(points[0], points[1:], line(len(points) - 1))
    direction = direction_between(session, points[0], points[-1], span.steps)
    if not direction:
        return no_change(session, points[-1], "--all tests every release between them.")
    located = locate(session, span, direction, patience)
    before = points[max(points.index(located.candidates[0]) - 1, 0)]
    culprits = [point.at for point in located.candidates]
    answer = _blame(session, before.at, culprits, direction, nightlies)
    if located.outcome is not answer.outcome:
        answer = replace(answer, headline=f"Nothing before {culprits[-1]} {direction} it")
    return replace(answer, outcome=located.outcome, notes=located.notes)


def _timeline(session: Session, points: Sequence[Point], nightlies: bool) -> Answer:
    """Test every release and list every change. The answer is the latest change."""
    seen = [session.observe(point, len(points) - done) for done, point in enumerate(points)]
    session.pin_ends(seen[-1], seen[0], *reversed(seen))
    marks = [session.mark(observation) for observation in seen]
    tested = [index for index, mark in enumerate(marks) if mark is not Mark.UNTESTABLE]
    if not tested:
        raise session.dead_end("every release up to --to", seen[-1])
    changes = [
        _blame(
            session, points[old].at, [point.at for point in points[old + 1 : new + 1]],
            Direction.towards(marks[new]), nightlies,
        )
        for old, new in itertools.pairwise(tested)
        if marks[old] is not marks[new]
    ]  # fmt: skip
    steady = f"No change: every release that can be tested is {marks[tested[0]]}"
    answer = changes[-1] if changes else Answer(Conclusion.NO_CHANGE, None, steady)
    rows = (f"{o.at:<18} {session.mark(o):<10} {session.detail(o)}" for o in seen)
    sections = (
        Section("Timeline", tuple(rows), whole=True),
        Section("Earlier changes", tuple(change.headline for change in changes[:-1])),
    )
    listed = [{"direction": change.direction, "culprits": change.culprits} for change in changes]
    return replace(
        answer, sections=sections + answer.sections, details={**answer.details, "changes": listed}
    )


def bisect_releases(
    experiment: Experiment,
    first: str,
    last: str,
    out: Path,
    *,
    every: bool = False,
    nightlies: bool = False,
    links: Sequence[str] = (),
    patience: int = PATIENCE,
) -> Answer:
    """Search the releases, and write the answer to `out`.

    Nightlies are included if there are `links`, or if either end is a nightly.
    """
    first, last = parse_release(first), parse_release(last)
    nightlies = nightlies or bool(links) or is_nightly(first) or is_nightly(last)
    links = links or ([NIGHTLY_LINKS] if nightlies else [])
    releases, note = releases_between(first, last, links)
    points = [Point(r, r, r, partial(_toolchain, r, links)) for r in releases]
    with open_session(experiment, out, ["releases", first, last, every, *links]) as session:
        if every:
            answer = _timeline(session, points, nightlies)
        else:
            answer = _search(session, points, nightlies, patience)
        return session.finish(answer.noting(note))
