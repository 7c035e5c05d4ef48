"""Adversarial inputs. A pattern is one function that yields rows: the elements reduced to one.

Rows may be yielded singly or in blocks, as any numpy type; they are rounded to the kernel's. Long
rows must be yielded a few at a time, because one can be 128 MB.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import Array, DType
from reducecheck.steps.base import Draw
from reducecheck.steps.base.hazard import Hazard

EVERY_POSITION = 2048  # the longest row in which a needle visits every position
_EDGE_ELEMENTS = 2**22  # what a needle may spend on a longer row


@dataclass(frozen=True)
class Rows:
    """What a pattern is asked for."""

    dtype: DType
    n: int  # the length of a row, at least 1
    count: int  # how many rows to make of each random kind
    neutral: float  # the identity of an arithmetic op
    draw: Draw

    def normal(self) -> Array:
        return self.draw.normal(self.count, self.n)

    def some(self, values: list[float] | Array) -> Array:
        """Rows whose elements are picked from `values`."""
        return np.asarray(values)[self.draw.integers(0, len(values) - 1, self.count, self.n)]

    def put(self, background: Array, value: Array | float, positions: Array) -> Iterator[Array]:
        """For each position, a row of `background` that has `value` there."""
        background = self.dtype.cast(background).reshape(-1, self.n)
        step = max(1, 2**20 // self.n)
        for start in range(0, len(positions), step):
            at = positions[start : start + step]
            block = background[(start + np.arange(len(at))) % len(background)]
            block[np.arange(len(at)), at] = self.dtype.cast(value)
            yield block

    def ends(self) -> Array:
        """First, last, and the start of what is left over by vectors of 4, 16 and 64."""
        tails = [(self.n - 1) // width * width for width in (4, 16, 64)]
        return np.array(list(dict.fromkeys([0, self.n - 1, *tails]))[: max(2, 2 * self.count)])

    def edges(self) -> Array:
        """Both sides of the first and the last tile boundary, for tiles of each power of two."""
        found = [0, self.n - 1]
        tiles = [2**power for power in range(2, self.n.bit_length())]
        for tile in sorted(tiles, key=lambda tile: abs(math.log2(tile) - 7)):
            last = (self.n - 1) // tile * tile
            found += [last, last - 1, tile, tile - 1]
        inside = [at for at in dict.fromkeys(found) if 0 <= at < self.n]
        return np.array(inside[: max(4, _EDGE_ELEMENTS // self.n)])

    def positions(self) -> Array:
        return np.arange(self.n) if self.n <= EVERY_POSITION else self.edges()


Recipe = Callable[[Rows], Iterator[Array]]


@dataclass(frozen=True)
class Pattern:
    recipe: Recipe
    kinds: str
    hazards: tuple[Hazard, ...]
    width: int = 0  # the one element width that it is made for, if any

    def suits(self, dtype: DType, hazard: Hazard) -> bool:
        return (
            dtype.kind in self.kinds and hazard in self.hazards and self.width in (0, dtype.width)
        )


PATTERNS: dict[str, Pattern] = {}


def pattern(kinds: str = "f", *hazards: Hazard, width: int = 0) -> Callable[[Recipe], Recipe]:
    """Register a pattern for these `DType.kind`s and hazards (default: all), under its name."""

    def register(recipe: Recipe) -> Recipe:
        name = recipe.__name__.replace("_", "-")
        PATTERNS[name] = Pattern(recipe, kinds, hazards or tuple(Hazard), width)
        return recipe

    return register


def _magnitudes(r: Rows) -> Array:
    if r.dtype.is_float:
        return np.abs(r.normal()) + 0.25
    return r.draw.integers(1, r.dtype.sign_bit - 1, r.count, r.n)


@pattern("fib")
def normal(r: Rows) -> Iterator[Array]:
    """Ordinary data: a bell around zero, or random bits for integers."""
    if r.dtype.is_float:
        yield r.normal()
    else:
        yield r.draw.bits(r.count, r.n) % 2 if r.dtype.kind == "b" else r.draw.bits(r.count, r.n)


@pattern("fib")
def negative(r: Rows) -> Iterator[Array]:
    """All below zero, so that a zero which slips in wins a maximum."""
    yield -_magnitudes(r)


@pattern("fib")
def positive(r: Rows) -> Iterator[Array]:
    """All above zero, so that a zero which slips in wins a minimum."""
    yield _magnitudes(r) * (r.dtype.kind != "b")


@pattern("fi")
def far(r: Rows) -> Iterator[Array]:
    """Far from zero, where a wrong shift makes exp overflow or underflow, and at the limits."""
    if not r.dtype.is_float:
        for limit in (r.dtype.sign_bit - 1, -r.dtype.sign_bit, -1, 0):
            yield np.full(r.n, limit)
        yield r.some([r.dtype.sign_bit - 1, -r.dtype.sign_bit, -1, 0])
        return
    underflow = math.floor(math.log(r.dtype.smallest_normal))
    for centre in (-200, 200, -1e4, 1e4, underflow):
        yield r.normal()[: (r.count + 1) // 2] + centre
    for end in (-r.dtype.largest, r.dtype.largest):
        yield np.full(r.n, end)
        yield end * (1 - r.draw.uniform(r.n) / 2)
    yield r.some([-r.dtype.largest, r.dtype.largest])[0]


@pattern()
def infinite(r: Rows) -> Iterator[Array]:
    """Rows of one infinity, of both, and one infinity among ordinary values."""
    for value in (math.inf, -math.inf):
        yield np.full(((r.count + 1) // 2, r.n), value)
        yield from r.put(r.normal(), value, r.ends()[:2])
    yield r.some([math.inf, -math.inf])[0]


@pattern()
def masked(r: Rows) -> Iterator[Array]:
    """Up to three live elements. Their sum is short, so its bound is tight in 16 bits too."""
    for mask, centre in ((-math.inf, 0), (-math.inf, -200), (-r.dtype.largest, 0), (math.inf, 0)):
        count = (r.count + 1) // 2
        block = np.full((count, r.n), mask)
        live = r.draw.integers(0, r.n - 1, count, 3)
        live[0, 0] = r.n - 1
        np.put_along_axis(block, live, r.draw.normal(count, 3) + centre, axis=1)
        yield block


def _nans(r: Rows, bits: int) -> Iterator[Array]:
    value = r.dtype.from_bits(bits)
    yield from r.put(r.normal(), value, r.ends())
    yield from r.put(r.normal(), r.dtype.from_bits(bits | r.dtype.sign_bit), r.ends()[:2])
    everywhere = np.full(r.n, value)
    yield everywhere
    yield from r.put(everywhere, -1.5, r.ends()[:2])


@pattern()
def nan(r: Rows) -> Iterator[Array]:
    """A quiet NaN first, last, in the tail, everywhere, and everywhere but once."""
    yield from _nans(r, r.dtype.infinity_bits | r.dtype.quiet_bit)


@pattern()
def signalling_nan(r: Rows) -> Iterator[Array]:
    """The same with a signalling NaN, whose one payload bit is lost by a careless truncation."""
    yield from _nans(r, r.dtype.infinity_bits | 1)


@pattern()
def zeros(r: Rows) -> Iterator[Array]:
    """Every mix of +0 and -0 in a short row; in a longer one, each alone among the other."""
    if r.n <= 6:
        yield np.array(list(itertools.product([0.0, -0.0], repeat=r.n)))
    else:
        for zero in (0.0, -0.0):
            yield np.full(r.n, zero)
            at = np.arange(r.n) if r.n <= 128 else r.edges() if r.count > 1 else r.ends()
            yield from r.put(np.full(r.n, zero), -zero, at)
        yield r.some([0.0, -0.0])
    for others in (-1.0, 1.0):
        yield r.some([0.0, -0.0, others])[:2]


@pattern()
def subnormal(r: Rows) -> Iterator[Array]:
    """Subnormals of each sign: alone, among zeros, and beside the smallest normals."""
    step, edge = r.dtype.subnormal_step, r.dtype.smallest_normal
    sizes = r.draw.integers(1, r.dtype.normal_bits - 1, r.n) * step
    for sign in (1, -1):
        yield sign * sizes
        yield r.some([sign * step, sign * (edge - step), sign * edge, 2 * sign * edge])[0]
    yield r.some([0.0, -0.0, step, -step])[0]


@pattern("fi")
def neighbours(r: Rows) -> Iterator[Array]:
    """Values one ulp apart, which a detour through a narrower type cannot tell apart."""
    top = r.dtype.sign_bit - 9
    for centre in (1.0, -1.0, 1000.0, -0.3) if r.dtype.is_float else (top, -top):
        bits = r.dtype.cast(centre).view(r.dtype.signed)
        yield (bits + r.draw.integers(-2, 2, r.n)).astype(r.dtype.signed).view(r.dtype.numpy)


@pattern("fi")
def ties(r: Rows) -> Iterator[Array]:
    """Rows of one value, and rows whose extremes occur many times."""
    yield np.full((2, r.n), [[3], [-3]])
    yield r.some([-2, -1, 1, 2])


@pattern()
def ramp(r: Rows) -> Iterator[Array]:
    """Up and down, from 0 to past where exp underflows."""
    depth = math.floor(math.log(r.dtype.subnormal_step)) - 2
    for index in range(r.count):
        row = (np.arange(r.n) + index / r.count) * (depth / r.n)
        row[0] = 0
        yield row[::-1] if index % 2 else row
    if r.count == 1:
        yield row[::-1]


@pattern("fi")
def distinct(r: Rows) -> Iterator[Array]:
    """Neighbouring rows lie far apart, so that an element which leaks between them shows."""
    centres = np.array([(10 + 12 * index) * (-1) ** index for index in range(r.count)])[:, None]
    yield centres + (r.normal() if r.dtype.is_float else r.draw.integers(-4, 4, r.count, r.n))


@pattern("fi", Hazard.ORDER, Hazard.EXP)
def needle(r: Rows) -> Iterator[Array]:
    """The maximum at each position in turn, and the minimum half a row away from it.

    The gap is past the range of exp, so a softmax that overlooks the needle overflows.
    """
    floats = r.dtype.is_float
    background = r.normal() if floats else r.draw.integers(10, 50, r.count, r.n)
    positions, done = r.positions(), 0
    for block in r.put(background, 0, positions):
        at, row = positions[done : done + len(block)], np.arange(len(block))
        done += len(block)
        if not floats:  # the unsigned minimum; the signed one is the unsigned maximum
            block[row, (at + r.n // 3) % r.n] = 1 + at % 7
        block[row, (at + r.n // 2) % r.n] = r.dtype.cast((-900 if floats else -90) - at % 7 * 4)
        block[row, at] = r.dtype.cast((1000 if floats else 100) + at % 7 * 4)
        yield block


@pattern()
def nan_needle(r: Rows) -> Iterator[Array]:
    """A quiet NaN at each position in turn."""
    yield from r.put(r.normal(), math.nan, r.positions())


@pattern("fib", Hazard.ARITHMETIC)
def lone(r: Rows) -> Iterator[Array]:
    """One element that matters, at each position in turn: it must count exactly once."""
    value = not r.neutral if r.dtype.kind == "b" else -7
    yield from r.put(np.full(r.n, r.neutral), value, r.positions())


@pattern("b", Hazard.ORDER)
def lone_bit(r: Rows) -> Iterator[Array]:
    """One bit that differs from the rest, at each position in turn."""
    for bit in (False, True):
        yield from r.put(np.full(r.n, not bit), bit, r.positions())


@pattern("fi", Hazard.ARITHMETIC)
def exact(r: Rows) -> Iterator[Array]:
    """Small integers, sparse enough that every order of evaluation gives the same bits."""
    room = 2**r.dtype.precision if r.dtype.is_float else math.inf
    for _ in range(2):
        if r.neutral == 1:
            block = r.some([1, -1])
            at = r.draw.integers(0, r.n - 1, r.count, 4)
            np.put_along_axis(block, at, np.array([2, 3, -2, 5]), axis=1)
            yield block
        else:
            keep = r.draw.uniform(r.count, r.n) < room / (4 * r.n)
            yield np.where(keep, r.some([-3, -2, -1, 1, 2, 3, 4]), r.neutral)


@pattern("f", Hazard.EXP, width=16)
def differences(r: Rows) -> Iterator[Array]:
    """In 16 bits, every value that x - max can take, each in a row whose maximum is zero."""
    if r.dtype.width != 16 or r.n < 2:
        return
    values = r.dtype.from_bits(np.arange(r.dtype.infinity_bits + 1) | r.dtype.sign_bit)
    count = -(-len(values) // (r.n - 1))
    block = np.full((r.n, count), r.dtype.cast(-math.inf))
    block.reshape(-1)[: len(values)] = values  # strided, so that each row spans the whole range
    block[-1] = 0
    yield block.T
