"""Compares a function's results with an answer that does not come from the oracle.

The oracle has had its say before: it accepted these results, or could not judge them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache, partial

import numpy as np

from reducecheck.core.dtypes import Array, Tensor, as_f64, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.core.report import counted
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.expect import Expected
from reducecheck.ir.model import Operation
from reducecheck.oracle.diff import diff, verdict_of
from reducecheck.oracle.explanation import EXACTLY, Evaluation, Explanation, explain
from reducecheck.oracle.interpreter.ties import with_other_ties
from reducecheck.oracle.tolerance import Reference
from reducecheck.runs.check.oracle import FunctionOracle

_TO_FLOAT = ("arith.sitofp", "arith.uitofp")


class Doubt(Enum):
    """What a difference from the answer points at."""

    NOTHING = auto()  # there is none, or rounding explains it
    RESULT = auto()  # the answer agrees with the oracle, and the result does not
    ANSWER = auto()  # the result agrees with the oracle, and the answer does not
    EITHER = auto()  # the oracle cannot tell, or an explicit tolerance was exceeded
    TIE = auto()  # the IR allows both, but they break an exact tie in different ways


@dataclass(frozen=True)
class Comparison:
    reference: Reference
    verdict: Verdict  # by the tolerance alone
    doubt: Doubt
    explanation: Explanation | None = None

    @property
    def tie_note(self) -> str:
        """Say where an exact tie is broken in another way, and whose side the IR takes."""
        if not (found := self.explanation) or not found.ties:
            return ""
        source = self.reference.source
        sides = (
            f"the IR and {source} disagree: run in order, the IR picks another element"
            if found.ties_against_ir
            else f"the IR agrees with {source} when it is run in order, but does not fix the order"
        )
        return f"an exact tie decides {counted(found.ties, 'differing element')}, and {sides}"

    @property
    def rounding_note(self) -> str:
        """Say why a difference from the reference is no finding."""
        if self.doubt is not Doubt.NOTHING or not (found := self.explanation):
            return ""
        if found.ties == found.differing:
            return self.tie_note
        where = f"{self.reference.source} in {counted(found.differing - found.ties, 'element')}"
        errors = (
            f"against f64, the compiler errs by up to {found.result_error:.2g} and the answer by "
            f"up to {found.answer_error:.2g}"
        )
        floats = found.result_error or found.answer_error
        why = errors if floats else "the floats that decide them nearly tie"
        return f"rounding explains the difference from {where}: {why}"


def expected_by(reference: Reference, program: Program) -> Expected:
    pairs = zip(program.results, reference.values, strict=True)
    types = tuple(replace(type_, shape=values.shape) for type_, values in pairs)
    return Expected(types, reference.accepted)


def _by_tolerance(reference: Reference, feed: Feed, outputs: Sequence[Array]) -> Comparison:
    types = [Tensor(values.shape, dtype_of(values)) for values in reference.values]
    verdict = verdict_of([diff(feed, types, reference.accepted(), outputs)])
    doubt = Doubt.EITHER if verdict.status is Status.MISMATCH else Doubt.NOTHING
    return Comparison(reference, verdict, doubt)


def _whole(values: Array) -> bool:
    """Whether these floats are all integers, and small enough for their type to count by one."""
    wide, dtype = as_f64(values), dtype_of(values)
    return dtype.is_float and bool(
        ((np.rint(wide) == wide) & (abs(wide) <= 2**dtype.precision)).all()
    )


def _exact_for_counts(
    reference: Reference, outputs: Sequence[Array], module: Operation,
    evaluation: Callable[[], Evaluation],
) -> Reference:  # fmt: skip
    """Allow no tolerance to a result that holds indices or counts which were cast to floats."""
    tolerances = list(reference.tolerances)
    for at, (answer, output) in enumerate(zip(reference.values, outputs, strict=False)):
        if (
            output.shape[1:] == answer.shape
            and _whole(answer) and _whole(output) and (output != answer).any()
            and any(op.name in _TO_FLOAT for op in module.walk())
            and _whole(evaluation().wide[at])
        ):  # fmt: skip
            tolerances[at] = EXACTLY
    return replace(reference, tolerances=tuple(tolerances))


def compare(
    reference: Reference, feed: Feed, outputs: Sequence[Array], oracle: FunctionOracle | None,
    binding: bool, vouched: bool = False, decides_ties: bool = False,
) -> Comparison:  # fmt: skip
    """`feed` is one call. With `binding`, the user has set the tolerance, and it is the law.

    With `vouched`, each dispatch is known to be right on its own inputs. With `decides_ties`, the
    reference says how ties must be broken, as the user's answer does and another compiler does not.
    """
    if oracle is None:
        return _by_tolerance(reference, feed, outputs)
    evaluation = cache(partial(oracle.evaluation, feed))
    if not binding:
        reference = _exact_for_counts(reference, outputs, oracle.module, evaluation)
    plain = _by_tolerance(reference, feed, outputs)
    if plain.doubt is Doubt.NOTHING:
        return plain
    if plain.verdict.symptom == "wrong-shape":
        return replace(plain, doubt=Doubt.ANSWER)
    other_ties = with_other_ties(
        oracle.module, oracle.program.function, feed.arguments, oracle.parameters
    )
    found = explain(evaluation(), reference, outputs, other_ties, vouched)
    if found.result_strays:
        doubt = Doubt.EITHER if found.answer_strays else Doubt.RESULT
    elif found.answer_strays:
        doubt = Doubt.ANSWER
    elif found.ties and decides_ties:
        doubt = Doubt.TIE
    else:
        doubt = Doubt.EITHER if binding else Doubt.NOTHING
    return replace(plain, doubt=doubt, explanation=found)
