"""A job: a program, its inputs, and what it may return for each of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.engine.expect import Expected, expectation_for
from reducecheck.generate.source import Source


@dataclass(frozen=True)
class Settings:
    """What chooses the inputs of generated programs, and how long a step may take."""

    seed: int = 0
    patterns: tuple[str, ...] = ()
    timeout: float = 120
    cache: bool = True  # a sweep may take compiled modules from earlier ones


@dataclass(frozen=True)
class Job:
    program: Program
    feeds: Callable[[], Iterable[Feed]]
    expect: Callable[[Feed], Expected]
    extent_of: Callable[[Feed], int] | None = None  # the length of the rows that a feed reduces
    # As `Source.fed_back`, for a program that carries state from call to call.
    fed_back: Callable[[Feed, Sequence[Array], int], Feed | None] | None = None

    def on(self, feed: Feed) -> "Job":
        """Give the same job with this one feed."""
        return replace(self, feeds=lambda: [feed], fed_back=None)

    def call_by_call(self) -> "Job":
        """Give the same job with a feed for each call. A crash does not say which call it was."""

        def singles() -> Iterator[Feed]:
            return (feed.call(index) for feed in self.feeds() for index in range(feed.calls))

        return replace(self, feeds=singles)


def job_for(source: Source, settings: Settings, program: Program | None = None) -> Job:
    """`program` is the source's own under another function name, as in a shared module."""
    program = program or source.program()
    feeds = partial(source.feeds, settings.seed, settings.patterns)
    return Job(program, feeds, expectation_for(program), source.extent_of, source.fed_back)
