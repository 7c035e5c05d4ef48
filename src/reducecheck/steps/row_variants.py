"""The ops of row kernels, and the ways in which each can be written in linalg."""

from dataclasses import dataclass, replace
from functools import cache

from reducecheck.core.combiners import Combiner, Rule, Side
from reducecheck.errors import BadInput
from reducecheck.steps.base.hazard import Hazard
from reducecheck.steps.base.reduction import FAR, INITS, TENSOR_INITS

FASTMATH = ("nnan", "ninf", "nsz", "fast")
MODIFIERS = ("reduce", *FASTMATH)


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
    template: str  # under mlir_cases/rows/
    hazard: Hazard
    variants: dict[str, Variant]
    usual: tuple[str, ...] = ()  # the variants that a suite gets if it names none; default: all
    inits: tuple[str, ...] = INITS
    keeps_shape: bool = False  # the result has the operand's shape
    modifiable: bool = False  # its variants take `MODIFIERS`
    neutral: float = 0  # a finite value that leaves the result alone; masks and pads use it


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
    return Op("fold", Hazard.ORDER, variants, tuple(usual), modifiable=True, neutral=neutral)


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
    return Op("fold", Hazard.ARITHMETIC, variants, inits=inits, modifiable=True, neutral=neutral)


_SHIFTS = {shift.value: Variant((shift,)) for shift in (Combiner.MAXIMUMF, Combiner.MAXNUMF)}
_NAMED_SOFTMAX = Variant((Combiner.MAXNUMF,), named=True)


OPS = {
    "max": _extremes(Side.MAX, neutral=-FAR),
    "min": _extremes(Side.MIN, neutral=FAR),
    "softmax": Op("softmax", Hazard.EXP, {**_SHIFTS, "linalg": _NAMED_SOFTMAX},
                  inits=("identity", "inf", "finite"), keeps_shape=True, neutral=-FAR),
    "log_softmax": Op("log_softmax", Hazard.EXP, _SHIFTS, inits=("identity", "inf", "finite"),
                      keeps_shape=True, neutral=-FAR),
    "logsumexp": Op("logsumexp", Hazard.EXP, _SHIFTS, inits=("identity", "inf"), neutral=-FAR),
    "minmax": _extremes(Side.MIN, Side.MAX),
    "argmax": Op("arg", Hazard.ORDER, _arg_extremes(Side.MAX), inits=("identity",),
                 neutral=-FAR),
    "argmin": Op("arg", Hazard.ORDER, _arg_extremes(Side.MIN), inits=("identity",),
                 neutral=FAR),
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
