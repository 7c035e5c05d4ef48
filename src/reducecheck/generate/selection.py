"""From a suite and the options that narrow it to a list of kernels."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from reducecheck.core.dtypes import DTYPES
from reducecheck.errors import BadInput
from reducecheck.generate.composed.source import programs, unsupported_axes
from reducecheck.generate.forms import forms_of
from reducecheck.generate.frontends import FRONTENDS
from reducecheck.generate.grammar import parse_shape
from reducecheck.generate.grids import operators, rows
from reducecheck.generate.schedules.cross import crossed
from reducecheck.generate.source import Source
from reducecheck.generate.suite import Grid, Suite, count_of_programs, known_patterns, load_suite
from reducecheck.steps.base.checks import check_size
from reducecheck.steps.catalogue import COMBINERS
from reducecheck.steps.row_variants import OPS

MOST_COMBINATIONS = 150_000


@dataclass(frozen=True)
class Selection:
    suite: str = "default"
    only: Grid = field(default_factory=Grid)  # each axis given here replaces the suite's
    patterns: tuple[str, ...] = ()
    programs: int | None = None  # so many composed programs, in place of the suite
    seed: int = 0  # of those programs
    scheduled: bool = False  # for upstream MLIR: the linalg kernels, crossed with schedules
    schedules: tuple[str, ...] = ()  # the names of some, in place of all


@dataclass(frozen=True)
class Plan:
    kernels: tuple[Source, ...]
    patterns: tuple[str, ...]  # empty means all
    scheduled: bool = False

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
        strangers = [op for op in only.op if op not in grid.op and op in OPS]
        usual = [name for op in strangers for name in OPS[op].usual or OPS[op].variants]
        given["variant"] = (*grid.variant, *usual) if grid.variant else ()
    return grid.but(**given)


def _refuse_past_limit(total: int) -> None:
    if total > MOST_COMBINATIONS:
        raise BadInput(
            f"the suite's grids have {total:,} combinations, past the limit of "
            f'{MOST_COMBINATIONS:,}; narrow them, or use cover = "pairwise"'
        )


def _operator_grids(suite: Suite, only: Grid) -> Iterator[tuple[Grid, str, str]]:
    """Yield each grid of operator kernels, narrowed, with a front end and an op of it.

    A grid that names its front ends is for those and for its own ops. What a selection asks for
    beyond them is made on the grids of row kernels, which lend their types and shapes.
    """
    wanted, supplied = only.op or tuple(COMBINERS), set()
    if only.narrows and not only.frontend and any(grid.for_row_kernels for grid in suite.grids):
        # Without --frontend, a selection of an op that has row kernels means those alone.
        wanted = tuple(op for op in only.op if op not in OPS)
    for grid in suite.grids:
        for frontend in grid.frontend or ("linalg",):
            for op in forms_of(frontend):
                if op in (grid.op or wanted) and frontend in (only.frontend or FRONTENDS):
                    supplied.add((frontend, op))
                    if op in wanted or (grid.shape and not only.op):
                        yield _narrowed(grid, only), frontend, op
    for grid in suite.grids:
        ops = only.op or (() if grid.frontend else grid.op)
        for frontend, op in itertools.product(only.frontend or ("linalg",), ops):
            if op in forms_of(frontend) and (frontend, op) not in supplied:
                takes_axes = next(iter(forms_of(frontend)[op].values())).takes_axes
                lent = Grid(dtype=grid.dtype, target=grid.target, profile=grid.profile)
                lent = lent.but(dynamic=grid.dynamic, flag=grid.flag, cover="first")
                lent = lent.but(shape=grid.shape, axis=grid.axis) if takes_axes else lent
                yield _narrowed(lent, only), frontend, op


def _operators(
    suite: Suite, only: Grid, refusals: list[str], frontends: Iterable[str] = FRONTENDS
) -> list[Source]:
    wanted = [own for own in dict.fromkeys(_operator_grids(suite, only)) if own[1] in frontends]
    _refuse_past_limit(sum(operators.combinations(*each) for each in wanted))
    for frontend, op in itertools.product(only.frontend, only.op):
        if op not in forms_of(frontend) and (frontend != "linalg" or op not in OPS):
            refusals.append(f"{frontend} has no op {op!r}; valid: {', '.join(forms_of(frontend))}")
    made: list[Source] = []
    crossings: dict[Grid, list[tuple[str, str]]] = {}
    for grid, frontend, op in wanted:
        if grid.cover == "crossed":
            crossings.setdefault(grid, []).append((frontend, op))
        else:
            made += operators.expand(grid, frontend, op, refusals)
    for grid, ops in crossings.items():
        made += operators.crossed(grid, ops, refusals)
    return made


def _row_kernels(suite: Suite, only: Grid, refusals: list[str]) -> list[Source]:
    grids = [_narrowed(grid, only) for grid in suite.grids if grid.for_row_kernels]
    grids = [grid for grid in grids if grid.for_row_kernels and any(op in OPS for op in grid.op)]
    _refuse_past_limit(sum(map(rows.combinations, grids)))
    for grid in grids:
        for (shape, axes), dtype in itertools.product(grid.layouts(), grid.dtype or ("f32",)):
            check_size(shape, axes, DTYPES[dtype])
    for axis in only.axis if grids else ():
        if not any(grid.but(axis=(axis,)).layouts() for grid in grids):
            rank = max(len(parse_shape(s.partition(":")[0])) for g in grids for s in g.shape)
            raise BadInput(f"axis {axis} is out of range for every shape; valid: 0 to {rank - 1}")
    each = (rows.expand(grid, not only.shape, refusals) for grid in dict.fromkeys(grids))
    return list(itertools.chain.from_iterable(each))


def _programs(selection: Selection, count: int) -> list[Source]:
    if axes := unsupported_axes(selection.only):
        raise BadInput(
            f"composed programs cannot be selected by this {axes[0]}; "
            "valid with them: dtype, static, dynamic, pattern, target, profile and flag"
        )
    endless = programs(selection.only, selection.seed, itertools.count())
    return list(itertools.islice(endless, count_of_programs(count)))


def plan(selection: Selection) -> Plan:
    """Raises BadInput for anything wrong with the selection, before any work is done."""
    suite, only = load_suite(selection.suite), selection.only
    only.but(variant=()).check(())
    of_suite = (
        op for grid in suite.grids for op in grid.op or COMBINERS if grid.op or only.frontend
    )
    only.check(only.op or tuple(dict.fromkeys(of_suite)) or tuple(COMBINERS))
    patterns = known_patterns(selection.patterns) or suite.patterns

    refusals: list[str] = []
    if selection.schedules and not selection.scheduled:
        raise BadInput("--schedule is for upstream MLIR; pass --mlir too")
    if selection.scheduled and selection.programs is not None and not only.profile:
        selection = replace(selection, only=only.but(profile=("default",)))  # the others are IREE's
    if selection.programs is not None:
        made = _programs(selection, selection.programs)
    elif selection.scheduled:
        if only.profile or set(only.frontend) - {"linalg"}:
            raise BadInput("--mlir sweeps kernels in linalg, and has no profiles of flags")
        made = _row_kernels(suite, only, refusals) + _operators(suite, only, refusals, ["linalg"])
        refusals += ["no such kernel in linalg fits a schedule"] * bool(made)
        made = crossed(made, selection.schedules, only.target)
    else:
        made = _row_kernels(suite, only, refusals) + _operators(suite, only, refusals)
        made += programs(only, 0, range(0 if unsupported_axes(only) else suite.programs))
    if not made:
        raise BadInput(f"no kernel is selected: {refusals[0] if refusals else 'the axes conflict'}")
    kernels = tuple({k.id: k for k in made if not patterns or k.patterns(patterns)}.values())
    if not kernels:
        valid = ", ".join(made[0].patterns())
        raise BadInput(f"pattern {patterns[0]!r} suits no selected kernel; valid: {valid}")
    return Plan(kernels, patterns, selection.scheduled)
