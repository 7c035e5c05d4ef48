"""An operator kernel: one form with values for its attributes, and how it is compiled."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from reducecheck.core.dtypes import shape_text
from reducecheck.core.feed import Feed
from reducecheck.core.program import Config, Program
from reducecheck.errors import BadInput
from reducecheck.generate.operators import data, simpler
from reducecheck.generate.operators.attributes import DEFAULTS, Attributes, id_part, value_text
from reducecheck.generate.operators.families import SHAPE_RULES
from reducecheck.generate.operators.forms import Form
from reducecheck.generate.operators.spell import spell
from reducecheck.generate.operators.tensors import Blueprint
from reducecheck.generate.operators.validity import validated
from reducecheck.generate.parameters import IREE_PREFIX, escaped
from reducecheck.generate.profiles import PROFILES
from reducecheck.generate.source import Source, Trait


@dataclass(frozen=True)
class Operator(Source):
    """Its attributes have been through `validated`, so equal kernels have equal ids."""

    form: Form
    attributes: Attributes
    target: str = "host"
    profile: str = "default"
    flags: tuple[str, ...] = ()

    @property
    def blueprint(self) -> Blueprint:
        return SHAPE_RULES[self.form.family](self.attributes)

    @cached_property
    def chosen(self) -> dict[str, Any]:
        """The attributes, but for type and shape, that are neither rules nor at their default."""
        values = vars(self.attributes)
        return {
            name: values[name]
            for name, default in DEFAULTS.items()
            if name not in ("dtype", "shape")
            and (name == "axes" or len(self.form.choices.get(name, ())) > 1)
            and values[name] != default
        }

    @cached_property
    def id(self) -> str:
        form, a = self.form, self.attributes
        parts = [form.frontend, form.op, form.variant, a.dtype, shape_text(a.shape)]
        parts += [id_part(name, value) for name, value in self.chosen.items()]
        return ".".join([*parts, *self._compile_parts()])

    def _compile_parts(self) -> Iterator[str]:
        if self.target != "host":
            yield f"cpu-{escaped(self.target)}"
        if self.profile != "default":
            yield f"with-{self.profile}"
        for flag in self.flags:
            tag = "iree" if flag.startswith(IREE_PREFIX) else "flag"
            yield f"{tag}-{escaped(flag.removeprefix(IREE_PREFIX))}"

    @cached_property
    def config(self) -> Config:
        a, profile = self.attributes, PROFILES[self.profile]
        f64 = a.dtype == "f64" or (a.wide and a.dtype == "f32")
        return Config(self.target, profile.flags + self.flags, profile.driver, f64)

    @property
    def parameters(self) -> Mapping[str, Any]:
        form, a = self.form, self.attributes
        return {
            "frontend": form.frontend, "op": form.op, "variant": form.variant, "dtype": a.dtype,
            "shape": list(a.shape), "axes": sorted(axis % len(a.shape) for axis in a.axes),
            "dynamic": a.dyn != "no", "init": a.init, "producer": a.pre, "consumer": a.post,
            "target": self.target, "profile": self.profile, "flags": list(self.flags),
            "attributes": {name: value_text(name, value) for name, value in self.chosen.items()},
        }  # fmt: skip

    @cached_property
    def cost(self) -> int:
        blueprint = self.blueprint
        judging = blueprint.work * data.calls_for(blueprint) // 4000
        return 250 + judging + 800 * self.target.startswith("aarch64")

    def program(self, function: str = "f") -> Program:
        form, a, blueprint = self.form, self.attributes, self.blueprint
        reference = ""
        if (form.frontend, form.callee) != ("linalg", "generic"):
            static = replace(a, dyn="no")
            rule = SHAPE_RULES[form.family]
            reference = spell(form, static, rule(static), function, self.id, reference=True)
        return Program(
            spell(form, a, blueprint, function, self.id, reference=False),
            function,
            tuple(given.argument.declared for given in blueprint.inputs if not given.constant),
            tuple(result.declared for result in blueprint.results),
            self.config,
            echo=a.init == "carried",
            reference=reference,
        )

    def patterns(self, wanted: Sequence[str] = ()) -> list[str]:
        names = data.patterns_of(self.form, self.attributes, self.blueprint)
        return [name for name in names if not wanted or name in wanted]

    def feeds(self, seed: int = 0, patterns: Sequence[str] = ()) -> Iterator[Feed]:
        return data.feeds_of(self.attributes, self.blueprint, self.patterns(patterns), seed)

    def extents(self) -> list[int]:
        return [int(self.blueprint.extent)]

    def on_target(self, target: str) -> Source:
        return replace(self, target=target)

    def kinds(self) -> list[object]:
        """Whether it compiles depends on all of its attributes, so no other kernel foretells it."""
        return []

    def bare(self) -> Source:
        unfused = replace(self.attributes, pre="none", pre2="none", post="none")
        return replace(self.changed(unfused) or self, profile="default")

    def traits(self) -> list[Trait]:
        form = self.form
        op = form.op if form.frontend == "linalg" else f"{form.frontend} {form.op}"
        traits: list[Trait] = [("variant", op, form.variant), ("op", op)]
        a = self.attributes
        around = {"producer": a.pre, "consumer": a.post, "init": a.init, "profile": self.profile}
        plain = ("none", "identity", "default")
        traits += [(name, value) for name, value in around.items() if value not in plain]
        traits += [("target", self.target)] * (self.target != "host")
        return [*traits, *[("empty",)] * (0 in a.shape), ("dtype", a.dtype)]

    def conditions(self) -> dict[str, str]:
        a = self.attributes
        varied = [name for name, values in self.form.choices.items() if len(values) > 1]
        return {
            "in {}": a.dtype,
            "with {} shapes": "static" if a.dyn == "no" else "dynamic",
            **{
                f"with {name} {{}}": value_text(name, getattr(a, name)).lower()
                for name in varied
                if name not in ("dtype", "shape", "dyn")
            },
            "with profile {}": self.profile,
            "on target {}": self.target,
            "at rank {}": str(len(a.shape)),
        }

    def complexity(self) -> tuple[int, ...]:
        a = self.attributes
        compiled = len(list(self._compile_parts()))
        extras = len(self.chosen) + compiled + (a.dtype not in ("f32", "i32"))
        numbers = sum(a.window + a.stride + a.dilation) + a.k + a.filters + a.batch
        return extras, math.prod(a.shape), len(a.shape), sum(a.shape), numbers

    def passes(self) -> Sequence[Callable[[Any], Iterator[Source]]]:
        shortenings = (simpler.shorten(axis) for axis in range(len(self.attributes.shape)))
        proposals = [simpler.plainer, simpler.lower_rank, *shortenings, simpler.smaller_numbers]
        return [_plainer_compile, *(partial(_valid, propose) for propose in proposals)]

    def changed(self, attributes: Attributes) -> "Operator | None":
        """Give the same kernel with other attributes, or None if they do not go together."""
        try:
            return replace(self, attributes=validated(self.form, attributes))
        except BadInput:
            return None


def _valid(propose: simpler.Proposal, kernel: Operator) -> Iterator[Source]:
    return filter(None, map(kernel.changed, propose(kernel.form, kernel.attributes)))


def _plainer_compile(kernel: Operator) -> Iterator[Source]:
    yield replace(kernel, profile="default")
    yield replace(kernel, target="host")
    for index in range(len(kernel.flags)):
        yield replace(kernel, flags=kernel.flags[:index] + kernel.flags[index + 1 :])
