"""From the id of an operator kernel back to the kernel."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from reducecheck.errors import BadInput, require_one_of
from reducecheck.generate.operators.attributes import DEFAULTS, parse_value
from reducecheck.generate.operators.forms import find_form
from reducecheck.generate.operators.kernel import Operator
from reducecheck.generate.operators.validity import attributes_of
from reducecheck.generate.parameters import IREE_PREFIX, check_name, parse_shape
from reducecheck.generate.spelling import usual_spelling


def parse_operator(parts: Sequence[str]) -> Operator:
    if len(parts) < 5:
        raise BadInput("ids look like onnx.max.reducemax.f32.5x37.ax1; `reducecheck list` has them")
    names = ("frontend", "op", "variant", "dtype", "shape")
    frontend, op, variant, dtype, shape = map(usual_spelling, names, parts)
    form = find_form(frontend, op, variant)
    values: dict[str, Any] = {"dtype": dtype, "shape": parse_shape(shape)}
    compiled, flags = {"cpu": "host", "with": "default"}, []
    varied = [n for n, own in form.choices.items() if len(own) > 1 and n not in names]
    for part in parts[5:]:
        tag, _, value = part.partition("-")
        if re.match(r"ax-?[0-9]", part):
            values["axes"] = parse_value("axes", part[2:])
            continue
        require_one_of("part", tag, [*varied, *compiled, "iree", "flag"])
        if tag in compiled:
            compiled[tag] = usual_spelling("profile" if tag == "with" else "target", unquote(value))
        elif tag in ("iree", "flag"):
            flags.append((IREE_PREFIX if tag == "iree" else "") + unquote(value))
        elif isinstance(DEFAULTS[tag], bool):
            require_one_of("part", part, [tag])
            values[tag] = True
        else:
            values[tag] = parse_value(tag, value)
    check_name("target", compiled["cpu"])
    check_name("profile", compiled["with"])
    for flag in flags:
        check_name("flag", flag)
    attributes = attributes_of(form, values)
    return Operator(form, attributes, compiled["cpu"], compiled["with"], tuple(flags))
