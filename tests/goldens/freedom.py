"""What the specification leaves open, as changes to an accepted set."""

from dataclasses import replace

import numpy as np

from reducecheck.core.dtypes import Array, DType
from reducecheck.oracle.accepted import Accepted
from reducecheck.steps.row_variants import Variant


def anything_in(accepted: Accepted, rows: Array) -> Accepted:
    """Accept every result in these rows, and do not count them as checked."""
    if not rows.any():
        return accepted
    free = rows[:, None]
    kept = None if accepted.choice_rows is None else ~rows[accepted.choice_rows]
    return replace(
        accepted,
        lo=np.where(free, -np.inf, accepted.lo),
        hi=np.where(free, np.inf, accepted.hi),
        nan_ok=accepted.nan_ok | free,
        signed=accepted.signed & ~free,
        choice_rows=None if kept is None else accepted.choice_rows[kept],
        choices=None if kept is None else accepted.choices[kept],
        can_fail=accepted.can_fail & ~rows,
    )


def under_fastmath(accepted: Accepted, rows: Array, dtype: DType, variant: Variant) -> Accepted:
    """`nnan` and `ninf` make a result poison if such a value occurs; `nsz` frees a zero's sign."""
    if not variant.fastmath:
        return accepted
    size, poison = dtype.magnitude_bits(rows), np.zeros(len(rows), bool)
    if variant.assumes("nnan"):
        poison |= (size > dtype.infinity_bits).any(axis=1) | np.isnan(accepted.expected[:, 0])
    if variant.assumes("ninf"):
        poison |= (size == dtype.infinity_bits).any(axis=1)
    if variant.assumes("nsz"):
        accepted = replace(accepted, signed=False)
    return anything_in(accepted, poison)
