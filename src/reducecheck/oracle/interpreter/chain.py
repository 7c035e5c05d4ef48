"""Reads the step of a reduction as one combiner applied to the accumulator and other values."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from reducecheck.oracle.interpreter.extremes import EXTREMES
from reducecheck.oracle.interpreter.integers import FOLDS, overflow_flags
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.rounding import fastmath, inheriting, rounded, span_of
from reducecheck.oracle.interpreter.terms import Accumulator, Lazy, Mapped
from reducecheck.oracle.interpreter.values import Bounded

_COMBINERS = frozenset(["arith.addf", "arith.mulf", *EXTREMES, *FOLDS])
_SUBTRACTIONS = {"arith.subf": "arith.addf", "arith.subi": "arith.addi"}


@dataclass(frozen=True)
class Chain:
    combiner: str  # the name of an `arith` op
    parts: list[Lazy]  # what each step folds in
    flags: frozenset[str]  # of fastmath, or of integer overflow


def _narrowed(run: Execution, part: Lazy, own: Accumulator) -> Lazy:
    """A wider term for a narrower accumulator, which may be rounded or not."""

    def either_way(value: Bounded) -> Bounded:
        found = rounded(own.dtype, own.dtype.cast(value.best), span_of(value))
        return inheriting(found, [value]).tidied()

    cast = run.apply("arith.truncf", own.dtype, part)
    return replace(cast, function=either_way) if run.bounds and isinstance(cast, Mapped) else cast


def chain_of(
    run: Execution, step: Lazy, own: Accumulator, stateful: Callable[[Lazy], bool]
) -> Chain | None:
    """`stateful` says whether a value depends on an accumulator. No part may."""
    names, parts, flags = set(), [], frozenset[str]()
    while step is not own:
        if not isinstance(step, Mapped):
            return None
        name, operands, dtype = step.op.name, step.operands, step.dtype
        inner = [v for v in operands if stateful(v)]
        if len(inner) != 1 or dtype.bits < own.dtype.bits:
            return None
        others = [v for v in operands if not stateful(v)]
        # Negating a term may wrap where subtracting it does not, and the reverse.
        if name in _SUBTRACTIONS and operands[0] is inner[0] and not overflow_flags(step.op):
            zero = Bounded(dtype, dtype.cast([-0.0]))
            name, others = _SUBTRACTIONS[name], [run.apply(name, dtype, zero, *others)]
        elif name == "math.fma" and operands[2] is inner[0]:
            name, others = "arith.addf", [run.apply("arith.mulf", dtype, *others)]
        if name in _COMBINERS:
            names.add(name)
        elif name not in ("arith.extf", "arith.truncf"):  # around a step that is computed wider
            return None
        parts += [v if v.dtype == own.dtype else _narrowed(run, v, own) for v in others]
        flags |= fastmath(step.op) | overflow_flags(step.op)
        step = inner[0]
    return Chain(names.pop(), parts, flags) if len(names) == 1 else None
