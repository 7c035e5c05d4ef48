"""The reductions that can be tested, and the ways each can be written."""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from reducecheck.core.combiners import Combiner, Rule, Side
from reducecheck.core.dtypes import DTYPES, Array, DType, Shape, Tensor
from reducecheck.errors import BadInput
from reducecheck.steps.base.hazard import Hazard

FASTMATH = ("nnan", "ninf", "nsz", "fast")
MODIFIERS = ("reduce", *FASTMATH)
TENSOR_INITS = ("carried", "computed", "broadcast", "constant")  # they differ from row to row
INITS = ("identity", "inf", "finite", "value", *TENSOR_INITS)


Family = Hazard


@dataclass(frozen=True)
class Variant:
    """One way to write an op."""

    combiners: tuple[Combiner, ...]  # one for each accumulator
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
    modifiable: bool = False  # its variants take `MODIFIERS`
    neutral: float = 0  # a finite value that leaves the result alone; masks and pads use it

    def results(self, variant: Variant, operand: Tensor, axes: Shape) -> list[Tensor]:
        if self.keeps_shape:
            return [operand]
        kept = tuple(n for axis, n in enumerate(operand.shape) if axis not in axes)
        values = [Tensor(kept, operand.dtype)] * len(variant.combiners)
        if not variant.index:
            return values
        return [*(values if variant.with_value else []), Tensor(kept, DTYPES[variant.index])]


def _extremes(*sides: Side, neutral: float = 0) -> Op:
    """Make an op with one result for each side. The last side's combiner names a variant."""
    kinds = {
        Rule.PROPAGATE_NAN: "f", Rule.SKIP_QUIET_NAN: "f", Rule.SKIP_NAN: "f",
        Rule.SIGNED: "ib", Rule.UNSIGNED: "ib", Rule.SELECT: "f",
    }  # fmt: skip
    variants, usual = {}, []
    for rule, kind in kinds.items():
        combiners = tuple(Combiner.extreme(rule, side) for side in sides)
        name = "select" if rule is Rule.SELECT else combiners[-1].value
        variants[name] = Variant(combiners, kind)
        usual += [name] if rule not in (Rule.SKIP_NAN, Rule.SELECT) else []
    return Op("fold", Family.ORDER, variants, tuple(usual), modifiable=True, neutral=neutral)


def _arg_extremes(side: Side) -> dict[str, Variant]:
    combiner = (Combiner.extreme(Rule.PROPAGATE_NAN, side),)
    return {
        "i64": Variant(combiner, index="i64"),
        "i32": Variant(combiner, index="i32"),
        "pair": Variant(combiner, index="i64", with_value=True),
        "first": Variant(combiner, index="i32", first=True),
    }


def _arithmetic(**kinds: str) -> Op:
    variants = {name: Variant((Combiner(name),), kind) for name, kind in kinds.items()}
    neutral = Combiner(next(iter(kinds))).identity
    inits = ("identity", "value", *TENSOR_INITS)
    return Op("fold", Family.ARITHMETIC, variants, inits=inits, modifiable=True, neutral=neutral)


_SHIFTS = {shift.value: Variant((shift,)) for shift in (Combiner.MAXIMUMF, Combiner.MAXNUMF)}
_NAMED_SOFTMAX = Variant((Combiner.MAXNUMF,), named=True)
_FAR = 1e4

OPS = {
    "max": _extremes(Side.MAX, neutral=-_FAR),
    "min": _extremes(Side.MIN, neutral=_FAR),
    "softmax": Op("softmax", Family.EXP, {**_SHIFTS, "linalg": _NAMED_SOFTMAX},
                  inits=("identity", "inf", "finite"), keeps_shape=True, neutral=-_FAR),
    "log_softmax": Op("log_softmax", Family.EXP, _SHIFTS, inits=("identity", "inf", "finite"),
                      keeps_shape=True, neutral=-_FAR),
    "logsumexp": Op("logsumexp", Family.EXP, _SHIFTS, inits=("identity", "inf"), neutral=-_FAR),
    "minmax": _extremes(Side.MIN, Side.MAX),
    "argmax": Op("arg", Family.ORDER, _arg_extremes(Side.MAX), inits=("identity",),
                 neutral=-_FAR),
    "argmin": Op("arg", Family.ORDER, _arg_extremes(Side.MIN), inits=("identity",),
                 neutral=_FAR),
    "sum": _arithmetic(addf="f", addi="i"),
    "prod": _arithmetic(mulf="f", muli="i"),
    "and": _arithmetic(andi="ib"),
    "or": _arithmetic(ori="ib"),
    "xor": _arithmetic(xori="ib"),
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
    takes_fastmath = variant.kinds == "f" and variant.combiners[0].rule is not Rule.SELECT
    allowed = MODIFIERS if takes_fastmath else ("reduce",)
    if not OPS[op].modifiable or modifiers != [m for m in allowed if m in modifiers]:
        valid = ", ".join(f"+{m}" for m in allowed) if OPS[op].modifiable else "none"
        raise BadInput(f"{op} has no variant {name!r}; modifiers of {base}, in order: {valid}")
    fastmath = tuple(m for m in modifiers if m in FASTMATH)
    return replace(variant, named="reduce" in modifiers, fastmath=fastmath)


def init_value(variant: Variant, combiner: Combiner, init: str, dtype: DType) -> Array:
    """The accumulator's start, as a scalar array. `init` is a name, or bits such as `0x3C00`."""
    side, rule = combiner.side, combiner.rule
    if init.startswith("0x"):
        return dtype.from_bits(int(init, 16))
    if init == "value":
        return dtype.cast(0.5 if side and dtype.is_float else 3)
    if not side:
        return dtype.cast(combiner.identity)
    if dtype.kind == "b":  # as a signed number, true is -1
        return dtype.cast(combiner in (Combiner.MAXSI, Combiner.MINUI))
    if rule is Rule.UNSIGNED:
        return dtype.cast(0 if side > 0 else -1)
    if rule is Rule.SIGNED:
        limits = np.iinfo(dtype.numpy)
        return dtype.cast(limits.min if side > 0 else limits.max)
    if init == "finite" or variant.assumes("ninf"):
        return dtype.cast(-side * dtype.largest)
    if (
        init != "inf"
        and rule in (Rule.SKIP_QUIET_NAN, Rule.SKIP_NAN)
        and not variant.assumes("nnan")
    ):
        return dtype.cast(math.nan)
    return dtype.cast(-side * math.inf)
