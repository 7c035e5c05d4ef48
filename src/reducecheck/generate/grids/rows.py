"""From a suite's grid to row kernels, which have no attributes but the grid's axes."""

import itertools
import math
from collections.abc import Hashable, Sequence
from typing import Any

from reducecheck.errors import BadInput
from reducecheck.generate.grids.pairwise import pairwise
from reducecheck.generate.kernel import Kernel
from reducecheck.generate.parameters import canonical
from reducecheck.generate.suite import Grid, has_variant
from reducecheck.steps.row_variants import OPS

_PLAIN_AXES = ("init", "producer", "placement", "consumer", "target", "profile")


def _reducers(grid: Grid) -> list[tuple[str, str]]:
    return [
        (op, variant)
        for op in dict.fromkeys(grid.op)
        if op in OPS
        for variant in dict.fromkeys(grid.variant or OPS[op].usual or OPS[op].variants)
        if has_variant(op, variant)
    ]


def _axes(grid: Grid) -> list[Sequence[Hashable]]:
    return [
        _reducers(grid), grid.dtype or ("f32",), grid.layouts(), grid.dynamic or (False,),
        *(getattr(grid, name) or (getattr(Kernel, name),) for name in _PLAIN_AXES),
    ]  # fmt: skip


def combinations(grid: Grid) -> int:
    """A pairwise cover has about as many combinations as its two longest axes make."""
    lengths = sorted(map(len, _axes(grid)))
    return math.prod(lengths[-2:] if grid.cover in ("pairwise", "crossed") else lengths)


def expand(grid: Grid, many_extents: bool, refusals: list[str]) -> list[Kernel]:
    axes = _axes(grid)

    def build(picked: Sequence[Any]) -> Kernel | None:
        (op, variant), dtype, (shape, reduced), dynamic, *rest = picked
        named = dict(zip(_PLAIN_AXES, rest, strict=True))
        kernel = Kernel(
            op, variant, dtype, shape, reduced, dynamic, many_extents, **named, flags=grid.flag
        )
        try:
            return canonical(kernel)
        except BadInput as refusal:
            if not refusals:
                refusals.append(str(refusal))
            return None

    if not all(axes):
        return []
    if grid.cover in ("pairwise", "crossed"):
        return pairwise(axes, build)
    return list(filter(None, map(build, itertools.product(*axes))))
