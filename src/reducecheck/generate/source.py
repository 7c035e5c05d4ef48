"""What a sweep needs to know of anything that makes a program."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Feed
from reducecheck.core.program import Config, Program
from reducecheck.generate.profiles import Compiled

# A property that failures can share, such as ("op", "max") or ("profile", "O3").
Trait = tuple[str, ...]
BATCH_SIZE = 28  # past about 32 functions a module, each costs more to compile again
IN_TYPE = "in {}"  # the phrase in `Source.conditions` for the element type
PROGRAM = "program"  # the first part of a composed program's id, and its `op` in a report


@dataclass(frozen=True)
class Source(Compiled, ABC):
    """A kernel or a composed program. Subclasses are frozen dataclasses, so they hash and pickle.

    `generate.ids.parse_id` rebuilds a source from its id.
    """

    @property
    def most_in_module(self) -> int:
        return BATCH_SIZE

    @property
    def tests_host_code(self) -> bool:
        """Whether a batch must leave the code between its dispatches as users get it."""
        return True

    @property
    @abstractmethod
    def id(self) -> str: ...

    @property
    @abstractmethod
    def config(self) -> Config: ...

    @property
    @abstractmethod
    def parameters(self) -> Mapping[str, Any]:
        """The JSON values that a report lists. They include op, variant, dtype and frontend."""

    @property
    @abstractmethod
    def cost(self) -> int:
        """Estimate the milliseconds that it takes, from its parameters, so that machines agree."""

    @abstractmethod
    def program(self, function: str = "f") -> Program:
        """Make the program. Those with equal configs and different names can be concatenated."""

    @abstractmethod
    def patterns(self, wanted: Sequence[str] = ()) -> list[str]:
        """Name the patterns that make its inputs: those among `wanted`, or else all that suit."""

    @abstractmethod
    def feeds(self, seed: int = 0, patterns: Sequence[str] = ()) -> Iterator[Feed]: ...

    @abstractmethod
    def extents(self) -> list[int]:
        """List the reduced extents, that is the lengths of a row, at which its feeds run it."""

    def extent_of(self, feed: Feed) -> int:
        return self.extents()[0]

    def fed_back(self, feed: Feed, outputs: Sequence[Array], rounds: int) -> Feed | None:
        """For a program that carries state, make the next feed from the last one's outputs."""
        return None

    def admissible(self, feed: Feed) -> Feed:
        """Give the nearest feed that is a fair input, after the shrinker has changed its values."""
        return feed

    @property
    def restricted(self) -> frozenset[int]:
        """The positions of the arguments for which only some values are legal, such as labels."""
        return frozenset()

    def pinned(self, feed: Feed) -> list["Source"]:
        """For a source that runs at many shapes, list equals that run at just this feed's."""
        return []

    def on_target(self, target: str) -> "Source":
        return replace(self, target=target)

    @abstractmethod
    def kinds(self) -> list[object]:
        """List keys that it shares with the sources that are likely to compile as it does."""

    def bare(self) -> "Source":
        """Give the same reduction with nothing fused to it, and with no profile."""
        return self

    def setting(self) -> object:
        """Give a key that is equal for sources which differ only in their variant."""
        return self

    @abstractmethod
    def traits(self) -> list[Trait]:
        """List what grouping may hold responsible for a failure, the narrowest first."""

    @abstractmethod
    def conditions(self) -> dict[str, str]:
        """Map phrases such as "with {} shapes" to this source's value, for a finding's evidence."""

    @abstractmethod
    def complexity(self) -> tuple[int, ...]:
        """Give the key by which the shrinker orders it. Simpler sources have smaller keys."""

    def passes(self) -> Sequence[Callable[[Any], Iterator["Source"]]]:
        """Give the shrinker's passes. Each maps a source to valid candidates, the boldest first."""
        return ()


def function_names(count: int) -> list[str]:
    return ["f"] if count == 1 else [f"k{index}" for index in range(count)]


def programs_of(sources: Sequence[Source]) -> list[Program]:
    """Make programs that can share one module."""
    names = function_names(len(sources))
    return [source.program(name) for source, name in zip(sources, names, strict=True)]


def render_module(sources: Sequence[Source]) -> str:
    return "".join(own.mlir + own.config.schedule for own in programs_of(sources))
