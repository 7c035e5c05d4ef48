"""Reductions that pick one element by comparing: argmax, argmin, and a max written with `select`.

Front ends spell these in many ways, so the body is recognised by what it does. One made only of
comparisons and selects depends only on how its operands are ordered, and trying every such order
shows exactly what it picks.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import permutations, product

import numpy as np
from cachetools import LRUCache, cached

from reducecheck.core.dtypes import Array, as_f64
from reducecheck.oracle.interpreter import integers, terms
from reducecheck.oracle.interpreter.extremes import EXTREMES, NaNs
from reducecheck.oracle.interpreter.terms import Accumulator, Lazy, Mapped, forced, same
from reducecheck.oracle.interpreter.values import Bounded

_LOGIC = frozenset(f"arith.{name}" for name in ("andi", "ori", "xori"))
_COMPARING = frozenset(EXTREMES) | {
    f"arith.{name}" for name in ("cmpf", "cmpi", "select", "maxsi", "minsi", "maxui", "minui")
}


@dataclass(frozen=True)
class Order:
    """Which of two elements a step keeps."""

    side: int
    nans: NaNs
    read: integers.Reading  # how integer keys compare
    ties: int = 0  # a tie goes to the lowest payload (-1) or the highest (+1), or depends on order
    nans_tie: bool = False  # the same rule decides between NaNs
    later: bool = False  # in order, the later element wins a tie


@dataclass(frozen=True)
class Picker:
    """A step that keeps the extreme of `key`, or the `payload` that goes with it."""

    order: Order
    key: Lazy
    key_at: Accumulator
    payload: Lazy | None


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


def _order(takes: Array, new: Array, old: Array, lower: Array, is_float: bool) -> Order | None:
    """Describe a step from the cases in which it `takes` the new element."""
    readings = [(integers.signed, new, old), (integers.unsigned, new % 256, old % 256)]
    fitting = (
        (read, side)
        for (read, a, b), side in product(readings[: 1 if is_float else 2], (1, -1))
        if takes[a * side > b * side].all() and not takes[a * side < b * side].any()
    )
    if not (found := next(fitting, None)):
        return None
    arrives, stays = takes[np.isnan(new) & ~np.isnan(old)], takes[~np.isnan(new) & np.isnan(old)]
    nans = NaNs.DECIDE_BY_ORDER
    if arrives.all() and not stays.any():
        nans = NaNs.WIN
    elif stays.all() and not arrives.any():
        nans = NaNs.LOSE
    tied, both = new == old, np.isnan(new) & np.isnan(old)
    ties = next((t for t, wins in ((-1, lower), (1, ~lower)) if (takes == wins)[tied].all()), 0)
    nans_tie = bool(ties and (takes == (lower if ties < 0 else ~lower))[both].all())
    return Order(found[1], nans, found[0], ties, nans_tie, bool(takes[tied].all()))


def _structure(step: Lazy, roles: dict[Lazy, int], is_key: bool) -> Hashable:
    """All that decides what `_tried` gives, since a sweep meets the same few steps every time."""
    nodes = {node: at for at, node in enumerate(terms.below([step], roles.__contains__))}

    def described(node: Lazy) -> Hashable:
        if node in roles or not isinstance(node, Mapped):
            return roles.get(node), node.dtype.name, node in roles or bool(forced(node).best.all())
        attributes = *node.op.properties.items(), *node.op.attributes.items()
        return node.op.name, attributes, tuple(nodes[operand] for operand in node.operands)

    return is_key, *map(described, nodes)


@cached(
    LRUCache(256), key=lambda step, roles, is_key, mode: (mode, _structure(step, roles, is_key))
)
def _tried(step: Lazy, roles: dict[Lazy, int], is_key: bool, mode: Hashable) -> Order | None:
    """Run a step on every order of its operands.

    A role is 0 for the new key, 1 for the kept key, 2 for the new payload and 3 for the kept one.
    """
    is_float = next(iter(roles)).dtype.is_float
    keys = [-1.0, 4.0, 6.0, *([np.nan] if is_float else [])]
    new, old, payload = np.array(list(product(keys, keys, (3.0, 5.0)))).T
    cases, shape = (new, old, payload, 8 - payload), (-1, *[1] * (len(step.shape) - 1))
    given = {
        v: Bounded(v.dtype, v.dtype.cast(cases[role]).reshape(shape)) for v, role in roles.items()
    }
    got = terms.computed([step], (slice(None),) * len(shape), given)[0]
    out = as_f64(got.best).reshape(-1)
    takes, keeps = (
        (out == c) | (np.isnan(out) & np.isnan(c)) for c in (cases[:2] if is_key else cases[2:])
    )
    found = _order(takes, new, old, payload < 4, is_float) if (takes | keeps).all() else None
    # The result is in doubt if a maximum in the step may be one that lets NaNs lose.
    return replace(found, nans=NaNs.DECIDE_BY_ORDER) if found and not got.known().all() else found


def recognise(step: Lazy, own: Accumulator, mode: Hashable) -> Picker | None:
    """What the step for the accumulator `own` selects. `mode` is all that affects its ops."""
    states, groups = _leaves(step)
    if own not in states or len(states) != len(groups) or len(states) > 2:
        return None
    for at, values in product(permutations(states), permutations(groups)):
        if any(a.dtype != v[0].dtype or a.dtype.bits < 8 for a, v in zip(at, values, strict=True)):
            continue
        roles = {twin: 2 * i for i, twins in enumerate(values) for twin in twins}
        roles.update({state: 2 * i + 1 for i, state in enumerate(at)})
        if order := _tried(step, roles, own is at[0], mode):
            return Picker(order, values[0][0], at[0], None if own is at[0] else values[1][0])
    return None
