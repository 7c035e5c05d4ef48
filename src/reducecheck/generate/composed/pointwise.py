"""Steps that compute element by element: arithmetic, casts, selects, masks and dequantisation."""

from reducecheck.core.dtypes import DTYPES, DType
from reducecheck.generate.composed import scalars
from reducecheck.generate.composed.builder import IrBuilder, Map, require, whole
from reducecheck.generate.ssa import SsaTensor


def beside(b: IrBuilder, x: SsaTensor, dtype: DType) -> tuple[SsaTensor, Map]:
    """Draw a second operand for the loops of `x`: whole, broadcast or transposed."""
    loops = list(range(x.rank))
    if b.one_in(2):
        loops = [loop for loop in loops if not b.one_in(2)]
    if b.one_in(5):
        loops = b.shuffled(loops)
    return b.operand([x.sizes[loop] for loop in loops], dtype), loops


def unary(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    def body(element: str) -> str:
        for _ in range(b.pick((1, 1, 2, 3))):
            element = scalars.unary(b, element, x.dtype)
        return element

    return b.elementwise([whole(x)], x.sizes, x.dtype, body)


def binary(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    def body(element: str, *others: str) -> str:
        for other in others:
            element = scalars.binary(b, element, other, x.dtype)
        return scalars.unary(b, element, x.dtype) if b.one_in(4) else element

    others = [beside(b, x, x.dtype) for _ in range(b.pick((1, 1, 1, 2)))]
    return b.elementwise([whole(x), *others], x.sizes, x.dtype, body)


def cast(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    target = scalars.other_type(b, x.dtype)
    return b.elementwise(
        [whole(x)], x.sizes, target, lambda e: scalars.converted(b, e, x.dtype, target)
    )


def where(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    def body(element: str, condition: str, other: str = "") -> str:
        other = other or b.scalar(scalars.filler(b, x.dtype))
        return scalars.select(b, condition, element, other, x.dtype)

    others = [beside(b, x, dtype) for dtype in (scalars.I1, x.dtype)[: b.number(1, 2)]]
    return b.elementwise([whole(x), *others], x.sizes, x.dtype, body)


def mask(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    """Keep a triangle of two axes, or the start or the end of one."""
    require(x.rank)
    loops = b.shuffled(range(x.rank))[: b.number(1, 2)]

    def body(element: str) -> str:
        indices = [b.define("i", f"linalg.index {loop} : index") for loop in loops]
        limit = indices[1] if indices[1:] else b.index(b.number(0, b.shape(x)[loops[0]]))
        predicate = b.pick(("ule", "ult", "sge", "ne"))
        lives = scalars.arith(b, f"cmpi {predicate},", indices[0], limit, "index")
        return scalars.select(b, lives, element, b.scalar(scalars.filler(b, x.dtype)), x.dtype)

    return b.elementwise([whole(x)], x.sizes, x.dtype, body)


def dequantised(b: IrBuilder, stored: SsaTensor, dtype: DType) -> SsaTensor:
    """Compute (stored - zero point) * scale, each of which may be per channel."""

    def body(element: str, scale: str, *zero_point: str) -> str:
        wide = DTYPES["i32"] if b.one_in(2) else stored.dtype
        element = scalars.converted(b, element, stored.dtype, wide)
        element = scalars.converted(b, element, wide, dtype)
        for zero in zero_point:
            element = scalars.arith(b, "subf", element, zero, dtype)
        return scalars.arith(b, "mulf", element, scale, dtype)

    scale, loops = beside(b, stored, dtype)
    zero_point = [(b.operand(scale.sizes, dtype), loops) for _ in range(b.number(0, 1))]
    return b.elementwise([whole(stored), (scale, loops), *zero_point], stored.sizes, dtype, body)


def dequantise(b: IrBuilder, x: SsaTensor) -> SsaTensor:
    """Make floats of integers. Floats are multiplied by quantised weights of their own shape."""
    if not x.dtype.is_float:
        return dequantised(b, x, DTYPES[b.pick(("f32", "f32", "f16"))])
    ins = [whole(x), whole(dequantised(b, b.operand(x.sizes, DTYPES["i8"]), x.dtype))]
    return b.elementwise(
        ins, x.sizes, x.dtype, lambda e, weight: scalars.arith(b, "mulf", e, weight, x.dtype)
    )
