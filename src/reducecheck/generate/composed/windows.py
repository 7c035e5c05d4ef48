"""Steps that reduce over a window or against a second operand: pools, convolutions and matmuls."""

import math
from dataclasses import dataclass

from reducecheck.core.combiners import Combiner
from reducecheck.core.dtypes import DTYPES, DType
from reducecheck.generate.composed import layout, scalars
from reducecheck.generate.composed.builder import IrBuilder, Size, require, whole
from reducecheck.generate.composed.folds import init
from reducecheck.generate.ssa import SsaTensor

# The layouts of each named op's input, filter and output. A window slides along the capitals.
_POOLS = {"nwc": "nWc", "ncw": "ncW", "nhwc": "nHWc", "nchw": "ncHW"}
_CONVOLUTIONS = {
    "conv_1d_nwc_wcf": ("nWc", "Wcf", "nWf"),
    "conv_1d_ncw_fcw": ("ncW", "fcW", "nfW"),
    "conv_2d_nhwc_hwcf": ("nHWc", "HWcf", "nHWf"),
    "conv_2d_nhwc_fhwc": ("nHWc", "fHWc", "nHWf"),
    "conv_2d_nchw_fchw": ("ncHW", "fcHW", "nfHW"),
    "depthwise_conv_1d_nwc_wc": ("nWc", "Wc", "nWc"),
    "depthwise_conv_2d_nhwc_hwc": ("nHWc", "HWc", "nHWc"),
    "depthwise_conv_2d_nchw_chw": ("ncHW", "cHW", "ncHW"),
    "depthwise_conv_2d_nhwc_hwcm": ("nHWc", "HWcf", "nHWcf"),
}
_PRODUCTS = {
    "dot": ("k", "k", ""),
    "matvec": ("mk", "k", "m"),
    "vecmat": ("k", "kn", "n"),
    "matmul": ("mk", "kn", "mn"),
    "batch_matvec": ("bmk", "bk", "bm"),
    "batch_matmul": ("bmk", "bkn", "bmn"),
    "batch_reduce_matmul": ("bmk", "bkn", "mn"),
}


@dataclass(frozen=True)
class _Slide:
    width: int
    stride: int
    dilation: int
    count: Size  # of the window's positions


def _slide(b: IrBuilder, size: Size) -> _Slide:
    n = b.extent(size)
    dilation, stride = b.pick((1, 1, 1, 2)), b.pick((1, 1, 2, 3))
    width = min(b.pick((1, 2, 2, 3, 3, 5)), (n - 1) // dilation + 1)
    room = b.computed("subi", size, (width - 1) * dilation + 1)
    count = b.computed("addi", b.computed("divui", room, stride), 1)
    return _Slide(width, stride, dilation, count)


def _of_rank(b: IrBuilder, x: SsaTensor, letters: str) -> tuple[SsaTensor, dict[str, _Slide], str]:
    """Prepare the input of a named op. Give its slides by letter, and the op's attributes."""
    require(len(letters) - 1 <= x.rank <= len(letters))
    x = layout.unsqueeze(b, x, 1) if x.rank < len(letters) else x
    spatial = [axis for axis, letter in enumerate(letters) if letter.isupper()]
    if b.one_in(3) and math.prod(n + 6 for n in b.shape(x)) < 40_000:
        x = layout.pad(b, x, spatial)
    slides = {letters[axis]: _slide(b, x.sizes[axis]) for axis in spatial}
    b.row_lengths.append(math.prod(slide.width for slide in slides.values()))
    vector = f"tensor<{len(slides)}xi64>"
    listed = (
        f"{name}s = dense<{[getattr(s, name) for s in slides.values()]}> : {vector}"
        for name in ("dilation", "stride")
    )
    return x, slides, f"{{{', '.join(listed)}}}"


def _sum(dtype: DType) -> Combiner:
    return Combiner.ADDF if dtype.is_float else Combiner.ADDI


def window(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    """Pool with any combiner along any axes, as a generic."""
    require(x.rank)
    axes = sorted(b.shuffled(range(x.rank))[: b.pick((1, 1, 2))])
    slides = {axis: _slide(b, x.sizes[axis]) for axis in axes}
    b.row_lengths.append(math.prod(slide.width for slide in slides.values()))
    loops = {axis: x.rank + at for at, axis in enumerate(axes)}
    reads = [
        f"d{axis} * {s.stride} + d{loops[axis]} * {s.dilation}" if (s := slides.get(axis)) else axis
        for axis in range(x.rank)
    ]
    sizes = [slides[axis].count if axis in slides else n for axis, n in enumerate(x.sizes)]
    combiner = scalars.combiner_for(b, x.dtype)
    shape = b.empty([slide.width for slide in slides.values()], x.dtype), [*loops.values()]
    out = whole(init(b, sizes, combiner, x.dtype))
    return b.generic(
        [(x, reads), shape], [out], x.rank + len(axes),
        lambda e, _, acc: [scalars.combined(b, combiner, e, acc, x.dtype)],
    )[0]  # fmt: skip


def pool(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    require(x.dtype.kind != "b")
    name, floats = b.pick(list(_POOLS)), x.dtype.is_float
    kinds = {"sum": _sum(x.dtype), "max": Combiner.MAXIMUMF if floats else Combiner.MAXSI}
    if name.endswith("c"):
        kinds["min"] = Combiner.MINIMUMF if floats else Combiner.MINSI
        kinds |= {} if floats else {"max_unsigned": Combiner.MAXUI, "min_unsigned": Combiner.MINUI}
    kind = b.pick(list(kinds))
    x, slides, attributes = _of_rank(b, x, _POOLS[name])
    sizes = [
        slides[c].count if c in slides else n for c, n in zip(_POOLS[name], x.sizes, strict=True)
    ]
    shape = b.empty([slide.width for slide in slides.values()], x.dtype)
    out = init(b, sizes, kinds[kind], x.dtype)
    return b.named(f"pooling_{name}_{kind} {attributes}", [x, shape], out)


def convolution(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    require(x.dtype.kind != "b" and math.prod(b.shape(x)) <= 4_000)
    name = b.pick(list(_CONVOLUTIONS))
    reads, weighs, writes = _CONVOLUTIONS[name]
    x, slides, attributes = _of_rank(b, x, reads)
    sizes: dict[str, Size] = {**dict(zip(reads, x.sizes, strict=True)), "f": b.length()}
    weights = b.operand(
        [slides[c].width if c in slides else sizes[c] for c in weighs], x.dtype, True
    )
    dtype = scalars.accumulator_type(b, x.dtype)
    out = init(
        b, [slides[c].count if c in slides else sizes[c] for c in writes], _sum(dtype), dtype
    )
    return b.named(f"{name} {attributes}", [x, weights], out)


def matmul(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    require(x.dtype.kind != "b")
    sides = [
        (n, side) for n, own in _PRODUCTS.items() for side in (0, 1) if len(own[side]) == x.rank
    ]
    name, side = b.pick([*sides, *(each for each in sides if each[0].endswith("matmul"))])
    letters = _PRODUCTS[name]
    sizes: dict[str, Size] = {letter: b.length(long=b.one_in(2)) for letter in "mn"}
    sizes.update(zip(letters[side], x.sizes, strict=True))
    other_sizes, out_sizes = ([sizes[c] for c in letters[at]] for at in (1 - side, 2))
    b.fits(other_sizes)
    b.fits(out_sizes)
    b.row_lengths.append(b.extent(sizes["k"]))
    other, dtype = b.operand(other_sizes, x.dtype), scalars.accumulator_type(b, x.dtype)
    return b.named(name, [other, x] if side else [x, other], init(b, out_sizes, _sum(dtype), dtype))


def contraction(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    """Multiply by a second operand and sum, with the axes of all three in any order."""
    require(x.dtype.kind != "b" and x.rank)
    sizes = [*x.sizes, b.length(long=b.one_in(2))]
    *others, new = loops = range(len(sizes))
    summed = b.shuffled(others)[: b.pick((1, 1, 2))]
    shared = [loop for loop in others if loop in summed or b.one_in(3)]
    weighs, writes = b.shuffled([*shared, new]), [loop for loop in loops if loop not in summed]
    writes = b.shuffled(writes) if b.one_in(3) else writes
    require(math.prod(map(b.extent, sizes)) <= 200_000)
    b.fits([sizes[loop] for loop in weighs])
    b.fits([sizes[loop] for loop in writes])
    b.row_lengths.append(math.prod(b.extent(sizes[loop]) for loop in summed))
    dtype = scalars.accumulator_type(b, x.dtype)
    weights = b.operand([sizes[loop] for loop in weighs], DTYPES["i8"] if b.one_in(5) else x.dtype)

    def body(element: str, weight: str, accumulator: str) -> list[str]:
        left = scalars.converted(b, element, x.dtype, dtype)
        right = scalars.converted(b, weight, weights.dtype, dtype)
        product = scalars.arith(b, "mulf" if dtype.is_float else "muli", left, right, dtype)
        return [scalars.combined(b, _sum(dtype), product, accumulator, dtype)]

    out = init(b, [sizes[loop] for loop in writes], _sum(dtype), dtype), writes
    return b.generic([whole(x), (weights, weighs)], [out], len(sizes), body)[0]
