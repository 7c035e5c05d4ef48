"""Fused attention: softmax(query @ key * scale + mask) @ value.

The op does not say how it is computed. The bounds allow for IREE's way too, which scales the
query first, works in base 2, and divides by a running sum at the end.
"""

import math
from collections.abc import Sequence

import numpy as np

from reducecheck.core.dtypes import DTYPES, DType, Shape
from reducecheck.ir.affine import AffineMap
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter import loops, terms
from reducecheck.oracle.interpreter.contraction import contract
from reducecheck.oracle.interpreter.machine import Execution, Mode
from reducecheck.oracle.interpreter.ops.linalg import folded, softmax_of
from reducecheck.oracle.interpreter.registry import op
from reducecheck.oracle.interpreter.rounding import inheriting, rounded, span_of
from reducecheck.oracle.interpreter.terms import Lazy, forced
from reducecheck.oracle.interpreter.values import Bounded

_F32 = DTYPES["f32"]
_LOG2_E = 1.45  # rounded up
_RESCALING = 8  # roundings that one step of a running softmax adds to the weights before it


def _roughly(
    run: Execution, value: Lazy, dtype: DType, relative: float, absolute: float = 0
) -> Bounded:
    """Convert a value to `dtype`, and widen its bounds by these errors."""
    v = forced(value)
    best = dtype.cast(v.best.astype(np.float64))
    if not run.bounds:
        return Bounded(dtype, best)
    span = span_of(v)
    found = inheriting(rounded(dtype, best, span.widened(relative, absolute)), [v])
    return found.flagged(free=np.isfinite(span.size) & (span.size * _LOG2_E > dtype.largest))


def attention_maps(op: Operation, ranks: Sequence[int]) -> list[AffineMap]:
    """One map for each operand. An op that states none has batch axes, and then its matrices."""
    if stated := op.get("indexing_maps"):
        return list(stated)
    batch = list(range(ranks[0] - 2))
    m, d, k, n = range(len(batch), len(batch) + 4)
    value = [n, k] if op.get("transpose_v") else [k, n]
    extras = ([*batch, m, k] if rank else [] for rank in ranks[3:-1])
    used = [[*batch, m, d], [*batch, k, d], [*batch, *value], *extras, [*batch, m, n]]
    return [AffineMap.of(len(batch) + 4, axes) for axes in used]


def _products(
    run: Execution, left: Bounded, right: Bounded, dtype: DType, space: Shape, axes: Shape
) -> Bounded:
    zero = Bounded(dtype, np.zeros((1,) * len(space), dtype.numpy))
    joint = terms.joint_shape([left, right])
    shape = tuple(space[axis] if axis in axes else n for axis, n in enumerate(joint))
    found = contract(left, right, zero, shape, axes, run.bounds)
    return (
        found if run.bounds else forced(run.folded("arith.addf", found, (left, right), shape, axes))
    )


@op(
    "iree_linalg_ext.attention",
    "tm_tensor.attention",
    attributes=["indexing_maps", "scale", "transpose_v", "decomposition_config"],
)
def attention(run: Execution, op: Operation, *operands: Bounded) -> Lazy:
    """A row that is masked out altogether may give anything."""
    maps = attention_maps(op, [len(v.shape) - 1 for v in operands])
    extents, out = loops.extents_of(maps, operands), operands[-1]
    space, narrow = (1, *extents), operands[0].dtype
    query, key, value, *extras, _ = (
        forced(loops.read(v, m, extents)) for v, m in zip(operands, maps, strict=True)
    )
    depth = tuple(d + 1 for d in sorted(maps[0].used - maps[-1].used))
    keys = tuple(d + 1 for d in sorted(maps[2].used - maps[-1].used))
    wide = DTYPES["f64"] if run.mode is Mode.WIDE or narrow.width == 64 else _F32
    if extras and len(operands[3].shape) == 1:
        scale = extras.pop(0)
    else:
        factor = op.get("scale", 1 / math.sqrt(math.prod(space[axis] for axis in depth) or 1))
        scale = Bounded(wide, wide.cast([factor]))
    if 0 in extents:
        return out.flagged(free=True)

    unit = _F32.roundoff  # IREE holds the scores in f32, whatever the type
    scaled = run.apply("arith.mulf", wide, *(_roughly(run, v, wide, 0) for v in (query, scale)))
    slack = 3 * max(narrow.roundoff, scale.dtype.roundoff, unit)
    scaled = _roughly(run, scaled, wide, slack, narrow.subnormal_step)
    scores: Lazy = _products(run, scaled, key, wide, space, depth)
    if op.regions and op.regions[0].blocks:
        with run.inside(extents):
            (scores,) = run.region(op.regions[0], [scores])
    for mask in extras:
        if not mask.dtype.is_float:
            added = (Bounded(wide, wide.cast([number])) for number in (0, -np.inf))
            mask = forced(
                run.apply(
                    "arith.select", wide, run.apply("arith.trunci", DTYPES["i1"], mask), *added
                )
            )
        scores = run.apply("arith.addf", wide, scores, _roughly(run, mask, wide, 2 * unit))
    scores = _roughly(run, scores, wide, 2 * unit)
    scores = scores.broadcast(
        tuple(space[a] if a in keys else n for a, n in enumerate(scores.shape))
    )

    count = math.prod(space[axis] for axis in keys)
    slack = 2 * max(value.dtype.roundoff, unit) + count * _RESCALING * unit
    weights = _roughly(
        run, softmax_of(run, scores, keys), out.dtype, slack, value.dtype.subnormal_step
    )
    found = _products(run, weights, value, out.dtype, space, keys)
    if run.bounds:
        top = forced(folded(run, "arith.maximumf", scores, keys, -np.inf)).full()
        found = found.flagged(free=top.lo == -np.inf)
    return loops.written(found, out, maps[-1], extents)
