"""A kernel: one chain of steps, as a source of a sweep.

A row kernel reduces whole axes in linalg, and gets every row of every pattern. Any other kernel is
an operator: it has a form in some front end, and gets a few calls of each pattern.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.generate import inputs, operator_inputs
from reducecheck.generate.emit import graph_of
from reducecheck.generate.forms import AROUND
from reducecheck.generate.grammar import value_text
from reducecheck.generate.parameters import FIELDS, Parameters, canonical, possible
from reducecheck.generate.passes import passes_for
from reducecheck.generate.patterns import EVERY_POSITION
from reducecheck.generate.schedules.named import Schedule
from reducecheck.generate.schedules.target import target_of
from reducecheck.generate.source import BATCH_SIZE, IN_TYPE, Source, Trait
from reducecheck.steps.base import require
from reducecheck.steps.base.hazard import Hazard
from reducecheck.steps.catalogue import kind_of
from reducecheck.steps.row_variants import OPS, find_variant

_CARRIED_CALLS = 3
_SCHEDULED_BATCH_SIZE = 64  # mlir-opt takes longer to start than to transform ten kernels


@dataclass(frozen=True)
class Kernel(Parameters, Source):
    @staticmethod
    def of(frontend: str, op: str, variant: str, values: Mapping[str, Any]) -> "Kernel":
        """Make a kernel from values that are named as in ids and tables, or raise BadInput."""
        named = {FIELDS.get(name, name): value for name, value in values.items()}
        own = {name: named.pop(name) for name in _FIELDS & named.keys()}
        own.setdefault("dynamic", named.get("dyn", "no") != "no")
        attributes = tuple(named.items())
        kernel = canonical(Kernel(op, variant, frontend=frontend, attributes=attributes, **own))
        require(kernel.fits_schedule, f"it breaks a precondition of the schedule {kernel.schedule}")
        return kernel

    @property
    def fits_schedule(self) -> bool:
        schedule = Schedule.named(self.schedule)
        return not schedule.recipe or schedule.fits(
            target_of(replace(self, schedule="").program().mlir)
        )

    @property
    def tests_host_code(self) -> bool:
        return bool(self.frontend)

    @property
    def most_in_module(self) -> int:
        if not self.schedule:
            return BATCH_SIZE
        # What LLVM has no scalable code for would take a whole module with it.
        return _SCHEDULED_BATCH_SIZE if self.target == "host" else 1

    @property
    def extent(self) -> int:
        """How many elements are reduced to one."""
        return int(self.step.blueprint.extent)

    @property
    def parameters(self) -> Mapping[str, Any]:
        values: dict[str, Any] = {name: getattr(self, name) for name in _REPORTED}
        values["frontend"] = self.frontend or "linalg"
        values["shape"], values["flags"] = list(self.shape), list(self.flags)
        values["axes"] = sorted(axis % len(self.shape) for axis in self.axes)
        values |= {"schedule": self.schedule} if self.schedule else {}
        if self.frontend:
            values["attributes"] = {n: value_text(n, value) for n, value in self.chosen.items()}
        return values

    @cached_property
    def cost(self) -> int:
        around = 30 * len(self.producers) + self.emulation_cost
        if self.frontend:
            blueprint = self.step.blueprint
            return around + 250 + blueprint.work * operator_inputs.calls_for(blueprint) // 4000
        n, exp = self.extent, OPS[self.op].hazard is Hazard.EXP
        rows = 200 + 2 * n if n <= EVERY_POSITION else 100
        elements = max(rows * n, math.prod(self.shape)) + 5_000_000 * self.many_extents
        return around + (200 + elements // 20_000 if exp else 80 + elements // 80_000)

    def program(self, function: str = "f") -> Program:
        program = graph_of(self.chain, self.placement).program(self.id, function, self.config)
        reference = ""
        if (self.step.frontend, self.step.callee) != ("linalg", "generic"):
            static = replace(self, dynamic=False).chain
            reference = graph_of(static, self.placement, reference=True).text(self.id, function)
        # An argument that is the `outs` of some op is at risk of being overwritten.
        echo = self.placement == "inplace" or self.init == "carried"
        return self.scheduled(replace(program, echo=echo, reference=reference))

    def patterns(self, wanted: Sequence[str] = ()) -> list[str]:
        if self.frontend:
            return operator_inputs.patterns_for(self.chain, wanted)
        return inputs.patterns_for(self, wanted)

    def feeds(self, seed: int = 0, patterns: Sequence[str] = ()) -> Iterator[Feed]:
        if self.frontend:
            return operator_inputs.feeds(self.chain, seed, patterns)
        return (inputs.with_inits(self, feed, seed) for feed in inputs.feeds(self, seed, patterns))

    def fed_back(self, feed: Feed, outputs: Sequence[Array], rounds: int) -> Feed | None:
        if self.frontend or self.init != "carried" or rounds >= _CARRIED_CALLS:
            return None
        count = len(self.step.blueprint.results)
        # The results are the next inits, moved on by a row so that they meet new values.
        state = [np.roll(output, 1) for output in outputs[:count]]
        return replace(feed, arguments=[*feed.arguments[:-count], *state])

    def admissible(self, feed: Feed) -> Feed:
        return replace(feed, arguments=self.chain.tamed(feed.arguments))

    @property
    def restricted(self) -> frozenset[int]:
        return self.chain.restricted

    def extents(self) -> list[int]:
        if not self.many_extents:
            return [self.extent]
        return [math.prod(shape[axis] for axis in self.axes) for shape in inputs.shapes_for(self)]

    def extent_of(self, feed: Feed) -> int:
        return self.extent if self.frontend else math.prod(feed.shape[axis] for axis in self.axes)

    def pinned(self, feed: Feed) -> list[Source]:
        if not self.many_extents:
            return []
        narrow = tuple(feed.shape[i] if i in self.axes else n for i, n in enumerate(self.shape))
        shapes = dict.fromkeys([narrow, feed.shape])
        exact = (possible(replace(self, shape=shape, many_extents=False)) for shape in shapes)
        return [kernel for kernel in exact if kernel]

    def kinds(self) -> list[object]:
        if self.frontend:  # whether it compiles depends on all of its attributes
            return []
        compiled = self.config, self.schedule
        return [
            (compiled, find_variant(self.op, self.variant).combiners, self.dtype),
            (compiled, self.op, self.producer, self.placement, self.shape),
        ]

    def bare(self) -> Source:
        unfused = ("producer", "producer2", "producer3", "placement", "consumer", "profile")
        return replace(self, **{name: getattr(Kernel, name) for name in unfused})

    def setting(self) -> object:
        if self.frontend:
            return self
        # maximumf's identity is the infinity, so the two inits are counterparts.
        return replace(self, variant="", init="identity" if self.init == "inf" else self.init)

    def traits(self) -> list[Trait]:
        op = self.op if self.frontend in ("", "linalg") else f"{self.frontend} {self.op}"
        traits: list[Trait] = [("variant", op, self.variant.partition("+")[0]), ("op", op)]
        if not self.frontend:
            traits += [("combiner", name) for name in find_variant(op, self.variant).combiners]
        kinds = list(map(kind_of, self.producers))
        fused: list[Trait] = [("producers", *kinds)] * (len(kinds) > 1)
        fused += [("producer", kind) for kind in kinds]
        traits += [(*trait, self.profile) for trait in fused if self.profile != Kernel.profile]
        traits += fused
        if self.schedule:
            parts = Schedule.named(self.schedule)
            traits += [("schedule", name) for name in (parts.recipe, parts.pipeline) if name]
        for name in ("consumer", "init", "placement", "profile", "target"):
            if getattr(self, name) != getattr(Kernel, name):
                traits.append((name, getattr(self, name)))
        return [*traits, *[("empty",)] * (0 in self.shape), ("dtype", self.dtype)]

    def conditions(self) -> dict[str, str]:
        if self.form:
            names = (name for name in self.form.defaults if name not in ("axes", "dyn", *AROUND))
            own = {f"with {n} {{}}": value_text(n, getattr(self.step, n)).lower() for n in names}
            own["with second producer {}"] = self.producer2
            own["with producer {} of the bias"] = self.producer3
        else:
            own = {"on {} axis": "the inner" if len(self.shape) - 1 in self.axes else "an outer"}
        return {
            IN_TYPE: self.dtype,
            **own,
            "with {} shapes": "dynamic" if self.dynamic else "static",
            "with producer {}": "+".join(map(kind_of, self.producers)) or "none",
            "with profile {}": self.profile,
            "with schedule {}": self.schedule,
            "with consumer {}": self.consumer,
            "with the producer placed {}": self.placement,
            "with init {}": self.init,
            "on target {}": self.target,
            "at rank {}": str(len(self.shape)),
        }

    def complexity(self) -> tuple[int, ...]:
        extras = self.id.count(".") + self.id.count("+") + self.many_extents
        extras += bool(self.producers) + (self.dtype not in ("f32", "i32"))
        numbers = sum(np.sum(value) for _, value in self.attributes if not isinstance(value, str))
        return extras, math.prod(self.shape), len(self.shape), sum(self.shape), int(numbers)

    def passes(self) -> Sequence[Callable[[Any], Iterator[Source]]]:
        return [partial(_existing, propose) for propose in passes_for(self)]


_FIELDS = {field.name for field in fields(Kernel)}
_REPORTED = (
    "op", "variant", "dtype", "dynamic", "init", "producer", "placement", "consumer", "target",
    "profile",
)  # fmt: skip


def is_row_kernel(source: Source) -> bool:
    return isinstance(source, Kernel) and not source.frontend


def _existing(propose: Callable[[Kernel], Iterator[Kernel]], kernel: Kernel) -> Iterator[Source]:
    return (own for own in map(possible, propose(kernel)) if own and own.fits_schedule)
