"""The `linalg` dialect, on tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Shape
from reducecheck.errors import CannotCheck
from reducecheck.ir.affine import AffineMap
from reducecheck.ir.constants import array_of
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.loops import position, structured
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.ops.named import NAMED, maps_of
from reducecheck.oracle.interpreter.ops.tensor import EVERY, box, reshaped
from reducecheck.oracle.interpreter.reductions import Reduction
from reducecheck.oracle.interpreter.registry import lazy, op
from reducecheck.oracle.interpreter.terms import Lazy, Term, forced
from reducecheck.oracle.interpreter.values import Bounded, inserted, uninitialised

_ELEMENTWISE = (
    "fill", "copy", "map", "elemwise_unary", "elemwise_binary", "abs", "add", "ceil", "div",
    "div_unsigned", "erf", "exp", "floor", "log", "max", "min", "mul", "negf", "powf", "reciprocal",
    "round", "rsqrt", "select", "sqrt", "square", "sub", "tanh",
)  # fmt: skip
# MLIR writes what `cast`, `fun` and `kind` say into the op's body, which is run like any other.
_DEFINING = (
    "indexing_maps", "iterator_types", "strides", "dilations", "permutation", "dimensions", "cast",
    "fun", "kind",
)  # fmt: skip
_PACKING = ("inner_dims_pos", "outer_dims_perm", "static_inner_tiles")
_OWN_MAPS = ("generic", "contract", "elementwise", "reduce", "broadcast", "transpose")
STRUCTURED = (*NAMED, *(f"linalg.{name}" for name in (*_OWN_MAPS, *_ELEMENTWISE)))


def _numbers(op: Operation, name: str) -> tuple[int, ...]:
    attribute = op.attribute(name)
    return tuple(array_of(attribute).tolist()) if attribute else ()


def indexing_maps(op: Operation, ranks: Sequence[int]) -> Sequence[AffineMap]:
    """One map for each operand of a structured op, given their ranks."""
    rank, count = max(ranks), len(ranks)
    every = AffineMap.of(rank, range(rank))
    if maps := op.get("indexing_maps"):
        return tuple(maps)
    if op.name in NAMED:
        return maps_of(op.name, _numbers(op, "strides"), _numbers(op, "dilations"))
    if op.name == "linalg.transpose":
        return AffineMap.of(rank, np.argsort(op.get("permutation")).tolist()), every
    kept = AffineMap.of(
        rank, [axis for axis in range(rank) if axis not in op.get("dimensions", ())]
    )
    if op.name == "linalg.reduce":
        return [every] * (count // 2) + [kept] * (count // 2)
    if op.name == "linalg.broadcast":
        return kept, every
    return [every if own else AffineMap(rank, ()) for own in ranks]


def init_count(op: Operation) -> int:
    """How many of the last operands of a structured op are its `outs`."""
    return len(op.body.operations[-1].operands)


def run_structured(run: Execution, op: Operation, operands: Sequence[Lazy]) -> list[Lazy]:
    """The new value of each of the `outs`."""
    maps, split = (
        indexing_maps(op, [len(v.shape) - 1 for v in operands]),
        len(operands) - init_count(op),
    )

    def body(elements: list[Lazy]) -> list[Any]:
        return run.region(op.regions[0], elements[: len(op.body.arguments)])

    return structured(run, maps, operands[:split], operands[split:], body)


@lazy(*STRUCTURED, attributes=_DEFINING)
def generic(run: Execution, op: Operation, *operands: Any) -> list[Lazy]:
    """An operand that is a buffer is read with its `load()`, and written with `store(value)`."""
    values = [v if isinstance(v, Bounded | Term) else v.load() for v in operands]
    # A fill is so common that it has a shortcut.
    if op.name == "linalg.fill" and len(op.body.operations) == 1:
        scalar, shape = forced(values[0]), values[1].shape
        results: list[Lazy] = [scalar.padded(len(shape)).broadcast((len(scalar.best), *shape[1:]))]
    else:
        results = run_structured(run, op, values)
    if op.results:
        return results
    for buffer, result in zip(operands[len(operands) - len(results) :], results, strict=True):
        buffer.store(forced(result))
    return []


@op("linalg.index", "iree_linalg_ext.index", attributes=["dim"])
def index(run: Execution, op: Operation) -> Bounded:
    if run.loops is None:
        raise CannotCheck("it is outside a structured op")
    return position(run.loops, op.get("dim"))


def folded(run: Execution, combiner: str, x: Lazy, axes: Shape, start: float) -> Lazy:
    init = Bounded(x.dtype, x.dtype.cast(np.full((1,) * len(x.shape), start)))
    return Reduction(run, x.shape, axes).fold(combiner, [x], init)


def softmax_of(run: Execution, x: Lazy, axes: Shape) -> Lazy:
    dtype, x = x.dtype, forced(x)
    shifted = run.apply("arith.subf", dtype, x, folded(run, "arith.maximumnumf", x, axes, -np.inf))
    powers = run.apply("math.exp", dtype, shifted)
    return run.apply("arith.divf", dtype, powers, folded(run, "arith.addf", powers, axes, 0))


@op("linalg.softmax", attributes=["dimension"])
def softmax(run: Execution, op: Operation, x: Bounded, _: Bounded) -> Lazy:
    run.reduced[x.shape[1:]] = (op.get("dimension"),)
    return softmax_of(run, x, (op.get("dimension") + 1,))


def _tiling(op: Operation, packed: Shape) -> tuple[list[int], list[int]]:
    """Order the axes to put each tile after its outer axis, and give the padded shape."""
    tiled = op.get("inner_dims_pos")
    rank = len(packed) - len(tiled)
    outer = list(op.get("outer_dims_perm") or range(rank))
    groups = [
        [outer.index(a), *([rank + tiled.index(a)] if a in tiled else [])] for a in range(rank)
    ]
    return [axis for g in groups for axis in g], [
        int(np.prod([packed[a] for a in g])) for g in groups
    ]


@op("linalg.pack", "tensor.pack", "iree_linalg_ext.pack", attributes=_PACKING)
def pack(run: Execution, op: Operation, *operands: Bounded) -> Lazy:
    """IREE's own op had its padding value after the sizes of the tiles, and the others before."""
    source, packed = operands[0], operands[1].shape[1:]
    order, extents = _tiling(op, packed)
    padding = operands[op.segments[3 if op.name == "iree_linalg_ext.pack" else 2]]
    filler = padding[0] if padding else uninitialised(source.dtype, (1,))
    around = filler.padded(len(source.shape)).broadcast((len(filler.best), *extents))
    ones = [1] * len(extents)
    whole = inserted(around, box(around.shape, [0] * len(ones), source.shape[1:], ones), source)
    split = reshaped(whole.tidied(), [packed[axis] for axis in order])
    return forced(split).moved(lambda a: a.transpose(0, *(np.argsort(order) + 1)))


@op("linalg.unpack", "tensor.unpack", "iree_linalg_ext.unpack", attributes=_PACKING)
def unpack(run: Execution, op: Operation, source: Bounded, target: Bounded, *_: Bounded) -> Bounded:
    order, extents = _tiling(op, source.shape[1:])
    whole = forced(reshaped(source.moved(lambda a: a.transpose(0, *np.add(order, 1))), extents))
    return whole[(EVERY, *(slice(n) for n in target.shape[1:]))].tidied()
