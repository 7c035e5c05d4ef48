"""Attention as IREE tiles it: with a running maximum and a running sum beside the result."""

from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, as_f64, dtype_of
from reducecheck.errors import CannotCheck
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.lowered.machine import ConcreteRun, lowered
from reducecheck.oracle.interpreter.lowered.reductions import spread


@lowered("iree_linalg_ext.online_attention", attributes=["indexing_maps", "decomposition_config"])
def online_attention(_run: ConcreteRun, op: Operation, *operands: Array) -> list[Any]:
    if not op.results or any(len(block.operations) > 1 for r in op.regions for block in r.blocks):
        raise CannotCheck("it works on buffers, or changes its scores")
    maps = op.get("indexing_maps")
    laid_out = (spread(v, own.picked, own.dims) for v, own in zip(operands, maps, strict=True))
    query, key, value, scale, *masks, start, top, total = laid_out
    depth, keys = (tuple(maps[at].used - maps[-3].used) for at in (0, 2))
    scores = (as_f64(query) * as_f64(scale) * as_f64(key)).sum(depth, keepdims=True)
    for mask in masks:
        floating = dtype_of(mask).is_float
        scores = scores + (as_f64(mask) if floating else np.where(mask & 1, 0, -np.inf))
    # The running maximum is of the scores in base 2, unless the op says otherwise.
    unit = np.log(2) if op.get("decomposition_config", {}).get("use_exp2", True) else 1
    new_top = np.maximum(as_f64(top), scores.max(keys, keepdims=True) / unit)
    weights, kept = np.exp(scores - new_top * unit), np.exp((as_f64(top) - new_top) * unit)
    results = (
        as_f64(start) * kept + (weights * as_f64(value)).sum(keys, keepdims=True),
        new_top,
        as_f64(total) * kept + weights.sum(keys, keepdims=True),
    )
    return [
        dtype_of(old).cast(np.einsum(new, range(own.dims), own.picked))
        for new, old, own in zip(results, operands[-3:], maps[-3:], strict=True)
    ]
