"""Whether rounding explains why a compiler's result differs from someone else's answer.

A framework's answer has rounding errors of its own, so both are measured against the same program
evaluated in f64. Through a few matmuls the oracle's bounds accept anything, so being inside them is
not enough: a value must also be about as near to the f64 value as other evaluations are.

An index, a count or a comparison has no rounding of its own. It may differ only where the floats
that decide it may, and an exact tie is no such place.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import Array, as_f64, dtype_of
from reducecheck.oracle.accepted import Accepted
from reducecheck.oracle.elements import can_fail, rejected
from reducecheck.oracle.tolerance import Reference, Tolerance, tolerance_for

# How many times the largest error of another evaluation a value may be off. A sum taken one element
# after another errs by this much more than one taken in a tree.
_NOISE = 64
_ROUNDINGS = 256  # of the largest element, which the compiler may lose where its bound says nothing
_ALIKE = 64  # two errors within this factor of each other can both be rounding
EXACTLY = Tolerance(0, 0)  # for floats that hold indices or counts


@dataclass(frozen=True)
class Explanation:
    """Counts of the elements in which the result and the answer differ."""

    differing: int = 0
    result_strays: int = 0  # the result is far from the f64 value
    answer_strays: int = 0  # the answer is
    result_error: float = 0  # the largest distances from the f64 value
    answer_error: float = 0
    ties: int = 0  # an exact tie was broken in another way; these do not count as straying
    ties_against_ir: int = (
        0  # of those, the answer is not what the IR gives when it is run in order
    )

    def __add__(self, other: "Explanation") -> "Explanation":
        return Explanation(
            self.differing + other.differing,
            self.result_strays + other.result_strays,
            self.answer_strays + other.answer_strays,
            max(self.result_error, other.result_error),
            max(self.answer_error, other.answer_error),
            self.ties + other.ties,
            self.ties_against_ir + other.ties_against_ir,
        )


@dataclass(frozen=True)
class Evaluation:
    """What the oracle says of one call."""

    accepted: Callable[[], Iterable[Accepted]]
    wide: Sequence[Array]  # each result in f64
    rounded: Sequence[Array]  # each result with every op rounded to its type


def _distance(values: Array, wide: Array) -> Array:
    """A NaN or an infinity is at no distance from its like, and infinitely far from the rest."""
    values, wide = as_f64(values), as_f64(wide)
    same = (values == wide) | (np.isnan(values) & np.isnan(wide))
    return np.where(same, 0, np.nan_to_num(np.abs(values - wide), nan=np.inf, posinf=np.inf))


def _largest(values: Array) -> float:
    return float(np.max(values, initial=0, where=np.isfinite(values)))


@dataclass(frozen=True)
class _Pair:
    """One result and its answer, with what the oracle says of them. Each is a stack of one call."""

    result: Array
    answer: Array
    wide: Array
    rounded: Array
    proven: Array  # the bounds are narrow enough to prove something
    outside: Array  # the bounds reject the answer
    tolerance: Tolerance | None  # None for indices, counts and comparisons

    def errors(self) -> tuple[float, float]:
        """The largest distances of the result and of the answer from the f64 value."""
        if self.tolerance is None:
            return 0, 0
        return _largest(_distance(self.result, self.wide)), _largest(
            _distance(self.answer, self.wide)
        )

    def fits(self, vouched: bool) -> tuple[Array, Array]:
        """Where rounding accounts for the result, and where it accounts for the answer."""
        result, answer, wide = self.result, self.answer, self.wide
        result_fits, answer_fits = self.proven | (result == wide), ~self.outside & self.proven
        if self.tolerance is None:
            return result_fits | vouched, answer_fits | (
                ~self.outside & (answer == self.rounded)
            ) | (answer == wide)
        own, theirs = _distance(result, wide), _distance(answer, wide)
        room = self.tolerance.atol + self.tolerance.rtol * np.nan_to_num(np.abs(wide), posinf=0)
        noise = _NOISE * _largest(_distance(self.rounded, wide))
        slack = _ROUNDINGS * dtype_of(result).roundoff * _largest(np.abs(wide))
        result_fits |= own <= room + noise + slack
        noise = max(noise, _NOISE * _largest(np.where(result_fits, own, 0)))
        answer_fits &= np.isinf(theirs)  # a NaN or an infinity that the bounds allow
        answer_fits |= (theirs <= room) | (~self.outside & (theirs <= room + noise))
        if vouched and not result_fits.all():  # so its error shows how large rounding is here
            answer_fits |= 0 < _largest(theirs) <= _ALIKE * _largest(own)
        return result_fits | vouched, answer_fits

    def tied(self, others: Sequence[Array]) -> Array:
        """Where another way to break ties moves an element, by about its difference or less."""
        found, gap = np.zeros(self.result.shape, bool), _distance(self.result, self.answer)
        for other in (other for other in others if other.shape == self.wide.shape):
            moved = _distance(other, self.wide)
            far = moved <= 2 * gap if self.tolerance else True
            found |= (moved > (self.tolerance.atol if self.tolerance else 0)) & far
        return found

    def explained(self, differing: Array, others: Sequence[Array], vouched: bool) -> Explanation:
        result_fits, answer_fits = self.fits(vouched)
        ties = differing & self.tied(others) & ~self.outside
        rest = differing & ~ties
        strays = (int((rest & ~fits).sum()) for fits in (result_fits, answer_fits))
        against = _distance(self.answer, self.wide) > 0
        if self.tolerance:
            against &= _distance(self.answer, self.wide) >= _distance(self.result, self.wide)
        return Explanation(
            int(differing.sum()), next(strays), next(strays), *self.errors(), int(ties.sum()),
            int((ties & against).sum()),
        )  # fmt: skip


def explain(
    evaluation: Evaluation, reference: Reference, results: Sequence[Array],
    other_ties: Sequence[Sequence[Array]], vouched: bool,
) -> Explanation:  # fmt: skip
    """Explain the elements of `results` that `reference` rejects, and that the oracle accepted.

    All arrays are stacks of one call. `other_ties` are the f64 results with ties broken in other
    ways. With `vouched`, each dispatch is known to be right on its own inputs.
    """
    answers = [values[None] for values in reference.values]
    differing = rejected(reference.accepted(), results)
    proven = can_fail(evaluation.accepted(), results)
    outside = rejected(evaluation.accepted(), answers)
    found = Explanation()
    for at, (result, answer) in enumerate(zip(results, answers, strict=True)):
        wide, rounded = evaluation.wide[at][None], evaluation.rounded[at][None]
        usual = tolerance_for(dtype_of(result).cast(wide), None, None)
        tolerance = None if reference.tolerances[at] is EXACTLY else usual
        pair = _Pair(result, answer, wide, rounded, proven[at], outside[at], tolerance)
        with np.errstate(all="ignore"):
            found += pair.explained(differing[at], [other[at] for other in other_ties], vouched)
    return found
