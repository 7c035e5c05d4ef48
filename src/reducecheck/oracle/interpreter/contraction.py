"""Sums of products, such as matmuls and convolutions, through BLAS."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape, as_f64
from reducecheck.oracle.interpreter import terms
from reducecheck.oracle.interpreter.integers import signed, within
from reducecheck.oracle.interpreter.rounding import F64, span_of
from reducecheck.oracle.interpreter.sums import grain
from reducecheck.oracle.interpreter.terms import Index, Lazy
from reducecheck.oracle.interpreter.values import NO, Bounded, bounded, concatenated, either

_PIECE = 2**20  # the most elements of an operand or of the result that are held at once


def _met(flag_a: Any, flag_b: Any) -> Any:
    """Whether a flag is set in the row of the left operand or the column of the right."""
    rows = NO if flag_a is NO else flag_a.any(axis=2, keepdims=True)
    return either(rows, NO if flag_b is NO else flag_b.any(axis=1, keepdims=True))


def _pairs(a: Array, b: Array) -> Array:
    """How many products have a flag set on both sides."""
    wide = np.float32 if a.shape[2] < 2**24 else np.float64
    return as_f64(a.astype(wide) @ b.astype(wide))


@dataclass(frozen=True)
class _Factor:
    """The finite part of an operand: `mid`, give or take `radius`."""

    mid: Array
    size: Array
    radius: Any  # None if the operand is exact
    nan: Any  # is NaN
    infinite: Any  # +1 or -1 where it is that infinity; NO if there is none
    wild: Any  # may or may not be infinite
    crosses: Any  # may or may not be zero


def _factor(value: Bounded) -> _Factor:
    span = span_of(value)
    lo, hi, size = span.lo, span.hi, span.size
    nan = infinite = wild = NO
    if not (finite := np.isfinite(size)).all():
        nan, wild = np.isnan(lo), ~finite & (lo < hi)
        infinite = np.where(np.isinf(lo) & ~wild, np.sign(lo), 0)
        lo, hi, size = (np.where(finite, array, 0) for array in (lo, hi, size))
    if span.lo is span.hi:
        return _Factor(lo, size, None, nan, infinite, wild, NO)
    crosses = (lo <= 0) & (hi >= 0) & (lo < hi)
    mid = np.where(lo == hi, lo, lo / 2 + hi / 2)
    return _Factor(mid, size, np.maximum(hi - mid, mid - lo), nan, infinite, wild, crosses)


def _infinities(a: _Factor, b: _Factor) -> tuple[Array, Any]:
    """What the infinite products add up to (0 if there are none), and where that is in doubt."""
    inf_a, inf_b = (np.broadcast_to(f.infinite, f.mid.shape).astype(float) for f in (a, b))
    sign_a, sign_b = np.sign(a.mid) + inf_a, np.sign(b.mid) + inf_b
    count = np.abs(inf_a).sum(axis=2, keepdims=True) + np.abs(inf_b).sum(axis=1, keepdims=True)
    net = inf_a @ sign_b + sign_a @ inf_b  # equals the count only if all have one sign
    total = np.where(count == 0, 0, np.where(np.abs(net) == count, net * np.inf, np.nan))
    doubt = NO
    if a.crosses is not NO:
        doubt = doubt | (_pairs(a.crosses, np.abs(inf_b)) > 0)
    if b.crosses is not NO:
        doubt = doubt | (_pairs(np.abs(inf_a), b.crosses) > 0)
    return total, doubt


def _floats(left: Bounded, right: Bounded, init: Bounded) -> Bounded:
    dtype, u, tiny = init.dtype, init.dtype.roundoff, init.dtype.smallest_normal
    a, b, c = _factor(left), _factor(right), _factor(init)
    centre, products = a.mid @ b.mid + c.mid, a.size @ b.size
    mass = products + c.size
    dense = a.size.all() or b.size.all()
    nonzero = (a.size != 0), (b.size != 0)
    count = (
        np.minimum(nonzero[0].sum(2, keepdims=True), nonzero[1].sum(1, keepdims=True))
        if dense else _pairs(*nonzero)
    )  # fmt: skip
    radius = 0 if c.radius is None else c.radius
    if a.radius is not None:
        radius = radius + a.radius @ b.size
    if b.radius is not None:
        radius = radius + np.abs(a.mid) @ b.radius
    # Each product may be rounded, and so may each sum of two nonzero terms.
    roundings = np.where(count > 0, count + (c.size != 0), 0)
    error = roundings * ((u * (1 + 2.0**-20) + 2 * F64.roundoff) * mass + 2 * tiny)
    reach = (mass + np.abs(centre) + radius) / 2
    step = np.maximum((mass if dtype == F64 else reach) * u, tiny)

    def grains(depth: slice) -> Any:
        rows = grain(a.size[:, :, depth]).min(axis=2, keepdims=True, initial=np.inf)
        return rows * grain(b.size[:, depth]).min(axis=1, keepdims=True, initial=np.inf)

    if (grains(slice(4)) >= step).any():  # a few elements rule out most data
        whole = (np.minimum(grains(slice(None)), grain(c.size)) >= step) & (radius == 0)
        error = np.where(whole, 0, error)
    error = error + radius * (1 + 2.0**-40)

    exact = left.exact and right.exact and init.exact and a.radius is b.radius is c.radius is None
    typical = mass
    if not exact:
        x, y, z = (as_f64(v.best) for v in (left, right, init))
        typical = np.abs(x) @ np.abs(y) + np.abs(z)
    is_nan = either(_met(a.nan, b.nan), c.nan)
    free = either(_met(a.wild, b.wild), c.wild, ~(reach + error <= dtype.largest))
    special = np.where(is_nan, np.nan, 0)
    if any(np.any(f.infinite) for f in (a, b, c)):
        total, doubt = _infinities(a, b)
        special = special + total + np.where(c.infinite != 0, c.infinite * np.inf, 0)
        free = free | doubt
    lo, hi = centre - error + special, centre + error + special
    best = np.where(special == 0, centre, special) if exact else x @ y + z
    return bounded(
        dtype, dtype.cast(best), lo, hi,
        nan=either(np.isnan(lo), _met(left.nan, right.nan), init.nan),
        unsigned=(lo < hi) | either(np.signbit(init.best) & (c.size == 0), init.unsigned),
        free=either(free & ~is_nan, _met(left.free, right.free), init.free),
        vague=(hi - lo > typical) & (hi - lo > 8 * roundings * tiny),
    )  # fmt: skip


def _integers(left: Bounded, right: Bounded, init: Bounded, bounds: bool) -> Bounded:
    dtype = init.dtype
    a, b, c = (signed(v.best, v.dtype) for v in (left, right, init))
    most = [max(-int(v.min(initial=0)), int(v.max(initial=0))) for v in (a, b)]
    wide = np.float64 if most[0] * most[1] * a.shape[2] < 2**53 else np.int64
    best = dtype.wrap((a.astype(wide) @ b.astype(wide)).astype(np.int64) + c)
    if not bounds or (left.exact and right.exact and init.exact):
        return Bounded(dtype, best)
    # An operand that is off by one, as after quantising, moves the sum by the other's size.
    (ra, sa), (rb, sb), (rc, _) = (_reach(v) for v in (left, right, init))
    radius = ra @ sb + sa @ rb + rc
    valid = (radius == 0) | (np.abs(as_f64(best)) + radius < min(dtype.limits[1], 2**52))
    room = dtype.cast(np.where(valid, radius, 0))
    lo, hi = (best, best) if dtype.kind == "b" else (best - room, best + room)
    return within(dtype, best, lo, hi, valid).flagged(
        free=either(_met(left.free, right.free), init.free),
        vague=either(_met(left.vague, right.vague), init.vague),
    )


def _reach(value: Bounded) -> tuple[Array, Array]:
    """How far each integer may be from its best value, and from zero."""
    full = value.full()
    best, lo, hi = as_f64(full.best), as_f64(full.lo), as_f64(full.hi)
    return np.maximum(np.maximum(best - lo, hi - best), full.lo != full.hi), np.maximum(-lo, hi)


def contract(
    left: Lazy, right: Lazy, init: Lazy, space: Shape, axes: Shape, bounds: bool
) -> Bounded:
    """init + the sum over `axes` of left * right, where all broadcast to `space`."""
    result = terms.without(space, axes)
    kept = [axis for axis in range(len(space)) if axis not in axes]
    rows = [axis for axis in kept if right.shape[axis] == 1]
    columns = [axis for axis in kept if axis not in rows and left.shape[axis] == 1]
    batch = [axis for axis in kept if axis not in rows + columns]
    order = [*batch, *rows, *columns, *axes]

    def piece(index: Index) -> Bounded:
        shape = terms.extents(space, index)

        def matrices(value: Bounded, first: list[int], second: list[int]) -> Bounded:
            used = batch + first + second
            absent = [axis for axis in range(len(shape)) if axis not in used]
            sizes = [math.prod(shape[axis] for axis in group) for group in (batch, first, second)]
            whole = value.broadcast(terms.without(shape, absent))
            return whole.moved(lambda array: array.transpose(used + absent).reshape(sizes))

        a, b, c = terms.computed([left, right, init], index)
        a, b, c = (
            matrices(a, rows, [*axes]),
            matrices(b, [*axes], columns),
            matrices(c, rows, columns),
        )
        dtype: DType = c.dtype
        if not dtype.is_float:
            found = _integers(a, b, c, bounds)
        elif bounds:
            found = _floats(a.tidied(), b.tidied(), c.tidied())
        else:
            found = Bounded(dtype, dtype.cast(as_f64(a.best) @ as_f64(b.best) + as_f64(c.best)))
        grouped = [1 if axis in axes else shape[axis] for axis in order]
        return found.moved(lambda array: array.reshape(grouped).transpose(np.argsort(order)))

    held = [
        result,
        *(
            tuple(space[a] if a in axes else n for a, n in enumerate(v.shape))
            for v in (left, right)
        ),
    ]

    def halved(index: Index) -> Bounded:
        """Split the largest operand along its longest kept axis until all are small."""
        shape = terms.extents(space, index)
        largest = max((tuple(map(min, own, shape)) for own in held), key=math.prod)
        axis = max(kept, key=largest.__getitem__)
        if math.prod(largest) <= _PIECE or largest[axis] == 1:
            return piece(index).tidied()
        span = range(space[axis])[index[axis]]
        middle = span[len(span) // 2]
        halves = slice(span.start, middle), slice(middle, span.stop)
        return concatenated([halved((*index[:axis], h, *index[axis + 1 :])) for h in halves], axis)

    return halved((slice(None),) * len(space))
