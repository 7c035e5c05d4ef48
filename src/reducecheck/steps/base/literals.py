"""Scalars and tables as MLIR text, and the values that accumulators start from."""

import math
from collections.abc import Sequence

import numpy as np

from reducecheck.core.combiners import Combiner, Rule
from reducecheck.core.dtypes import Array, DType, dtype_of
from reducecheck.steps.base.values import Value


def literal(value: Array) -> str:
    dtype = dtype_of(value)
    if not dtype.is_float:
        return str(int(value))
    if dtype.magnitude_bits(value) >= dtype.infinity_bits:
        return f"0x{int(value.view(dtype.unsigned)):0{dtype.width // 4}X}"
    number = float(value)
    if abs(number) < 1e6 and (number * 4).is_integer():
        return repr(number)
    return f"{number:.{16 if dtype.width == 64 else 8}E}"


def scalar(value: float, dtype: DType, unsigned: bool = False) -> str:
    held = dtype.cast(value)
    if dtype.kind == "b":
        return "true" if held else "false"
    return str(held.view(dtype.unsigned)) if unsigned else literal(held)


def dense(values: Array | float, like: Value) -> str:
    def nested(part: Array) -> str:
        if part.ndim:
            return f"[{', '.join(map(nested, part))}]"
        return scalar(part.item(), like.dtype, like.unsigned)

    return f"dense<{nested(np.asarray(values))}>"


def identity(combiner: str, like: Value) -> float:
    if combiner not in ("max", "min"):
        return {"prod": 1, "and": -1}.get(combiner, 0)
    if like.dtype.is_float:
        return -math.inf if combiner == "max" else math.inf
    if like.unsigned or like.dtype.kind == "b":
        return 0 if combiner == "max" else -1
    return -like.dtype.sign_bit if combiner == "max" else like.dtype.sign_bit - 1


def arith(combiner: str, like: Value) -> str:
    floats = like.dtype.is_float
    if combiner in ("max", "min"):
        sign = "ui" if like.unsigned or like.dtype.kind == "b" else "si"
        return f"arith.{combiner}{'imumf' if floats else sign}"
    return (
        f"arith.{ {'sum': 'add', 'prod': 'mul'}.get(combiner, combiner) }{'f' if floats else 'i'}"
    )


def init_value(combiner: Combiner, init: str, dtype: DType, fastmath: Sequence[str] = ()) -> Array:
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
    if init == "finite" or {"ninf", "fast"} & {*fastmath}:
        return dtype.cast(-side * dtype.largest)
    skips_nan = rule in (Rule.SKIP_QUIET_NAN, Rule.SKIP_NAN)
    if skips_nan and init != "inf" and not {"nnan", "fast"} & {*fastmath}:
        return dtype.cast(math.nan)
    return dtype.cast(-side * math.inf)
