"""Reads StableHLO's reductions back into steps. A region is recognised if exporters write it."""

import re
from collections.abc import Callable
from dataclasses import replace
from string import ascii_letters
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, dtype_of
from reducecheck.meanings import reading as read
from reducecheck.meanings.reading import Reading
from reducecheck.meanings.source import SourceOp, Unread, given, signless
from reducecheck.steps.base.literals import identity

_COMBINERS = {
    "maximum": "max", "minimum": "min", "add": "sum", "multiply": "prod", "and": "and", "or": "or",
    "xor": "xor",
}  # fmt: skip
# The region of JAX's argmax, as `_outline` spells it. In an argmin, LT stands for GT.
_ARGMAX = (
    "GT 0 2, NE 0 0, or 4 5, EQ 0 2, LT 1 3, and 7 8, or 6 9, select 6 0 2, select 10 1 3, "
    "return 11 12"
)
_ODD_REGION = "its region is not one that exporters write"


def _outline(op: SourceOp) -> str:
    """Spell the first region: each op's name or direction, and the numbers of its operands."""
    block = op.operation.body
    values = [*block.arguments, *(value for inner in block.operations for value in inner.results)]
    numbers = {value.name: str(at) for at, value in enumerate(values)}
    lines = []
    for inner in block.operations:
        given("TOTALORDER" not in str(inner.attribute("compare_type")), _ODD_REGION)
        direction = re.search(r"\b[A-Z]{2}\b", str(inner.attribute("comparison_direction")))
        word = direction[0] if direction else inner.name.partition(".")[2]
        lines.append(" ".join([word, *(numbers.get(v.name, "?") for v in inner.operands)]))
    return ", ".join(lines)


def _combiner(op: SourceOp) -> str:
    found = re.fullmatch(r"(\w+) (?:0 1|1 0), return 2", _outline(op))
    if not found or found[1] not in _COMBINERS:
        raise Unread(_ODD_REGION)
    return _COMBINERS[found[1]]


def _from_init(reading: Reading, init: Array) -> Reading:
    """An init may be used any number of times, so one that is no identity must not mind that."""
    step, result = reading.step, reading.step.blueprint.results[0]
    if signless(init) == dtype_of(signless(init)).cast(identity(step.combiner, result)):
        return reading
    given(step.combiner in ("max", "min", "and", "or"), "its init is not the identity")
    start = np.broadcast_to(init, result.shape)
    return Reading(replace(step, init="carried"), [*reading.arguments, start])


def _counts_along(positions: Array, axis: int) -> bool:
    return bool((np.moveaxis(positions, axis, -1) == np.arange(positions.shape[axis])).all())


def _reduce(op: SourceOp) -> Reading:
    x, axes = op.operands[0], op.get("dimensions")
    if len(op.operands) == 2:
        return _from_init(read.along(op, x, axes, name=_combiner(op)), op.operands[1])
    name = {_ARGMAX: "argmax", _ARGMAX.replace("GT", "LT"): "argmin"}.get(_outline(op))
    given(name and len(axes) == 1 and _counts_along(op.operands[1], axes[0]), _ODD_REGION)
    found = read.along(op, x, axes, name=name, statistics=True, narrow=op.operands[1].itemsize < 8)
    given(_from_init(found, op.operands[2]) is found and op.operands[3] == 0, "its inits are odd")
    return found


def _reduce_window(op: SourceOp) -> Reading:
    """Axes along which nothing slides are merged into one batch."""
    given(len(op.operands) == 2, "it has several operands")
    (x, init), combiner = op.operands, _combiner(op)
    names = ("window_dimensions", "window_strides", "window_dilations", "base_dilations")
    lists = [op.get(name) or (1,) * x.ndim for name in names]
    pads = op.get("padding") or [[0, 0]] * x.ndim
    slid = [a for a in range(x.ndim) if any(pads[a]) or any(own[a] != 1 for own in lists)]
    given(slid, "nothing slides")
    order = [*(axis for axis in range(x.ndim) if axis not in slid), *slid]
    moved = x.transpose(order)
    window, stride, dilation, spread = ([own[axis] for axis in slid] for own in lists)
    found = read.windowed(
        op, moved.reshape(-1, 1, *moved.shape[-len(slid) :]), layout="ncs", window=window,
        callee="maximum" if combiner in ("max", "min") else "add", combiner=combiner, stride=stride,
        dilation=dilation, spread=spread, pad=read.padding(*np.array(pads)[slid].T),
    )  # fmt: skip
    shape = (*moved.shape[: -len(slid)], *found.step.blueprint.results[0].shape[2:])
    return replace(_from_init(found, init), shape=shape, order=tuple(np.argsort(order).tolist()))


def _numbers(op: SourceOp, attribute: str) -> dict[str, list[int]]:
    """Read the lists of an attribute such as #stablehlo.dot<lhs_batching_dimensions = [0]>."""
    found = re.findall(r"(\w+) = (\[[^\]]*\]|\d+)", op.text(attribute))
    return {name: list(map(int, re.findall(r"\d+", listed))) for name, listed in found}


def _dot(op: SourceOp) -> Reading:
    x, w = map(op.widened, op.operands)
    return read.product(op, x, w)


def _dot_general(op: SourceOp) -> Reading:
    given(not op.text("algorithm"), "it names an algorithm")
    (x, w), numbers = map(op.widened, op.operands), _numbers(op, "dot_dimension_numbers")
    xs, ws = list(ascii_letters[: x.ndim]), list(ascii_letters[26 : 26 + w.ndim])
    for kind in ("batching", "contracting"):
        pairs = (numbers.get(f"{side}_{kind}_dimensions", []) for side in ("lhs", "rhs"))
        for left, right in zip(*pairs, strict=True):
            ws[right] = xs[left]
    batch = [xs[axis] for axis in numbers.get("lhs_batching_dimensions", [])]
    ys = [*batch, *(c for c in xs if c not in ws), *(c for c in ws if c not in xs)]
    return read.contraction(op, x, w, *map("".join, (xs, ws, ys)), unsigned="no")


def _convolution(op: SourceOp) -> Reading:
    given(op.get("batch_group_count") == 1, "its batch is in groups")
    xs, ws, ys = (own.split(", ") for own in re.findall(r"\[(.*?)\]", op.text("dimension_numbers")))
    spatial = [str(axis) for axis in range(len(xs) - 2)]
    given(spatial, "nothing slides")
    x = op.widened(op.operands[0]).transpose([xs.index(c) for c in ("b", "f", *spatial)])
    w = op.widened(op.operands[1]).transpose([ws.index(c) for c in ("o", "i", *spatial)])
    flipped = tuple(2 + axis for axis, on in enumerate(op.get("window_reversal", ())) if on)
    lists: dict[str, Any] = {
        name: op.get(attribute) or (1,)
        for name, attribute in (
            ("stride", "window_strides"), ("dilation", "rhs_dilation"), ("spread", "lhs_dilation"),
        )
    }  # fmt: skip
    pad = read.padding(*np.array(op.get("padding") or [[0, 0]]).T)
    groups = op.get("feature_group_count")
    found = read.convolution(
        op, x, np.flip(w, flipped), None, groups, pad=pad, unsigned="no", **lists
    )
    return replace(found, order=tuple(["b", "f", *spatial].index(c) for c in ys))


def _sort(op: SourceOp) -> Reading:
    x, axis, count = op.operands[0], op.get("dimension", -1), len(op.operands)
    found = re.fullmatch(rf"(LT|GT) 0 1, return {2 * count}", _outline(op))
    counted = count == 1 or (count == 2 and _counts_along(op.operands[1], axis))
    if not found or not counted:
        raise Unread(_ODD_REGION)
    ties, narrow = "first" if op.get("is_stable") else "open", op.operands[-1].itemsize < 8
    return read.along(op, x, [axis], smallest=found[1] == "LT", ties=ties, narrow=narrow)


def _top_k(op: SourceOp) -> Reading:
    given(op.get("k"), "it gives nothing")
    return read.along(op, op.operands[0], [op.operands[0].ndim - 1], k=op.get("k"))


def _batch_norm(op: SourceOp) -> Reading:
    (x, scale, bias), axis = op.operands, op.get("feature_index")
    x = np.moveaxis(x, axis, 1)
    found = read.normalisation(op, x, [0, *range(2, x.ndim)], scale, bias, op.get("epsilon"))
    return replace(found, order=tuple(np.insert(np.delete(np.arange(x.ndim), 1), axis, 1).tolist()))


def _scatter(op: SourceOp) -> Reading:
    """Read a scatter along one axis, with batching dimensions that lie where the operand's do."""
    given(len(op.operands) == 3, "it has several operands")
    (start, index, x), numbers = op.operands, _numbers(op, "scatter_dimension_numbers")
    axes, batching = numbers["scatter_dims_to_operand_dims"], numbers.get("input_batching_dims", [])
    indexed = sorted([*axes, *batching])
    window = [axis for axis in range(x.ndim) if axis not in indexed]
    plain = len(axes) == 1 and numbers.get("inserted_window_dims") == axes
    plain &= numbers.get("update_window_dims", []) == window
    plain &= numbers.get("scatter_indices_batching_dims", []) == list(map(indexed.index, batching))
    given(plain and index.size == np.prod([x.shape[a] for a in indexed]), "its dimensions are odd")
    sizes = [n if axis in indexed else 1 for axis, n in enumerate(x.shape)]
    index = np.broadcast_to(index.reshape(sizes), x.shape)
    return read.scatter(
        op, start, index, x, axes[0], method="elements", outside="drop", combiner=_combiner(op)
    )


READERS: dict[str, Callable[[SourceOp], Reading]] = {
    "stablehlo.reduce": _reduce,
    "stablehlo.reduce_window": _reduce_window,
    "stablehlo.dot": _dot,
    "stablehlo.dot_general": _dot_general,
    "stablehlo.convolution": _convolution,
    "stablehlo.sort": _sort,
    "stablehlo.batch_norm_training": _batch_norm,
    "stablehlo.scatter": _scatter,
    "chlo.top_k": _top_k,
}
# Reductions that have no reader. Sweeps cover some of them: see docs/coverage.md.
UNREAD = [
    f"stablehlo.{name}"
    for name in (
        "batch_norm_grad", "cholesky", "dynamic_conv", "einsum", "fft", "select_and_scatter",
        "triangular_solve",
    )
]  # fmt: skip
