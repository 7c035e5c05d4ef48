"""The inputs of an operator. Every call is made from one pattern, which a failure then names."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from reducecheck.core.dtypes import Array, Shape
from reducecheck.core.feed import Feed
from reducecheck.generate.draw import Draw
from reducecheck.generate.inputs import from_rows
from reducecheck.generate.operators.attributes import Attributes
from reducecheck.generate.operators.forms import Form
from reducecheck.generate.operators.tensors import Blueprint, Data, Input, accumulator
from reducecheck.generate.patterns import PATTERNS, Rows

_PLAIN = ("normal", "negative", "positive", "ties", "distinct")
_SPECIAL = ("infinite", "nan")
_ORDER = (*_PLAIN, *_SPECIAL, "far", "masked", "neighbours", "needle", "nan-needle", "lone-bit")
_EXP = (*_PLAIN, *_SPECIAL, "far", "masked", "ramp", "needle")
_EXACT = ("exact", "lone")
# Squares leave `far` out: how soon they overflow depends on a formula that no front end fixes.
_SUMS = (*_EXACT, *_PLAIN, *_SPECIAL)
_BY_OP = {
    "softmax": _EXP, "log_softmax": _EXP, "logsumexp": _EXP, "logcumsumexp": _EXP,
    "topk": _ORDER, "attention": (*_PLAIN, "ramp", "needle"),
}  # fmt: skip
_MOST_CALLS = 48  # of one pattern
_WORK = 400_000  # the loop iterations that one pattern may cost the oracle


def patterns_of(form: Form, a: Attributes, blueprint: Blueprint) -> list[str]:
    kind = blueprint.inputs[0].argument.dtype.kind
    if form.op in _BY_OP:
        names: Sequence[str] = _BY_OP[form.op]
    elif a.combiner in ("max", "min"):
        names = (*_ORDER, "zeros")
    elif a.statistics:
        names = (*_EXACT, *_PLAIN, "nan")  # the running mean of an infinity is NaN
    elif kind != "i":
        names = _SUMS
    else:
        names = _EXACT if _may_not_overflow(a) else (*_SUMS, "far")
    return [name for name in names if kind in PATTERNS[name].kinds]


def _may_not_overflow(a: Attributes) -> bool:
    fits = accumulator(a).width >= 4 * a.element.width and a.combiner != "prod"
    return a.overflow == "undefined" and not fits


def calls_for(blueprint: Blueprint) -> int:
    """Give the most calls that are made from one pattern."""
    return max(2, min(_MOST_CALLS, _WORK // max(blueprint.work, 1)))


def _patterned(first: Input, name: str, a: Attributes, most: int, seed: int) -> Array:
    shape, dtype = first.value.shape, first.argument.dtype
    n = math.prod(shape[axis] for axis in first.axes)
    if not first.value.size:
        return np.zeros((1, *shape), dtype.numpy)
    per_call = first.value.size // n
    neutral = {"prod": 1, "and": -1}.get(a.combiner, 0)
    request = Rows(dtype, n, min(8, max(2, per_call)), neutral, Draw(seed, name, n))
    rows = np.concatenate([dtype.cast(b).reshape(-1, n) for b in PATTERNS[name].recipe(request)])
    if first.value.unsigned and _may_not_overflow(a):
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


def _filled(given: Input, pattern: str, a: Attributes, draw: Draw, *calls: int) -> Array:
    dtype, shape = given.argument.dtype, (*calls, *given.value.shape)
    if given.data is Data.MASK:
        return dtype.cast(_mask(draw, shape, dtype.is_float))
    if given.data is not Data.SMALL and dtype.is_float and pattern == "normal":
        return dtype.cast(draw.normal(*shape))
    if given.data is Data.ONE_HOT:
        hot = np.arange(shape[-1]) == draw.integers(0, shape[-1] - 1, *shape[:-1], 1)
        return dtype.cast(hot * draw.integers(1, 3, *shape))
    if given.data is Data.WEIGHTS and not dtype.is_float and not _may_not_overflow(a):
        return dtype.cast(draw.bits(*shape))
    return dtype.cast(np.array([-3, -2, -1, 1, 2, 3])[draw.integers(0, 5, *shape)])


def _as_argument(given: Input, values: Array) -> Array:
    """Lay out an operand's values so that its producer makes the operand of them."""
    rank = given.value.rank
    if given.producer == "transpose":
        values = values.transpose(0, *range(rank, 0, -1))
    if given.producer == "slice":
        values = np.pad(values, [(0, 0), *[(1, 0)] * rank], constant_values=99)
    return np.ascontiguousarray(values)


def constant_values(given: Input, a: Attributes) -> Array:
    """A constant is part of the program, so it does not depend on the seed."""
    values = _filled(given, "exact", a, Draw("constant", given.value.name), 1)
    return np.asarray(_as_argument(given, values)[0])


def feeds_of(a: Attributes, blueprint: Blueprint, names: list[str], seed: int) -> Iterator[Feed]:
    first, *others = (given for given in blueprint.inputs if not given.constant)
    made, labels = [], []
    for name in names:
        rows = _patterned(first, name, a, calls_for(blueprint), seed)
        draw = Draw(seed, name, "operands")
        made.append([rows, *(_filled(given, name, a, draw, len(rows)) for given in others)])
        labels += [name] * len(rows)
    if made:
        joined = (np.concatenate(column) for column in zip(*made, strict=True))
        arguments = list(map(_as_argument, [first, *others], joined))
        yield Feed(arguments[0].shape[1:], arguments, np.array(labels, object)[:, None])
