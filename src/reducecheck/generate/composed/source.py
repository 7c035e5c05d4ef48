"""A composed program as a source of a sweep. Its seed and its index rebuild it."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reducecheck.core.dtypes import DTYPES, Tensor
from reducecheck.core.feed import Feed
from reducecheck.core.program import Config, Program
from reducecheck.generate.composed import inputs
from reducecheck.generate.composed.drawing import Drawn, draw_program
from reducecheck.generate.grammar import id_of
from reducecheck.generate.profiles import PROFILES
from reducecheck.generate.source import IN_TYPE, PROGRAM, Source, Trait
from reducecheck.generate.suite import Grid

# Programs take these in turn. Half have no flags, as most users have none.
_PROFILE_CYCLE = [name for other in PROFILES if other != "default" for name in ("default", other)]
_NARROWING = ("frontend", "dtype", "dynamic", "target", "profile", "flag", "cover")


@dataclass(frozen=True)
class Composed(Source):
    seed: int
    index: int

    @property
    def most_in_module(self) -> int:
        """One that does not compile, as some do not, spoils the module for the rest."""
        return 4

    @cached_property
    def drawn(self) -> Drawn:
        return draw_program(self.seed, self.index)

    @property
    def id(self) -> str:
        return id_of((PROGRAM, self.seed, self.index), {}, self)

    @property
    def arguments(self) -> list[Tensor]:
        return [value.actual for value in self.drawn.graph.arguments]

    @property
    def dtype(self) -> str:
        """The element type of its first argument."""
        return self.arguments[0].dtype.name

    @property
    def dynamic(self) -> bool:
        return any(value.dynamic for value in self.drawn.graph.arguments)

    @property
    def config(self) -> Config:
        return self.config_for(DTYPES["f64"] in self.drawn.dtypes)

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {
            "op": PROGRAM, "variant": "composed", "dtype": self.dtype, "frontend": "linalg",
            "steps": list(self.drawn.steps), "dynamic": self.dynamic, "target": self.target,
            "profile": self.profile, "flags": list(self.flags),
        }  # fmt: skip

    @property
    def cost(self) -> int:
        return 100 + 60 * len(self.drawn.steps) + self.emulation_cost

    def program(self, function: str = "f") -> Program:
        return self.scheduled(self.drawn.graph.program(self.id, function, self.config))

    def patterns(self, wanted: Sequence[str] = ()) -> list[str]:
        return inputs.patterns_for(self.arguments, wanted)

    def feeds(self, seed: int = 0, patterns: Sequence[str] = ()) -> Iterator[Feed]:
        if names := self.patterns(patterns):
            yield inputs.feed_for(self.arguments, names, seed, self.index)

    def extents(self) -> list[int]:
        return [max(self.drawn.row_lengths)]

    def kinds(self) -> list[object]:
        return [self.id]  # one program's failure says nothing of the next

    def traits(self) -> list[Trait]:
        steps = (("step", name) for name in dict.fromkeys(self.drawn.steps))
        return [*steps, ("profile", self.profile), ("op", PROGRAM)]

    def conditions(self) -> dict[str, str]:
        return {
            IN_TYPE: self.dtype,
            "with {} shapes": "dynamic" if self.dynamic else "static",
            "with profile {}": self.profile,
            "on target {}": self.target,
        }

    def complexity(self) -> tuple[int, ...]:
        """Any kernel is simpler."""
        return 100 + len(self.drawn.steps), sum(tensor.size for tensor in self.arguments)


def unsupported_axes(only: Grid) -> list[str]:
    """Name the axes of a selection that no composed program can meet."""
    others = [name for name, values in only if values and name not in _NARROWING]
    return others + ["frontend"] * ("linalg" not in (only.frontend or ["linalg"]))


def programs(only: Grid, seed: int, indices: Iterable[int]) -> Iterator[Composed]:
    """Yield those of these programs that a selection admits, compiled as it says."""
    for index, target in zip(indices, itertools.cycle(only.target or ["host"]), strict=False):
        profiles = only.profile or _PROFILE_CYCLE
        profile = profiles[index // len(only.target or [target]) % len(profiles)]
        program = Composed(seed, index, target=target, profile=profile, flags=only.flag)
        typed = not only.dtype or program.dtype in only.dtype
        if typed and (not only.dynamic or program.dynamic in only.dynamic):
            yield program
