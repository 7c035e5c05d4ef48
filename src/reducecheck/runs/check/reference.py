"""Compares a function's results with an answer that does not come from the oracle.

The oracle has had its say before: it accepted these results, or could not judge them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from reducecheck.core.dtypes import Array, Tensor, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.core.report import counted
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.expect import Expected
from reducecheck.oracle.diff import diff, verdict_of
from reducecheck.oracle.elements import rejected
from reducecheck.oracle.explanation import Explanation, explain
from reducecheck.oracle.tolerance import Reference
from reducecheck.runs.check.oracle import FunctionOracle

_ALIKE = 64  # two errors within this factor of each other can both be rounding


class Doubt(Enum):
    """What a difference from the answer points at."""

    NOTHING = auto()  # there is none, or rounding explains it
    RESULT = auto()  # the answer agrees with the oracle, and the result does not
    ANSWER = auto()  # the result agrees with the oracle, and the answer does not
    EITHER = auto()  # the oracle cannot tell, or an explicit tolerance was exceeded


@dataclass(frozen=True)
class Comparison:
    reference: Reference
    verdict: Verdict  # by the tolerance alone
    doubt: Doubt
    explanation: Explanation | None = None

    @property
    def rounding_note(self) -> str:
        if self.doubt is not Doubt.NOTHING or not (found := self.explanation):
            return ""
        return (
            f"rounding explains the difference from {self.reference.source} in "
            f"{counted(found.differing, 'element')}: against f64, the compiler errs by up to "
            f"{found.result_error:.2g} and the answer by up to {found.answer_error:.2g}"
        )


def expected_by(reference: Reference, program: Program) -> Expected:
    pairs = zip(program.results, reference.values, strict=True)
    types = tuple(replace(type_, shape=values.shape) for type_, values in pairs)
    return Expected(types, reference.accepted)


def compare(
    reference: Reference, feed: Feed, outputs: Sequence[Array], oracle: FunctionOracle | None,
    binding: bool, vouched: bool = False,
) -> Comparison:  # fmt: skip
    """`feed` is one call. With `binding`, the user has set the tolerance, and it is the law.

    With `vouched`, each dispatch is known to be right, so all of the result's error is rounding.
    """
    types = [Tensor(values.shape, dtype_of(values)) for values in reference.values]
    verdict = verdict_of([diff(feed, types, reference.accepted(), outputs)])
    if verdict.status is not Status.MISMATCH:
        return Comparison(reference, verdict, Doubt.NOTHING)
    if oracle is None:
        return Comparison(reference, verdict, Doubt.EITHER)
    if verdict.symptom == "wrong-shape":
        return Comparison(reference, verdict, Doubt.ANSWER)
    differing = rejected(reference.accepted(), outputs)
    answers = [values[None] for values in reference.values]
    found = explain(oracle.evaluation(feed), differing, outputs, answers)
    if vouched and found.result_strays:
        far = found.answer_strays and not 0 < found.answer_error <= _ALIKE * found.result_error
        found = replace(found, result_strays=0, answer_strays=found.answer_strays * bool(far))
    if found.result_strays:
        doubt = Doubt.EITHER if found.answer_strays else Doubt.RESULT
    elif found.answer_strays:
        doubt = Doubt.ANSWER
    else:
        doubt = Doubt.EITHER if binding else Doubt.NOTHING
    return Comparison(reference, verdict, doubt, found)
