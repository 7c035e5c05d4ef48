"""Between the interpreter's values and the sets that outputs are tested against."""

import numpy as np

from reducecheck.core.dtypes import Array, DType, as_f64
from reducecheck.oracle.accepted import Accepted, exactly
from reducecheck.oracle.interpreter.values import NO, Bounded, bounded, either


def choices_in(count: int, rows: Array, table: Array) -> Array | None:
    """A column for `Bounded.choices`, in which each of `rows` has its line of `table`."""
    if not len(rows):
        return None
    column = np.empty((count, 1), object)
    column[rows, 0] = np.fromiter(table, object, len(rows))
    return column


def bounded_of(accepted: Accepted, dtype: DType) -> Bounded:
    """The value of the rows that a rule gave. The ratios within a row are lost."""
    a, best = accepted, dtype.cast(accepted.expected)
    vague = np.logical_not(a.telling).reshape(-1, 1)
    if not dtype.is_float:
        return bounded(dtype, best, a.lo, a.hi, vague=vague).tidied()
    unsigned = np.logical_not(a.signed)
    found = bounded(
        dtype, best, a.lo, a.hi, nan=a.nan_ok, zero=a.zero_ok, unsigned=unsigned, vague=vague
    )
    if a.choice_rows is None:
        return found
    choices = choices_in(len(best), a.choice_rows, a.choices)
    return Bounded(
        dtype,
        best,
        found.lo,
        found.hi,
        found.nan,
        found.zero,
        found.unsigned,
        NO,
        found.vague,
        choices,
    )


def _choices(value: Bounded) -> tuple[Array | None, Array | None]:
    """`Accepted` holds choices only for rows of one element; elsewhere the interval must do."""
    if value.choices is None or value.shape[1] != 1:
        return None, None
    listed = value.choices[:, 0].tolist()
    rows = np.flatnonzero(
        np.array([c is not None for c in listed], bool) & ~np.reshape(value.free, -1)
    )
    if not len(rows):
        return None, None
    lines = [listed[row] for row in rows]
    width = max(map(len, lines))
    return rows, np.array([c if len(c) == width else np.resize(c, width) for c in lines])


def accepted_of(value: Bounded) -> Accepted:
    """`value` is laid out as (rows, width)."""
    if value.exact:
        return exactly(value.best)
    dtype, lo, hi, free = value.dtype, value.lo, value.hi, value.free
    least, most = (-np.inf, np.inf) if dtype.is_float else dtype.limits
    if free is not NO:
        lo, hi = (
            np.where(free, least, lo).astype(lo.dtype),
            np.where(free, most, hi).astype(hi.dtype),
        )
    rows, choices = _choices(value)
    if not dtype.is_float:
        telling = ~either(value.vague, (lo == least) & (hi == most))
        return Accepted(
            value.best, lo, hi, choice_rows=rows, choices=choices, telling=telling.any(axis=1)
        )
    endless = ((lo == -np.inf) & (hi > -dtype.largest)) | ((hi == np.inf) & (lo < dtype.largest))
    if rows is not None:
        endless[rows] = False
    telling = ~either(value.vague, endless)
    return Accepted(
        as_f64(value.best), lo, hi, either(value.nan, free), value.zero,
        ~either(value.unsigned, free), rows, choices, telling=telling.any(axis=1),
    )  # fmt: skip
