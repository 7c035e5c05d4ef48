"""A chain of steps with all of its tensors: producers, one reduction, and a consumer.

The reduction's attributes give the shapes of its operands. From there the producers are worked out
backwards, and so are the inputs, which keeps them hard for the reduction.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import Array, dtype_of
from reducecheck.errors import BadInput
from reducecheck.generate.frontends import FRONTENDS
from reducecheck.steps.base import Consumer, Draw, Input, Producer, Reduction, Site, Value, require
from reducecheck.steps.catalogue import CONSUMERS
from reducecheck.steps.rows import RowReduction

Named = tuple[str, Producer]


@dataclass(frozen=True)
class Link:
    """One producer with its tensors. What it makes is `site.result`."""

    producer: Producer
    site: Site
    sources: list[Value]


@dataclass(frozen=True)
class Lead:
    """The way from the function's arguments to one input of the reduction."""

    input: Input
    links: list[Link]

    @property
    def arguments(self) -> list[Value]:
        return self.links[0].sources if self.links else [self.input.value]

    def backward(self, operand: Array, draw: Draw) -> list[Array]:
        """Give arguments of which the producers make `operand`, as nearly as they can."""
        stacks = [operand]
        with np.errstate(all="ignore"):
            for link in reversed(self.links):
                stacks = link.producer.backward(link.site, stacks[0], draw)
        return self.tamed(stacks)

    def tamed(self, stacks: list[Array]) -> list[Array]:
        """Give the nearest arguments on which the producers have one right answer.

        Arithmetic in front of a reduction may or may not flush a subnormal and quiet a NaN, so
        behind it neither is an input.
        """
        if not self.links:
            return list(map(self.input.legal, stacks)) if self.input.legal else stacks
        first, *others = (self.links[0].producer.tame(self.links[0].site, s) for s in stacks)
        dtype = dtype_of(first)
        if dtype.is_float and any(link.producer.computes for link in self.links):
            made = (link.site.result.dtype.smallest_normal for link in self.links)
            floor = dtype.cast(max(dtype.smallest_normal, *made)).view(dtype.signed)
            bits, size = first.view(dtype.unsigned), dtype.magnitude_bits(first)
            bits = np.where(size < floor, bits & dtype.sign_bit, bits)
            bits = np.where(size > dtype.infinity_bits, bits | dtype.quiet_bit, bits)
            first = dtype.from_bits(bits)
        return [first, *others]


@dataclass(frozen=True)
class Chain:
    step: Reduction
    leads: list[Lead]  # one for each input of the step
    consumer: Consumer | None
    returned: list[Value]

    @property
    def fed(self) -> list[Lead]:
        """The leads that start at arguments, and not at constants."""
        return [lead for lead in self.leads if not lead.input.constant]

    @property
    def arguments(self) -> list[Value]:
        return [argument for lead in self.fed for argument in lead.arguments]

    @property
    def links(self) -> list[Link]:
        return [link for lead in self.leads for link in lead.links]

    @property
    def restricted(self) -> frozenset[int]:
        """The positions of the arguments for which only some values are legal."""
        inputs = [lead.input for lead in self.fed for _ in lead.arguments]
        return frozenset(at for at, given in enumerate(inputs) if given.legal)

    def tamed(self, stacks: Sequence[Array]) -> list[Array]:
        rest = iter(stacks)
        return [s for lead in self.fed for s in lead.tamed([next(rest) for _ in lead.arguments])]


def _names(step: Reduction, operand: Value, count: int) -> list[str]:
    """Name the argument, and the result of each of `count` producers."""
    if isinstance(step, RowReduction):
        return ["%x", *(f"%y{index or ''}" for index in range(count))]
    between = (f"{operand}_step{index}" for index in range(1, count))
    return [f"{operand}_given", *between, operand.name]


def _link(step: Reduction, producer: Producer, site: Site, source: str) -> Link:
    result = site.result
    require(result.dtype.kind in producer.kinds, f"it does not take {result.dtype}")
    require(producer.dynamic or not result.dynamic, "it needs static extents")
    if step.combiner == "prod" and not (site.wraps or result.dtype.is_float or producer.moves):
        raise BadInput(f"the product would overflow, which {step.frontend} leaves undefined")
    sources = [s.called(f"{source}{i or ''}") for i, s in enumerate(producer.sources(site))]
    FRONTENDS[step.frontend].check_spells(producer, sources, [result])
    return Link(producer, site, sources)


def _lead(step: Reduction, given: Input, producers: Sequence[Named], nominal: Lead | None) -> Lead:
    if not producers:
        return Lead(given, [])
    names = _names(step, given.value, len(producers))
    result, links = given.value.called(names[-1]), list[Link]()
    axis = max(given.axes, default=result.rank - 1)
    for index, (name, producer) in reversed(list(enumerate(producers))):
        neutral = step.neutral if result.dtype.is_float else max(-100, min(step.neutral, 100))
        shape = nominal.links[index].site.nominal if nominal else result.actual.shape
        site = Site(result, shape, axis, result.dtype.cast(neutral), step.overflow == "wraps")
        try:
            links.insert(0, _link(step, producer, site, names[index]))
            require(index == 0 or len(links[0].sources) == 1, "it must come first")
        except BadInput as error:
            raise BadInput(f"producer {name!r} cannot make a {result.declared}: {error}") from None
        result = links[0].sources[0]
    return Lead(given, links)


def _consumed(step: Reduction, name: str, operand: Value) -> list[Value]:
    consumer, reduced = CONSUMERS[name], step.blueprint.results
    try:
        require(reduced[0].dtype.kind in consumer.kinds, f"it does not take {reduced[0].dtype}")
        returned = consumer.results(operand, reduced, step.overflow == "wraps")
        takes = [*reduced, *[operand] * consumer.reads_operand]
        FRONTENDS[step.frontend].check_spells(consumer, takes, returned)
    except BadInput as error:
        what = f"{step.op} of {step.dtype}"
        raise BadInput(f"consumer {name!r} cannot follow {what}: {error}") from None
    return returned


def chain_of(
    step: Reduction, producers: Mapping[str, Sequence[Named]], consumer: str,
    nominal: Chain | None = None,
) -> Chain:  # fmt: skip
    """Join the steps. Raises BadInput, with the reason, if they do not go together.

    `producers` has those of `pre`, `pre2` and `pre3`. If a dynamic kernel is run at another shape
    than its id has, `nominal` is its chain at that one.
    """
    inputs = step.blueprint.inputs
    for part, own in producers.items():
        has_operand = not own or any(given.producers == part for given in inputs)
        require(has_operand, f"{step.op} has no operand for the producers of `{part}`")
    leads = [
        _lead(
            step, given, producers.get(given.producers, ()), nominal.leads[i] if nominal else None
        )
        for i, given in enumerate(inputs)
    ]
    if consumer == "none":
        return Chain(step, leads, None, step.blueprint.results)
    return Chain(step, leads, CONSUMERS[consumer], _consumed(step, consumer, inputs[0].value))
