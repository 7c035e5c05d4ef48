"""Comparisons and classes of floats, and `arith.select`."""

from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, as_f64
from reducecheck.ir.attributes import Attribute
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.ops.floats import absf
from reducecheck.oracle.interpreter.registry import elementwise, lazy
from reducecheck.oracle.interpreter.rounding import (
    F64,
    flushable,
    inheriting,
    span_of,
    subnormal,
    under_fastmath,
)
from reducecheck.oracle.interpreter.terms import Lazy, Mapped
from reducecheck.oracle.interpreter.values import (
    Bounded,
    bounded,
    chosen,
    either,
    hull,
    identical,
)

# What each predicate of `arith.cmpf` is true for: less, equal, greater, and unordered.
_PREDICATES = (
    "", "=", ">", ">=", "<", "<=", "<>", "<=>", "=?", ">?", ">=?", "<?", "<=?", "<>?", "?", "<=>?",
)  # fmt: skip


def truth(best: Array, may_be_true: Any, may_be_false: Any) -> Bounded:
    """Make the i1 result of a comparison that may be in doubt."""
    return bounded(DTYPES["i1"], best, ~may_be_false, may_be_true).tidied()


@elementwise("arith.cmpf", attributes=["fastmath", "predicate"])
def cmpf(run: Execution, op: Operation, a: Bounded, b: Bounded) -> Bounded:
    wanted, x, y = _PREDICATES[op.get("predicate")], as_f64(a.best), as_f64(b.best)
    outcomes = {"<": x < y, "=": x == y, ">": x > y, "?": np.isnan(x) | np.isnan(y)}
    never = np.zeros_like(outcomes["="])
    found = Bounded(DTYPES["i1"], either(never, *(outcomes[sign] for sign in wanted)))
    if not run.bounds:
        return found
    if not all(v.exact and not subnormal(v.best, v.dtype).any() for v in (a, b)):
        p, q = span_of(a), span_of(b)
        itself = identical(a, b)
        possible = {
            "<": never if itself else p.lo < q.hi, ">": never if itself else p.hi > q.lo,
            "=": (p.lo <= q.hi) & (p.hi >= q.lo), "?": either(p.nan, q.nan),
        }  # fmt: skip
        yes = either(never, *(possible[sign] for sign in wanted))
        no = either(never, *(flag for sign, flag in possible.items() if sign not in wanted))
        found = inheriting(truth(found.best, yes, no), (a, b))
    return under_fastmath(op, found, (a, b))


@elementwise("math.isnan", "math.isinf", "math.isfinite", "math.isnormal", attributes=["fastmath"])
def classify(run: Execution, op: Operation, v: Bounded) -> Bounded:
    def compared(predicate: int, limit: float) -> Bounded:
        properties = {"predicate": Attribute(str(predicate))}
        bound = Bounded(F64, np.full((1,) * len(v.shape), limit))
        return cmpf(run, Operation("arith.cmpf", properties=properties), absf(run, op, v), bound)

    if op.name == "math.isnormal":
        above = compared(_PREDICATES.index(">="), v.dtype.smallest_normal)
        return select(run, op, above, compared(_PREDICATES.index("<"), np.inf), above)
    sign = {"math.isnan": "?", "math.isinf": "=", "math.isfinite": "<"}[op.name]
    return compared(_PREDICATES.index(sign), np.inf)


def select(run: Execution, op: Operation, condition: Bounded, a: Bounded, b: Bounded) -> Bounded:
    """A condition that is in doubt gives one of the two values. One that is poison gives poison."""
    found = chosen(condition.best, a, b)
    if run.bounds and not condition.exact:
        both = hull(found, chosen(condition.best, b, a)).flagged(vague=condition.vague)
        found = chosen(condition.known(), found, both)
    return found.flagged(free=condition.free).tidied()


@lazy("arith.select")
def select_op(run: Execution, op: Operation, condition: Lazy, a: Lazy, b: Lazy) -> Lazy:
    """A select of floats may be compiled as a minimum or a maximum, which flushes subnormals."""

    def flushing(run: Execution, op: Operation, *operands: Bounded) -> Bounded:
        found = select(run, op, *operands)
        if found.exact:
            return found.flagged(zero=subnormal(found.best, found.dtype))
        return found.flagged(zero=flushable(found.lo, found.hi, found.dtype.smallest_normal))

    by_integers = isinstance(condition, Mapped) and condition.op.name == "arith.cmpi"
    flushes = run.bounds and a.dtype.is_float and not by_integers
    return run.mapped(op, flushing if flushes else select, (condition, a, b))
