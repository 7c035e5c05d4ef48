"""Results as two grids: op and variant against the reduced extent, and against the pattern."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from reducecheck.core.dtypes import DTYPES
from reducecheck.core.report import Report, Result
from reducecheck.core.verdict import Status
from reducecheck.generate.draw import Draw
from reducecheck.generate.inputs import patterns_for, shapes_for
from reducecheck.generate.kernel import Kernel
from reducecheck.generate.patterns import PATTERNS, Rows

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
class Grid:
    columns: tuple[str, ...]
    rows: tuple[tuple[Row, tuple[Cell, ...]], ...]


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


def _grid(tallies: Tallies, columns: Iterable[str], results: Sequence[Result]) -> Grid:
    names = tuple(dict.fromkeys(columns))
    rows = sorted({(result.kernel.op, result.kernel.variant) for result in results})
    return Grid(
        names,
        tuple((row, tuple(_cell(tallies.get((row, name))) for name in names)) for row in rows),
    )


def by_extent(report: Report) -> Grid:
    @cache
    def swept(k: Kernel) -> list[int]:
        return [math.prod(shape[axis] for axis in k.axes) for shape in shapes_for(k)]

    def tried(result: Result) -> Iterable[int]:
        k = result.kernel
        if not k.many_extents:
            return {k.extent, *result.failed_extents}
        # These fields have no say in the shapes, and leaving them out lets kernels share the work.
        return swept(replace(k, variant="", init="", target="", profile="", flags=()))

    counts: Counter[tuple[Row, int, str]] = Counter()
    for result in report.results:
        row, failed = (result.kernel.op, result.kernel.variant), set(result.failed_extents)
        states = _state(result, False), _state(result, True)
        counts.update((row, n, states[n in failed or not failed]) for n in tried(result))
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


@cache
def _makes_rows(pattern: str, dtype: str) -> bool:
    """A pattern can be meant for some widths only, and must not show as passed in the others."""
    rows = Rows(DTYPES[dtype], 4, 1, 0, Draw(pattern))
    return next(PATTERNS[pattern].recipe(rows), None) is not None


def by_pattern(report: Report) -> Grid:
    tried: dict[tuple[str, str], list[str]] = {}
    counts: Counter[tuple[Row, str, str]] = Counter()
    for result in report.results:
        k, failed = result.kernel, result.verdict.failed_patterns
        if (k.op, k.dtype) not in tried:
            names = patterns_for(k, report.run.patterns)
            tried[k.op, k.dtype] = [name for name in names if _makes_rows(name, k.dtype)]
            tried[k.op, k.dtype] += [name for name in report.run.patterns if name not in PATTERNS]
        states = _state(result, False), _state(result, True)
        counts.update(
            ((k.op, k.variant), name, states[name in failed])
            for name in {*tried[k.op, k.dtype], *failed}
        )
    tallies: Tallies = defaultdict(Counter)
    for (row, name, state), count in counts.items():
        tallies[row, name][state] = count
    seen = {name for _, name in tallies}
    columns = [name for name in [*PATTERNS, *sorted(seen)] if name in seen]
    return _grid(tallies, columns, report.results)
