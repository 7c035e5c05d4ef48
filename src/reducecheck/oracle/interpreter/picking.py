"""Which indices an argmax or an argmin may return."""

from dataclasses import replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, as_f64
from reducecheck.oracle.interpreter import integers
from reducecheck.oracle.interpreter.extremes import NaNs
from reducecheck.oracle.interpreter.rounding import span_of
from reducecheck.oracle.interpreter.selection import Order
from reducecheck.oracle.interpreter.sums import across, somewhere
from reducecheck.oracle.interpreter.values import FLAGS, NO, Bounded, bounded, choices_in, either


def _keys(keys: Bounded, order: Order) -> tuple[Array, Array, Array, Any]:
    """Each key's best, least and greatest, turned so that the highest wins, and its NaN flag."""
    if keys.dtype.is_float:
        span = span_of(keys)
        best = span.lo if span.lo is span.hi else as_f64(keys.best)
        if order.side > 0:
            return best, span.lo, span.hi, span.nan
        return -best, -span.hi, -span.lo, span.nan
    best, (lo, hi) = order.read(keys.best, keys.dtype), integers.ends(keys, order.read)
    return (best, lo, hi, NO) if order.side > 0 else (~best, ~hi, ~lo, NO)


def _contenders(keys: Bounded, order: Order) -> tuple[Array, Array, Array]:
    """The elements that lead by their best values, those that may, and those that surely do."""
    best, lo, hi, nan = _keys(keys, order)
    top, least = (
        across(np.fmax, best),
        across(np.fmax, lo if nan is NO else np.where(nan, np.nan, lo)),
    )
    leads, may, sure = best == top, ~(hi < least), lo == across(np.fmax, hi)
    if nan is NO:
        return leads, may, sure
    is_nan, doubt = np.isnan(lo), somewhere(nan)
    if order.nans is NaNs.LOSE:
        return leads | np.isnan(top), may & (~is_nan | np.isnan(least)), sure & ~nan
    leads = np.where(somewhere(np.isnan(best)), np.isnan(best), leads)
    if order.nans is NaNs.DECIDE_BY_ORDER:
        return leads, may | doubt, sure & ~doubt
    may = np.where(somewhere(is_nan), nan, may | nan)
    return leads, may, np.where(doubt, is_nan & order.nans_tie, sure)


def _exact_contenders(keys: Bounded, order: Order) -> tuple[Array, Array, Array]:
    """The same for exact floats, from their bits, which is several times faster."""
    dtype = keys.dtype
    size, bits = dtype.magnitude_bits(keys.best), keys.best.view(dtype.signed)
    flips = (bits if order.side > 0 else ~bits) >> (dtype.width - 1)
    ranks = (size ^ flips) - flips  # the magnitude, negated on the losing side of zero
    has_nan = across(np.maximum, size) > dtype.infinity_bits
    top = across(np.maximum, ranks)
    leads = ranks == top
    at = np.flatnonzero(has_nan | (np.abs(top) < dtype.normal_bits))
    found = leads, leads.copy(), leads.copy()
    if len(at):  # zeros and subnormals may all tie
        is_nan, doubt = size[at] > dtype.infinity_bits, has_nan[at]
        ranks = np.where(is_nan, -dtype.infinity_bits - 1, ranks[at])
        top, small = across(np.maximum, ranks), size[at] < dtype.normal_bits
        leads, flushes = ranks == top, np.abs(top) < dtype.normal_bits
        may = leads | (flushes & small)
        sure = leads & ~(flushes & somewhere(small & (ranks != 0)))
        if order.nans is not NaNs.LOSE:
            wins = order.nans is NaNs.WIN
            leads, may = np.where(doubt, is_nan, leads), np.where(doubt, is_nan | (not wins), may)
            sure = np.where(doubt, is_nan & (wins and order.nans_tie), sure)
        else:
            sure &= ~is_nan
        found[0][at], found[1][at], found[2][at] = leads, may, sure
    return found


def _any_of(payloads: Bounded, may: Array, picked: Bounded, at: Array) -> Bounded:
    """Widen the rows `at` of `picked` to all the payloads that `may` be picked there."""
    some, found, dtype = payloads[at][may], picked.full(), payloads.dtype
    counts = np.count_nonzero(may, axis=1)
    starts = counts.cumsum() - counts

    def widened(function: np.ufunc, own: Any, others: Any) -> Any:
        if own is NO and others is NO:
            return NO
        column = np.broadcast_to(own, picked.shape).copy()
        column[at, 0] = function.reduceat(np.broadcast_to(others, some.shape), starts)
        return column

    full = some.full()
    flags = {f: widened(np.logical_or, getattr(found, f), getattr(full, f)) for f in FLAGS}
    lo, hi = widened(np.fmin, found.lo, full.lo), widened(np.fmax, found.hi, full.hi)
    found = bounded(dtype, picked.best, lo, hi, **flags)
    if dtype.is_float:
        found = found.flagged(unsigned=widened(np.logical_or, NO, True))
    if not some.exact:
        return found
    values, gaps = as_f64(some.best) if dtype.is_float else some.best, np.arange(len(at))
    if dtype.kind == "i":  # a run of consecutive indices needs no list
        jumps = np.diff(values, append=values[-1]).view(dtype.unsigned) > 1
        jumps[starts[1:] - 1] = False
        gaps = np.flatnonzero(np.logical_or.reduceat(jumps, starts))
    lines = (
        values[a : a + n] for a, n in zip(starts[gaps].tolist(), counts[gaps].tolist(), strict=True)
    )
    choices = choices_in(len(lo), at[gaps], lines)
    return found if choices is None else replace(found, choices=choices[:, None])


def _shifted(contenders: Array, column: Array, shift: int) -> Array:
    """In each row, the contender that comes `shift` places after `column`, going round."""
    ranks = contenders.cumsum(axis=1)
    wanted = (ranks[np.arange(len(ranks)), column] - 1 + shift) % np.maximum(ranks[:, -1], 1)
    found: Array = (ranks > wanted[:, None]).argmax(axis=1)
    return found


def picked_from(
    keys: Bounded, payloads: Bounded, order: Order, bounds: bool, tie_shift: int = 0
) -> Bounded:
    """The payloads that may be picked from each row. Column 0 is the init."""
    plain = keys.exact and keys.dtype.is_float and keys.dtype.width > 8
    leads, may, sure = (_exact_contenders if plain else _contenders)(keys, order)
    at = np.flatnonzero(np.count_nonzero(may, axis=1) > 1)
    if order.ties and not tie_shift and payloads.exact and len(at):
        ranks = as_f64(payloads.best[at]) * -order.ties
        leads[at] &= ranks == across(np.minimum, np.where(leads[at], ranks, np.inf))
        may[at] &= ranks <= across(np.minimum, np.where(sure[at], ranks, np.inf))
    column = leads.shape[1] - 1 - leads[:, ::-1].argmax(1) if order.later else leads.argmax(1)
    column = _shifted(may, column, tie_shift) if tie_shift else column
    found = payloads[np.arange(len(leads)), column][:, None]
    if not bounds:
        return Bounded(found.dtype, found.best)
    vague = NO if keys.vague is NO else somewhere(keys.vague & may)
    if len(at):
        found = _any_of(payloads, may[at], found, at)
        if order.nans is NaNs.DECIDE_BY_ORDER:
            beside_nan = np.zeros(found.shape, bool)
            beside_nan[at] = somewhere(np.isnan(keys.best[at]) if keys.exact else keys[at].nan)
            vague = either(vague, beside_nan)
    return found.flagged(free=somewhere(keys.free), vague=vague)
