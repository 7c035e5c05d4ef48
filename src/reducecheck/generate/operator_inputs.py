"""The inputs of an operator. Every call is made from one pattern, which a failure then names."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape
from reducecheck.core.feed import Feed
from reducecheck.generate.chain import Chain, Lead
from reducecheck.generate.inputs import from_rows
from reducecheck.generate.patterns import PATTERNS, Rows
from reducecheck.steps.base import Blueprint, Data, Draw, Reduction

_MOST_CALLS = 48  # of one pattern
_WORK = 400_000  # the loop iterations that one pattern may cost the oracle


def _type_of(lead: Lead) -> DType:
    """Give the type in which the values of an input are made."""
    widened = lead.links and lead.links[-1].producer.widens
    return lead.links[-1].sources[0].dtype if widened else lead.input.value.dtype


def patterns_for(chain: Chain, wanted: Sequence[str] = ()) -> list[str]:
    kind = _type_of(chain.leads[0]).kind
    suitable = (name for name in chain.step.patterns(kind) if kind in PATTERNS[name].kinds)
    return [name for name in suitable if not wanted or name in wanted]


def calls_for(blueprint: Blueprint) -> int:
    """Give the most calls that are made from one pattern."""
    return max(2, min(_MOST_CALLS, _WORK // max(blueprint.work, 1)))


def _patterned(lead: Lead, name: str, a: Reduction, seed: int) -> Array:
    first, most = lead.input, calls_for(a.blueprint)
    shape, dtype = first.value.shape, _type_of(lead)
    n = math.prod(shape[axis] for axis in first.axes)
    if not first.value.size:
        return np.zeros((1, *shape), dtype.numpy)
    per_call = first.value.size // n
    neutral = {"prod": 1, "and": -1}.get(a.combiner, 0)
    request = Rows(dtype, n, min(8, max(2, per_call)), neutral, Draw(seed, name, n))
    rows = np.concatenate([dtype.cast(b).reshape(-1, n) for b in PATTERNS[name].recipe(request)])
    if first.value.unsigned and a.must_not_overflow:
        rows = np.abs(rows)
    calls = min(most, -(-len(rows) // per_call))
    wanted = calls * per_call
    # Too few rows are used again. Of too many, an even spread is kept, with the first and the last.
    picked = np.arange(wanted) * max(len(rows) - 1, wanted - 1) // max(wanted - 1, 1) % len(rows)
    return from_rows(rows[picked], calls, shape, first.axes)


def _mask(draw: Draw, shape: Shape, floats: bool) -> Array:
    """Rows keep random keys, a prefix or a suffix, so that whole tiles are masked, or no key."""
    keys, at = shape[-1], np.arange(shape[-1])
    edge, sort = (draw.integers(0, top, *shape[:-1], 1) for top in (keys - 1, 9))
    scattered = (draw.integers(0, 1, *shape) == 1) | (at == edge)
    kept = np.select([sort < 3, sort < 6, sort < 9], [scattered, at <= edge, at >= edge], False)
    return np.where(kept, draw.integers(-2, 2, *shape), -math.inf) if floats else kept


def _filled(lead: Lead, pattern: str, a: Reduction, draw: Draw, *calls: int) -> Array:
    given = lead.input
    dtype, shape = _type_of(lead), (*calls, *given.value.shape)
    if given.data is Data.MASK:
        return dtype.cast(_mask(draw, shape, dtype.is_float))
    if given.data is Data.POSITIVE:
        return dtype.cast(np.array([0.25, 0.5, 0.75, 2])[draw.integers(0, 3, *shape)])
    if given.data is Data.INDEX:
        # Each call draws from a range of its own, so that some repeat one index very often.
        ranges = 2 ** draw.integers(0, 14, *calls, *[1] * given.value.rank) + 1
        return dtype.cast(draw.integers(0, 2**20, *shape) % ranges)
    if given.data is not Data.SMALL and dtype.is_float and pattern == "normal":
        return dtype.cast(draw.normal(*shape))
    if given.data is Data.ONE_HOT:
        hot = np.arange(shape[-1]) == draw.integers(0, shape[-1] - 1, *shape[:-1], 1)
        return dtype.cast(hot * draw.integers(1, 3, *shape))
    if given.data is Data.WEIGHTS and not dtype.is_float and not a.must_not_overflow:
        return dtype.cast(draw.bits(*shape))
    return dtype.cast(np.array([-3, -2, -1, 1, 2, 3])[draw.integers(0, 5, *shape)])


def constant_values(lead: Lead, a: Reduction) -> list[Array]:
    """A constant is part of the program, so it does not depend on the seed."""
    draw = Draw("constant", lead.input.value.name)
    return [stack[0] for stack in lead.backward(_filled(lead, "exact", a, draw, 1), draw)]


def feeds(chain: Chain, seed: int, patterns: Sequence[str] = ()) -> Iterator[Feed]:
    first, *others = chain.fed
    made, labels = [], []
    for name in patterns_for(chain, patterns):
        rows = _patterned(first, name, chain.step, seed)
        draw = Draw(seed, name, "operands")
        made.append([rows, *(_filled(lead, name, chain.step, draw, len(rows)) for lead in others)])
        labels += [name] * len(rows)
    if made:
        operands = map(np.concatenate, zip(*made, strict=True))
        draw = Draw(seed, "producers")
        stacks = (lead.backward(own, draw) for lead, own in zip(chain.fed, operands, strict=True))
        arguments = [np.ascontiguousarray(stack) for own in stacks for stack in own]
        yield Feed(arguments[0].shape[1:], arguments, np.array(labels, object)[:, None])
