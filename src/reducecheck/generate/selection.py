"""From a suite and the options that narrow it to a list of kernels."""

import hashlib
import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from reducecheck.core.dtypes import DTYPES
from reducecheck.errors import BadInput
from reducecheck.generate.kernel import Kernel
from reducecheck.generate.ops import OPS
from reducecheck.generate.pairwise import pairwise
from reducecheck.generate.parameters import canonical, check_size, parse_shape
from reducecheck.generate.source import Source
from reducecheck.generate.suite import Grid, has_variant, known_patterns, load_suite

MOST_COMBINATIONS = 150_000
_PLAIN_AXES = ("init", "producer", "placement", "consumer", "target", "profile")


@dataclass(frozen=True)
class Selection:
    suite: str = "default"
    only: Grid = field(default_factory=Grid)  # each axis given here replaces the suite's
    patterns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    kernels: tuple[Source, ...]
    patterns: tuple[str, ...]  # empty means all

    @property
    def fingerprint(self) -> str:
        text = "\n".join([*sorted(kernel.id for kernel in self.kernels), *sorted(self.patterns)])
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def _narrowed(grid: Grid, only: Grid) -> Grid:
    given: dict[str, Any] = {name: values for name, values in only if values and name != "cover"}
    given["flag"] = grid.flag + only.flag
    if only.shape and not only.axis:
        given["axis"] = ()
    if only.op and not only.variant:
        # An op that the grid was not written for brings its usual variants.
        strangers = [op for op in only.op if op not in grid.op]
        usual = [name for op in strangers for name in OPS[op].usual or OPS[op].variants]
        given["variant"] = (*grid.variant, *usual) if grid.variant else ()
    return grid.but(**given)


def reducers(grid: Grid) -> list[tuple[str, str]]:
    return [
        (op, variant)
        for op in dict.fromkeys(grid.op)
        for variant in dict.fromkeys(grid.variant or OPS[op].usual or OPS[op].variants)
        if has_variant(op, variant)
    ]


def _axes(grid: Grid) -> list[Sequence[Hashable]]:
    return [
        reducers(grid), grid.dtype or ("f32",), grid.layouts(), grid.dynamic or (False,),
        *(getattr(grid, name) or (getattr(Kernel, name),) for name in _PLAIN_AXES),
    ]  # fmt: skip


def _refuse_huge(grids: Sequence[Grid]) -> None:
    """A pairwise cover has about as many combinations as its two longest axes make."""
    total = 0
    for grid in grids:
        lengths = sorted(map(len, _axes(grid)))
        total += math.prod(lengths[-2:] if grid.cover == "pairwise" else lengths)
    if total > MOST_COMBINATIONS:
        raise BadInput(
            f"the suite's grids have {total:,} combinations, past the limit of "
            f'{MOST_COMBINATIONS:,}; narrow them, or use cover = "pairwise"'
        )


def _expand(grid: Grid, many_extents: bool, refusals: list[str]) -> list[Kernel]:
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
    if grid.cover == "pairwise":
        return pairwise(axes, build)
    return list(filter(None, map(build, itertools.product(*axes))))


def plan(selection: Selection) -> Plan:
    """Raises BadInput for anything wrong with the selection, before any work is done."""
    suite, only = load_suite(selection.suite), selection.only
    only.but(variant=()).check(())
    only.check(only.op or tuple(dict.fromkeys(op for grid in suite.grids for op in grid.op)))
    patterns = known_patterns(selection.patterns) or suite.patterns

    grids = [_narrowed(grid, only) for grid in suite.grids]
    _refuse_huge(grids)
    for grid in grids:
        for (shape, axes), dtype in itertools.product(grid.layouts(), grid.dtype or ("f32",)):
            check_size(shape, axes, DTYPES[dtype])
    for axis in only.axis:
        if not any(grid.but(axis=(axis,)).layouts() for grid in grids):
            rank = max(len(parse_shape(s.partition(":")[0])) for g in grids for s in g.shape)
            raise BadInput(f"axis {axis} is out of range for every shape; valid: 0 to {rank - 1}")

    refusals: list[str] = []
    made = [k for grid in dict.fromkeys(grids) for k in _expand(grid, not only.shape, refusals)]
    if not made:
        raise BadInput(f"no kernel is selected: {refusals[0] if refusals else 'the axes conflict'}")
    kernels = tuple({k.id: k for k in made if k.patterns(patterns)}.values())
    if not kernels:
        valid = ", ".join(made[0].patterns())
        raise BadInput(f"pattern {patterns[0]!r} suits no selected kernel; valid: {valid}")
    return Plan(kernels, patterns)
