"""Steps that only move elements: slices, pads, joins, reshapes, transposes and gathers."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from reducecheck.core.dtypes import DTYPES
from reducecheck.generate.composed import scalars
from reducecheck.generate.composed.builder import IrBuilder, Size, joined, require
from reducecheck.generate.ssa import SsaTensor


@dataclass(frozen=True)
class _Window:
    """Which elements of a tensor a slice has."""

    text: str  # its offsets, sizes and strides
    sizes: list[Size]  # of the slice, which may leave out axes of 1


def _window(b: IrBuilder, sizes: Sequence[Size]) -> _Window:
    offsets: list[Size] = []
    own: list[Size] = []
    strides, cut = [], b.number(0, len(sizes) - 1)
    for axis, size in enumerate(sizes):
        n = b.extent(size)
        if n == 1 or (axis != cut and not b.one_in(3)):
            offset, count, stride = 0, 1 if n == 1 else size, 1
        else:
            stride = b.pick((1, 1, 1, 2, 3))
            count = 1 if b.one_in(3) else b.number(1, (n - 1) // stride + 1)
            offset = b.number(0, n - 1 - (b.extent(count) - 1) * stride) * (not b.one_in(3))
        # In a dynamic axis, a slice's length or its start is counted from the end.
        from_end = isinstance(size, str) and count != size
        by_length = from_end and stride == 1 and count != 1
        own.append(b.computed("subi", size, n - b.extent(count)) if by_length else count)
        by_start = from_end and not by_length and b.one_in(2)
        offsets.append(b.computed("subi", size, n - offset) if by_start else offset)
        strides.append(1 if count == 1 else stride)
    dropping = b.pick((0, 1, 1, 2))  # none of the axes of 1, all of them, or some
    kept = [size for size in own if size != 1 or not dropping or (dropping == 2 and b.one_in(2))]
    return _Window(f"[{joined(offsets)}] [{joined(own)}] [{joined(strides)}]", kept)


def extract_slice(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    require(x.rank)
    window = _window(b, x.sizes)
    text = f"tensor.extract_slice {x}{window.text} : {x.type}"
    return b.tensor("v", window.sizes, x.dtype, lambda t: f"{text} to {t}", [x])


def _inserted(b: IrBuilder, part: SsaTensor, into: SsaTensor, place: str) -> SsaTensor:
    text = f"tensor.insert_slice {part} into {into}{place} : {part.type} into {into.type}"
    return b.tensor("v", into.sizes, into.dtype, lambda _: text, [part, into])


def overwrite(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    require(x.rank)
    window = _window(b, x.sizes)
    if b.one_in(3):
        return _inserted(b, b.filled(window.sizes, scalars.filler(b, x.dtype)), x, window.text)
    return _inserted(b, b.operand(window.sizes, x.dtype, exact=True), x, window.text)


def embed(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    """Insert a tensor into a larger one, as a pad, an update of a cache or a dilation does."""
    own = list(x.sizes)
    if not own or b.one_in(4):
        own.insert(b.number(0, x.rank), 1)
    strides = [1 if n == 1 else b.pick((1, 1, 1, 1, 2)) for n in own]
    spare = [b.pick((0, 0, 1, 2, 3)) for _ in own]
    b.fits([b.extent(n) * s + more for n, s, more in zip(own, strides, spare, strict=True)])
    sizes = [
        b.computed("addi", b.computed("muli", n, stride), more)
        for n, stride, more in zip(own, strides, spare, strict=True)
    ]
    fill = b.one_in(2)
    into = b.filled(sizes, scalars.filler(b, x.dtype)) if fill else b.operand(sizes, x.dtype, True)
    offsets = [b.number(0, more) for more in spare]
    return _inserted(b, x, into, f"[{joined(offsets)}] [{joined(own)}] [{joined(strides)}]")


def pad(b: IrBuilder, x: SsaTensor, axes: Sequence[int] = ()) -> SsaTensor:
    require(x.rank)
    axes = axes or [b.number(0, x.rank - 1) for _ in range(b.number(1, 2))]
    low, high = ([b.number(0, 3) * (axis in axes) for axis in range(x.rank)] for _ in range(2))
    added = [before + after for before, after in zip(low, high, strict=True)]
    b.fits([n + more for n, more in zip(b.shape(x), added, strict=True)])
    sizes = [b.computed("addi", size, more) for size, more in zip(x.sizes, added, strict=True)]
    value = b.scalar(scalars.filler(b, x.dtype))
    indices = joined(f"{b.name('i')}: index" for _ in sizes)
    text = (
        f"tensor.pad {x} low{low} high{high} {{\n^bb0({indices}):\ntensor.yield {value} : {x.dtype}"
    )
    return b.tensor("v", sizes, x.dtype, lambda t: f"{text}\n}} : {x.type} to {t}", [x])


def concat(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    require(x.rank)
    axis = b.number(0, x.rank - 1)
    lengths = [x.sizes[axis] if b.one_in(2) else b.length() for _ in range(b.pick((1, 1, 2)))]

    def along(size: Size) -> list[Size]:
        return [*x.sizes[:axis], size, *x.sizes[axis + 1 :]]

    b.fits(along(sum(map(b.extent, [x.sizes[axis], *lengths]))))
    parts = b.shuffled([x, *(b.operand(along(n), x.dtype, exact=True) for n in lengths)])
    total = functools.reduce(functools.partial(b.computed, "addi"), lengths, x.sizes[axis])
    text = f"tensor.concat dim({axis}) {joined(parts)} : ({joined(part.type for part in parts)})"
    return b.tensor("v", along(total), x.dtype, lambda t: f"{text} -> {t}", parts)


def _loop_indices(b: IrBuilder, count: int) -> list[str]:
    return [b.define("i", f"linalg.index {loop} : index") for loop in range(count)]


def _element(b: IrBuilder, x: SsaTensor, indices: Sequence[str]) -> str:
    b.read.add(x)
    return b.define("t", f"tensor.extract {x}[{joined(indices)}] : {x.type}")


def flip(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    """Reverse an axis, or rotate it, or shift it and repeat its edge."""
    require(x.rank)
    axis, how = b.number(0, x.rank - 1), b.pick(("flip", "flip", "flip", "roll", "shift"))
    size, last = b.index(x.sizes[axis]), b.index(b.computed("subi", x.sizes[axis], 1))

    def body() -> str:
        indices = _loop_indices(b, x.rank)
        if how == "flip":
            indices[axis] = scalars.arith(b, "subi", last, indices[axis], "index")
        else:
            moved = scalars.arith(b, "addi", indices[axis], b.index(b.number(1, 3)), "index")
            op, limit = ("remui", size) if how == "roll" else ("minui", last)
            indices[axis] = scalars.arith(b, op, moved, limit, "index")
        return _element(b, x, indices)

    return b.elementwise([], x.sizes, x.dtype, body)


def gather(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    """Look up along one axis. The indices wrap around, so that any input is in range."""
    require(x.rank)
    axis, count = b.number(0, x.rank - 1), b.length(long=b.one_in(3))
    sizes = [*x.sizes[:axis], count, *x.sizes[axis + 1 :]]
    b.fits(sizes)
    along = range(x.rank) if b.one_in(3) else [axis]
    table = b.operand([sizes[loop] for loop in along], DTYPES[b.pick(("i32", "i64"))])
    size = b.index(x.sizes[axis])

    def body(wanted: str) -> str:
        indices = _loop_indices(b, x.rank)
        low = scalars.arith(b, "andi", wanted, scalars.number(b, 255, table.dtype), table.dtype)
        index = b.define("i", f"arith.index_cast {low} : {table.dtype} to index")
        indices[axis] = scalars.arith(b, "remui", index, size, "index")
        return _element(b, x, indices)

    return b.elementwise([(table, along)], sizes, x.dtype, body)


def _groups(lengths: Sequence[int]) -> list[list[int]]:
    ends = itertools.accumulate(lengths, initial=0)
    return [list(range(*pair)) for pair in itertools.pairwise(ends)]


def collapse(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    require(x.rank > 1)
    lengths, merged = [1], b.number(1, x.rank - 1)
    for axis in range(1, x.rank):
        if axis == merged or b.one_in(4):
            lengths[-1] += 1
        else:
            lengths.append(1)
    groups, times = _groups(lengths), functools.partial(b.computed, "muli")
    sizes = [functools.reduce(times, (x.sizes[axis] for axis in group)) for group in groups]
    text = f"tensor.collapse_shape {x} {groups} : {x.type}"
    return b.tensor("v", sizes, x.dtype, lambda t: f"{text} into {t}", [x])


def expanded(b: IrBuilder, x: SsaTensor, parts: Sequence[Sequence[Size]]) -> SsaTensor:
    """Split each axis into its `parts`."""
    sizes = [size for part in parts for size in part]
    text = f"tensor.expand_shape {x} {_groups(list(map(len, parts))) if x.rank else []}"
    text += f" output_shape [{joined(sizes)}] : {x.type}"
    return b.tensor("v", sizes, x.dtype, lambda t: f"{text} into {t}", [x])


def split(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    shape = b.shape(x)
    b.fits([*shape, 1])
    axis = b.pick([at for at, n in enumerate(shape) if any(n % f == 0 for f in range(2, n))])
    factor = b.pick([f for f in range(2, shape[axis]) if shape[axis] % f == 0])
    parts = [[size] for size in x.sizes]
    parts[axis] = b.shuffled([b.computed("divui", x.sizes[axis], factor), factor])
    return expanded(b, x, parts)


def unsqueeze(b: IrBuilder, x: SsaTensor, count: int = 0) -> SsaTensor:
    """Add axes of 1."""
    count = count or b.number(1, 2)
    b.fits([*x.sizes, *[1] * count])
    parts = [[size] for size in x.sizes] or [[]]
    for _ in range(count):
        part = b.pick(parts)
        part.insert(b.pick((0, len(part))), 1)
    return expanded(b, x, parts)


def transpose(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    order = b.shuffled(range(x.rank))
    require(order != sorted(order))
    sizes = [x.sizes[axis] for axis in order]
    if b.one_in(3):
        return b.elementwise([(x, [*map(order.index, range(x.rank))])], sizes, x.dtype, str)
    return b.named("transpose", [x], b.empty(sizes, x.dtype), f"permutation = {order}")


def broadcast_to(
    b: IrBuilder, x: SsaTensor, sizes: Sequence[Size], added: Sequence[int]
) -> SsaTensor:
    if b.one_in(2):
        kept = [axis for axis in range(len(sizes)) if axis not in added]
        return b.elementwise([(x, kept)], sizes, x.dtype, str)
    return b.named("broadcast", [x], b.empty(sizes, x.dtype), f"dimensions = {list(added)}")


def broadcast(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    axis = b.number(0, x.rank)
    sizes = [*x.sizes[:axis], b.length(long=b.one_in(3)), *x.sizes[axis:]]
    b.fits(sizes)
    return broadcast_to(b, x, sizes, [axis])
