"""Which attributes go together, and the one spelling of those that do."""

import math
from dataclasses import replace
from typing import Any

from reducecheck.core.dtypes import shape_text
from reducecheck.errors import BadInput
from reducecheck.generate.operators.attributes import DEFAULTS, NUMERIC, Attributes, value_text
from reducecheck.generate.operators.families import SHAPE_RULES, WINDOWED
from reducecheck.generate.operators.forms import Form
from reducecheck.generate.operators.geometry import shortest
from reducecheck.generate.operators.needs import NEEDS
from reducecheck.generate.operators.tensors import require

MOST_ELEMENTS = 2**22  # of one operand
MOST_WORK = 2**25  # the oracle's loop iterations for one call


def attributes_of(form: Form, values: dict[str, Any]) -> Attributes:
    """Add the form's rules to `values`. Raises BadInput if the form does not take them."""
    rules = {name: own[0] for name, own in form.choices.items() if len(own) == 1}
    rules.pop("shape", None)
    return validated(form, Attributes(**{**rules, **values}))


def validated(form: Form, a: Attributes) -> Attributes:
    try:
        _check_table(form, a)
        require(not a.rank or a.rank == len(a.shape), f"it needs a shape of rank {a.rank}")
        if form.family in WINDOWED and len(a.shape) > 2:
            a = _one_spelling(a, len(a.shape) - 2)
        _check_tensors(form, a)
        for need in form.needs:
            require(NEEDS[need](a), f"it needs {need}")
    except BadInput as error:
        raise BadInput(f"{form} of {shape_text(a.shape)}x{a.dtype}: {error}") from None
    return a


def _check_table(form: Form, a: Attributes) -> None:
    takes_axes = bool(form.choices["shape"][0][1])
    require(takes_axes == bool(a.axes), "it needs axes" if takes_axes else "it takes no axes")
    for name, value in vars(a).items():
        valid = form.choices.get(name) or (DEFAULTS[name],)
        if value in valid or name in ("shape", "axes") or (name in NUMERIC and len(valid) > 1):
            continue
        names = ", ".join(value_text(name, own) for own in valid)
        raise BadInput(f"it does not take {name} {value_text(name, value)!r}; valid: {names}")
    require(a.unsigned == "no" or a.element.kind == "i", "only integers are unsigned")


def _one_spelling(a: Attributes, count: int) -> Attributes:
    return replace(
        a,
        window=shortest(a.window, count),
        stride=shortest(a.stride, count),
        dilation=shortest(a.dilation, count),
        spread=shortest(a.spread, count),
        pad="x".join(shortest(tuple(a.pad.split("x")), count)),
    )


def _check_tensors(form: Form, a: Attributes) -> None:
    too_large = f"it is past the memory limit; valid: up to {MOST_ELEMENTS:,} elements"
    require(math.prod(max(n, 1) for n in a.shape) <= MOST_WORK, too_large)
    require(max(a.shape) <= MOST_ELEMENTS and math.prod(a.window) <= 2**12, too_large)
    blueprint = SHAPE_RULES[form.family](a)
    require(blueprint.work <= MOST_WORK, f"it is past the limit of {MOST_WORK:,} steps a call")
    for given in blueprint.inputs:
        require(given.argument.size <= MOST_ELEMENTS, too_large)
        require(not (given.constant and given.value.dynamic), "a constant has a static shape")
    require(a.dyn == "no" or any(g.value.dynamic for g in blueprint.inputs), "nothing is dynamic")
    require(not a.constant or any(g.constant for g in blueprint.inputs), "nothing is constant")
