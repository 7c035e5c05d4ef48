"""A row kernel: producers, a reduction along whole axes, and a consumer."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.generate import inputs, simplify
from reducecheck.generate.draw import Draw, small_numbers
from reducecheck.generate.ops import Family
from reducecheck.generate.parameters import Parameters, possible
from reducecheck.generate.patterns import EVERY_POSITION
from reducecheck.generate.producers import kind_of
from reducecheck.generate.render import render_function
from reducecheck.generate.source import IN_TYPE, Source, Trait

_CARRIED_CALLS = 3


@dataclass(frozen=True)
class Kernel(Parameters, Source):
    tests_host_code = False

    @property
    def parameters(self) -> Mapping[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        del values["many_extents"]
        listed = {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}
        return {**listed, "frontend": "linalg"}

    @property
    def cost(self) -> int:
        n, exp = self.extent, self.spec.family is Family.EXP
        rows = 200 + 2 * n if n <= EVERY_POSITION else 100
        elements = max(rows * n, math.prod(self.shape)) + 5_000_000 * self.many_extents
        compiling = (200 if exp else 80) + 30 * len(self.producers)
        emulating = 800 * self.target.startswith("aarch64")
        return compiling + elements // (20_000 if exp else 80_000) + emulating

    def program(self, function: str = "f") -> Program:
        def declared(types: list[Tensor]) -> tuple[Tensor, ...]:
            return tuple(
                replace(t, shape=(-1,) * len(t.shape)) if self.dynamic else t for t in types
            )

        mlir = render_function(self, function)
        arguments, results = declared(self.arguments()), declared(self.results())
        return Program(mlir, function, arguments, results, self.config, self.aliases)

    def patterns(self, wanted: Sequence[str] = ()) -> list[str]:
        return inputs.patterns_for(self, wanted)

    def feeds(self, seed: int = 0, patterns: Sequence[str] = ()) -> Iterator[Feed]:
        return (self._with_inits(feed, seed) for feed in inputs.feeds(self, seed, patterns))

    def _with_inits(self, feed: Feed, seed: int) -> Feed:
        """A carried init starts from the identity, and any other from small whole numbers."""
        draw, inits = Draw(seed, "init", feed.shape), []
        for tensor, identity in zip(self.init_arguments(feed.shape), self.inits(), strict=False):
            small = small_numbers(draw, (feed.calls, *tensor.shape), tensor.dtype)
            inits.append(np.full_like(small, identity) if self.init == "carried" else small)
        return replace(feed, arguments=[*feed.arguments, *inits])

    def fed_back(self, feed: Feed, outputs: Sequence[Array], rounds: int) -> Feed | None:
        if self.init != "carried" or rounds >= _CARRIED_CALLS:
            return None
        count = len(self.form.combiners)
        # The results are the next inits, moved on by a row so that they meet new values.
        state = [np.roll(output, 1) for output in outputs[:count]]
        return replace(feed, arguments=[*feed.arguments[:-count], *state])

    def admissible(self, feed: Feed) -> Feed:
        return replace(feed, arguments=inputs.tamed(self, feed.shape, feed.arguments))

    def extents(self) -> list[int]:
        shapes = inputs.shapes_for(self) if self.many_extents else [self.shape]
        return [math.prod(shape[axis] for axis in self.axes) for shape in shapes]

    def extent_of(self, feed: Feed) -> int:
        return math.prod(feed.shape[axis] for axis in self.axes)

    def pinned(self, feed: Feed) -> list[Source]:
        if not self.many_extents:
            return []
        narrow = tuple(feed.shape[i] if i in self.axes else n for i, n in enumerate(self.shape))
        shapes = dict.fromkeys([narrow, feed.shape])
        exact = (possible(replace(self, shape=shape, many_extents=False)) for shape in shapes)
        return [kernel for kernel in exact if kernel]

    def on_target(self, target: str) -> Source:
        return replace(self, target=target)

    def traits(self) -> list[Trait]:
        kinds = list(map(kind_of, self.producers))
        traits: list[Trait] = [
            ("variant", self.op, self.base_variant),
            ("op", self.op),
        ]
        traits += [("combiner", name) for name in self.form.combiners]
        fused: list[Trait] = [("producers", *kinds)] * (len(kinds) > 1)
        fused += [("producer", kind) for kind in kinds]
        traits += [(*trait, self.profile) for trait in fused if self.profile != Kernel.profile]
        traits += fused
        for field in ("consumer", "init", "placement", "profile", "target"):
            if getattr(self, field) != getattr(Kernel, field):
                traits.append((field, getattr(self, field)))
        return [*traits, *[("empty",)] * (0 in self.shape), ("dtype", self.dtype)]

    def kinds(self) -> list[object]:
        return [
            (self.config, self.form.combiners, self.dtype),
            (self.config, self.op, self.producer, self.placement, self.shape),
        ]

    def bare(self) -> Source:
        unfused = ("producer", "placement", "consumer", "profile")
        return replace(self, **{field: getattr(Kernel, field) for field in unfused})

    def setting(self) -> object:
        # maximumf's identity is the infinity, so the two inits are counterparts.
        return replace(self, variant="", init="identity" if self.init == "inf" else self.init)

    def conditions(self) -> dict[str, str]:
        return {
            IN_TYPE: self.dtype,
            "on {} axis": "the inner" if len(self.shape) - 1 in self.axes else "an outer",
            "with {} shapes": "dynamic" if self.dynamic else "static",
            "with producer {}": "+".join(map(kind_of, self.producers)) or "none",
            "with profile {}": self.profile,
            "with consumer {}": self.consumer,
            "with the producer placed {}": self.placement,
            "with init {}": self.init,
            "on target {}": self.target,
            "at rank {}": str(len(self.shape)),
        }

    def complexity(self) -> tuple[int, ...]:
        plain = Kernel(self.op, self.base_variant, self.dtype, self.shape, self.axes)
        changed = sum(getattr(self, f.name) != getattr(plain, f.name) for f in fields(Kernel))
        extras = (
            changed + len(self.producers) + len(self.flags) + (self.dtype not in ("f32", "i32"))
        )
        return extras, math.prod(self.shape), len(self.shape), sum(self.shape)

    def passes(self) -> Sequence[Callable[[Any], Iterator[Source]]]:
        shortenings = (simplify.shorten(axis) for axis in range(len(self.shape)))
        proposals = [simplify.lower_rank, *shortenings, simplify.plainer_form, simplify.fewer_flags]
        return [partial(_valid, propose) for propose in proposals]


def is_row_kernel(source: Source) -> bool:
    """Whether it reduces whole axes in linalg, under an id that names no front end."""
    return isinstance(source, Kernel)


def _valid(propose: Callable[[Any], Iterator[Any]], kernel: Kernel) -> Iterator[Source]:
    return filter(None, map(possible, propose(kernel)))
