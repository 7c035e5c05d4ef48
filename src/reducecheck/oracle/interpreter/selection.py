"""Reductions that pick one element by comparing: argmax, argmin, and a max written with `select`.

Front ends spell these in many ways, so the body is recognised by what it does. One made only of
comparisons and selects depends only on how its operands are ordered, and trying every such order
shows exactly what it picks.
"""

from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, as_f64
from reducecheck.oracle.interpreter import integers, terms
from reducecheck.oracle.interpreter.accept import choices_in
from reducecheck.oracle.interpreter.extremes import EXTREMES, NaNs
from reducecheck.oracle.interpreter.rounding import span_of
from reducecheck.oracle.interpreter.sums import across, somewhere
from reducecheck.oracle.interpreter.terms import Accumulator, Lazy, Mapped
from reducecheck.oracle.interpreter.values import NO, Bounded, bounded, either, identical

_LOGIC = frozenset(f"arith.{name}" for name in ("andi", "ori", "xori"))
_COMPARING = frozenset(EXTREMES) | {
    f"arith.{name}" for name in ("cmpf", "cmpi", "select", "maxsi", "minsi", "maxui", "minui")
}


@dataclass(frozen=True)
class Selection:
    """A step that keeps the extreme of `key`, or the `payload` that goes with it."""

    key: Lazy
    key_at: Accumulator
    side: int
    nans: NaNs
    read: integers.Reading  # how integer keys compare
    payload: Lazy | None = None
    ties: int = 0  # a tie goes to the lowest payload (-1) or the highest (+1), or depends on order
    later: bool = False  # in order, the later element wins a tie


def _leaves(result: Lazy) -> tuple[list[Accumulator], list[list[Lazy]]]:
    """The accumulators that a step compares or selects, and the other values, with their twins."""
    stateful = terms.stateful_in(result)

    def is_leaf(value: Lazy) -> bool:
        if not isinstance(value, Mapped):
            return True
        logic = value.dtype.kind == "b" and value.op.name in _LOGIC | _COMPARING
        return not (logic or (value in stateful and value.op.name in _COMPARING))

    states, groups = [], list[list[Lazy]]()
    for leaf in filter(is_leaf, terms.below([result], is_leaf)):
        if isinstance(leaf, Accumulator):
            states.append(leaf)
        elif leaf in stateful:
            return [], []
        elif isinstance(leaf, Bounded) and leaf.dtype.kind == "b" and leaf.best.size == 1:
            continue  # the `true` of a negation
        elif twins := next((g for g in groups if same(g[0], leaf)), None):
            twins.append(leaf)
        else:
            groups.append([leaf])
    return states, groups


def same(one: Lazy, other: Lazy) -> bool:
    if isinstance(one, Bounded) and isinstance(other, Bounded):
        return identical(one, other)
    if isinstance(one, terms.Arranged) and isinstance(other, terms.Arranged):
        return one.source is other.source and one.axes == other.axes
    return one is other


def _behaviour(
    takes: Array, new: Array, old: Array, lower: Array, found: Selection
) -> Selection | None:
    """Describe a step from the cases in which it `takes` the new element."""
    if found.key.dtype.is_float:
        readings = [(integers.signed, new, old)]
    else:
        readings = [(integers.signed, new, old), (integers.unsigned, new % 256, old % 256)]
    for (read, a, b), side in product(readings, (1, -1)):
        if takes[a * side > b * side].all() and not takes[a * side < b * side].any():
            found = replace(found, read=read, side=side)
            break
    else:
        return None
    arrives, stays = takes[np.isnan(new) & ~np.isnan(old)], takes[~np.isnan(new) & np.isnan(old)]
    tied = new == old
    nans = NaNs.DECIDE_BY_ORDER
    if arrives.all() and not stays.any():
        nans = NaNs.WIN
    elif stays.all() and not arrives.any():
        nans = NaNs.LOSE
    by_payload = {-1: lower, 1: ~lower}
    ties = next((t for t, wins in by_payload.items() if (takes == wins)[tied].all()), 0)
    return replace(found, nans=nans, ties=ties, later=bool(takes[tied].all()))


def recognise(result: Lazy, own: Accumulator) -> tuple[Selection, bool] | None:
    """What the step for the accumulator `own` selects, and whether NaNs tie as numbers do."""
    states, groups = _leaves(result)
    if own not in states or len(states) != len(groups) or len(states) > 2:
        return None
    for at, values in product(permutations(states), permutations(groups)):
        if [a.dtype for a in at] != [v[0].dtype for v in values] or at[0].dtype.bits < 4:
            continue
        keys = [-1.0, 4.0, 6.0, *([np.nan] if at[0].dtype.is_float else [])]
        new, old, payload = np.array(list(product(keys, keys, (3.0, 5.0)))).T
        given: dict[Lazy, Bounded] = {}
        shape = (-1, *[1] * (len(result.shape) - 1))
        for state, twins, pair in zip(
            at, values, ((new, old), (payload, 8 - payload)), strict=False
        ):
            for value, numbers in ((state, pair[1]), *((twin, pair[0]) for twin in twins)):
                given[value] = Bounded(value.dtype, value.dtype.cast(numbers).reshape(shape))
        got = terms.computed([result], (slice(None),) * len(shape), given)[0]
        out, is_key = as_f64(got.best).reshape(-1), own is at[0]
        mine, theirs = (new, old) if is_key else (payload, 8 - payload)
        takes = (out == mine) | (np.isnan(out) & np.isnan(mine))
        if not (takes | (out == theirs) | (np.isnan(out) & np.isnan(theirs))).all():
            continue
        blank = Selection(values[0][0], at[0], 0, NaNs.WIN, integers.signed)
        found = _behaviour(
            takes, new, old, payload < 4, replace(blank, payload=None if is_key else values[1][0])
        )
        if found:
            if not got.known().all():  # as when a fast maximum is compared with its operand
                found = replace(found, nans=NaNs.DECIDE_BY_ORDER)
            both = np.isnan(new) & np.isnan(old)
            return found, bool((takes == (payload * found.ties > 4 * found.ties))[both].all())
    return None


def _keys(keys: Bounded, how: Selection) -> tuple[Array, Array, Array, Any]:
    """Each key's best, least and greatest, turned so that the highest wins, and its NaN flag."""
    if keys.dtype.is_float:
        span = span_of(keys)
        best, lo, hi, nan = (
            span.lo if span.lo is span.hi else as_f64(keys.best),
            span.lo,
            span.hi,
            span.nan,
        )
        return (best, lo, hi, nan) if how.side > 0 else (-best, -hi, -lo, nan)
    best, (lo, hi) = how.read(keys.best, keys.dtype), integers.ends(keys, how.read)
    return (best, lo, hi, NO) if how.side > 0 else (~best, ~hi, ~lo, NO)


def selected(
    keys: Bounded, payloads: Bounded, how: Selection, nans_tie: bool, bounds: bool
) -> Bounded:
    """The payloads that may be picked from each row. Column 0 is the init."""
    best, lo, hi, nan = _keys(keys, how)
    top, dtype = across(np.fmax, best), payloads.dtype
    leads = best == top
    if keys.exact and nan is NO and (lo is hi or (how.side < 0 and np.array_equal(lo, hi))):
        may = sure = leads
    else:
        least = across(np.fmax, lo if nan is NO else np.where(nan, np.nan, lo))
        may, sure = ~(hi < least), (lo == hi) & (hi == across(np.fmax, hi))
    vague = somewhere(keys.vague & may) if keys.vague is not NO else NO
    if nan is not NO:
        is_nan, doubt = np.isnan(lo), somewhere(nan)
        if how.nans is NaNs.LOSE:
            leads = leads | np.isnan(top)
            may, sure = may & (~is_nan | np.isnan(least)), sure & ~nan
        else:
            leads = np.where(somewhere(np.isnan(best)), np.isnan(best), leads)
            may = np.where(somewhere(is_nan), nan, may | nan)
            sure = np.where(doubt, is_nan & nans_tie, sure)
        if how.nans is NaNs.DECIDE_BY_ORDER:
            may, sure, vague = may | doubt, sure & ~doubt, vague | doubt

    values = payloads.best
    if how.ties and payloads.exact:
        order = as_f64(values) * -how.ties
        leads = leads & (order == across(np.minimum, np.where(leads, order, np.inf)))
        may = may & (order <= across(np.minimum, np.where(sure, order, np.inf)))
    column = leads.shape[1] - 1 - leads[:, ::-1].argmax(1) if how.later else leads.argmax(1)
    picked = payloads[np.arange(len(values)), column][:, None]
    if not bounds:
        return Bounded(dtype, picked.best)
    at = np.flatnonzero(np.count_nonzero(may, axis=1) > 1)
    found = picked.full()
    if len(at):
        rest, may = payloads[at].full(), may[at]
        lo, hi = found.lo.copy(), found.hi.copy()
        lo[at] = across(np.fmin, np.where(may, rest.lo, lo[at]))
        hi[at] = across(np.fmax, np.where(may, rest.hi, hi[at]))
        flags = {"unsigned": np.zeros(lo.shape, bool)}
        for name in ("nan", "zero", "unsigned", "free", "vague"):
            flags[name] = np.zeros(lo.shape, bool) | getattr(found, name)
            flags[name][at] |= somewhere(may & getattr(rest, name))
        flags["unsigned"][at] = dtype.is_float
        table = np.where(may, rest.best, picked.best[at])
        choices = choices_in(len(lo), at, as_f64(table) if dtype.is_float else table)
        found = replace(
            bounded(dtype, picked.best, lo, hi, **flags),
            choices=choices if payloads.exact else None,
        )
    return found.flagged(free=somewhere(keys.free), vague=either(vague))
