"""Chooses recipes by trying them in the oracle. One counts only if it rejects a planted fault."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import Array, as_f64, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.errors import CannotCheck
from reducecheck.oracle.accepted import Accepted
from reducecheck.oracle.elements import rejected
from reducecheck.probes.layout import Layout
from reducecheck.probes.recipe import FAR, ORDINARY, Company, Fill, Live, Recipe
from reducecheck.probes.subject import Subject
from reducecheck.probes.survey import SumId
from reducecheck.steps.base.draw import Draw

_SHOWING = 1 / 4  # of the faulty rows must be rejected; a relu behind the sum hides half of them
_FEWEST = 2  # live elements
_THINNING = 4
_LEVEL = 16  # a row of these adds up exactly, and the square of one over their count is no zero
_BATCH_ELEMENTS = 2**17  # recipes are tried together, as long as their arguments are this small
_COMPANIES = (
    Company(),
    Company(Fill.POSITIVE),
    Company(Fill.ONES, Fill.ONES),
    Company(Fill.ZEROS),
)


def _companies(subject: Subject) -> list[Company]:
    companies = _COMPANIES if len(subject.arguments) > 1 else _COMPANIES[:1]
    return [opened for company in companies for opened in company.openings(subject)]


def _backgrounds(subject: Subject, layout: Layout) -> list[float]:
    """List the values that may leave a sum unchanged, the likeliest first."""
    trace = subject.trace
    zero_point = (
        [trace.zero_points[layout.argument]] if layout.argument in trace.zero_points else []
    )
    if any(own.is_product for own in subject.survey.sums.values()):
        return [1, *zero_point, 0, -FAR]
    return [-FAR, *zero_point, 0, FAR] if trace.exponentials else [*zero_point, 0, 1, -FAR]


def _rows_for(layout: Layout, background: float) -> Layout:
    """A far background must stay far when an earlier op sums it along another axis."""
    return layout if abs(background) == FAR else layout.with_all_rows()


def guesses_for(subject: Subject) -> list[Recipe]:
    """List the sparsest recipes, which hide the least. Those that the IR suggests come first."""
    sizes = ((1, Live.BALANCED), (64, Live.BALANCED), (1 / 8, Live.POSITIVE))
    doubt = {
        Recipe(_rows_for(layout, background), background, _FEWEST, scale, live, company): (
            a + b + c + d
        )
        for a, layout in enumerate(subject.layouts)
        for b, background in enumerate(_backgrounds(subject, layout))
        for c, company in enumerate(_companies(subject))
        for d, (scale, live) in enumerate(sizes)
    }
    for layout in subject.layouts:
        # A wrong mean shows in a variance only if that should be zero.
        doubt[Recipe(layout, _LEVEL, layout.extent, live=Live.LEVEL)] = 2
        if subject.trace.exponentials:  # scores that a matmul makes are exact only if they are zero
            doubt[Recipe(layout, -FAR, _FEWEST, 0, Live.POSITIVE, Company(Fill.POSITIVE))] = 3
    return sorted(doubt, key=doubt.__getitem__)


def _denser(subject: Subject, recipe: Recipe) -> Iterator[Recipe]:
    """Yield the recipe with more live elements, and so with fewer calls, the densest first."""
    dtype = subject.dtype(recipe.layout.argument)
    count = min(recipe.layout.extent // 3, 2 ** ((dtype.precision or dtype.bits) - 1))
    while count > recipe.count:
        # A sum that grows with the count would saturate a tanh behind it.
        smaller = recipe.scale / 2 ** round(math.log2(count) / 2 + 1)
        if dtype.is_float and subject.trace.saturates and recipe.background == 0:
            yield replace(recipe, count=count, scale=smaller)
        yield replace(recipe, count=count)
        count //= _THINNING


def _contrasts(subject: Subject, argument: int) -> list[tuple[float, float]]:
    """List pairs of a background and a needle that may win among it, the tamest first."""
    kind = subject.dtype(argument).kind
    if kind == "b":
        return [(0, 1), (1, 0)]
    if kind == "i":
        searched = (((own + 1, own), (own, own + 1)) for own in subject.tokens(argument))
        return [(1, 100), (100, 1), *itertools.chain.from_iterable(searched)]
    special = [(0, math.inf), (0, math.nan)] if subject.takes_special_values else []
    return [(-FAR, 1), (FAR, -1), (0, 2), (0, FAR), (0, -FAR), *special]


def _clearly_rejected(
    accepted: Sequence[Accepted], right: Sequence[Array], faulty: Sequence[Array]
) -> Array:
    """Count in each call the elements that are rejected, and not by the luck of one rounding."""
    counts = np.zeros(len(right[0]), int)
    sides = zip(right, faulty, rejected(accepted, right), rejected(accepted, faulty), strict=True)
    for one, other, before, after in sides:
        ulp = 2 * dtype_of(one).roundoff if dtype_of(one).is_float else 0
        with np.errstate(all="ignore"):
            near = np.isclose(as_f64(other), as_f64(one), rtol=2.25 * ulp, atol=0)
        counts += (after & ~before & ~near).reshape(len(one), -1).sum(axis=1)
    return counts


@dataclass
class Calibration:
    subject: Subject
    evaluations: int  # how many more calls the oracle may be asked about

    def _shown(self, feed: Feed, sums: Sequence[SumId]) -> list[set[SumId]]:
        """For each call, find the sums in which its bounds reject a planted fault."""
        subject = self.subject
        self.evaluations -= feed.calls * (2 + len(sums))
        shown: list[set[SumId]] = [set() for _ in range(feed.calls)]
        try:
            judgement = subject.judge(feed)
            accepted, elements = list(judgement.accepted()), judgement.elements // feed.calls
            right = subject.results(feed)
            for own in sums:
                wrong = _clearly_rejected(accepted, right, subject.results(feed, own))
                if subject.has_choices and not wrong.any():  # only the second answer may use it
                    faulty = subject.results(feed, own, other_way=True)
                    wrong = _clearly_rejected(accepted, right, faulty)
                enough = max(1, _SHOWING * min(subject.survey.sums[own].rows, elements))
                for call in np.flatnonzero(wrong >= enough):
                    shown[call].add(own)
        except CannotCheck:  # these values give it another shape, or none
            return [set() for _ in shown]
        return shown

    def _tried(
        self, recipes: Sequence[Recipe], sums: Sequence[SumId]
    ) -> Iterator[tuple[Recipe, set[SumId]]]:
        """Yield each recipe with the sums that it shows, until the evaluations run out."""
        subject, rest = self.subject, iter(recipes)
        most = max(1, _BATCH_ELEMENTS // subject.size)
        for size in itertools.chain([1], itertools.repeat(min(most, 12))):
            batch = list(itertools.islice(rest, size))
            if not batch or self.evaluations <= 0:
                return
            feed = subject.joined([recipe.feed(subject, [0]) for recipe in batch])
            yield from zip(batch, self._shown(feed, sums), strict=True)

    def for_sums(self) -> tuple[list[Recipe], list[SumId]]:
        """Find recipes that show a wrong term in each sum. Also list the sums that none shows."""
        subject, chosen = self.subject, []
        hidden, guesses = list(subject.survey.sums), guesses_for(subject)
        if not hidden or not guesses:
            return [], hidden
        # Most functions need no search: the densest form of the first guess shows every sum.
        for recipe, shown in self._tried(list(_denser(subject, guesses[0]))[:1], hidden):
            if len(shown) == len(hidden):
                return [recipe], []
        for recipe, shown in self._tried(guesses, hidden):
            if new := [own for own in hidden if own in shown]:
                denser = self._tried(list(_denser(subject, recipe)), new)
                chosen.append(next((own for own, same in denser if len(same) == len(new)), recipe))
                hidden[:] = [own for own in hidden if own not in shown]
            if not hidden:
                break
        return chosen, hidden

    def _wins(self, needle: Recipe) -> bool:
        """Whether the results without the needle are rejected."""
        subject, layout = self.subject, needle.layout
        self.evaluations -= 2
        rest = np.full((1, *layout.shape), needle.background)
        without = needle.company.around(subject, layout.argument, rest, Draw(subject.seed))
        try:
            accepted = subject.judge(needle.feed(subject, [layout.length // 2])).accepted()
            return any(mask.any() for mask in rejected(accepted, subject.results(without)))
        except CannotCheck:
            return False

    def _needles_of_indices(self, layout: Layout) -> list[Recipe]:
        """Gather one entry among copies of another, and then the reverse, since either may win.

        The two indices are taken from the ordinary call, so they are in range.
        """
        indices = self.subject.arguments[layout.argument]
        pairs = itertools.permutations((int(indices.min()), int(indices.max())))
        both = (Recipe(layout, rest, 1, one, Live.POSITIVE, ORDINARY) for rest, one in pairs)
        return list(filter(self._wins, both))

    def needles(self, layout: Layout) -> list[Recipe]:
        """Find recipes whose one live element wins a selection: one for each op that selects."""
        if not self.subject.is_data(layout.argument):
            return self._needles_of_indices(layout)
        companies = [c for c in _companies(self.subject) if c.factors is Fill.ONES] or [Company()]
        candidates = (
            Recipe(layout, background, 1, needle, Live.POSITIVE, company)
            for company in companies
            for background, needle in _contrasts(self.subject, layout.argument)
        )
        affordable = itertools.takewhile(lambda _: self.evaluations > 0, candidates)
        return list(itertools.islice(filter(self._wins, affordable), layout.selections))
