"""The set of right answers for some rows of a result, and the test against it.

Every bundle carries a copy of this file, so that repro.sh judges exactly as the sweep did. It may
import numpy and nothing else.
"""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class View:
    """Which result is meant, and how it is cut into rows."""

    result: int = 0
    axes: tuple[int, ...] = ()  # the axes along a row; with none, each element is a row
    part: int = 0  # results concatenated on their first axis are judged one part at a time
    parts: int = 1
    is_input: bool = False  # an argument as it is after the call
    # Reshapes, each followed by a transposition, that restore the layout in which it had its rows.
    undo: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...] = ()

    def moved(self, stack: Any) -> Any:
        """The same memory, with the axes along a row last. Axis 0 of `stack` counts calls."""
        if self.parts > 1:
            stack = np.split(stack, self.parts, axis=1)[self.part]
        for shape, order in self.undo:
            stack = stack.reshape(len(stack), *shape).transpose(0, *(axis + 1 for axis in order))
        return np.moveaxis(stack, [axis + 1 for axis in self.axes], range(-len(self.axes), 0))

    def rows(self, stack: Any) -> Any:
        moved = self.moved(stack)
        split = moved.ndim - len(self.axes)
        return moved.reshape(math.prod(moved.shape[:split]), math.prod(moved.shape[split:]))

    def index(self, shape: tuple[int, ...], row: int, column: int) -> tuple[int, ...]:
        """Where an element of one call's rows lies in a result of this shape."""
        own = (shape[0] // self.parts, *shape[1:]) if self.parts > 1 else shape
        last = [self.undo[-1][0][axis] for axis in self.undo[-1][1]] if self.undo else own
        order = [axis for axis in range(len(last)) if axis not in self.axes] + list(self.axes)
        flat = row * math.prod(last[axis] for axis in self.axes) + column
        for before, moved in [(last, order), *reversed(self.undo)]:
            index = np.unravel_index(flat, [before[axis] for axis in moved])
            flat = sum(
                int(at) * math.prod(before[a + 1 :]) for at, a in zip(index, moved, strict=True)
            )
        return tuple(map(int, np.unravel_index(flat + self.part * math.prod(own), shape)))


@dataclass(frozen=True)
class Accepted:
    """Floats are held as f64. All arrays broadcast to `expected`, which is (rows, width)."""

    expected: Any  # the one answer to show
    lo: Any  # numbers from lo to hi are accepted; none if they are NaN
    hi: Any
    nan_ok: Any = False
    zero_ok: Any = False  # also zero, of either sign: a subnormal may be flushed
    signed: Any = False  # a zero must have the sign of `expected`
    # In rows `choice_rows`, a number must also be among that row's `choices`.
    choice_rows: Any = None
    choices: Any = None
    # Within a row, actual / expected must be one factor, give or take `spread` (NaN: left out).
    spread: Any = None
    constrained: Any = True  # per row: False if the set is so wide that meeting it proves nothing
    view: View = View()
    first_row: int = 0

    def select(self, rows: Any) -> Any:
        """This chunk's share of all the rows of its view."""
        return rows[self.first_row : self.first_row + len(self.expected)]

    def constrained_elements(self) -> int:
        """How many elements lie in rows that prove something, and could be wrong."""
        rows, width = self.expected.shape
        held = np.reshape(self.constrained, -1)
        if width > 1 and np.any(endless := self.lo == -np.inf):
            return int(np.count_nonzero(held[:, None] & ~(endless & (self.hi == np.inf))))
        return int(np.count_nonzero(held) * width * (rows if held.size == 1 else 1))

    def wrong(self, actual: Any) -> Any:
        """True for each element that is not accepted."""
        with np.errstate(all="ignore"):
            actual = actual.astype(self.expected.dtype, copy=False)
            right = (actual >= self.lo) & (actual <= self.hi)
            if self.choice_rows is not None:
                chosen = actual[self.choice_rows] == self.choices
                right[self.choice_rows] &= chosen.any(axis=1, keepdims=True)
            if actual.dtype.kind != "f":
                return ~right
            if np.any(self.signed) and (zero := actual == 0).any():
                right &= ~(zero & self.signed & (np.signbit(actual) != np.signbit(self.expected)))
            if not right.all():
                right |= ((actual == 0) & self.zero_ok) | (np.isnan(actual) & self.nan_ok)
            if self.spread is not None and actual.size:
                self._hold_ratios(actual, right)
            return ~right

    def _hold_ratios(self, actual: Any, right: Any) -> None:
        factor = actual / self.expected
        least, most = factor / self.spread, factor * self.spread
        apart = np.fmax.reduce(least, axis=1) > np.fmin.reduce(most, axis=1)
        for row in np.flatnonzero(apart & right.all(axis=1)):
            # No factor suits the whole row. Blame those that disagree with the middle one.
            held = np.sort(factor[row][~np.isnan(least[row])])
            common = held[len(held) // 2]
            right[row] &= ~((least[row] > common) | (most[row] < common))


def exactly(values: Any) -> Accepted:
    """These bits, or any NaN for a NaN."""
    if values.dtype.kind in "iub":
        return Accepted(values, values, values)
    with np.errstate(all="ignore"):
        wide = values.astype(np.float64)
    return Accepted(wide, wide, wide, nan_ok=np.isnan(wide), signed=True)


def save(path: Any, chunks: Any) -> None:
    arrays = {}
    for number, chunk in enumerate(chunks):
        plain = {**vars(chunk), "view": json.dumps(asdict(chunk.view))}
        arrays.update({f"{number}.{name}": v for name, v in plain.items() if v is not None})
    np.savez_compressed(path, **arrays)


def load(path: Any) -> list[Accepted]:
    found: dict[str, dict[str, Any]] = {}
    with np.load(path) as arrays:
        for key in arrays.files:
            number, _, name = key.partition(".")
            name = "constrained" if name == "telling" else name  # its name in format 1
            found.setdefault(number, {})[name] = arrays[key]
    for plain in found.values():
        view = json.loads(str(plain["view"]))
        undo = tuple((tuple(shape), tuple(order)) for shape, order in view.get("undo", ()))
        plain["view"] = View(**{**view, "axes": tuple(view["axes"]), "undo": undo})
        plain["first_row"] = int(plain["first_row"])
    return [Accepted(**plain) for plain in found.values()]
