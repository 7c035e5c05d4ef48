"""Which elements of a result were held to bounds that would reject a gross fault."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reducecheck.core.dtypes import Array, DType, Tensor, as_f64
from reducecheck.oracle.accepted import Accepted, View

GROSS = 0.05  # a relative error that a constrained float may not have


def constrained(chunk: Accepted, dtype: DType) -> Array:
    """Mark the elements that have one right answer, or whose bounds reject any gross fault."""
    expected, lo, hi = chunk.expected, chunk.lo, chunk.hi
    if not dtype.is_float:
        return np.broadcast_to(lo == hi, expected.shape)
    with np.errstate(all="ignore"):
        size, leeway = np.abs(expected), np.maximum(hi - expected, expected - lo)
        narrow = ((leeway < GROSS * size) | (lo == hi)) & np.logical_not(chunk.zero_ok)
        # A value that rounds to zero may be off by its own size, but not by a normal number.
        nothing = (size <= dtype.subnormal_step / 2) & (leeway < dtype.smallest_normal)
        held: Array = narrow | nothing | np.isnan(lo)
    return held


@dataclass(frozen=True)
class Power:
    """What the calls of a function could have shown, at the shapes of its first call."""

    elements: int = 0  # of the results of one call
    unconstrained: int = 0  # those of them that no call constrained
    probes: int = 0
    gap: str = ""  # why a wrong term of a sum may have gone unseen
    unreached: bool = False  # no probe could choose the winner of one of its selections

    @property
    def constrained(self) -> int:
        return self.elements - self.unconstrained

    @property
    def weakness(self) -> str:
        """Why a gross fault is not ruled out. It is empty if the function was judged with power."""
        if self.unconstrained:
            return (
                f"{self.unconstrained:,} of its {self.elements:,} elements were never constrained"
            )
        return self.gap


class Coverage:
    """The elements of a function's results that have been constrained in at least one call.

    A zero or a NaN cannot show a wrong scale. So where some bounds of a result were wide, its
    elements count only once one of them has been constrained to a finite number other than zero.
    """

    def __init__(self, types: Sequence[Tensor]) -> None:
        self.types = tuple(types)
        self._open = [np.ones((1, *tensor.shape), bool) for tensor in types]
        self._wide: set[int] = set()  # the results that have had an unconstrained element
        self._scaled: set[int] = set()  # those that have had such a number

    @property
    def elements(self) -> int:
        return sum(tensor.size for tensor in self.types)

    @property
    def unconstrained(self) -> int:
        unscaled = self._wide - self._scaled
        masks = enumerate(self._open)
        return sum(
            mask.size if at in unscaled else int(np.count_nonzero(mask)) for at, mask in masks
        )

    def _marks(self, chunk: Accepted) -> Array:
        result = chunk.view.result
        marks = constrained(chunk, dtype := self.types[result].dtype)
        if not marks.all():
            self._wide.add(result)
        if result not in self._scaled:
            size = np.abs(as_f64(chunk.expected[marks]))
            if ((size >= (dtype.smallest_normal if dtype.is_float else 1)) & (size < np.inf)).any():
                self._scaled.add(result)
        return marks

    def _close(self, view: View, rows: Array) -> None:
        mask = self._open[view.result]
        if rows.all() and view.parts == 1:
            mask[...] = False
            return
        places = np.arange(mask.size, dtype=np.min_scalar_type(mask.size)).reshape(mask.shape)
        mask.reshape(-1)[view.rows(places)[rows]] = False

    def noting(self, accepted: Iterable[Accepted]) -> Iterator[Accepted]:
        """Pass on what is accepted for some calls, and note what it constrains."""
        waiting = {at for at, mask in enumerate(self._open) if mask.any() or at not in self._scaled}
        held: dict[View, Array] = {}
        for chunk in accepted:
            view = chunk.view
            if view.result in waiting and not view.is_input:
                if view not in held:
                    held[view] = np.zeros(view.rows(self._open[view.result]).shape, bool)
                _fold_calls(held[view], self._marks(chunk), chunk.first_row)
            yield chunk
        for view, rows in held.items():
            self._close(view, rows)


def _fold_calls(rows: Array, marks: Array, first_row: int) -> None:
    """Add to the rows of one call the marks of a chunk, whose rows may span several calls."""
    start = first_row % len(rows)
    head, rest = np.split(marks, [len(rows) - start])
    rows[start : start + len(head)] |= head
    whole, tail = np.split(rest, [len(rest) // len(rows) * len(rows)])
    if len(whole):
        rows |= whole.reshape(-1, *rows.shape).any(axis=0)
    rows[: len(tail)] |= tail
