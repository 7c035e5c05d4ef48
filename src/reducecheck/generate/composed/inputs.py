"""The inputs of a composed program. Most are small whole numbers, which keep the bounds tight.

A program has no one reduced axis, so a pattern here makes whole tensors, under the name of the row
pattern that it resembles.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape, Tensor
from reducecheck.core.feed import Feed
from reducecheck.steps.base import Draw

Recipe = Callable[[Draw, Shape, DType], Array]


def _small(draw: Draw, shape: Shape, _: DType) -> Array:
    return draw.integers(-4, 4, *shape)


def _positive(draw: Draw, shape: Shape, dtype: DType) -> Array:
    return draw.integers(0 if dtype.kind == "b" else 1, 7, *shape)


def _normal(draw: Draw, shape: Shape, dtype: DType) -> Array:
    return draw.normal(1, *shape)[0] if dtype.is_float else draw.bits(*shape)


def _distinct(draw: Draw, shape: Shape, _: DType) -> Array:
    """Neighbours along any axis differ, so that an element read from the wrong place shows."""
    start = int(draw.integers(0, 250, 1)[0])
    return (np.arange(start, start + math.prod(shape)) % 251 - 125).reshape(shape)


def _lone(draw: Draw, shape: Shape, dtype: DType) -> Array:
    """Mostly zeros, so that a long sum stays exact in 16 bits and an `or` can be false."""
    return np.where(draw.integers(1, 12, *shape) == 1, _small(draw, shape, dtype), 0)


def _signs(draw: Draw, shape: Shape, _: DType) -> Array:
    """Mostly ones, so that a long product stays exact."""
    return np.array([*[1] * 10, -1, -1, -1, 2])[draw.integers(0, 13, *shape)]


def _sprinkled(*special: float) -> Recipe:
    def recipe(draw: Draw, shape: Shape, dtype: DType) -> Array:
        rare = draw.integers(0, max(8, math.prod(shape) // 4), *shape) == 0
        values = np.array(special)[draw.integers(0, len(special) - 1, *shape)]
        return np.where(rare & dtype.is_float, values, _small(draw, shape, dtype))

    return recipe


def _zeros(draw: Draw, shape: Shape, _: DType) -> Array:
    return np.array([0.0, -0.0, -0.0, -1.0])[draw.integers(0, 3, *shape)]


# The recipe of each pattern, and whether it needs a program with floats.
_RECIPES: dict[str, tuple[Recipe, bool]] = {
    "exact": (_small, False),
    "distinct": (_distinct, False),
    "negative": (lambda *given: -_positive(*given), False),
    "positive": (_positive, False),
    "lone": (_lone, False),
    "ties": (_signs, False),
    "normal": (_normal, False),
    "far": (lambda d, shape, t: _small(d, shape, t) - (200 if t.is_float else 120), False),
    "zeros": (_zeros, True),
    "infinite": (_sprinkled(math.inf, -math.inf), True),
    "nan": (_sprinkled(math.nan), True),
}


def patterns_for(arguments: Sequence[Tensor], wanted: Sequence[str] = ()) -> list[str]:
    floats = any(tensor.dtype.is_float for tensor in arguments)
    suitable = (name for name, (_, needs_floats) in _RECIPES.items() if floats or not needs_floats)
    return [name for name in suitable if not wanted or name in wanted]


def feed_for(arguments: Sequence[Tensor], patterns: Sequence[str], *seed: object) -> Feed:
    """Make one call for each pattern."""

    def values(name: str, position: int, tensor: Tensor) -> Array:
        made = _RECIPES[name][0](Draw(*seed, name, position), tensor.shape, tensor.dtype)
        return tensor.dtype.cast(np.asarray(made) % 2 if tensor.dtype.kind == "b" else made)

    stacks = [np.stack([values(name, *own) for name in patterns]) for own in enumerate(arguments)]
    return Feed(arguments[0].shape, stacks, np.array(patterns, object).reshape(-1, 1))
