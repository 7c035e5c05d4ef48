"""Finds the op that makes a model's own NaN or infinity, and says why it does.

A model makes many that do no harm, such as the -inf of a mask. So each one is followed from op to
op, and only one that reaches a result is reported.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, as_f64
from reducecheck.ir.model import Operation
from reducecheck.load.locations import SourceOps
from reducecheck.oracle.interpreter.judgement import results_of
from reducecheck.oracle.interpreter.machine import Execution, Mode, Parameters
from reducecheck.oracle.interpreter.terms import Lazy, Term, forced
from reducecheck.oracle.interpreter.values import Bounded
from reducecheck.oracle.symptoms import number

_SIGNS = {"arith.addf": "+", "arith.subf": "-", "arith.mulf": "*", "arith.divf": "/"}


class Special(StrEnum):
    NAN = "NaN"
    INFINITY = "infinity"

    def among(self, values: Array) -> Array:
        found: Array = np.isnan(values) if self is Special.NAN else np.isinf(values)
        return found


@dataclass(frozen=True)
class _Maker:
    op: Operation | None  # None for an argument
    why: str
    order: int
    literal: bool = False  # a constant, which a select may well never pick
    cause: "_Maker | None" = None  # of a NaN, the origin of the infinity that led to it


def _is_float(value: Any) -> bool:
    return isinstance(value, Bounded) and value.dtype.is_float


def _overflow(dtype: DType) -> str:
    return f"overflows {dtype}, whose largest value is {dtype.largest:.6g}"


def _scalar_step(
    op: Operation, operands: Sequence[Bounded], result: Bounded, special: Special
) -> str:
    """Spell out one element for which an elementwise op makes `special` out of something else."""
    made = special.among(result.best)
    for operand in filter(_is_float, operands) if made.any() else ():
        made = made & ~special.among(operand.best)
    if not made.any() or op.name == "arith.select":
        return ""
    at = np.unravel_index(np.argmax(made), made.shape)
    values = [np.broadcast_to(operand.best, made.shape)[at] for operand in operands]
    words = [number(value, operand.dtype) for value, operand in zip(values, operands, strict=True)]
    step = (
        f" {_SIGNS[op.name]} ".join(words)
        if op.name in _SIGNS
        else f"{op.name.partition('.')[2]}({', '.join(words)})"
    )
    if special is Special.NAN or any(value == 0 for value in values):
        return f"it computes {step}"
    return f"{step} {_overflow(result.dtype)}"


def _has_dead_row(value: Bounded) -> bool:
    low = np.isneginf(as_f64(value.best))
    long = (axis for axis in range(1, low.ndim) if low.shape[axis] > 1)
    return any(low.all(axis).any() for axis in long)


@dataclass
class _Tracker(Execution):
    # By the id of a value, which is kept alive beside them so that no other value gets its id.
    origins: dict[int, tuple[Bounded, dict[Special, _Maker]]] = field(default_factory=dict)
    steps_seen: dict[Special, str] = field(default_factory=dict)  # within the op that is running

    def mapped(self, op: Operation, function: Callable[..., Any], operands: Sequence[Lazy]) -> Lazy:
        def watched(run: Execution, op: Operation, *pieces: Bounded) -> Any:
            result = function(run, op, *pieces)
            for special in Special if _is_float(result) else ():
                if not self.steps_seen.get(special):
                    self.steps_seen[special] = _scalar_step(op, pieces, result, special)
            return result

        return super().mapped(op, watched, operands)

    def call(self, function: Operation, arguments: Sequence[Any]) -> list[Any]:
        for position, value in enumerate(arguments if not self.depth else ()):
            self._note(value, lambda _: _Maker(None, f"argument {position}", 0))  # noqa: B023
        return super().call(function, arguments)

    def _note(self, value: Any, origin: Callable[[Special], _Maker]) -> None:
        if _is_float(value) and id(value) not in self.origins:
            held = {s: origin(s) for s in Special if s.among(value.best).any()}
            if held:
                self.origins[id(value)] = value, held

    def inherited(self, values: Sequence[Any], special: Special) -> _Maker | None:
        held = (self.origins[id(value)][1] for value in values if id(value) in self.origins)
        found = [own[special] for own in held if special in own]
        return min(found, key=lambda origin: (origin.literal, origin.order), default=None)

    def _origin(
        self, op: Operation, used: Sequence[Any], result: Bounded, special: Special
    ) -> _Maker:
        earlier, step = self.inherited(used, special), self.steps_seen.get(special)
        if earlier and not (earlier.literal and step):
            return earlier
        if not op.operands or op.name == "util.global.load":
            return _Maker(op, "it is a constant that holds it", self.steps, literal=True)
        if special is Special.INFINITY:
            return _Maker(op, step or f"its result {_overflow(result.dtype)}", self.steps)
        why = step or "it adds infinities of both signs, or multiplies one by 0"
        dead = "-inf - -inf" in why and any(map(_has_dead_row, filter(_is_float, used)))
        why = f"a row is all -inf, so {why}" if dead else why
        cause = self.inherited(used, Special.INFINITY) if "inf" in why else None
        return _Maker(op, why, self.steps, cause=cause)

    def execute(self, op: Operation, operands: Sequence[Any]) -> Any:
        if self.loops is not None:
            return super().execute(op, operands)
        self.steps_seen = {}
        results = super().execute(op, operands)
        if not isinstance(results, list):
            return results
        results = [forced(value) if isinstance(value, Term) else value for value in results]
        captured = (self.values.get(v.name) for inner in op.children() for v in inner.operands)
        used = [*operands, *captured]
        for result in results:
            self._note(result, lambda special: self._origin(op, used, result, special))  # noqa: B023
        return results


def _sentence(origin: _Maker, source_ops: SourceOps) -> str:
    if origin.op is None:
        return origin.why
    return f"{(source_ops.of([origin.op]) or [origin.op.name])[0]}: {origin.why}"


def special_in(outputs: Sequence[Array]) -> Special | None:
    floats = [values for values in outputs if values.dtype.kind not in "iub"]
    with np.errstate(all="ignore"):
        return next((s for s in Special if any(s.among(values).any() for values in floats)), None)


def explain(
    module: Operation, function: str, arguments: Sequence[Array], special: Special,
    source_ops: SourceOps, parameters: Parameters | None = None,
) -> list[str]:  # fmt: skip
    """Say where a result's `special` comes from. Gives nothing if no result of `module` has one."""
    run = _Tracker(module, Mode.BEST, parameters=parameters)
    results = results_of(run, function, [values[None] for values in arguments])
    origin = run.inherited(results, special)
    if origin is None:
        return []
    lines = [f"the first {special} comes from {_sentence(origin, source_ops)}"]
    if cause := origin.cause:
        lines.append(f"that infinity comes from {_sentence(cause, source_ops)}")
    return lines
