"""From a blueprint to MLIR text: the functions and variables that the templates use."""

import math
from functools import partial

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, DType
from reducecheck.generate.operators.attributes import Attributes
from reducecheck.generate.operators.data import constant_values
from reducecheck.generate.operators.forms import Form
from reducecheck.generate.operators.geometry import Slide
from reducecheck.generate.operators.tensors import Blueprint, Dynamic, Indexed, loops_of
from reducecheck.generate.render import TEMPLATES, indented, literal


def _scalar(value: float, dtype: DType, unsigned: bool = False) -> str:
    held = dtype.cast(value)
    if dtype.kind == "b":
        return "true" if held else "false"
    return str(held.view(dtype.unsigned)) if unsigned else literal(held)


def _dense(values: Array | float, like: Indexed) -> str:
    def nested(part: Array) -> str:
        if part.ndim:
            return f"[{', '.join(map(nested, part))}]"
        return _scalar(part.item(), like.dtype, like.unsigned)

    return f"dense<{nested(np.asarray(values))}>"


def _identity(combiner: str, like: Indexed) -> float:
    if combiner not in ("max", "min"):
        return {"prod": 1, "and": -1}.get(combiner, 0)
    if like.dtype.is_float:
        return -math.inf if combiner == "max" else math.inf
    if like.unsigned or like.dtype.kind == "b":
        return 0 if combiner == "max" else -1
    return -like.dtype.sign_bit if combiner == "max" else like.dtype.sign_bit - 1


def _arith(combiner: str, like: Indexed) -> str:
    floats = like.dtype.is_float
    if combiner in ("max", "min"):
        sign = "ui" if like.unsigned or like.dtype.kind == "b" else "si"
        return f"arith.{combiner}{'imumf' if floats else sign}"
    return (
        f"arith.{ {'sum': 'add', 'prod': 'mul'}.get(combiner, combiner) }{'f' if floats else 'i'}"
    )


def _vector(name: str, length: int) -> Indexed:
    return Indexed(name, (length,), DTYPES["i64"], ("i",))


def _each_of(slides: list[Slide], name: str) -> list[int]:
    return [getattr(slide, name) for slide in slides]


def zero_points(a: Attributes, first: Indexed, second: Indexed) -> list[int]:
    """They lie where a byte that is extended with the wrong sign changes them."""
    return [131 if first.unsigned else -3, 200 if second.unsigned else 2] if a.zero else []


def _dynamic(blueprint: Blueprint, arguments: list[Indexed]) -> list[tuple[Dynamic, Indexed, int]]:
    """List each dynamic extent once, with the first tensor and axis that have it."""
    derived = [fact for fact in blueprint.facts.values() if isinstance(fact, Indexed)]
    found: dict[str, tuple[Dynamic, Indexed, int]] = {}
    for value in (*arguments, *derived):
        for axis, size in enumerate(value.shape):
            if isinstance(size, Dynamic):
                found.setdefault(size.name, (size, value, axis))
    return list(found.values())


_TEMPLATES = TEMPLATES.overlay()
_TEMPLATES.globals = {
    **TEMPLATES.globals, "scalar": _scalar, "dense": _dense, "identity": _identity,
    "arith": _arith, "loops_of": loops_of, "zip": zip, "inf": math.inf, "nan": math.nan,
    "vector": _vector, "each_of": _each_of, "f32": DTYPES["f32"], "f64": DTYPES["f64"],
}  # fmt: skip


def spell(
    form: Form, a: Attributes, blueprint: Blueprint, function: str, title: str, reference: bool
) -> str:
    """Write the function in the form's front end or, as the `reference`, in plain linalg."""
    frontend = "linalg" if reference else form.frontend
    template = form.family if frontend == "linalg" else form.template
    operands = {given.value.name[1:]: given.value for given in blueprint.inputs}
    arguments = [given.argument for given in blueprint.inputs if not given.constant]
    variables = {
        "bias": None, "scale": None, "start": None, "mask": None, **operands, **blueprint.facts,
        "a": a, "op": form.op, "variant": form.variant, "frontend": form.frontend,
        "callee": "generic" if reference else form.callee, "reference": reference,
        "function": function, "title": title, "body": f"{frontend}/{template}.mlir.j2",
        "inputs": blueprint.inputs, "returned": blueprint.results,
        "arguments": arguments, "dynamic": _dynamic(blueprint, arguments),
        "values_of": partial(constant_values, a=a), "zero_points": partial(zero_points, a),
    }  # fmt: skip
    return indented(_TEMPLATES.get_template(f"{frontend}/function.mlir.j2").render(variables))
