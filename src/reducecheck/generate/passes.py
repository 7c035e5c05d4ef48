"""The shrinker's passes over a kernel. Each proposes its boldest candidate first.

A candidate need not exist or be simpler: the kernel and the shrinker leave out those that are not.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from reducecheck.generate.parameters import P
from reducecheck.steps.catalogue import PRODUCERS, name_of

Pass = Callable[[Any], Iterator[Any]]
_SMALL_EXTENTS = (1, 2, 3, 4, 5, 8, 9, 16, 17, 24, 32, 33, 64, 65)


def _with_attributes(k: P, changes: dict[str, Any]) -> P:
    return replace(k, attributes=tuple((dict(k.attributes) | changes).items()))


def lower_rank(k: P) -> Iterator[P]:
    rank = len(k.shape)
    if k.axes:
        yield replace(k, shape=(math.prod(k.shape[axis] for axis in k.axes),), axes=(0,))
    # The shape of a window ends in the axes that it can do without.
    for gone in range(rank) if k.axes else reversed(range(rank)):
        axes = tuple(axis % rank - (axis % rank > gone) for axis in k.axes if axis % rank != gone)
        if rank > 1 and bool(axes) == bool(k.axes):
            shape = k.shape[:gone] + k.shape[gone + 1 :]
            chain = [name_of(PRODUCERS[name].without_axis(gone)) for name in k.producers]
            yield replace(k, shape=shape, axes=axes, producer="+".join(chain) or "none")


def shorter_axis(axis: int, k: P) -> Iterator[P]:
    n = k.shape[axis] if axis < len(k.shape) else 0
    powers = [2**power + more for power in range(7, n.bit_length()) for more in (0, 1)]
    for extent in sorted({*_SMALL_EXTENTS, *powers[-6:], *powers[:2], n // 2, n - 1}):
        if 0 < extent < n:
            yield replace(k, shape=(*k.shape[:axis], extent, *k.shape[axis + 1 :]))


def fewer_steps(k: P) -> Iterator[P]:
    yield replace(k, producer="none", placement="separate")
    for kept in k.producers if len(k.producers) > 1 else []:
        yield replace(k, producer=kept, placement=k.placement.replace("fused", "body"))
    yield replace(k, producer2="none")
    yield replace(k, producer3="none")
    yield replace(k, consumer="none")
    yield replace(k, placement="separate")
    for gone in range(len(k.producers)) if len(k.producers) > 2 else []:
        yield replace(k, producer="+".join(k.producers[:gone] + k.producers[gone + 1 :]))


def plainer_attributes(k: P) -> Iterator[P]:
    yield replace(k, init="identity")
    yield replace(k, dynamic=False)
    yield replace(k, variant=k.variant.partition("+")[0])
    for index in range(len(k.attributes)):
        yield replace(k, attributes=k.attributes[:index] + k.attributes[index + 1 :])


def plainer_type(k: P) -> Iterator[P]:
    plain = replace(k, dtype="f32" if k.element.is_float else "i32")
    if k.step.wide:
        yield _with_attributes(plain, {"wide": False})
    yield plain


def smaller_numbers(k: P) -> Iterator[P]:
    return (_with_attributes(k, changes) for changes in k.step.simpler())


def fewer_flags(k: P) -> Iterator[P]:
    yield from (replace(k, schedule=part) for part in k.schedule.split("+") if "+" in k.schedule)
    yield replace(k, profile="default")
    yield replace(k, target="host")
    for index in range(len(k.flags)):
        yield replace(k, flags=k.flags[:index] + k.flags[index + 1 :])


def passes_for(k: P) -> list[Pass]:
    sizes: list[Pass] = [lower_rank, *(partial(shorter_axis, axis) for axis in range(len(k.shape)))]
    rest: list[Pass] = [fewer_steps, plainer_attributes, plainer_type, fewer_flags]
    # A row kernel can be large, and shrinking it first makes all else quick. An operator is small,
    # and once it is smaller still it may no longer do without an attribute such as its padding.
    return [*rest, *sizes, smaller_numbers] if k.frontend else [*sizes, *rest]
