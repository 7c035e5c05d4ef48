"""A composed program as a source of a sweep. Its seed and its index rebuild it."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from reducecheck.core.feed import Feed
from reducecheck.core.program import Config, Program
from reducecheck.errors import BadInput, require_one_of
from reducecheck.generate.composed import inputs
from reducecheck.generate.composed.graph import Drawn, draw_program
from reducecheck.generate.parameters import IREE_PREFIX, check_name, escaped
from reducecheck.generate.profiles import PROFILES
from reducecheck.generate.source import IN_TYPE, PROGRAM, Source, Trait
from reducecheck.generate.spelling import usual_spelling
from reducecheck.generate.suite import Grid

# Programs take these in turn. Half have no flags, as most users have none.
_PROFILE_CYCLE = [name for other in PROFILES if other != "default" for name in ("default", other)]
_NARROWING = ("frontend", "dtype", "dynamic", "target", "profile", "flag", "cover")
__all__ = ["PROGRAM", "Composed", "parse_program", "programs", "unsupported_axes"]


@dataclass(frozen=True)
class Composed(Source):
    most_in_module = 4  # one that does not compile, as some do not, spoils the module for the rest

    seed: int
    index: int
    target: str = "host"
    profile: str = "default"
    flags: tuple[str, ...] = ()

    @cached_property
    def drawn(self) -> Drawn:
        return draw_program(self.seed, self.index)

    @property
    def id(self) -> str:
        parts = [PROGRAM, str(self.seed), str(self.index)]
        parts += [f"cpu-{escaped(self.target)}"] * (self.target != Composed.target)
        parts += [f"with-{self.profile}"] * (self.profile != Composed.profile)
        for flag in self.flags:
            short = flag.startswith(IREE_PREFIX)
            parts.append(("iree-" if short else "flag-") + escaped(flag.removeprefix(IREE_PREFIX)))
        return ".".join(parts)

    @property
    def dtype(self) -> str:
        """The element type of its first argument."""
        return self.drawn.arguments[0].dtype.name

    @property
    def dynamic(self) -> bool:
        return self.drawn.declared != self.drawn.arguments

    @property
    def config(self) -> Config:
        profile, f64 = PROFILES[self.profile], any(t.name == "f64" for t in self.drawn.dtypes)
        return Config(self.target, profile.flags + self.flags, profile.driver, f64)

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {
            "op": PROGRAM, "variant": "composed", "dtype": self.dtype, "frontend": "linalg",
            "steps": list(self.drawn.steps), "dynamic": self.dynamic, "target": self.target,
            "profile": self.profile, "flags": list(self.flags),
        }  # fmt: skip

    @property
    def cost(self) -> int:
        return 100 + 60 * len(self.drawn.steps) + 800 * self.target.startswith("aarch64")

    def program(self, function: str = "f") -> Program:
        drawn = self.drawn
        mlir = f"// {self.id}\n{drawn.text(function)}"
        return Program(mlir, function, drawn.declared, drawn.results, self.config)

    def patterns(self, wanted: Sequence[str] = ()) -> list[str]:
        return inputs.patterns_for(self.drawn.arguments, wanted)

    def feeds(self, seed: int = 0, patterns: Sequence[str] = ()) -> Iterator[Feed]:
        if names := self.patterns(patterns):
            yield inputs.feed_for(self.drawn.arguments, names, seed, self.index)

    def extents(self) -> list[int]:
        return [max(self.drawn.row_lengths)]

    def on_target(self, target: str) -> Source:
        return replace(self, target=target)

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
        return 100 + len(self.drawn.steps), sum(tensor.size for tensor in self.drawn.arguments)


def parse_program(parts: Sequence[str]) -> Composed:
    if not re.fullmatch(r"-?[0-9]{1,40}\.[0-9]{1,18}", ".".join(parts[1:3])):
        raise BadInput("ids of composed programs look like program.0.17, with a seed and an index")
    program = Composed(int(parts[1]), int(parts[2]))
    for part in parts[3:]:
        tag, _, value = part.partition("-")
        require_one_of("part", tag, ("cpu", "with", "iree", "flag"))
        field = {"cpu": "target", "with": "profile"}.get(tag, "flag")
        value = usual_spelling(field, (IREE_PREFIX if tag == "iree" else "") + unquote(value))
        check_name(field, value)
        changed: dict[str, Any] = (
            {"flags": (*program.flags, value)} if field == "flag" else {field: value}
        )
        program = replace(program, **changed)
    return program


def unsupported_axes(only: Grid) -> list[str]:
    """Name the axes of a selection that no composed program can meet."""
    others = [name for name, values in only if values and name not in _NARROWING]
    return others + ["frontend"] * ("linalg" not in (only.frontend or ["linalg"]))


def programs(only: Grid, seed: int, indices: Iterable[int]) -> Iterator[Composed]:
    """Yield those of these programs that a selection admits, compiled as it says."""
    for index, target in zip(indices, itertools.cycle(only.target or ["host"]), strict=False):
        profiles = only.profile or _PROFILE_CYCLE
        profile = profiles[index // len(only.target or [target]) % len(profiles)]
        program = Composed(seed, index, target, profile, only.flag)
        typed = not only.dtype or program.dtype in only.dtype
        if typed and (not only.dynamic or program.dynamic in only.dynamic):
            yield program
