"""Whole rows that show a wrong init, a wrong tie, a wrong combiner or a lost sign.

They are tamer than a sweep's patterns, since a model's other ops need not be right on huge values.
"""

from collections.abc import Iterator

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape
from reducecheck.probes.layout import Layout
from reducecheck.steps.base.draw import Draw

_EXP_UNDERFLOWS = 200


def _integers(dtype: DType, shape: Shape, draw: Draw) -> Iterator[Array]:
    least, most = dtype.limits
    yield dtype.wrap(draw.bits(*shape).view(np.int64) | 1)  # a product of odd numbers is never zero
    yield from (np.full(shape, limit) for limit in (least, most))


def _special(layout: Layout, draw: Draw) -> Iterator[Array]:
    shape = layout.shape
    yield from (np.full(shape, infinity) for infinity in (-np.inf, np.inf))
    lone = layout.live(layout.turns_for(1), [layout.length // 2])[0]
    yield np.where(lone, np.nan, draw.normal(*shape))
    yield from (np.where(lone, zero, -zero) for zero in (0.0, -0.0))


def hard_rows(layout: Layout, dtype: DType, draw: Draw, special: bool) -> Iterator[Array]:
    """Yield tensors for the argument. With `special`, some have NaN, infinities and -0."""
    shape = layout.shape
    yield draw.integers(0, 1, *shape) + (dtype.kind != "b")  # both extremes are tied
    if dtype.kind == "b":
        return
    sizes = np.abs(draw.normal(*shape)) + 0.25 if dtype.is_float else draw.integers(1, 99, *shape)
    yield from (-sizes, sizes)
    if not dtype.is_float:
        yield from _integers(dtype, shape, draw)
        return
    yield from (-sizes - _EXP_UNDERFLOWS, sizes + _EXP_UNDERFLOWS)
    if special:
        yield from _special(layout, draw)
