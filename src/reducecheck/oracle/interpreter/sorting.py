"""Sorts rows by any comparator, and says what each place may hold where the order is open."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, as_f64
from reducecheck.oracle.interpreter.values import (
    FLAGS,
    NO,
    Bounded,
    bounded,
    choices_in,
    chosen,
    either,
)

# Whether each element of the left operands goes before that of the right ones.
Comparator = Callable[[Sequence[Bounded], Sequence[Bounded]], Bounded]

_MOST_CHOICES = 256  # a longer run of ties is bounded by an interval alone


def _network(n: int) -> Iterator[tuple[Array, Array]]:
    """The stages of a bitonic sort: pairs of places, whose elements are swapped if out of order."""
    places = np.arange(n)
    for level in range(1, (n - 1).bit_length() + 1):
        for mask in (2**level - 1, *(2**step for step in reversed(range(level - 1)))):
            low = places[(places < places ^ mask) & (places ^ mask < n)]
            yield low, low ^ mask


def _taken(values: Sequence[Bounded], order: Array) -> list[Bounded]:
    return [value[np.arange(len(order))[:, None], order] for value in values]


def _order(keys: Sequence[Bounded], before: Comparator) -> Array:
    """A stable sort of the best values."""
    best = [Bounded(key.dtype, key.best) for key in keys]
    order = np.broadcast_to(np.arange(keys[0].shape[1]), keys[0].shape).copy()
    for low, high in _network(order.shape[1]):
        i, j = order[:, low], order[:, high]
        left, right = _taken(best, i), _taken(best, j)
        stays, swaps = before(left, right).best, before(right, left).best
        swaps = np.where(stays == swaps, j < i, swaps)
        order[:, low], order[:, high] = np.where(swaps, j, i), np.where(swaps, i, j)
    return order


def _hulls(value: Bounded, fold: Callable[[np.ufunc, Array], Array]) -> Bounded:
    v = value.full()
    flags = {f: fold(np.logical_or, getattr(v, f)) for f in FLAGS if getattr(v, f) is not NO}
    if v.dtype.is_float:
        zero, negative = (v.lo <= 0) & (v.hi >= 0), np.signbit(v.best)
        both = fold(np.logical_or, zero & negative) & fold(np.logical_or, zero & ~negative)
        flags["unsigned"] = either(flags.get("unsigned", NO), both | ~zero)
    return bounded(v.dtype, v.best, fold(np.fmin, v.lo), fold(np.fmax, v.hi), **flags)


def _gaps(keys: Sequence[Bounded], before: Comparator) -> tuple[Array, Array]:
    """Between neighbours: whether nothing can cross, and whether the comparison is certain."""

    def compared(lefts: Sequence[Bounded], rights: Sequence[Bounded]) -> tuple[Array, Any]:
        left, right = [v[:, :-1] for v in lefts], [v[:, 1:] for v in rights]
        stays, swaps = before(left, right), before(right, left)
        certain = stays.known() & swaps.known()
        return stays.best & ~swaps.best & certain, certain

    apart, certain = compared(keys, keys)
    loose = np.zeros((len(apart), 1), bool)
    for key in keys:
        loose |= ~np.broadcast_to(key.known(), key.shape).all(axis=1, keepdims=True)
        if key.dtype.is_float:  # a NaN that ties with a number ties with all, so there is no order
            nan = np.isnan(key.best)
            broken = ((nan[:, 1:] != nan[:, :-1]) & ~apart).any(axis=1, keepdims=True)
            apart, certain = apart & ~broken, certain & ~broken
    if loose.any():  # one wide interval may reach past its neighbours
        prefixes = [_hulls(key, lambda f, a: f.accumulate(a, axis=1)) for key in keys]
        suffixes = [_hulls(key, lambda f, a: f.accumulate(a[:, ::-1], 1)[:, ::-1]) for key in keys]
        apart, certain = np.where(loose, compared(prefixes, suffixes)[0], apart), certain & ~loose
    return apart, np.broadcast_to(certain, apart.shape)


def sorted_rows(
    values: Sequence[Bounded], keys: Sequence[int], before: Comparator, bounds: bool,
    stable: bool = False, unordered: int = 0, tie_shift: int = 0,
) -> list[Bounded]:  # fmt: skip
    """Sort (rows, n) values together, by those at `keys`. The first `unordered` may be shuffled.

    With `tie_shift`, each run of ties is rotated by that many places, and no bounds are given.
    """
    values = _taken(values, _order([values[key] for key in keys], before))
    shape = values[0].shape
    if not (bounds or tie_shift) or shape[1] < 2 or not shape[0]:
        return values
    apart, certain = _gaps([values[key] for key in keys], before)
    shuffled = np.arange(shape[1] - 1) < unordered - 1
    starts = np.pad(apart & ~shuffled, [(0, 0), (1, 0)], constant_values=True).reshape(-1)
    firsts, group = np.flatnonzero(starts), np.cumsum(starts).reshape(shape) - 1
    sizes = np.diff(firsts, append=starts.size)
    if tie_shift:
        first = firsts[group] % shape[1]
        return _taken(values, first + (np.arange(shape[1]) - first + tie_shift) % sizes[group])

    def fold(function: np.ufunc, array: Array) -> Array:
        return np.take(function.reduceat(array.reshape(-1), firsts), group)

    doubt = np.pad((~apart & ~(certain & stable)) | shuffled, [(0, 0), (1, 0)])
    open_ = fold(np.logical_or, doubt)
    if not open_.any():
        return values
    listed = np.flatnonzero(open_.reshape(-1)[firsts] & (sizes <= _MOST_CHOICES))
    results = []
    for value in values:
        found = chosen(open_, _hulls(value, fold), value).tidied()
        if value.exact and not found.exact:
            flat = (as_f64(value.best) if value.dtype.is_float else value.best).reshape(-1)
            runs = (flat[firsts[at] : firsts[at] + sizes[at]] for at in listed)
            table = choices_in(len(firsts), listed, runs)
            found = replace(found, choices=None if table is None else table[group])
        results.append(found)
    return results
