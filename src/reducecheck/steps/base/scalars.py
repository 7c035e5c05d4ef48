"""The arithmetic that is drawn for a generic's body. Every op here is defined for every input."""

import math

from reducecheck.core.combiners import Combiner, Rule
from reducecheck.core.dtypes import DTYPES, Array, DType
from reducecheck.steps.base.builder import Builder
from reducecheck.steps.base.literals import init_value

I1 = DTYPES["i1"]
_FLOAT_UNARY = (
    "arith.negf",
    "arith.negf",
    "math.absf",
    "math.floor",
    "math.ceil",
    "math.roundeven",
)
_INEXACT = ("math.exp", "math.exp", "math.tanh", "math.erf", "math.sqrt", "math.rsqrt", "math.log")
_BINARY = {
    "f": ("addf", "addf", "subf", "subf", "mulf", "mulf", "maximumf", "minimumf"),
    "i": ("addi", "subi", "muli", "maxsi", "minsi", "maxui", "minui", "andi", "ori", "xori"),
    "b": ("andi", "ori", "xori"),
}
_PREDICATES = {
    "f": ("ogt", "olt", "oge", "ole", "oeq", "une", "ugt", "ult"),
    "i": ("sgt", "slt", "sge", "ugt", "ule", "eq", "ne"),
    "b": ("eq", "ne"),
}
_BY_CONSTANT = ("divsi", "divui", "remsi", "remui", "shli", "shrsi", "shrui")
_C = Combiner
_COMBINERS = {
    "f": (*[_C.ADDF] * 6, *[_C.MAXIMUMF] * 3, _C.MINIMUMF, _C.MINIMUMF, _C.MULF,
          _C.MAXNUMF, _C.MINNUMF),
    "i": (*[_C.ADDI] * 4, _C.MULI, _C.MAXSI, _C.MINSI, _C.MAXUI, _C.MINUI,
          _C.ANDI, _C.ORI, _C.XORI),
    "b": (_C.ANDI, _C.ORI, _C.XORI, _C.MAXUI, _C.MINUI),
}  # fmt: skip


def number(b: Builder, value: float, dtype: DType) -> str:
    return b.scalar(dtype.cast(value))


def arith(b: Builder, op: str, left: str, right: str, dtype: DType | str) -> str:
    return b.define("t", f"arith.{op} {left}, {right} : {dtype}")


def select(b: Builder, condition: str, one: str, other: str, dtype: DType) -> str:
    return b.define("t", f"arith.select {condition}, {one}, {other} : {dtype}")


def compare(b: Builder, left: str, right: str, dtype: DType, predicate: str = "") -> str:
    op = f"cmp{'f' if dtype.is_float else 'i'} {predicate or b.pick(_PREDICATES[dtype.kind])},"
    return arith(b, op, left, right, dtype)


def binary(b: Builder, left: str, right: str, dtype: DType) -> str:
    if b.one_in(6):
        return select(b, compare(b, left, right, dtype), left, right, dtype)
    op = "divf" if dtype.is_float and b.one_in(16) else b.pick(_BINARY[dtype.kind])
    one, other = b.shuffled([left, right])
    return arith(b, op, one, other, dtype)


def unary(b: Builder, element: str, dtype: DType) -> str:
    """Most are exact on small numbers, so that bounds stay tight."""
    if dtype.kind == "b":
        return arith(b, "xori", element, number(b, 1, dtype), dtype)
    if b.one_in(2):
        constants = (2, -1, 3, -2, 0.5, 0, 1) if dtype.is_float else (2, -1, 3, -2, 7, 0, 1)
        return binary(b, element, number(b, b.pick(constants), dtype), dtype)
    if not dtype.is_float:
        return arith(b, b.pick(_BY_CONSTANT), element, number(b, b.number(1, 5), dtype), dtype)
    if b.one_in(5):
        return arith(b, "mulf", element, element, dtype)
    inexact = dtype.name != "f64" and b.one_in(4)  # the row kernels try each function in f64
    return b.define("t", f"{b.pick(_INEXACT if inexact else _FLOAT_UNARY)} {element} : {dtype}")


def converted(b: Builder, element: str, source: DType, target: DType) -> str:
    if source == target:
        return element
    if target.kind == "b":
        return compare(b, element, number(b, 0, source), source)
    sign = "u" if source.kind == "b" or b.one_in(3) else "s"
    if not source.is_float:
        widening = f"ext{sign}i" if source.bits < target.bits else "trunci"
        op = f"{sign}itofp" if target.is_float else widening
    elif not target.is_float:  # out of range, or NaN, it would be poison
        size = b.define("t", f"math.absf {element} : {source}")
        small = compare(b, size, number(b, 127, source), source, "olt")
        element, op = select(b, small, element, number(b, 0, source), source), "fptosi"
    elif source.bits == target.bits:
        wide = DTYPES["f32"]
        return converted(b, converted(b, element, source, wide), wide, target)
    else:
        op = "extf" if source.bits < target.bits else "truncf"
    return b.define("t", f"arith.{op} {element} : {source} to {target}")


def other_type(b: Builder, dtype: DType) -> DType:
    names = ("f32", "f32", "f32", "f16", "bf16", "i32", "i32", "i8", "i16", "i64", "i1")
    return DTYPES[b.pick([name for name in names if name != dtype.name])]


def accumulator_type(b: Builder, dtype: DType) -> DType:
    """Narrow types are often accumulated in 32 bits."""
    wide = DTYPES["f32" if dtype.is_float else "i32"]
    return wide if dtype.bits < 32 and b.one_in(2) else dtype


def combiner_for(b: Builder, dtype: DType) -> Combiner:
    if dtype.is_float and b.one_in(16):
        return b.pick((_C.SELECT_MAX, _C.SELECT_MIN))
    return b.pick(_COMBINERS[dtype.kind])


def identity(b: Builder, combiner: Combiner, dtype: DType) -> Array:
    """Front ends start an extreme from its identity, from an infinity or from a finite limit."""
    init = b.pick(("identity", "inf", "finite"))
    return init_value(combiner, init, dtype)


def combined(b: Builder, combiner: Combiner, element: str, accumulator: str, dtype: DType) -> str:
    if combiner.rule is Rule.SELECT:
        wins = compare(b, element, accumulator, dtype, "ogt" if combiner.side > 0 else "olt")
        return select(b, wins, element, accumulator, dtype)
    one, other = b.shuffled([element, accumulator])
    return arith(b, combiner.value, one, other, dtype)


def filler(b: Builder, dtype: DType) -> Array:
    """Draw a value for a pad or a mask."""
    choices = (0, 0, 1, -3, -math.inf, math.inf) if dtype.is_float else (0, 0, 1, -3, 100)
    return dtype.cast(b.pick(choices))


def sum_of(dtype: DType) -> Combiner:
    return Combiner.ADDF if dtype.is_float else Combiner.ADDI
