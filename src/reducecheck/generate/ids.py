"""From an id back to the source that it names. `grammar` says what ids look like."""

import re
from functools import lru_cache
from typing import Any

from reducecheck.errors import BadInput, require_one_of
from reducecheck.generate.composed.source import Composed
from reducecheck.generate.forms import AROUND, find_form
from reducecheck.generate.frontends import FRONTENDS
from reducecheck.generate.grammar import check_compiled, parse_parts, parse_shape
from reducecheck.generate.kernel import Kernel
from reducecheck.generate.source import PROGRAM, Source
from reducecheck.generate.spelling import usual_spelling
from reducecheck.steps.base import require

_LOOKS = (
    "ids look like max.maximumf.f32.5x37.ax1 or onnx.max.reducemax.f32.5x37.ax1.opset-20; "
    "`reducecheck list` prints them"
)


def _program(parts: list[str]) -> Composed:
    numbered = re.fullmatch(r"-?[0-9]{1,40}\.[0-9]{1,18}", ".".join(parts[:2]))
    require(numbered, "ids of composed programs look like program.0.17, with a seed and an index")
    program = Composed(int(parts[0]), int(parts[1]), **parse_parts(parts[2:], {}))
    check_compiled(program)
    if program.schedule:
        program.program()  # refuses a schedule whose precondition it breaks
    return program


def _kernel(frontend: str, parts: list[str]) -> Kernel:
    require(len(parts) >= 4, _LOOKS)
    op, variant, dtype, shape = map(usual_spelling, ("op", "variant", "dtype", "shape"), parts)
    values: dict[str, Any] = {"dtype": dtype, "shape": parse_shape(shape), "axes": ()}
    if frontend:
        values |= parse_parts(parts[4:], find_form(frontend, op, variant).defaults)
    else:
        values |= parse_parts(parts[4:], {"axes": (), "dyn": "", **AROUND})
        require(values["axes"], _LOOKS)
        if (dyn := values.pop("dyn", None)) is not None:
            require_one_of("part", f"dyn-{dyn}" if dyn else "dyn", ["dyn", "dyn-many"])
            values |= {"dynamic": True, "many_extents": bool(dyn)}
    return Kernel.of(frontend, op, variant, values)


@lru_cache(maxsize=2**16)  # grouping asks for every kernel of a sweep several times
def parse_id(text: str) -> Source:
    first, *rest = text.split(".")
    name = usual_spelling("frontend", first)
    try:
        if name == PROGRAM:
            return _program(rest)
        return _kernel(name, rest) if name in FRONTENDS else _kernel("", [first, *rest])
    except BadInput as error:
        raise BadInput(f"bad kernel id {text!r}: {error}") from None
