"""Shape rules of matmul and attention."""

import math

from reducecheck.generate.operators.attributes import Attributes
from reducecheck.generate.operators.tensors import (
    Blueprint,
    Data,
    Dynamic,
    Input,
    accumulator,
    init_inputs,
    require,
    signed_as,
    tensor,
)

# Beside b, m, k and n, a layout may have: a second batch, a batch of 1 that is broadcast, a second
# contracted dimension, and the inner tiles of mmt4d.
_FIXED = {"a": 2, "u": 1, "j": 3, "x": 8, "y": 8, "z": 2}


def _dynamic(a: Attributes, sizes: dict[str, int], batch: str, rest: str) -> dict[str, int]:
    loops = {"no": "", "batch": batch, "all": batch + rest}[a.dyn]
    return {loop: Dynamic(n, loop) if loop in loops else n for loop, n in sizes.items()}


def matmul(a: Attributes) -> Blueprint:
    """The shape is m x k x n. A layout such as `mk_kn_mn` says which of them each tensor has."""
    require(len(a.shape) == 3, "its shape is M x K x N")
    require(all(a.shape) and a.batch, "extents start from 1")
    xs, ws, ys = a.layout.split("_")
    require("b" in a.layout or a.batch == 1, f"the layout {a.layout} has no batch")
    sizes = {**_FIXED, "b": a.batch, **dict(zip("mkn", a.shape, strict=True))}
    sizes = _dynamic(a, sizes, "b" if "b" in xs else "m", "mkn")
    x, w = tensor("%x", xs, sizes, a.element), tensor("%w", ws, sizes, a.element)
    y = tensor("%y", ys, sizes, accumulator(a))
    summed = tuple(axis for axis, loop in enumerate(xs) if loop not in ys)
    last = range(y.rank)[-1:]
    inputs = [
        Input(signed_as(a, x), Data.PATTERN, summed, a.pre),
        Input(signed_as(a, w, "second"), Data.WEIGHTS, (), a.pre2, a.constant),
        *init_inputs(a, y, last if y.rank > 1 else ()),
        *[Input(y.only(last).called("%bias"), constant=a.constant)] * a.bias,
    ]
    extent = math.prod(x.shape[axis] for axis in summed)
    return Blueprint(inputs, [y.called("%r")], extent, y.size * extent, {"y": y})


def attention(a: Attributes) -> Blueprint:
    """The shape is heads x queries x keys x depth. With groups, heads share keys and values."""
    require(len(a.shape) == 4, "its shape is heads x queries x keys x depth")
    require(all(a.shape) and a.batch and a.groups, "extents start from 1")
    require(a.shape[0] % a.groups == 0, "the groups do not divide the heads")
    sizes = {"b": a.batch, "u": 1, **dict(zip("hmnd", a.shape, strict=True))}
    sizes = _dynamic(a, sizes | {"e": a.shape[3] + 3 * (a.method == "uneven")}, "b", "mn")
    shared = sizes | {"h": a.shape[0] // a.groups}
    inputs = [
        Input(tensor("%key", "bhnd", shared, a.element), Data.PATTERN, (2,), a.pre2),
        Input(tensor("%query", "bhmd", sizes, a.element), Data.ONE_HOT, (), a.pre),
        Input(tensor("%value", "bhne", shared, a.element)),
    ]
    if a.mask in ("bool", "float"):
        mask = tensor("%mask", a.layout, sizes, a.element)
        inputs.append(Input(mask.of("i1") if a.mask == "bool" else mask, Data.MASK))
    scores = tensor("%scores", "bhmn", sizes, a.element)
    facts = {"scores": scores, "factor": 0.375 if a.scaled else a.shape[3] ** -0.5}
    result = tensor("%r", "bhme", sizes, a.element)
    return Blueprint(inputs, [result], sizes["n"], scores.size * sizes["e"], facts)
