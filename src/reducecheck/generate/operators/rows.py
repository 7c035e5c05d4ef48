"""Shape rules of the ops that work along whole axes."""

import math
from dataclasses import replace

from reducecheck.core.dtypes import Shape
from reducecheck.generate.operators.attributes import Attributes
from reducecheck.generate.operators.tensors import (
    Blueprint,
    Data,
    Dynamic,
    Indexed,
    Input,
    accumulator,
    init_inputs,
    require,
    signed_as,
)
from reducecheck.generate.parameters import resolve_axes


def _operand(a: Attributes, empty: bool = False) -> tuple[Indexed, Shape, int]:
    """Give the operand, its reduced axes in order, and the length of a row."""
    axes = resolve_axes(a.shape, a.axes)
    extent = math.prod(a.shape[axis] for axis in axes)
    require(extent or empty, "it has no value on an empty axis; valid: extents from 1")
    shape = tuple(
        Dynamic(n, f"d{axis}") if a.dyn == "all" or (a.dyn == "batch" and not axis) else n
        for axis, n in enumerate(a.shape)
    )
    x = Indexed("%x", shape, a.element, tuple(f"d{axis}" for axis in range(len(shape))))
    return signed_as(a, x), axes, extent


def _along_rows(a: Attributes, results: list[Indexed], *more: Input, **facts: object) -> Blueprint:
    x, axes, extent = _operand(a, empty=True)
    inputs = [Input(x, Data.PATTERN, axes, a.pre), *more]
    return Blueprint(inputs, results, extent, x.size, {"axes": axes, "extent": extent, **facts})


def fold(a: Attributes) -> Blueprint:
    x, axes, _ = _operand(a, empty=True)
    result = x.without(axes, a.keep).called("%r")
    if accumulator(a) != a.element:
        result = result.of(accumulator(a))
    return _along_rows(a, [result, *[result.called("%r1")] * a.statistics])


def moment(a: Attributes) -> Blueprint:
    """Mean, variance and logsumexp, which have no value on an empty row."""
    _, _, extent = _operand(a)
    require(extent > a.correction, "the correction leaves nothing to divide by")
    return fold(a)


def arg(a: Attributes) -> Blueprint:
    x, axes, _ = _operand(a)
    extreme = x.without(axes, a.keep).called("%r")
    index = extreme.of("i32" if a.narrow else "i64").called("%r1")
    steps = [math.prod(a.shape[later] for later in axes if later > axis) for axis in axes]
    return _along_rows(a, [extreme, index] if a.statistics else [index], steps=steps)


def softmax(a: Attributes) -> Blueprint:
    x, _, _ = _operand(a)
    return _along_rows(a, [x.of(accumulator(a)).called("%r")])


def normalise(a: Attributes) -> Blueprint:
    """Scale and bias run along the reduced axes or, with the method `channel`, along axis 1."""
    x, axes, _ = _operand(a)
    by_channel = a.method == "channel"
    require(not by_channel or x.rank > 2, "it needs a batch, channels and a further axis")
    along = x.only([1] if by_channel else axes)
    names = {"no": [], "scale": ["%scale"], "both": ["%scale", "%bias"]}[a.affine]
    affine = [Input(along.called(name), constant=a.constant) for name in names]
    grouped = None
    if a.groups > 1:
        require(a.shape[1] % a.groups == 0, "the groups do not divide the channels")
        shape = (a.shape[0], a.groups, a.shape[1] // a.groups, *a.shape[2:])
        grouped = Indexed("%grouped", shape, x.dtype, ("d0", "g", *x.index[1:]))
    return _along_rows(a, [x.called("%r")], *affine, grouped=grouped)


def scan(a: Attributes) -> Blueprint:
    x, axes, extent = _operand(a)
    result = (x if accumulator(a) == a.element else x.of(accumulator(a))).called("%r")
    carry = result.without(axes).called("%carry")
    inits = init_inputs(a, carry, range(carry.rank)[-1:] if carry.rank > 1 else ())
    return replace(_along_rows(a, [result], *inits, carry=carry), work=x.size * extent)


def topk(a: Attributes) -> Blueprint:
    x, axes, extent = _operand(a)
    require(a.k <= extent, f"k is {a.k}, and the row has only {extent} elements")
    loop = x.index[axes[0]]
    values = (x.resized({loop: a.k}) if a.k else x).renamed(loop, "place").called("%r")
    index = values.of("i32" if a.narrow else "i64").called("%r1")
    return replace(_along_rows(a, [values, index], count=a.k or extent), work=x.size * extent)
