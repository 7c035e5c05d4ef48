"""Which published release broke the test, or fixed it?"""

import itertools
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from reducecheck.bisect.answer import Answer, Conclusion, Direction, Section
from reducecheck.bisect.judge import Experiment, Mark, Untestable
from reducecheck.bisect.search import PATIENCE, line
from reducecheck.bisect.session import Point, Session, open_session
from reducecheck.bisect.span import Span, direction_between, locate, no_change
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain.find import Toolchain, resolve
from reducecheck.toolchain.published import published
from reducecheck.toolchain.versions import NIGHTLY_LINKS, OLDEST, is_dated, is_nightly, release_key

IREE_BUILD = (
    "cmake -G Ninja -B ../iree-build -S . -DCMAKE_BUILD_TYPE=Release -DIREE_ENABLE_ASSERTIONS=ON"
    " && cmake --build ../iree-build --target iree-compile iree-run-module"
)


def _toolchain(release: str, links: Sequence[str]) -> Toolchain:
    try:
        return resolve(release, links)
    except (BadInput, CannotCheck) as error:
        raise Untestable(str(error)) from None


def _between(first: str, last: str, nightlies: bool, links: Sequence[str]) -> list[str]:
    if release_key(first) >= release_key(last):
        raise BadInput(f"--from {first} must be older than --to {last}")
    if release_key(first) < release_key(OLDEST):
        raise BadInput(f"release {first} is too old; valid: {OLDEST} and later")
    releases = published(nightlies, links, first, last)
    for end in (first, last):
        if end not in releases:
            raise BadInput(
                f"IREE {end} is not published; `reducecheck toolchains --published` lists them"
            )
    return releases


def _tag(release: str) -> str:
    prefix = "candidate-" if is_dated(release) else "iree-" if is_nightly(release) else "v"
    return prefix + release


def _blame(
    session: Session, before: str, culprits: Sequence[str], direction: Direction, nightlies: bool
) -> Answer:
    """The change came after `before`, and by the last of `culprits`."""
    after, seen = culprits[-1], session.journal.observations
    commits = {release: seen[release].commit for release in (before, after)}
    lines = tuple(
        f"{release:<18} {session.mark(seen[release]):<5} IREE commit {commit or 'not stated'}"
        for release, commit in commits.items()
    )
    test = session.experiment.arguments(session.sought)
    old, new = (commit or _tag(release) for release, commit in commits.items())
    commands = [
        ["releases", *test, "--from", before, "--to", after, "--nightlies"],
        ["commits", *test, "--repo", "iree", "--from", old, "--to", new, "--build", IREE_BUILD,
         "--iree", "iree-build"],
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
    span = Span(points[0], points[1:], line(len(points) - 1))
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
    """Every change is listed, and the answer is the latest."""
    seen = [session.observe(point, len(points) - done) for done, point in enumerate(points)]
    session.pin(seen[-1], seen[0], *reversed(seen))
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
    """Also writes bisect.json and bisect.md in `out`. Links, or a nightly end, imply nightlies."""
    nightlies = nightlies or bool(links) or is_nightly(first) or is_nightly(last)
    links = links or ([NIGHTLY_LINKS] if nightlies else [])
    releases = _between(first, last, nightlies, links)
    points = [Point(r, r, r, partial(_toolchain, r, links)) for r in releases]
    with open_session(experiment, out, ["releases", first, last, every, *links]) as session:
        if every:
            return session.finish(_timeline(session, points, nightlies))
        return session.finish(_search(session, points, nightlies, patience))
