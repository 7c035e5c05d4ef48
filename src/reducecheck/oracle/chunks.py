"""Cuts a result into chunks of rows, which bound the oracle's memory."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from reducecheck.core.dtypes import Array
from reducecheck.oracle.accepted import Accepted, View

CHUNK_ELEMENTS = 2**16  # small enough for the temporaries to stay in the CPU's cache


def in_chunks(view: View, stack: Array, rule: Callable[[Array], Accepted]) -> Iterator[Accepted]:
    """What `rule` accepts, given the reference values of one result."""
    rows = view.rows(stack)
    step = max(1, CHUNK_ELEMENTS // max(1, rows.shape[1]))
    for start in range(0, len(rows), step):
        yield replace(rule(rows[start : start + step]), view=view, first_row=start)
