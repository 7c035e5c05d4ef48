"""Results as two grids: op and variant against the reduced extent, and against the pattern."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reducecheck.core.report import Report, Result
from reducecheck.core.verdict import Status
from reducecheck.report import overview

# In the order in which they claim a cell: one wrong value must show among many passes.
STATES = {
    "wrong": "wrong values",
    "broken": "compile error, crash or timeout",
    "known": "known failure",
    "pass": "pass",
    "unsupported": "unsupported",
}
_EXACT = 70  # extents up to here span the vector widths, so each always has its own column
_MOST_LONG = 16  # with more extents than this beyond it, they share columns
_SHADES = 3

Row = tuple[str, str]
Tallies = dict[tuple[Row, str], Counter[str]]


@dataclass(frozen=True)
class Cell:
    state: str = ""  # a key of `STATES`; none if nothing was tried there
    shade: int = 0  # from 1 to 3, by the share of the kernels that are in that state
    words: str = ""


@dataclass(frozen=True)
class HeatMap:
    columns: tuple[str, ...]
    rows: tuple[tuple[Row, tuple[Cell, ...]], ...]


def _row(result: Result) -> Row:
    if not result.parameters:
        return result.id, ""
    return result.parameter("op"), overview.variant_label(result)


def _state(result: Result, failed_here: bool) -> str:
    if result.status is Status.UNSUPPORTED:
        return "unsupported"
    if result.status is Status.PASS or (result.status is Status.MISMATCH and not failed_here):
        return "pass"
    return "known" if result.known else "wrong" if result.status is Status.MISMATCH else "broken"


def _cell(tally: Counter[str] | None) -> Cell:
    if not tally:
        return Cell()
    present = [state for state in STATES if tally[state]]
    judged = tally.total() - tally["unsupported"] or tally.total()
    words = ", ".join(f"{tally[state]} {state}" for state in present)
    return Cell(present[0], math.ceil(_SHADES * tally[present[0]] / judged), words)


def _grid(tallies: Tallies, columns: Iterable[str], results: Sequence[Result]) -> HeatMap:
    names = tuple(dict.fromkeys(columns))
    rows = sorted(set(map(_row, results)))
    return HeatMap(
        names,
        tuple((row, tuple(_cell(tallies.get((row, name))) for name in names)) for row in rows),
    )


def by_extent(report: Report) -> HeatMap:
    counts: Counter[tuple[Row, int, str]] = Counter()
    for result in report.results:
        row, failed = _row(result), set(result.failed_extents)
        states = _state(result, False), _state(result, True)
        counts.update(
            (row, n, states[n in failed or not failed]) for n in {*result.extents, *failed}
        )
    extents = sorted({n for _, n, _ in counts})
    crowded = sum(n > _EXACT for n in extents) > _MOST_LONG
    column = {
        n: f"\u2264{1 << (n - 1).bit_length()}" if crowded and n > _EXACT else str(n)
        for n in extents
    }
    tallies: Tallies = defaultdict(Counter)
    for (row, n, state), count in counts.items():
        tallies[row, column[n]][state] += count
    return _grid(tallies, column.values(), report.results)


def by_pattern(report: Report) -> HeatMap:
    tallies: Tallies = defaultdict(Counter)
    columns: dict[str, None] = {}
    for result in report.results:
        row, failed = _row(result), result.verdict.failed_patterns
        states = _state(result, False), _state(result, True)
        tried = dict.fromkeys([*result.patterns, *failed])
        columns |= tried
        for name in tried:
            tallies[row, name][states[name in failed]] += 1
    return _grid(tallies, columns, report.results)
