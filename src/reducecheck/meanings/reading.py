"""Reads an op back into a step. This module has what the readers of all front ends share."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, Shape, as_f64, dtype_of
from reducecheck.errors import BadInput
from reducecheck.generate.forms import Form, all_forms
from reducecheck.meanings.source import SourceOp, Unread, given, signless
from reducecheck.steps.base import Consumer, Reduction
from reducecheck.steps.catalogue import FAMILIES

_SCALING = 4  # the further roundings that a factor may cause, wherever it is applied


@dataclass(frozen=True)
class Reading:
    """A step that means what an op does, and the op's operands as that step takes them."""

    step: Reduction
    arguments: Sequence[Array]
    shape: Shape | None = None  # what the first result is reshaped to
    order: Shape | None = None  # and how it is then transposed
    first: int = 0  # the step's results before this one are not the op's
    then: Consumer | None = None


@cache
def _form(frontend: str, callee: str, op: str | None) -> Form:
    forms = (f for f in all_forms([frontend]) if f.callee == callee and op in (None, f.op))
    return next(forms)


def step_for(
    op: SourceOp, x: Array, callee: str = "", name: str | None = None, unchecked: bool = False,
    **values: Any,
) -> Reduction:  # fmt: skip
    """Make the step of a form, under the rules that its table states for the front end.

    `x` gives the type. `name` chooses among forms of several ops that have one callee. With
    `unchecked`, the operands were converted, so that what the form needs of them does not apply.
    """
    form, dtype = _form(op.frontend, callee or op.callee, name), dtype_of(signless(x))
    kinds = {DTYPES[own].kind for own in form.choices["dtype"]}
    kinds |= {"b"} if "i" in kinds and form.choices["combiner"][0] in ("max", "min") else set()
    given(dtype.name in DTYPES and dtype.kind in kinds, f"its meaning is not known for {dtype}")
    own: dict[str, Any] = {"dtype": dtype.name, "unsigned": "all" if x.dtype.kind == "u" else "no"}
    own |= {"dyn": "no", "constant": False, "implicit": False}
    family, rules = FAMILIES[form.family], {**form.rules, "opset": op.opset, **own, **values}
    step = family(
        form.op, op.frontend, form.callee, form.template, f"linalg/{form.family}", **rules
    )
    try:
        _ = step.blueprint
        for need in () if unchecked else form.needs:
            given(family.needs[need](step), f"its meaning is known only with {need}")
    except BadInput as error:
        raise Unread(str(error)) from None
    return step


def along(
    op: SourceOp, x: Array, axes: Iterable[int] | None, *others: Array | None, **values: Any
) -> Reading:
    """Read an op that works along whole axes. None stands for all of them."""
    axes = tuple(range(x.ndim) if axes is None else map(int, axes))
    given(axes and x.ndim, "it reduces no axis")
    step = step_for(op, x, shape=x.shape, axes=axes, **values)
    return Reading(step, [x, *(other for other in others if other is not None)])


def normalisation(
    op: SourceOp, x: Array, axes: Iterable[int], scale: Array | None, bias: Array | None,
    epsilon: float, **values: Any,
) -> Reading:  # fmt: skip
    if scale is None and bias is not None:
        scale = np.ones_like(bias)
    affine = "no" if scale is None else "scale" if bias is None else "both"
    reading = along(op, x, axes, affine=affine, eps=repr(float(epsilon)), **values)
    wanted = reading.step.blueprint.inputs[1:]
    return replace(reading, arguments=[x, *map(_spread, (scale, bias), wanted)])


def _spread(values: Any, wanted: Any) -> Array:
    """Broadcast a scale or a bias, unless it differs along an axis that the step's does not."""
    shape = wanted.value.shape
    tail = values.shape[max(0, values.ndim - len(shape)) :]
    given(math.prod(tail) == values.size, "its scale or bias differs from row to row")
    return np.broadcast_to(values.reshape(tail), shape)


def padding(before: Iterable[int], after: Iterable[int]) -> str:
    return "x".join(f"{low}_{high}" for low, high in zip(before, after, strict=True))


def windowed(op: SourceOp, x: Array, *others: Array | None, **values: Any) -> Reading:
    """Read a pool or a convolution. `x` is channels first, unless `layout` says otherwise."""
    given(x.ndim > 2, "it has no batch")
    last = values.get("layout", "").startswith("nsc")
    shape = (x.shape[0], x.shape[-1], *x.shape[1:-1]) if last else x.shape
    lists = {n: tuple(map(int, v)) for n, v in values.items() if isinstance(v, list | tuple)}
    step = step_for(op, x, shape=shape, **{**values, **lists})
    return Reading(step, [x, *(other for other in others if other is not None)])


def convolution(
    op: SourceOp, x: Array, w: Array, bias: Array | None, groups: int,
    extra: Sequence[int] | None = None, **values: Any,
) -> Reading:  # fmt: skip
    """Read a convolution whose channels come first. With `extra`, it is transposed."""
    own: dict[str, Any] = {"layout": "ncs_fcs_nfs", "filters": len(w) // groups, "method": ""}
    if extra is not None:
        given(len(set(extra)) < 2, "its output padding differs from axis to axis")
        own = {"layout": "ncs_cfs_nfs", "filters": w.shape[1], "method": "transposed"}
        own["extra"] = max(extra, default=0)
    own |= {"window": w.shape[2:], "groups": groups, "bias": bias is not None}
    return windowed(op, x, w, bias, **own, **values)


def product(
    op: SourceOp, x: Array, w: Array, bias: Array | None = None, alpha: float = 1, beta: float = 1,
    **values: Any,
) -> Reading:  # fmt: skip
    """Read `alpha * x @ w + beta * bias`, with numpy's rules for vectors and for broadcasting."""
    given(x.ndim and w.ndim and x.size and w.size, "it has a scalar or an empty operand")
    left, right = x[None] if x.ndim == 1 else x, w[:, None] if w.ndim == 1 else w
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    shape = (*batch, *x.shape[-2:-1], *w.shape[-1:] * (w.ndim > 1))
    if right.ndim == 2:  # the weights of a layer are not copied for each sequence
        left, batch = left.reshape(-1, left.shape[-1]), ()
    left, right = (
        np.broadcast_to(own, (*batch, *own.shape[-2:])).reshape(-1, *own.shape[-2:])
        for own in (left, right)
    )
    count, rows, depth = left.shape
    arguments = [_scaled(left, alpha), right]
    if bias is not None and beta:
        start = np.broadcast_to(_scaled(bias, beta), shape)
        arguments.append(start.reshape(count, rows, -1))
    own = {"layout": "bmk_bkn_bmn", "batch": count, "bias": False, "method": "", "wide": False}
    own |= {"init": "carried" if len(arguments) > 2 else "identity"}
    own |= {"roundings": _SCALING} if (alpha, beta) != (1, 1) else {}
    step = step_for(op, x, shape=(rows, depth, right.shape[-1]), **{**own, **values})
    return Reading(step, arguments, shape)


def _scaled(values: Array, factor: float) -> Array:
    return values if factor == 1 else (as_f64(values) * factor).astype(values.dtype)


def contraction(
    op: SourceOp, x: Array, w: Array, xs: str, ws: str, ys: str, **values: Any
) -> Reading:
    """Read a product whose axes have these letters, as in an einsum."""
    sizes = dict(zip(xs + ws, x.shape + w.shape, strict=True))
    plain = all(len(set(own)) == len(own) for own in (xs, ws)) and set(xs) ^ set(ws) <= set(ys)
    fits = x.shape == tuple(sizes[letter] for letter in xs)
    given(plain and fits, "it takes a diagonal, broadcasts, or sums one operand alone")
    batch, summed = ([c for c in xs if c in ws and (c in ys) == kept] for kept in (True, False))
    rows, columns = [c for c in xs if c not in ws], [c for c in ws if c not in xs]

    def grouped(values: Array, letters: str, *groups: list[str]) -> Array:
        moved = values.transpose([letters.index(c) for group in groups for c in group])
        return moved.reshape([math.prod(sizes[c] for c in group) for group in groups])

    left, right = grouped(x, xs, batch, rows, summed), grouped(w, ws, batch, summed, columns)
    made = [*batch, *rows, *columns]
    shape, order = tuple(sizes[c] for c in made), tuple(map(made.index, ys))
    return replace(product(op, left, right, **values), shape=shape, order=order)


def einsum(op: SourceOp, equation: str, operands: Sequence[Array]) -> Reading:
    inputs, arrow, ys = equation.replace(" ", "").partition("->")
    given(len(operands) == 2 and "." not in inputs, "only two operands without `...` are read")
    xs, ws = inputs.split(",")
    ys = ys if arrow else "".join(sorted(set(xs) ^ set(ws)))
    return contraction(op, operands[0], operands[1], xs, ws, ys)


def attention(
    op: SourceOp, query: Array, key: Array, value: Array, mask: Array | None, causal: bool,
    scale: float | None,
) -> Reading:  # fmt: skip
    given(query.ndim == 4 and len(query) == len(key), "only four dimensions are read")
    given(mask is None or not causal, "it has two masks")
    (batch, heads, queries, depth), keys = query.shape, key.shape[2]
    kind = (
        "causal" if causal else "no" if mask is None else "bool" if mask.dtype == bool else "float"
    )
    step = step_for(
        op, query, shape=(heads, queries, keys, depth), batch=batch, groups=heads // key.shape[1],
        mask=kind, layout="bhmn", width=value.shape[-1],
    )  # fmt: skip
    scaled = query if scale is None else _scaled(query, scale * math.sqrt(depth))
    masks = [] if mask is None else [np.broadcast_to(mask, (batch, heads, queries, keys))]
    return Reading(step, [key, scaled, value, *masks])


def cross_entropy(
    op: SourceOp, x: Array, target: Array, weight: Array | None, ignored: int | None, **values: Any
) -> Reading:
    soft, classes = dtype_of(target).is_float, x.shape[min(1, x.ndim - 1)]
    legal = soft or (((target >= 0) & (target < classes)) | (target == ignored)).all()
    given(legal, "a label is out of range")
    return along(
        op, x, [min(1, x.ndim - 1)], target, weight, weighted=weight is not None,
        ignore="no" if ignored is None or soft else str(ignored), soft=soft,
        narrow=target.dtype == np.int32, **values,
    )  # fmt: skip


def scatter(
    op: SourceOp, start: Array, index: Array, x: Array, axis: int, **values: Any
) -> Reading:
    """Read a scatter along one axis."""
    axis %= x.ndim
    others = [
        (a, b) for at, (a, b) in enumerate(zip(start.shape, x.shape, strict=False)) if at != axis
    ]
    given(start.ndim == x.ndim and all(a == b for a, b in others), "its updates are smaller")
    segments, outside = start.shape[axis], values.get("outside", "no")
    lowest = -segments if outside == "wrap" else 0
    legal = outside == "drop" or ((index >= lowest) & (index < segments)).all()
    given(legal and index.dtype in (np.int32, np.int64), "an index is out of range")
    narrow = index.dtype == np.int32
    return along(op, x, [axis], index, start, segments=segments, narrow=narrow, **values)
