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

_ROUNDS = 40  # of the search for a slope; most rows need three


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
class Line:
    """How the elements of a row follow from what they share, such as a mean and a variance.

    The height of an element is (actual - offset) / scale, where actual may be `slack` off. The
    heights of a row must all be one number or, given an x, lie on one line that does not fall.
    """

    scale: Any
    offset: Any = 0.0
    slack: Any = 0.0
    x_lo: Any = None
    x_hi: Any = None
    # An element in this interval is left out, because a select may have put it there.
    other_lo: Any = np.nan
    other_hi: Any = np.nan

    def heights(self, actual: Any, spread: Any) -> tuple[Any, Any]:
        """The least and the most height of each element, or NaN if it is left out."""
        middle, reach = (actual - self.offset) / self.scale, self.slack / np.abs(self.scale)
        least, most = middle - reach, middle + reach
        replaced = (actual >= self.other_lo) & (actual <= self.other_hi)
        spread = np.where(np.isfinite(most - least) & ~replaced, spread, np.nan)
        least = np.minimum(least / spread, least * spread)
        return least, np.maximum(most / spread, most * spread)

    def levelled(self, least: Any, most: Any) -> tuple[Any, Any]:
        """Subtract from the heights a slope that suits their row, or its typical one if none does.

        A row whose search does not end is left out.
        """
        x_lo, x_hi = (np.where(np.isnan(least), 0, x) for x in (self.x_lo, self.x_hi))
        slope, hopeless = _slopes(np.fmax(least, -np.inf), np.fmin(most, np.inf), x_lo, x_hi)
        for row in np.flatnonzero(hopeless):
            held = ~np.isnan(least[row])
            slope[row] = _typical_slope(x_lo[row, held], (least[row] + most[row])[held] / 2)
        return least - slope[:, None] * x_hi, most - slope[:, None] * x_lo


def _slopes(least: Any, most: Any, x_lo: Any, x_hi: Any) -> tuple[Any, Any]:
    """For each row, the slope of a line through all its boxes, and whether there is surely none.

    A slope that fails is ruled out by two elements, and so are all the slopes on one side of it.
    Each round takes the middle of those that are left.
    """
    low, high = np.zeros(len(least)), np.full(len(least), np.inf)
    found, rows, slope = np.full(len(least), np.nan), np.arange(len(least)), np.zeros(len(least))
    for _ in range(_ROUNDS):
        floors = least[rows] - slope[:, None] * x_hi[rows]
        ceilings = most[rows] - slope[:, None] * x_lo[rows]
        fits = floors.max(axis=1) <= ceilings.min(axis=1)
        found[rows[fits]] = slope[fits]
        rows, top, bottom = rows[~fits], floors.argmax(1)[~fits], ceilings.argmin(1)[~fits]
        rise, run = least[rows, top] - most[rows, bottom], x_hi[rows, top] - x_lo[rows, bottom]
        low[rows] = np.where(run > 0, np.maximum(low[rows], rise / run), low[rows])
        high[rows] = np.where(run < 0, np.minimum(high[rows], rise / run), high[rows])
        high[rows[(run == 0) & (rise > 0)]] = -np.inf
        rows = rows[low[rows] <= high[rows]]
        if not len(rows):
            break
        slope = np.minimum(2 * low[rows], (low[rows] + high[rows]) / 2)
    return found, low > high


def _typical_slope(x: Any, height: Any) -> float:
    """The median slope between elements that lie half a row apart, which a few cannot sway."""
    order, half = np.argsort(x), len(x) // 2
    left, right = order[:half], order[-half:]
    slopes = (height[right] - height[left]) / (x[right] - x[left])
    slopes = slopes[np.isfinite(slopes)]
    return max(float(np.median(slopes)), 0) if len(slopes) else 0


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
    can_fail: Any = True  # per row: False if the set is so wide that meeting it proves nothing
    view: View = View()
    first_row: int = 0
    line: Line | None = None  # if given, `spread` applies to its heights, not to actual / expected

    def select(self, rows: Any) -> Any:
        """This chunk's share of all the rows of its view."""
        return rows[self.first_row : self.first_row + len(self.expected)]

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
        if self.line is None:
            factor = actual / self.expected
            least, most = factor / self.spread, factor * self.spread
        else:
            least, most = self.line.heights(actual, self.spread)
            if self.line.x_lo is not None:
                least, most = self.line.levelled(least, most)
        apart = np.fmax.reduce(least, axis=1) > np.fmin.reduce(most, axis=1)
        for row in np.flatnonzero(apart & right.all(axis=1)):
            # No one number suits the whole row. Blame those that the commonest one does not suit.
            starts, ends = (np.sort(v[row][~np.isnan(v[row])]) for v in (least, most))
            common = starts[np.argmax(np.arange(len(starts)) - np.searchsorted(ends, starts))]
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
        if line := plain.pop("line"):
            plain.update({f"line.{name}": v for name, v in vars(line).items()})
        arrays.update({f"{number}.{name}": v for name, v in plain.items() if v is not None})
    np.savez_compressed(path, **arrays)


def load(path: Any) -> list[Accepted]:
    found: dict[str, dict[str, Any]] = {}
    with np.load(path) as arrays:
        for key in arrays.files:
            number, _, name = key.partition(".")
            name = "can_fail" if name in ("telling", "constrained") else name  # its older names
            found.setdefault(number, {})[name] = arrays[key]
    for plain in found.values():
        view = json.loads(str(plain["view"]))
        undo = tuple((tuple(shape), tuple(order)) for shape, order in view.get("undo", ()))
        plain["view"] = View(**{**view, "axes": tuple(view["axes"]), "undo": undo})
        plain["first_row"] = int(plain["first_row"])
        names = [name for name in plain if name.startswith("line.")]
        if line := {name.removeprefix("line."): plain.pop(name) for name in names}:
            plain["line"] = Line(**line)
    return [Accepted(**plain) for plain in found.values()]
