"""Accepted sets, which come in chunks of rows, as one answer for each element of a result."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.oracle.accepted import Accepted, View


def _by_element(
    accepted: Iterable[Accepted], stacks: Sequence[Array], of: Callable[[Accepted, Array], Array]
) -> list[Array]:
    masks = [np.zeros(stack.shape, bool) for stack in stacks]
    cut: dict[View, tuple[Array, Array]] = {}
    for chunk in accepted:
        view, stack = chunk.view, stacks[chunk.view.result]
        if view not in cut:
            places = np.arange(stack.size, dtype=np.min_scalar_type(stack.size))
            cut[view] = view.rows(stack), view.rows(places.reshape(stack.shape))
        values, places = map(chunk.select, cut[view])
        masks[view.result].reshape(-1)[places[np.broadcast_to(of(chunk, values), places.shape)]] = (
            True
        )
    return masks


def rejected(accepted: Iterable[Accepted], stacks: Sequence[Array]) -> list[Array]:
    """Mark the elements that are not accepted."""
    return _by_element(accepted, stacks, Accepted.wrong)


def can_fail(accepted: Iterable[Accepted], stacks: Sequence[Array]) -> list[Array]:
    """Mark the elements of the rows whose accepted set does not hold nearly everything."""
    return _by_element(accepted, stacks, lambda chunk, _: np.reshape(chunk.can_fail, (-1, 1)))
