"""Whole rows that show a wrong init, a wrong tie, a wrong combiner or a lost sign.

They are tamer than a sweep's patterns, since a model's other ops need not be right on huge values.
"""

from collections.abc import Iterator

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.probes.layout import Layout
from reducecheck.probes.subject import Subject
from reducecheck.steps.base.draw import Draw

_EXP_UNDERFLOWS = 200
_LARGE_TERM = 63  # twice this fits a byte


def _integers(subject: Subject, layout: Layout, draw: Draw) -> Iterator[Array]:
    shape, dtype = layout.shape, subject.dtype(layout.argument)
    yield dtype.wrap(draw.bits(*shape).view(np.int64) | 1)  # a product of odd numbers is never zero
    levels = dict.fromkeys([*dtype.limits, 0, *subject.tokens(layout.argument)])
    yield from (np.full(shape, level) for level in levels)
    # A clamp behind a sum hides a wrong term unless the sum is near zero, and a shift unless the
    # term is large and has the right sign.
    balanced = np.broadcast_to(layout.balanced(1), shape)
    yield from (dtype.wrap(scale * balanced) for scale in (_LARGE_TERM, -_LARGE_TERM))


def _special(layout: Layout, draw: Draw) -> Iterator[Array]:
    shape = layout.shape
    yield from (np.full(shape, infinity) for infinity in (-np.inf, np.inf))
    lone = layout.live(layout.turns_for(1), [layout.length // 2])[0]
    yield np.where(lone, np.nan, draw.normal(*shape))
    yield from (np.where(lone, zero, -zero) for zero in (0.0, -0.0))


def hard_rows(subject: Subject, layout: Layout, draw: Draw) -> Iterator[Array]:
    """Yield tensors for the layout's argument."""
    shape, dtype = layout.shape, subject.dtype(layout.argument)
    yield draw.integers(0, 1, *shape) + (dtype.kind != "b")  # both extremes are tied
    if dtype.kind == "b":
        return
    sizes = np.abs(draw.normal(*shape)) + 0.25 if dtype.is_float else draw.integers(1, 99, *shape)
    yield from (-sizes, sizes)
    if not dtype.is_float:
        yield from _integers(subject, layout, draw)
        return
    yield from (-sizes - _EXP_UNDERFLOWS, sizes + _EXP_UNDERFLOWS)
    if subject.takes_special_values:
        yield from _special(layout, draw)
