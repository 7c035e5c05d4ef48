"""Chooses the dynamic extents of a function's arguments.

Which extents must be equal is learnt by asking the oracle whether the function is defined on them.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from reducecheck.core.dtypes import Shape, Tensor
from reducecheck.generate.arguments.trace import Axis
from reducecheck.generate.inputs import SWEPT_EXTENTS

Shapes = tuple[Shape, ...]  # one for each argument
Extents = dict[Axis, int]
# Neither of the first two is a multiple of any vector width.
_REDUCED, _KEPT = 37, 3
_FALLBACKS = (_KEPT, _REDUCED, 8, 16, 64, 1)
_KEPT_EXTENTS = (1, 2, 3, 8, 17, 64)
_MOST_GUESSES = 200
_MOST_ELEMENTS = 2**22  # of the arguments, at the shapes that are tried beside the first


@dataclass(frozen=True)
class ExtentSearch:
    arguments: Sequence[Tensor]
    reduced: Collection[Axis]
    static: Collection[int]  # the extents that the module states, which a dynamic one may equal
    defined: Callable[[Shapes], bool]

    @property
    def _dynamic(self) -> list[Axis]:
        return [
            (position, axis)
            for position, tensor in enumerate(self.arguments)
            for axis, extent in enumerate(tensor.shape)
            if extent < 0
        ]

    def _shapes(self, extents: Extents) -> Shapes:
        return tuple(
            tuple(extents.get((position, axis), n) for axis, n in enumerate(tensor.shape))
            for position, tensor in enumerate(self.arguments)
        )

    def _holds(self, extents: Extents) -> bool:
        return self.defined(self._shapes(extents))

    def _guesses(self) -> Iterator[Extents]:
        axes = self._dynamic
        yield {axis: _REDUCED if axis in self.reduced else _KEPT for axis in axes}
        values = list(dict.fromkeys([*_FALLBACKS, *sorted(self.static)]))
        yield from (dict.fromkeys(axes, value) for value in values)
        for changed in range(1, len(axes) + 1):
            for others, value in itertools.product(values[:2], values):
                for chosen in itertools.combinations(axes, changed):
                    yield {axis: value if axis in chosen else others for axis in axes}

    def _groups(self, base: Extents) -> Iterator[list[Axis]]:
        """Find the sets of extents that can only change together."""
        free = list(base)

        def can_change(axes: Sequence[Axis]) -> bool:
            return self._holds(base | {axis: 2 * base[axis] for axis in axes})

        while free:
            first = free[0]
            equal = [axis for axis in free if base[axis] == base[first]]
            sets = (
                [first, *others]
                for size in dict.fromkeys([0, 1, 2, len(equal) - 1])
                for others in itertools.combinations(equal[1:], size)
            )
            group = next(filter(can_change, itertools.islice(sets, _MOST_GUESSES)), None)
            free = [axis for axis in free if axis not in (group or [first])]
            if group:
                yield group

    def shapes(self) -> Iterator[Shapes]:
        """Yield the main shapes, then those with one group of extents varied. May yield none."""
        if not self._dynamic:
            yield self._shapes({})
            return
        base = next(filter(self._holds, itertools.islice(self._guesses(), _MOST_GUESSES)), None)
        if base is None:
            return
        groups = list(self._groups(base))
        reduced = [group for group in groups if any(axis in self.reduced for axis in group)]
        for group in groups:
            wanted = base | dict.fromkeys(group, _REDUCED if group in reduced else _KEPT)
            base = wanted if wanted == base or self._holds(wanted) else base
        yield self._shapes(base)
        for group in sorted(groups, key=lambda group: group not in reduced):
            for extent in SWEPT_EXTENTS if group in reduced else _KEPT_EXTENTS:
                shapes = self._shapes(base | dict.fromkeys(group, extent))
                if extent != base[group[0]] and sum(map(math.prod, shapes)) <= _MOST_ELEMENTS:
                    yield shapes
