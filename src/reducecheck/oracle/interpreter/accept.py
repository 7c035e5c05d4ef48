"""Between the interpreter's values and the sets that outputs are tested against."""

import numpy as np

from reducecheck.core.dtypes import Array, DType, as_f64
from reducecheck.oracle.accepted import Accepted, exactly
from reducecheck.oracle.interpreter.values import NO, Bounded, bounded, either


def bounded_of(a: Accepted, dtype: DType) -> Bounded:
    """The value of the rows that a rule of softmax gave. The ratios within a row are lost."""
    flags = {"nan": a.nan_ok, "zero": a.zero_ok, "unsigned": np.logical_not(a.signed)}
    vague = np.logical_not(a.can_fail).reshape(-1, 1)
    return bounded(dtype, dtype.cast(a.expected), a.lo, a.hi, vague=vague, **flags)


def _choices(value: Bounded) -> tuple[Array | None, Array | None]:
    """`Accepted` holds choices only for rows of one element; elsewhere the interval must do."""
    if value.choices is None or value.shape[1] != 1:
        return None, None
    listed = np.where(value.free, np.array(None), value.choices)[:, 0].tolist()
    rows = [row for row, line in enumerate(listed) if line is not None]
    if not rows:
        return None, None
    if len({len(listed[row]) for row in rows}) == 1:
        return np.array(rows), np.array([listed[row] for row in rows])
    # A short line is filled up with its last choice.
    lengths = np.array([len(listed[row]) for row in rows])[:, None]
    places = np.minimum(np.arange(lengths.max()), lengths - 1) + lengths.cumsum(axis=0) - lengths
    return np.array(rows), np.concatenate([listed[row] for row in rows])[places]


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
        can_fail = ~either(value.vague, (lo == least) & (hi == most))
        return Accepted(
            value.best,
            lo,
            hi,
            choice_rows=rows,
            choices=choices,
            can_fail=can_fail.any(axis=1),
        )
    endless = ((lo == -np.inf) & (hi > -dtype.largest)) | ((hi == np.inf) & (lo < dtype.largest))
    if rows is not None:
        endless[rows] = False
    can_fail = ~either(value.vague, endless)
    return Accepted(
        as_f64(value.best), lo, hi, either(value.nan, free), value.zero,
        ~either(value.unsigned, free), rows, choices, can_fail=can_fail.any(axis=1),
    )  # fmt: skip
