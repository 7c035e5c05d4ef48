"""Makes the values of a probe: live elements among a background, and what goes beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from reducecheck.core.dtypes import Array, Shape
from reducecheck.core.feed import Feed
from reducecheck.probes.layout import Layout
from reducecheck.probes.subject import Subject
from reducecheck.steps.base.draw import Draw

FAR = 2048.0  # exp of its negation is zero in every type, and a few times it is finite in f16


class Fill(Enum):
    """What a whole argument holds."""

    ZEROS = auto()
    ONES = auto()
    POSITIVE = auto()  # 1, 2 and 3
    SIGNED = auto()  # the same with random signs, or a random mask
    ORDINARY = auto()  # what the ordinary call has


class Live(Enum):
    """What the live elements hold, before they are scaled."""

    BALANCED = auto()  # whole numbers that add up to zero, so that a row's mean is exact too
    POSITIVE = auto()  # the sizes of those
    LEVEL = auto()  # the background, so that the whole row is live and has no spread
    NORMAL = auto()  # numbers that use every bit of their type


def _one_to_three(shape: Shape, draw: Draw) -> Array:
    """Elements that are any power of two apart along an axis differ."""
    total = sum((grid % 3).astype(np.int8) for grid in np.indices(shape, sparse=True))
    return np.asarray((total + np.int8(draw.integers(0, 2))) % 3 + 1)


def _coins(shape: Shape, draw: Draw) -> Array:
    count = int(np.prod(shape))
    bits = np.unpackbits(draw.bits(count // 64 + 1).view(np.uint8), count=count)
    return bits.view(np.int8).reshape(shape)


def filled(subject: Subject, argument: int, fill: Fill, draw: Draw) -> Array:
    """Make a stack of one call for an argument."""
    ordinary = subject.arguments[argument]
    if fill is Fill.ORDINARY or not subject.is_data(argument):
        return ordinary[None]
    if fill in (Fill.ZEROS, Fill.ONES):
        return np.full((1, *ordinary.shape), fill is Fill.ONES, ordinary.dtype)
    numbers, coins = _one_to_three(ordinary.shape, draw), _coins(ordinary.shape, draw)
    if fill is Fill.SIGNED:
        numbers = coins if ordinary.dtype == bool else numbers * (2 * coins - 1)
    return np.asarray(numbers)[None]


@dataclass(frozen=True)
class Company:
    """What the other arguments hold, by how each of them meets the one that has the live elements.

    A factor must not be zero, or it would hide a live element. An addend must be zero, or the
    background would not stay neutral.
    """

    factors: Fill = Fill.SIGNED
    addends: Fill = Fill.ZEROS
    masks: Fill = Fill.ONES
    length: int | None = None  # for every argument that is one; with None, they keep their values

    def openings(self, subject: Subject) -> list["Company"]:
        """Vary the masks and the lengths, since any setting may be the one that hides nothing."""
        kinds = [subject.dtype(argument).kind for argument in range(len(subject.arguments))]
        masks = [Fill.ONES, Fill.ZEROS] if "b" in kinds else [Fill.ONES]
        lengths = [subject.longest, 0, None] if subject.lengths else [None]
        return [replace(self, masks=mask, length=length) for length in lengths for mask in masks]

    def fill(self, subject: Subject, lead: int, other: int) -> Fill:
        trace = subject.trace
        if subject.dtype(other).kind == "b":
            return self.masks
        if (lead, other) not in trace.factors and other not in trace.divisors:
            return self.addends
        # A factor that is not reduced is often a scale or a variance, which must be positive.
        is_scale = self.factors is Fill.SIGNED and other not in trace.reduced
        return Fill.POSITIVE if is_scale else self.factors

    def around(self, subject: Subject, lead: int, stack: Array, draw: Draw) -> Feed:
        """Make the calls in which argument `lead` has these values."""

        def beside(other: int) -> Array:
            if self.length is not None and other in subject.lengths:
                return np.full((1, *subject.arguments[other].shape), self.length)
            return filled(subject, other, self.fill(subject, lead, other), draw)

        positions = range(len(subject.arguments))
        return subject.feed([stack if own == lead else beside(own) for own in positions])


ORDINARY = Company(Fill.ORDINARY, Fill.ORDINARY, Fill.ORDINARY)


@dataclass(frozen=True)
class Recipe:
    """A few live elements in each row of one argument, among a background that is neutral."""

    layout: Layout
    background: float
    count: int  # of live elements, in what makes one result
    scale: float = 1
    live: Live = Live.BALANCED
    company: Company = Company()

    @property
    def turns(self) -> int:
        return self.layout.turns_for(self.count)

    def feed(self, subject: Subject, shifts: Sequence[int]) -> Feed:
        """Make one call for each shift of the turns."""
        layout, dtype = self.layout, subject.dtype(self.layout.argument)
        draw = Draw(subject.seed, self.scale, self.count, shifts[0])
        if self.live is Live.LEVEL:
            values = np.full((), self.background)
        elif self.live is Live.NORMAL:
            values = draw.normal(len(shifts), *layout.shape)
        else:
            values = layout.balanced(self.turns)
            values = np.abs(values) if self.live is Live.POSITIVE else values
        values = values * self.scale
        if self.background == subject.trace.zero_points.get(layout.argument):
            values = values + self.background
        live, rest = dtype.cast(values), dtype.cast(self.background)
        stack = np.where(layout.live(self.turns, shifts), live, rest)
        return self.company.around(subject, layout.argument, stack, draw)
