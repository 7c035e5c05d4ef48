"""The reductions that can be tested, and the ways each can be written."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType, Shape, Tensor
from reducecheck.errors import BadInput

FASTMATH = ("nnan", "ninf", "nsz", "fast")
MODIFIERS = ("reduce", *FASTMATH)
INITS = ("identity", "inf", "finite", "value", "carried")


class Family(StrEnum):
    """Ops of one family are troubled by the same inputs, and so share their patterns."""

    ORDER = "order"
    EXP = "exp"
    ARITHMETIC = "arithmetic"


@dataclass(frozen=True)
class Variant:
    """One way to write an op."""

    combiners: tuple[str, ...]  # an `arith` op or `select_max`/`select_min` for each accumulator
    kinds: str = "f"  # the `DType.kind`s that it takes
    named: bool = False  # written with a named linalg op rather than linalg.generic
    fastmath: tuple[str, ...] = ()
    index: str = ""  # the type of the index result, for argmax and argmin
    with_value: bool = False  # the extreme is returned beside its index
    first: bool = False  # ties go to the lowest index, and a NaN beats every number

    def assumes(self, flag: str) -> bool:
        return flag in self.fastmath or "fast" in self.fastmath


@dataclass(frozen=True)
class Op:
    template: str  # under mlir_cases/ops/
    family: Family
    variants: dict[str, Variant]
    usual: tuple[str, ...] = ()  # the variants that a suite gets if it names none; default: all
    inits: tuple[str, ...] = INITS
    keeps_shape: bool = False  # the result has the operand's shape
    neutral: float = 0  # a finite value that leaves the result alone; masks and pads use it

    def results(self, variant: Variant, operand: Tensor, axes: Shape) -> list[Tensor]:
        if self.keeps_shape:
            return [operand]
        kept = tuple(n for axis, n in enumerate(operand.shape) if axis not in axes)
        values = [Tensor(kept, operand.dtype)] * len(variant.combiners)
        if not variant.index:
            return values
        return [*(values if variant.with_value else []), Tensor(kept, DTYPES[variant.index])]


def _extremes(*sides: str) -> dict[str, Variant]:
    """Variants are named after the combiner of the last side."""
    forms = {"{}imumf": "f", "{}numf": "f", "{}imumnumf": "f", "{}si": "ib", "{}ui": "ib"}
    variants = {
        form.format(sides[-1]): Variant(tuple(form.format(side) for side in sides), kinds)
        for form, kinds in forms.items()
    }
    return {**variants, "select": Variant(tuple(f"select_{side}" for side in sides))}


def _arg_extremes(side: str) -> dict[str, Variant]:
    combiner = (f"{side}imumf",)
    return {
        "i64": Variant(combiner, index="i64"),
        "i32": Variant(combiner, index="i32"),
        "pair": Variant(combiner, index="i64", with_value=True),
        "first": Variant(combiner, index="i32", first=True),
    }


def _arithmetic(neutral: int, **kinds: str) -> Op:
    variants = {name: Variant((name,), kind) for name, kind in kinds.items()}
    inits = ("identity", "value", "carried")
    return Op("fold", Family.ARITHMETIC, variants, inits=inits, neutral=neutral)


_SHIFTS = {"maximumf": Variant(("maximumf",)), "maxnumf": Variant(("maxnumf",))}
_FAR = 1e4

OPS = {
    "max": Op("fold", Family.ORDER, _extremes("max"), ("maximumf", "maxnumf", "maxsi", "maxui"),
              neutral=-_FAR),
    "min": Op("fold", Family.ORDER, _extremes("min"), ("minimumf", "minnumf", "minsi", "minui"),
              neutral=_FAR),
    "softmax": Op("softmax", Family.EXP, {**_SHIFTS, "linalg": Variant(("maxnumf",), named=True)},
                  inits=("identity", "inf", "finite"), keeps_shape=True, neutral=-_FAR),
    "log_softmax": Op("log_softmax", Family.EXP, _SHIFTS, inits=("identity", "inf", "finite"),
                      keeps_shape=True, neutral=-_FAR),
    "logsumexp": Op("logsumexp", Family.EXP, _SHIFTS, inits=("identity", "inf"), neutral=-_FAR),
    "minmax": Op("fold", Family.ORDER, _extremes("min", "max"),
                 ("maximumf", "maxnumf", "maxsi", "maxui")),
    "argmax": Op("arg", Family.ORDER, _arg_extremes("max"), inits=("identity",), neutral=-_FAR),
    "argmin": Op("arg", Family.ORDER, _arg_extremes("min"), inits=("identity",), neutral=_FAR),
    "sum": _arithmetic(0, addf="f", addi="i"),
    "prod": _arithmetic(1, mulf="f", muli="i"),
    "and": _arithmetic(-1, andi="ib"),
    "or": _arithmetic(0, ori="ib"),
    "xor": _arithmetic(0, xori="ib"),
}  # fmt: skip


@cache
def find_variant(op: str, name: str) -> Variant:
    """A variant is a base name and, for plain folds, modifiers: `maxnumf+reduce+nsz`."""
    base, *modifiers = name.split("+")
    variant = OPS[op].variants.get(base)
    if variant is None:
        raise BadInput(f"{op} has no variant {name!r}; valid: {', '.join(OPS[op].variants)}")
    if not modifiers:
        return variant
    allowed: tuple[str, ...] = (
        MODIFIERS if variant.kinds == "f" and base != "select" else ("reduce",)
    )
    if OPS[op].template != "fold" or modifiers != [m for m in allowed if m in modifiers]:
        valid = ", ".join(f"+{m}" for m in allowed) if OPS[op].template == "fold" else "none"
        raise BadInput(f"{op} has no variant {name!r}; modifiers of {base}, in order: {valid}")
    fastmath = tuple(m for m in modifiers if m in FASTMATH)
    return replace(variant, named="reduce" in modifiers, fastmath=fastmath)


def side_of(combiner: str) -> int:
    """+1 for a maximum, -1 for a minimum, 0 for the rest."""
    return 1 if "max" in combiner else -1 if "min" in combiner else 0


def init_value(variant: Variant, combiner: str, init: str, dtype: DType) -> Array:
    """The accumulator's start, as a scalar array. `init` is a name, or bits such as `0x3C00`."""
    side = side_of(combiner)
    if init.startswith("0x"):
        return dtype.from_bits(int(init, 16))
    if init == "value":
        return dtype.cast(0.5 if side and dtype.is_float else 3)
    if not side:
        return dtype.cast({"mulf": 1, "muli": 1, "andi": -1}.get(combiner, 0))
    if dtype.kind == "b":  # as a signed number, true is -1
        return dtype.cast(combiner in ("maxsi", "minui"))
    if combiner.endswith("ui"):
        return dtype.cast(0 if side > 0 else -1)
    if combiner.endswith("si"):
        limits = np.iinfo(dtype.numpy)
        return dtype.cast(limits.min if side > 0 else limits.max)
    if init == "finite" or variant.assumes("ninf"):
        return dtype.cast(-side * dtype.largest)
    if init != "inf" and combiner.endswith("numf") and not variant.assumes("nnan"):
        return dtype.cast(math.nan)
    return dtype.cast(-side * math.inf)
