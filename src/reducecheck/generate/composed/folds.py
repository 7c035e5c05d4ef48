"""Steps that reduce whole axes: folds, argmax, scans, softmax and normalisation."""

import math
from collections.abc import Sequence

from reducecheck.core.combiners import Combiner, Rule, Side
from reducecheck.core.dtypes import DTYPES, DType
from reducecheck.generate.composed import layout, pointwise, scalars
from reducecheck.generate.composed.builder import IrBuilder, Size, joined, require, typed, whole
from reducecheck.generate.ssa import SsaTensor

_INITS = (*["identity"] * 28, *["value"] * 4, *["operand", "computed", "broadcast"] * 2, "splat")


def init(b: IrBuilder, sizes: Sequence[Size], combiner: Combiner, dtype: DType) -> SsaTensor:
    """Draw what an accumulation starts from."""
    kind, static = b.pick(_INITS), all(isinstance(size, int) for size in sizes)
    if kind == "operand":
        return b.operand(sizes, dtype, exact=True)
    if kind == "computed":
        source = whole(b.operand(sizes, dtype))
        return b.elementwise([source], sizes, dtype, lambda e: scalars.unary(b, e, dtype))
    if kind == "broadcast" and sizes:
        added = sorted(b.shuffled(range(len(sizes)))[: b.number(1, len(sizes))])
        source_sizes = [size for axis, size in enumerate(sizes) if axis not in added]
        return layout.broadcast_to(b, b.operand(source_sizes, dtype, exact=True), sizes, added)
    if kind == "splat" and static:
        return b.constant(tuple(map(b.extent, sizes)), dtype, splat=True)
    start = dtype.cast(b.pick((3, -2, 1, 0))) if kind == "value" else None
    return b.filled(sizes, scalars.identity(b, combiner, dtype) if start is None else start)


def _axes(b: IrBuilder, x: SsaTensor, most: int = 3) -> tuple[list[int], list[int]]:
    """Draw the axes to reduce, and give them with those that are kept."""
    require(x.rank)
    drawn = b.shuffled(range(x.rank))[: min(most, b.pick((1, 1, 1, 2, 3)))]
    axes = [x.rank - 1] if b.one_in(3) else sorted(drawn)
    b.row_lengths.append(math.prod(b.shape(x)[axis] for axis in axes))
    return axes, [axis for axis in range(x.rank) if axis not in axes]


def _named_fold(b: IrBuilder, x: SsaTensor, axes: list[int], combiner: Combiner) -> SsaTensor:
    start = init(b, x.without(axes).sizes, combiner, x.dtype)
    element, accumulator = b.name("e"), b.name("e")
    arguments = f"({element}: {x.dtype}, {accumulator}: {x.dtype})"
    result = b.named("reduce", [x], start, f"dimensions = {axes} {arguments} {{")
    new = scalars.combined(b, combiner, element, accumulator, x.dtype)
    b.lines += [f"linalg.yield {new} : {x.dtype}", "}"]
    return result


def _fold(b: IrBuilder, x: SsaTensor, kept: list[int], count: int = 1) -> list[SsaTensor]:
    dtype = scalars.accumulator_type(b, x.dtype)
    combiners = [scalars.combiner_for(b, dtype) for _ in range(count)]
    others = [pointwise.beside(b, x, dtype)] if b.one_in(5) else []
    sizes = [x.sizes[axis] for axis in kept]
    outs = [(init(b, sizes, combiner, dtype), kept) for combiner in combiners]

    def body(element: str, *rest: str) -> list[str]:
        element = scalars.converted(b, element, x.dtype, dtype)
        for other in rest[: len(others)]:
            element = scalars.binary(b, element, other, dtype)
        news = []
        for combiner, accumulator in zip(combiners, rest[len(others) :], strict=True):
            own = scalars.unary(b, element, dtype) if b.one_in(4) else element
            news.append(scalars.combined(b, combiner, own, accumulator, dtype))
        return news

    return b.generic([whole(x), *others], outs, x.rank, body)


def fold(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    axes, kept = _axes(b, x)
    if b.one_in(4):
        return _named_fold(b, x, axes, scalars.combiner_for(b, x.dtype))
    *others, last = _fold(b, x, b.shuffled(kept) if b.one_in(6) else kept, 1 + b.one_in(8))
    b.made += others
    return last


def normalise(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    """Fold each row, and combine the result with the row's elements."""
    _, kept = _axes(b, x)
    (row,) = _fold(b, x, kept)
    b.made.append(row)

    def body(element: str, folded: str) -> str:
        element = scalars.converted(b, element, x.dtype, row.dtype)
        return scalars.binary(b, element, folded, row.dtype)

    return b.elementwise([whole(x), (row, kept)], x.sizes, row.dtype, body)


def arg_extreme(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    require(x.dtype.kind != "b")
    axes, kept = _axes(b, x, most=1)
    side, index = b.pick((Side.MAX, Side.MAX, Side.MIN)), DTYPES[b.pick(("i32", "i64"))]
    combiner = Combiner.extreme(Rule.PROPAGATE_NAN if x.dtype.is_float else Rule.SIGNED, side)
    sizes = x.without(axes).sizes
    starts = (scalars.identity(b, combiner, x.dtype), index.cast(0))

    def body(element: str, best: str, at: str) -> list[str]:
        loop = b.define("i", f"linalg.index {axes[0]} : index")
        here = b.define("t", f"arith.index_cast {loop} : index to {index}")
        new = scalars.arith(b, combiner.value, element, best, x.dtype)
        predicate = ("o" if x.dtype.is_float else "s") + ("gt" if side > 0 else "lt")
        wins = scalars.compare(b, element, best, x.dtype, predicate)
        return [new, scalars.select(b, wins, here, at, index)]

    value, position = b.generic(
        [whole(x)], [(b.filled(sizes, s), kept) for s in starts], x.rank, body
    )
    b.made += [value] * b.one_in(2)
    return position


def scan(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    require(x.dtype.kind != "b" and x.rank and max(b.shape(x)) <= 300)
    (axis,), _ = _axes(b, x, most=1)
    combiner = scalars.combiner_for(b, x.dtype)
    start = b.filled(x.without([axis]).sizes, scalars.identity(b, combiner, x.dtype))
    outs = [b.empty(x.sizes, x.dtype), start]
    result, left, right = outs[0].called(b.name("v")), b.name("e"), b.name("e")
    b.read.add(x)
    b.lines += [
        f"{result}, {b.name('last')} = iree_linalg_ext.scan dimension({axis}) inclusive(true)",
        f"ins({typed([x])}) outs({typed(outs)}) {{",
        f"^bb0({left}: {x.dtype}, {right}: {x.dtype}):",
    ]
    new = scalars.combined(b, combiner, right, left, x.dtype)
    b.lines += [f"iree_linalg_ext.yield {new} : {x.dtype}", f"}} -> {joined(v.type for v in outs)}"]
    return result


def softmax(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    require(x.dtype.is_float and x.dtype.name != "f64")
    axes, kept = _axes(b, x, most=1)
    dtype, sizes = x.dtype, x.without(axes).sizes
    if dtype.name != "f16" and b.one_in(2):  # the row kernels try linalg.softmax in every type
        return b.named(f"softmax dimension({axes[0]})", [x], b.empty(x.sizes, dtype))

    def folded(source: SsaTensor, op: str, start: float) -> SsaTensor:
        out = b.filled(sizes, dtype.cast(start)), kept
        return b.generic(
            [whole(source)], [out], x.rank, lambda e, acc: [scalars.arith(b, op, e, acc, dtype)]
        )[0]

    def shifted(element: str, largest: str) -> str:
        return b.define(
            "t", f"math.exp {scalars.arith(b, 'subf', element, largest, dtype)} : {dtype}"
        )

    exp = b.elementwise(
        [whole(x), (folded(x, "maximumf", -math.inf), kept)], x.sizes, dtype, shifted
    )
    ins = [whole(exp), (folded(exp, "addf", 0), kept)]
    return b.elementwise(ins, x.sizes, dtype, lambda e, s: scalars.arith(b, "divf", e, s, dtype))
