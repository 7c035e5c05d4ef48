"""Decides which probes a function gets, and says what they could not prove."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from reducecheck.core.feed import Feed
from reducecheck.errors import CannotCheck
from reducecheck.probes.calibrate import Calibration, guesses_for
from reducecheck.probes.layout import Layout
from reducecheck.probes.recipe import ORDINARY, Company, Fill, Live, Recipe, filled
from reducecheck.probes.rows import hard_rows
from reducecheck.probes.subject import Subject
from reducecheck.steps.base.draw import Draw

_FEED_WORK = 2**23  # these three limit one feed
_FEED_ELEMENTS = 2**26
_MOST_CALLS = 2048
_SMALL_FEED = 2**15  # elements
_MOST_EVALUATIONS = 400
_MOST_GUESSES = 48
_ROUNDS = 3  # of each kind of last try
_TOO_FEW_CALLS = 32  # to be worth a survey of the function
_MIXED = Company(Fill.SIGNED, Fill.SIGNED, Fill.SIGNED)


@dataclass(frozen=True)
class Effort:
    """The work that each recipe of a function may take, in elements that the oracle computes.

    The first three are spent only where they are enough for their aim.
    """

    some_row: int  # to make each term of a sum live in some row
    every_row: int  # to make it live in every row
    needles: int  # to let each position win a selection, in every row or else in some row
    edges: int  # for the ends and tile edges of the rows, where that is all there is time for
    least_calls: int  # that a recipe gets, however large the function is
    hard_rows: bool


THOROUGH = Effort(2**30, 2**27, 2**29, 2**24, 6, hard_rows=True)
BRIEF = Effort(2**27, 2**25, 2**27, 2**22, 0, hard_rows=False)  # beside a sweep's patterns


@dataclass
class Probes:
    subject: Subject
    effort: Effort
    settled: Callable[[], bool]  # whether every element of the results has been constrained
    gap: str = ""  # why a wrong term may have gone unseen; known once `feeds` has ended
    unreached: bool = False  # no argument lets a needle win one of its selections
    _recipes: list[Recipe] = field(default_factory=list)

    def _calls_for(self, work: int) -> int:
        return max(self.effort.least_calls, work // self.subject.survey.work)

    @property
    def _evaluations(self) -> int:
        """How many calls a search for recipes may put to the oracle."""
        return min(_MOST_EVALUATIONS, 2 * self._calls_for(self.effort.some_row // 4))

    @property
    def _calls_in_feed(self) -> int:
        by_work = _FEED_WORK // self.subject.survey.work
        by_size = _FEED_ELEMENTS // self.subject.size
        return max(1, min(_MOST_CALLS, by_work, by_size))

    def _together(self, feeds: Iterable[Feed]) -> Iterator[Feed]:
        """Join feeds that are so small that the oracle's cost for each op outweighs their size."""
        small: list[Feed] = []
        for feed in feeds:
            if feed.calls * self.subject.size > _SMALL_FEED:
                yield feed
            else:
                small.append(feed)
        if small:
            yield self.subject.joined(small)

    def _for_each_feed(self, shifts: Sequence[int]) -> Iterator[Sequence[int]]:
        step = self._calls_in_feed
        return (shifts[start : start + step] for start in range(0, len(shifts), step))

    def _shifted(self, recipe: Recipe, shifts: Sequence[int]) -> Iterator[Feed]:
        return (recipe.feed(self.subject, some) for some in self._for_each_feed(shifts))

    def _shifts(
        self, layout: Layout, turns: int, some_row: int, every_row: int
    ) -> tuple[list[int], bool]:
        """Choose the shifts that the work allows. Also tell whether each position gets a turn."""
        covering, every = layout.shifts(turns)
        if len(every) <= self._calls_for(every_row):
            return every, True
        calls = self.effort.edges // self.subject.survey.work
        whole = len(covering) <= self._calls_for(some_row)
        reached = covering if whole else covering[: self._calls_for(self.effort.edges)]
        return list(dict.fromkeys(every[:calls] + reached)), whole

    def _of_sums(self, calibration: Calibration) -> Iterator[Feed]:
        self._recipes, hidden = calibration.for_sums()
        if hidden:
            (op, _), terms = hidden[0], self.subject.survey.sums[hidden[0]].terms
            self.gap = f"no probe shows one wrong term among the {terms:,} of a {op.name}"
        work = self.effort.some_row, self.effort.every_row
        for recipe in self._recipes:
            shifts, whole = self._shifts(recipe.layout, recipe.turns, *work)
            if not whole:
                self.gap = f"a sum of {recipe.layout.extent:,} terms is too long to probe them all"
            # What a relu hides in one call, it shows in the call with the opposite signs.
            for sign in (1, -1) if recipe.live is Live.BALANCED else (1,):
                yield from self._shifted(replace(recipe, scale=sign * recipe.scale), shifts)

    def _of_few(self, salt: int) -> Iterator[Feed]:
        """Yield calls with a few live elements of any value, for faults in the ops around a sum."""
        for recipe in (own for own in self._recipes if own.live is not Live.LEVEL):
            calls = max(1, min(8, self.effort.edges // self.subject.survey.work // 4))
            shifts = [(salt * calls + call) * recipe.layout.rows for call in range(calls)]
            few = replace(recipe, count=2, live=Live.NORMAL, scale=max(1, recipe.scale))
            for variant in (
                replace(few, count=1),
                replace(few, company=ORDINARY),
                replace(few, count=3, scale=4 * few.scale),
                replace(few, live=Live.POSITIVE, company=_MIXED),
            ):
                yield variant.feed(self.subject, shifts)

    def _of_selections(self, calibration: Calibration) -> Iterator[Feed]:
        layouts = self.subject.selecting
        needles = [needle for layout in layouts for needle in calibration.needles(layout)]
        self.unreached = bool(layouts) and not needles
        # A softmax subtracts its maximum again, so few of its faults need a needle to show.
        work = self.effort.every_row // 2 if self.subject.survey.sums else self.effort.needles
        for needle in needles:
            shifts, _ = self._shifts(needle.layout, needle.turns, work, work)
            yield from self._shifted(needle, shifts)

    def _classes(self, label: int) -> int:
        """Find the longest reduced extent whose last position the function takes as a label."""
        subject, stacks = self.subject, list(self.subject.ordinary.arguments)
        for extent in sorted({layout.extent for layout in subject.layouts}, reverse=True):
            stacks[label] = np.full(stacks[label].shape, extent - 1)
            if any(self._defined([subject.feed(stacks)])):
                return extent
        return 0

    def _of_labels(self) -> Iterator[Feed]:
        """Yield the ordinary call with other labels, so that each position is picked in turn."""
        subject, effort = self.subject, self.effort
        for label in subject.labels if subject.layouts else ():
            if not (extent := self._classes(label)):
                self.gap = "the function refuses the labels that would probe it"
                continue
            stacks, labels = list(subject.ordinary.arguments), subject.arguments[label]
            layout = Layout(label, (max(1, labels.size), extent), (1,), (0,), extent, 0)
            shifts, whole = self._shifts(layout, extent, effort.some_row, effort.every_row)
            if not whole:
                self.gap = f"a label has too many positions to probe all {extent:,}"
            for picked in map(layout.lone_positions, self._for_each_feed(shifts)):
                stacks[label] = picked[:, : labels.size].reshape(len(picked), *labels.shape)
                yield subject.feed(stacks)

    def _of_hard_rows(self) -> Iterator[Feed]:
        subject, usual = self.subject, Company(Fill.POSITIVE)
        # Where there are sums of floats, their recipes have found the setting that hides nothing.
        companies = [usual] if subject.survey.sums else usual.openings(subject)
        for layout in subject.layouts:
            dtype, draw = subject.dtype(layout.argument), Draw(subject.seed, layout.argument)
            # Floats also need these rows if they are only counted, as in sum(x > threshold).
            if layout.selections or not dtype.is_float or not subject.survey.sums:
                rows = (dtype.cast(own) for own in hard_rows(subject, layout, draw))
                while tensors := list(itertools.islice(rows, self._calls_in_feed)):
                    for company in companies:
                        yield company.around(subject, layout.argument, np.stack(tensors), draw)

    def _dense(self, fill: Fill, salt: int, zeroed: int | None = None) -> Feed:
        subject, draw = self.subject, Draw(self.subject.seed, fill, salt)
        fills = (Fill.ZEROS if at == zeroed else fill for at in range(len(subject.arguments)))
        return subject.feed([filled(subject, at, own, draw) for at, own in enumerate(fills)])

    def _last_tries(self) -> Iterator[Feed]:
        """Yield probes of every kind, for the elements that nothing has constrained yet."""
        yield from self._together(self._dense(fill, 0) for fill in (Fill.POSITIVE, Fill.ONES))
        for salt in range(1, 1 + _ROUNDS):
            dense = (self._dense(fill, salt) for fill in (Fill.SIGNED, Fill.POSITIVE))
            yield from self._together(itertools.chain(dense, self._of_few(salt)))
        for zeroed in list(self.subject.trace.reduced)[:_ROUNDS]:
            yield self._dense(Fill.POSITIVE, 0, zeroed)
        guesses = guesses_for(self.subject)[: min(_MOST_GUESSES, self._evaluations)]
        positive = (replace(guess, live=Live.POSITIVE) for guess in guesses)
        yield from self._together(guess.feed(self.subject, [0]) for guess in positive)

    def _planned(self) -> Iterator[Feed]:
        subject, effort = self.subject, self.effort
        if not effort.least_calls and effort.some_row // subject.size < _TOO_FEW_CALLS:
            self.gap = "it is too large to probe" if subject.trace.rounds else ""
            return
        sums = self._of_sums(Calibration(subject, self._evaluations))
        yield from self._defined(self._together(sums), needed=True)
        yield from self._defined(self._together(self._of_few(0)))
        yield from self._defined(self._of_labels(), needed=True)
        if effort.hard_rows:
            yield from self._defined(self._of_hard_rows())
        yield from self._defined(self._of_selections(Calibration(subject, self._evaluations)))
        tries = itertools.takewhile(lambda _: not self.settled(), self._last_tries())
        yield from self._defined(tries)

    def _defined(self, feeds: Iterable[Feed], needed: bool = False) -> Iterator[Feed]:
        """Leave out the calls on which the function is undefined, since they may crash.

        A feed that the oracle refuses is left out whole. If it was `needed`, that is a gap.
        """
        for feed in feeds:
            try:
                judgement = self.subject.judge(feed)
                undefined = any(run.undefined for run in judgement.runs)
                kept = feed.without(judgement.undefined) if undefined else feed
                del judgement  # or two large ones would be alive at once
            except CannotCheck as error:
                if needed:
                    self.gap = f"some probes could not be judged: {error}"
                continue
            if kept:
                yield kept

    def feeds(self) -> Iterator[Feed]:
        """Yield the probes. Each should be judged before the next is asked for."""
        subject = self.subject
        if any(op.name == "scf.while" for op in subject.module.walk()):
            self.gap = "it has a loop that may not end on other inputs"
        elif any(map(subject.is_data, range(len(subject.arguments)))):
            try:
                yield from self._planned()
            except CannotCheck as error:
                self.gap = f"it could not be probed: {error}"
