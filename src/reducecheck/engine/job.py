"""A job: a program, its inputs, and what it may return for each of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.engine.expect import Expected, Oracle, Prober
from reducecheck.generate.source import Source
from reducecheck.probes import BRIEF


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
    prober: Prober | None = None  # its probes follow the feeds, if those pass
    singly: bool = False  # each call is made as a feed of its own

    def on(self, feed: Feed) -> "Job":
        """Give the same job with this one feed."""
        return replace(self, feeds=lambda: [feed], fed_back=None, prober=None)

    def call_by_call(self) -> "Job":
        """Give the same job with a feed for each call. A crash does not say which call it was."""
        return replace(self, singly=True)

    def portions(self, feeds: Iterable[Feed]) -> Iterator[Feed]:
        if not self.singly:
            return iter(feeds)
        return (feed.call(index) for feed in feeds for index in range(feed.calls))


def job_for(source: Source, settings: Settings, program: Program | None = None) -> Job:
    """`program` is the source's own under another function name, as in a shared module.

    A sweep that is limited to some patterns makes no probes.
    """
    oracle = Oracle(program or source.program())
    feeds = partial(source.feeds, settings.seed, settings.patterns)
    prober = None if settings.patterns else oracle.prober(BRIEF, settings.seed, source.restricted)
    return Job(oracle.program, feeds, oracle.expect, source.extent_of, source.fed_back, prober)
