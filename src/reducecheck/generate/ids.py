"""From an id back to the source that it names."""

from dataclasses import replace
from functools import lru_cache
from urllib.parse import unquote

from reducecheck.errors import BadInput, require_one_of
from reducecheck.generate.composed.source import PROGRAM, parse_program
from reducecheck.generate.kernel import Kernel
from reducecheck.generate.operators.forms import FRONTENDS
from reducecheck.generate.operators.ids import parse_operator
from reducecheck.generate.parameters import IREE_PREFIX, TAGS, canonical, parse_axes, parse_shape
from reducecheck.generate.source import Source
from reducecheck.generate.spelling import usual_spelling


def _row_kernel(parts: list[str]) -> Kernel:
    if len(parts) < 5 or not parts[4].startswith("ax"):
        raise BadInput("ids look like max.maximumf.f32.5x37.ax1; `reducecheck list` prints them")
    op, variant, dtype, shape = map(usual_spelling, ("op", "variant", "dtype", "shape"), parts)
    axes = parse_axes(parts[4][2:].replace("_", ","))
    kernel = Kernel(op, variant, dtype, parse_shape(shape), axes)
    for part in parts[5:]:
        tag, _, value = part.partition("-")
        require_one_of("part", tag, ["dyn", *TAGS, "iree", "flag"])
        if tag == "dyn":
            require_one_of("part", part, ["dyn", "dyn-many"])
            kernel = replace(kernel, dynamic=True, many_extents=bool(value))
        elif tag in TAGS:
            kernel = replace(kernel, **{TAGS[tag]: usual_spelling(TAGS[tag], unquote(value))})  # type: ignore[arg-type]
        else:
            flag = (IREE_PREFIX if tag == "iree" else "") + unquote(value)
            kernel = replace(kernel, flags=(*kernel.flags, flag))
    return canonical(kernel)


@lru_cache(maxsize=2**16)  # grouping asks for every kernel of a sweep several times
def parse_id(text: str) -> Source:
    try:
        parts = text.split(".")
        if parts[0].lower() == PROGRAM:
            return parse_program(parts)
        if usual_spelling("frontend", parts[0]) in FRONTENDS:
            return parse_operator(parts)
        return _row_kernel(parts)
    except BadInput as error:
        raise BadInput(f"bad kernel id {text!r}: {error}") from None
