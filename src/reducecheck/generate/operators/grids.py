"""From a suite's grid to operator kernels."""

import itertools
import math
from collections.abc import Iterator
from functools import cache
from typing import Any

from reducecheck.errors import BadInput
from reducecheck.generate.operators.attributes import ATTRIBUTE_OF_AXIS, DEFAULTS
from reducecheck.generate.operators.cover import Space, pairwise
from reducecheck.generate.operators.forms import Form, forms_of
from reducecheck.generate.operators.kernel import Operator
from reducecheck.generate.parameters import parse_axes, parse_shape
from reducecheck.generate.suite import Grid


def _shapes(form: Form, grid: Grid) -> tuple[Any, ...]:
    """Windows and products take no axes. For the rest, a shape's default is its last."""
    own = form.choices["shape"]
    takes_axes = bool(own[0][1])
    given = []
    for text in grid.shape:
        extents, colon, axes = text.partition(":")
        shape = parse_shape(extents)
        given.append((shape, parse_axes(axes) if colon else (len(shape) - 1,) * takes_axes))
    shapes = given or own
    if grid.axis:
        shapes = [(shape, parse_axes(axes)) for shape, _ in shapes for axes in grid.axis]
    return tuple(dict.fromkeys(shapes))


def _given(form: Form, grid: Grid) -> dict[str, tuple[Any, ...]]:
    """Give the values that the grid asks for. They replace those of the form's table."""
    given = {name: getattr(grid, axis) for axis, name in ATTRIBUTE_OF_AXIS.items()}
    given["shape"] = _shapes(form, grid) if grid.shape or grid.axis else ()
    dynamic = tuple(reversed(form.choices.get("dyn", ())[1:])) or ("all",)
    given["dyn"] = tuple(dyn for on in grid.dynamic for dyn in (dynamic if on else ("no",)))
    given |= {"target": grid.target, "profile": grid.profile}
    return {name: values for name, values in given.items() if values}


def space_of(form: Form, grid: Grid) -> Space:
    """Of the values that are asked for, those that the form lacks are left out unless all are."""
    choices = {"target": ("host",), "profile": ("default",), **form.choices}
    for name, values in _given(form, grid).items():
        own = choices.get(name) or (DEFAULTS[name],)
        is_open = name in ("shape", "target", "profile")
        choices[name] = tuple(v for v in values if is_open or v in own) or values
    return Space(form, choices, grid.flag)


def forms_in(grid: Grid, frontend: str, op: str) -> list[Form]:
    if any(placement != "separate" for placement in grid.placement):
        return []
    variants = forms_of(frontend).get(op, {})
    return [form for name, form in variants.items() if not grid.variant or name in grid.variant]


def combinations(grid: Grid, frontend: str, op: str) -> int:
    """Estimate how many kernels `expand` would try."""
    total = 0
    for form in forms_in(grid, frontend, op):
        lengths = sorted(map(len, _given(form, grid).values()))
        total += math.prod(lengths[-2:] if grid.cover == "pairwise" else lengths)
    return total


def _product(space: Space, grid: Grid) -> Iterator[Operator]:
    """Cross the axes that the grid gives, with the other attributes as plain as they can be."""
    asked = [[(name, v) for v in space.choices[name]] for name in _given(space.form, grid)]
    for goal in itertools.product(*asked):
        yield from space.plainest(goal)


@cache  # the covers of a nightly take seconds, and several commands plan more than once
def _covered(grid: Grid, frontend: str, op: str) -> tuple[Operator, ...]:
    return tuple(pairwise([space_of(form, grid) for form in forms_in(grid, frontend, op)]))


def expand(grid: Grid, frontend: str, op: str, refusals: list[str]) -> list[Operator]:
    """If there are no kernels, `refusals` is told why."""
    spaces = [space_of(form, grid) for form in forms_in(grid, frontend, op)]
    if grid.cover == "pairwise":
        made = list(_covered(grid.but(frontend=(), op=()), frontend, op))
    else:
        each = (list(_product(space, grid)) for space in spaces)
        if grid.cover == "first" and not grid.variant:
            made = next(filter(None, each), [])
        else:
            made = list(itertools.chain.from_iterable(each))
    if spaces and not made:
        try:
            spaces[0].build(spaces[0].drawn(0, {}, plain=1))
        except BadInput as refusal:
            refusals.append(str(refusal))
    return made
