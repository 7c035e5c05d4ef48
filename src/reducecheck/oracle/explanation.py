"""Whether rounding explains why a compiler's result differs from someone else's answer.

A framework's answer has rounding errors of its own, so both are measured against the same program
evaluated in f64. Through a few matmuls the oracle's bounds accept anything, so being inside them is
not enough: a value must also be about as near to the f64 value as other evaluations are.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import Array, as_f64, dtype_of
from reducecheck.oracle.accepted import Accepted
from reducecheck.oracle.elements import constrained, rejected
from reducecheck.oracle.tolerance import tolerance_for

# How many times the largest error of another evaluation a value may be off. A sum taken one element
# after another errs by this much more than one taken in a tree.
_NOISE = 64
_ROUNDINGS = 256  # of the largest element, which the compiler may lose where its bound says nothing


@dataclass(frozen=True)
class Explanation:
    """Counts of the elements in which the result and the answer differ."""

    differing: int = 0
    result_strays: int = 0  # the result is far from the f64 value
    answer_strays: int = 0  # the answer is
    result_error: float = 0  # the largest distances from the f64 value
    answer_error: float = 0


@dataclass(frozen=True)
class Evaluation:
    """What the oracle says of one call."""

    accepted: Callable[[], Iterable[Accepted]]
    wide: Sequence[Array]  # each result in f64
    rounded: Sequence[Array]  # each result with every op rounded to its type


def _distance(values: Array, wide: Array) -> Array:
    """A NaN or an infinity is at no distance from its like, and infinitely far from the rest."""
    values = as_f64(values)
    same = (values == wide) | (np.isnan(values) & np.isnan(wide))
    return np.where(same, 0, np.nan_to_num(np.abs(values - wide), nan=np.inf, posinf=np.inf))


def _largest(values: Array) -> float:
    return float(np.max(values, initial=0, where=np.isfinite(values)))


def explain(
    evaluation: Evaluation, differing: Sequence[Array], results: Sequence[Array],
    answers: Sequence[Array],
) -> Explanation:  # fmt: skip
    """All arrays are stacks of one call. The oracle has accepted `results`."""
    proven = constrained(evaluation.accepted(), results)
    outside = rejected(evaluation.accepted(), answers)
    counts, errors = np.zeros(3, int), np.zeros(2)
    for at, (result, answer) in enumerate(zip(results, answers, strict=True)):
        wide, dtype = evaluation.wide[at][None], dtype_of(result)
        result_fits, answer_fits = proven[at] | (result == wide), ~outside[at] & proven[at]
        if tolerance := tolerance_for(dtype.cast(wide), None, None):
            with np.errstate(all="ignore"):
                own, theirs = _distance(result, wide), _distance(answer, wide)
                room = tolerance.atol + tolerance.rtol * np.nan_to_num(np.abs(wide), posinf=0)
                noise = _NOISE * _largest(_distance(evaluation.rounded[at][None], wide))
            result_fits |= own <= room + noise + _ROUNDINGS * dtype.roundoff * _largest(
                np.abs(wide)
            )
            noise = max(noise, _NOISE * _largest(np.where(result_fits, own, 0)))
            answer_fits &= np.isinf(theirs)  # a NaN or an infinity that the bounds allow
            answer_fits |= (theirs <= room) | (~outside[at] & (theirs <= room + noise))
            errors = np.maximum(errors, [_largest(own), _largest(theirs)])
        else:
            answer_fits |= answer == wide
        counts += [(differing[at] & ~fits).sum() for fits in (np.False_, result_fits, answer_fits)]
    return Explanation(*counts.tolist(), *errors.tolist())
