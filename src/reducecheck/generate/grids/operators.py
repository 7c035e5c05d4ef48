"""From a suite's grid to operators, whose other attributes come from the tables of their forms."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from reducecheck.errors import BadInput
from reducecheck.generate.forms import AROUND, Form, defaults_of, forms_of
from reducecheck.generate.grammar import parse_axes, parse_shape
from reducecheck.generate.grids.cover import Space, cover
from reducecheck.generate.grids.pairwise import pairwise
from reducecheck.generate.kernel import Kernel
from reducecheck.generate.parameters import canonical, possible
from reducecheck.generate.suite import Grid
from reducecheck.steps.base.draw import stable_hash

_ATTRIBUTE_OF_AXIS = {
    "dtype": "dtype", "init": "init", "producer": "pre", "placement": "at", "consumer": "post",
}  # fmt: skip
_CROSSED = ("producer", "placement", "consumer", "init", "target", "profile")


def _shapes(form: Form, grid: Grid) -> tuple[Any, ...]:
    """Windows and products take no axes. For the rest, a shape's default is its last."""
    given = []
    for text in grid.shape:
        extents, colon, axes = text.partition(":")
        shape = parse_shape(extents)
        given.append((shape, parse_axes(axes) if colon else (len(shape) - 1,) * form.takes_axes))
    shapes = given or form.choices["shape"]
    if grid.axis:
        shapes = [(shape, parse_axes(axes)) for shape, _ in shapes for axes in grid.axis]
    return tuple(dict.fromkeys(shapes))


def _given(form: Form, grid: Grid) -> dict[str, tuple[Any, ...]]:
    """Give the values that the grid asks for. They replace those of the form's table."""
    given = {name: getattr(grid, axis) for axis, name in _ATTRIBUTE_OF_AXIS.items()}
    given["shape"] = _shapes(form, grid) if grid.shape or grid.axis else ()
    dynamic = tuple(reversed(form.choices.get("dyn", ())[1:])) or ("all",)
    given["dyn"] = tuple(dyn for on in grid.dynamic for dyn in (dynamic if on else ("no",)))
    given |= {"target": grid.target, "profile": grid.profile}
    return {name: values for name, values in given.items() if values}


def space_of(form: Form, grid: Grid) -> Space:
    """Of the values that are asked for, those that the form lacks are left out unless all are."""
    choices = {"target": ("host",), "profile": ("default",), **form.choices}
    for name, values in _given(form, grid).items():
        own = choices.get(name) or (defaults_of(form.family)[name],)
        is_open = name in ("shape", "target", "profile", *AROUND)
        choices[name] = tuple(v for v in values if is_open or v in own) or values
    return Space(form, choices, grid.flag)


def forms_in(grid: Grid, frontend: str, op: str) -> list[Form]:
    variants = forms_of(frontend).get(op, {})
    return [form for name, form in variants.items() if not grid.variant or name in grid.variant]


def combinations(grid: Grid, frontend: str, op: str) -> int:
    """Estimate how many kernels `expand` would try."""
    total = 0
    for form in forms_in(grid, frontend, op):
        lengths = sorted(map(len, _given(form, grid).values()))
        total += math.prod(lengths[-2:] if grid.cover in ("pairwise", "crossed") else lengths)
    return total


def _product(space: Space, grid: Grid) -> Iterator[Kernel]:
    """Cross the axes that the grid gives, with the other attributes as plain as they can be."""
    asked = [[(name, v) for v in space.choices[name]] for name in _given(space.form, grid)]
    for goal in itertools.product(*asked):
        yield from space.plainest(goal)


def _with_dynamic_extents(space: Space, grid: Grid) -> Iterator[Kernel]:
    """Make each extent of a kernel dynamic in turn, and then the first together with the last.

    Shapes of rank 3 come first, because they have an extent between those two.
    """
    if space.is_apart({}):  # the importer lacks the whole op
        return
    shapes = sorted(space.choices["shape"], key=lambda shape: len(shape[0]) != 3)
    space = replace(space, choices={**space.choices, "shape": tuple(shapes)})
    for kernel in _product(space, grid):
        last, others = len(kernel.shape) - 1, dict(kernel.attributes)
        for dyn in (*map(str, range(last + 1)), f"0{last}"):
            attributes = tuple({**others, "dyn": dyn}.items())
            if made := possible(replace(kernel, dynamic=True, attributes=attributes)):
                yield made


@cache  # the covers of a nightly take seconds, and several commands plan more than once
def _covered(grid: Grid, frontend: str, op: str) -> tuple[Kernel, ...]:
    return tuple(cover([space_of(form, grid) for form in forms_in(grid, frontend, op)]))


def expand(grid: Grid, frontend: str, op: str, refusals: list[str]) -> list[Kernel]:
    """If there are no kernels, `refusals` is told why."""
    spaces = [space_of(form, grid) for form in forms_in(grid, frontend, op)]
    if grid.cover == "pairwise":
        made = list(_covered(grid.but(frontend=(), op=()), frontend, op))
    else:
        make = _with_dynamic_extents if grid.cover == "extents" else _product
        each = (list(make(space, grid)) for space in spaces)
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


def crossed(grid: Grid, ops: Sequence[tuple[str, str]], refusals: list[str]) -> list[Kernel]:
    """Cover every pair of values of the grid's own axes, the op and the front end among them.

    `ops` has the front end and the op of each form to take. Each kernel is the plainest of one of
    its op's variants, so that what it adds to a cover of the op is the steps around it.
    """

    @cache
    def plainest(frontend: str, op: str, dtype: str, dynamic: bool) -> list[Kernel]:
        own = grid.but(dtype=(dtype,), dynamic=(dynamic,), **dict.fromkeys(_CROSSED, ()))
        forms = forms_in(grid, frontend, op) if (frontend, op) in ops else []
        spaces = (space_of(form, own) for form in forms if dtype in form.choices["dtype"])
        return [k for space in spaces if not space.is_apart({}) for k in space.plainest()]

    def build(picked: Sequence[Any]) -> Kernel | None:
        if not (bases := plainest(*picked[:4])):
            return None
        around = dict(zip(_CROSSED, picked[4:], strict=True))
        try:
            return canonical(replace(bases[stable_hash(picked) % len(bases)], **around))
        except BadInput as refusal:
            if not refusals:
                refusals.append(str(refusal))
            return None

    frontends, names = (tuple(dict.fromkeys(column)) for column in zip(*ops, strict=True))
    others = (getattr(grid, name) or (getattr(Kernel, name),) for name in _CROSSED)
    axes = [frontends, names, grid.dtype or ("f32",), grid.dynamic or (False,), *others]
    return pairwise(axes, build, plain=[*axes[:3], *(values[:1] for values in axes[3:])])
