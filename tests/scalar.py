"""A second, slow, obviously right reference: one element at a time, in exact arithmetic.

It plays a correct kernel. The oracle must accept whatever it returns, in any order.
"""

import math
from decimal import Decimal, localcontext
from fractions import Fraction

# Significant bits, and the exponents of the smallest normal and of the largest finite value.
FORMATS = {
    "f16": (11, -14, 15),
    "bf16": (8, -126, 127),
    "f32": (24, -126, 127),
    "f64": (53, -1022, 1023),
}


def rounded(exact, dtype, flush=False):
    """To nearest, ties to even."""
    if isinstance(exact, float) and (exact == 0 or not math.isfinite(exact)):
        return exact
    exact = Fraction(exact)
    if exact == 0:
        return 0.0
    bits, lowest, highest = FORMATS[dtype]
    size, sign = abs(exact), -1.0 if exact < 0 else 1.0
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= Fraction(2) ** exponent > size
    unit = Fraction(2) ** (max(exponent, lowest) - bits + 1)
    near = round(size / unit) * unit
    if near >= 2 ** (highest + 1):
        return sign * math.inf
    return sign * (0.0 if flush and near < Fraction(2) ** lowest else float(near))


def _special(*values):
    return any(value == 0 or not math.isfinite(value) for value in values)


def add(a, b, dtype, flush=False):
    return rounded(a + b if _special(a, b) else Fraction(a) + Fraction(b), dtype, flush)


def mul(a, b, dtype, flush=False):
    return rounded(a * b if _special(a, b) else Fraction(a) * Fraction(b), dtype, flush)


def div(a, b, dtype, flush=False):
    if b == 0:
        return math.nan
    return rounded(a / b if _special(a, b) else Fraction(a) / Fraction(b), dtype, flush)


def _precisely(name, x):
    with localcontext(prec=40):
        return Fraction(getattr(Decimal(x), name)())


def exp(x, dtype, flush=False):
    if math.isnan(x):
        return x
    return 0.0 if x < -800 else rounded(_precisely("exp", x), dtype, flush)


def log(x, dtype):
    return x if math.isnan(x) else rounded(_precisely("ln", x), dtype)


def _order(x):
    return x, math.copysign(1, x)


def combine(name, a, b):
    pick = max if "max" in name else min
    if name.startswith("select"):
        return a if (a > b if pick is max else a < b) else b
    if math.isnan(a) or math.isnan(b):
        return math.nan if name.endswith("imumf") else b if math.isnan(a) else a
    return pick(a, b, key=_order) if "imum" in name else pick(a, b)


def tree(values, step, random):
    """Fold in a random order, with random brackets."""
    values = list(values)
    while len(values) > 1:
        a, b = (values.pop(random.randrange(len(values))) for _ in range(2))
        values.append(step(a, b))
    return values[0]


def exp_family(op, row, dtype, random, flush):
    top = tree(row, lambda a, b: combine("maximumf", a, b), random)
    shifted = [add(x, -top, dtype) for x in row]
    exps = [exp(d, dtype, flush) for d in shifted]
    total = tree(exps, lambda a, b: add(a, b, dtype, flush), random)
    if op == "logsumexp":
        return [add(top, log(total, dtype), dtype, flush)]
    if op == "log_softmax":
        return [add(d, -log(total, dtype), dtype, flush) for d in shifted]
    if random.random() < 0.5:
        return [mul(e, div(1.0, total, dtype), dtype, flush) for e in exps]
    return [div(e, total, dtype, flush) for e in exps]


def integer(name, a, b, width):
    """On bit patterns from 0 to 2**width - 1."""

    def signed(x):
        return x - (x >> (width - 1) << width)

    if name[:3] in ("max", "min"):
        return (max if name[:3] == "max" else min)(a, b, key=signed if name[3] == "s" else None)
    results = {"addi": a + b, "muli": a * b, "andi": a & b, "ori": a | b, "xori": a ^ b}
    return results[name] % 2**width
