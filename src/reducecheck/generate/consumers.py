"""Ops behind a reduction: their types. What they accept is in `oracle/consumers.py`."""

from dataclasses import replace

from reducecheck.core.dtypes import DTYPES, Tensor

CONSUMERS = ("none", "subtract", "cast", "concat", "concat-reversed")
_CAST_TO = {"f32": "f16", "f16": "f32", "bf16": "f32", "f64": "f32", "i64": "i32"}


def consumer_results(name: str, operand: Tensor, results: list[Tensor]) -> list[Tensor] | None:
    """What the function returns, or None if this consumer cannot follow these results."""
    first = results[0]
    if name == "none":
        return results
    if name == "cast":
        casts = [replace(r, dtype=DTYPES[_CAST_TO.get(r.dtype.name, "i64")]) for r in results]
        return None if first.dtype.kind == "b" else casts
    if name == "subtract":
        reduced = len(first.shape) < len(operand.shape) and first.dtype == operand.dtype
        return [operand, *results[1:]] if reduced and first.dtype.kind != "b" else None
    if len(results) < 2 or any(result != first for result in results):
        return None
    outer, *inner = first.shape or (1,)
    return [replace(first, shape=(outer * len(results), *inner))]
