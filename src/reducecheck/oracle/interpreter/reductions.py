"""Turns the step of a reduction into its result, by the rule that suits the step."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from reducecheck.core.dtypes import Shape, as_f64
from reducecheck.errors import CannotCheck
from reducecheck.oracle.interpreter import extremes, sums, terms
from reducecheck.oracle.interpreter.chain import chain_of
from reducecheck.oracle.interpreter.contraction import contract
from reducecheck.oracle.interpreter.extremes import EXTREMES, Extreme, NaNs
from reducecheck.oracle.interpreter.integers import integer_fold, overflow_flags, signed
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.normalise import exponentials
from reducecheck.oracle.interpreter.picking import picked_from
from reducecheck.oracle.interpreter.rounding import assumed_away, fastmath
from reducecheck.oracle.interpreter.selection import recognise
from reducecheck.oracle.interpreter.terms import Accumulator, Index, Lazy, Mapped, forced
from reducecheck.oracle.interpreter.values import Bounded, concatenated, hull
from reducecheck.oracle.interpreter.waiting import Peak, Total

MAX_SEQUENTIAL = 2**17  # steps of a reduction that no rule suits
_PIECE = 2**17  # elements; a fold makes few temporaries
_ASSUMING = frozenset(["nnan", "ninf", "nsz", "nsw", "nuw"])  # flags that a contraction would miss
_PRODUCTS = {"arith.addf": "arith.mulf", "arith.addi": "arith.muli"}


@dataclass(frozen=True)
class Reduction:
    """An iteration space, whose axis 0 counts calls, and the axes of it that are reduced."""

    run: Execution
    space: Shape
    axes: Shape

    def rows(self, parts: Sequence[Lazy], init: Lazy, index: Index) -> Bounded:
        """One row for each result in a piece: its init, and then all that it reduces."""
        shape = terms.extents(self.space, index)
        first, *rest = terms.computed([init, *parts], index)
        count = math.prod(terms.without(shape, self.axes))
        if count > 1 and all(
            math.prod(terms.without(v.shape, self.axes)) == 1 for v in (first, *rest)
        ):
            # All the rows are alike, as indices are.
            shape = tuple(n if axis in self.axes else 1 for axis, n in enumerate(shape))
        columns = [terms.rows_of(first, terms.without(shape, self.axes), self.axes)]
        columns += [terms.rows_of(part, shape, self.axes) for part in rest]
        rows = concatenated([column.tidied() for column in columns], 1)
        return rows.broadcast((count, rows.shape[1]))

    def by_rows(self, rule: Callable[[Index], Bounded]) -> Bounded:
        result = terms.without(self.space, self.axes)
        return terms.assembled(self.space, self.axes, rule, result, _PIECE).tidied()

    def fold(
        self,
        combiner: str | Extreme,
        parts: Sequence[Lazy],
        init: Lazy,
        flags: frozenset[str] = frozenset(),
    ) -> Lazy:
        """Fold every part into `init`, in any order. `combiner` is the name of an `arith` op."""
        bounds, dtype = self.run.bounds, init.dtype
        kind = combiner if isinstance(combiner, Extreme) else EXTREMES.get(combiner)

        def rule(index: Index) -> Bounded:
            rows = self.rows(parts, init, index)
            if kind:
                found = extremes.of_rows(rows, kind.relaxing(self.run.promises.relaxed), bounds)
            elif not dtype.is_float:
                return integer_fold(rows, str(combiner), bounds, flags)
            elif not bounds:
                function = np.add if combiner == "arith.addf" else np.multiply
                return Bounded(dtype, dtype.cast(sums.across(function, as_f64(rows.best))))
            else:
                found = (sums.float_sum if combiner == "arith.addf" else sums.float_product)(rows)
            if not flags or not bounds:
                return found
            free = sums.somewhere(assumed_away(flags, rows)) | assumed_away(flags, found)
            return found.flagged(free=free, unsigned="nsz" in flags)

        if 0 in self.space:
            return terms.broadcast(init, terms.without(self.space, self.axes))
        factors = self._factors(combiner, parts, flags)
        if not bounds and combiner in ("arith.addf", "arith.mulf"):
            result = (
                contract(*factors, init, self.space, self.axes, bounds)
                if factors
                else self.by_rows(rule)
            )
            return self.run.folded(
                str(combiner), result, factors or parts[:1], self.space, self.axes
            )
        if factors:
            return contract(*factors, init, self.space, self.axes, bounds)
        # What may be a step of a softmax is not computed yet, as it may never be needed.
        part, shape, work = (
            parts[0],
            terms.without(self.space, self.axes),
            partial(self.by_rows, rule),
        )
        plain = (
            bounds and len(parts) == 1 and not flags and isinstance(init, Bounded) and init.exact
        )
        plain = plain and all(part.shape[axis] == self.space[axis] for axis in self.axes)
        start = forced(init).best
        if combiner == "arith.addf":
            if plain and not start.any() and exponentials(part):
                return Total(dtype, shape, part, init, self.axes, work)
            forced(total := Total(dtype, shape, None, init, self.axes, work))
            return total
        is_peak = kind and kind.side > 0 and (kind.nans is NaNs.LOSE or not np.isnan(start).any())
        if plain and is_peak and isinstance(part, Bounded):
            return Peak(dtype, shape, part, init, self.axes, work)
        return work()

    def _factors(
        self, combiner: str | Extreme, parts: Sequence[Lazy], flags: frozenset[str]
    ) -> tuple[Lazy, Lazy] | None:
        """The two operands of a contraction, if that is what this fold is."""
        term = parts[0]
        if len(parts) > 1 or not isinstance(term, Mapped) or isinstance(combiner, Extreme):
            return None
        flags = flags | fastmath(term.op) | overflow_flags(term.op)
        if term.op.name != _PRODUCTS.get(combiner) or flags & _ASSUMING:
            return None
        left, right = term.operands
        sizes = [math.prod(side.shape[1:]) for side in (left, right)]
        return (left, right) if min(sizes) > 1 and left.shape[1:] != right.shape[1:] else None

    def by_rule(
        self, own: Accumulator, steps: dict[Accumulator, Lazy], inits: dict[Accumulator, Lazy]
    ) -> Lazy | None:
        """The result for one accumulator, unless its step must be run in order."""
        stateful = terms.stateful_in(steps[own])
        if steps[own] is own or 0 in self.space:
            return terms.broadcast(inits[own], terms.without(self.space, self.axes))
        if not stateful and all(self.space[axis] == 1 for axis in self.axes):
            return steps[own]
        if chain := chain_of(self.run, steps[own], own, stateful.__contains__):
            return self.fold(chain.combiner, chain.parts, inits[own], chain.flags)
        mode = self.run.mode, self.run.promises.relaxed
        if not (found := recognise(steps[own], own, mode)):
            return None
        order, key_step = found.order, steps[found.key_at]
        ops = (v.op for v in stateful | terms.stateful_in(key_step) if isinstance(v, Mapped))
        flags = frozenset[str]().union(*map(fastmath, ops))
        if found.payload is None:
            side, sign = "max" if order.side > 0 else "min", "si" if order.read is signed else "ui"
            name = f"arith.{side}{sign}"
            kind = Extreme(order.side, order.nans, False) if own.dtype.is_float else name
            return self.fold(kind, [found.key], inits[own], flags)
        # An index is right only if the other accumulator really holds the extreme so far.
        kept = recognise(key_step, found.key_at, mode)
        if not kept or kept.payload or not terms.same(kept.key, found.key):
            return None
        if (kept.order.side, kept.order.read) != (order.side, order.read):
            return None
        if kept.order.nans is not order.nans:
            order = replace(order, nans=NaNs.DECIDE_BY_ORDER)
        key, payload = ([found.key], inits[found.key_at]), ([found.payload], inits[own])

        def rule(index: Index) -> Bounded:
            keys = self.rows(*key, index)
            payloads = self.rows(*payload, index)
            picked = picked_from(keys, payloads, order, self.run.bounds, self.run.tie_shift)
            return picked.flagged(free=sums.somewhere(assumed_away(flags, keys)))

        return self.by_rows(rule)

    def in_order(
        self, steps: dict[Accumulator, Lazy], inits: dict[Accumulator, Lazy]
    ) -> dict[Lazy, Bounded]:
        """Run the steps one by one. Tiling may swap reduced loops, so both nestings count."""
        long = [axis for axis in self.axes if self.space[axis] > 1]
        if (count := math.prod(self.space[axis] for axis in long)) > MAX_SEQUENTIAL:
            raise CannotCheck(
                f"its body fits no rule, and {count} steps are too many to run in order"
            )

        def loop(nesting: list[int]) -> dict[Lazy, Bounded]:
            state: dict[Lazy, Bounded] = {own: forced(inits[own]) for own in steps}
            index = [slice(None)] * len(self.space)
            for position in product(*(range(self.space[axis]) for axis in nesting)):
                for axis, at in zip(nesting, position, strict=True):
                    index[axis] = slice(at, at + 1)
                after = terms.computed(list(steps.values()), tuple(index), state)
                state = dict(zip(steps, after, strict=True))
            return state

        found = loop(long)
        if len(long) > 1 and self.run.bounds:
            for own, other in loop(long[::-1]).items():
                a, b = found[own].full(), other.full()
                apart = (a.lo > b.hi) | (
                    a.hi < b.lo
                )  # the order decides, so there is no one answer
                found[own] = hull(a, b).flagged(free=apart).tidied()
        return found
