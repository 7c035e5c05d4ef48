"""Random operator kernels, with shapes and windows beyond those in the tables."""

from typing import Any

from reducecheck.errors import BadInput
from reducecheck.generate.draw import Draw
from reducecheck.generate.operators.forms import Form
from reducecheck.generate.operators.grids import space_of
from reducecheck.generate.operators.kernel import Operator
from reducecheck.generate.suite import Grid

_HIGHEST = {"window": 5, "stride": 4, "dilation": 3}
_MOST_WORK = 2**19


def _numbers(draw: Draw, low: int, high: int, count: int) -> tuple[int, ...]:
    return tuple(map(int, draw.integers(low, high, count)))


def _varied(draw: Draw, name: str, value: Any) -> Any:
    """Move a value of a table to one near it."""
    if name == "shape":
        shape, axes = value
        return tuple(n and _numbers(draw, (n + 1) // 2, 2 * n, 1)[0] for n in shape), axes
    if name == "pad" and value[0].isdigit():
        even = "_" not in value
        pairs = (_numbers(draw, 0, 2, 1 if even else 2) for _ in range(3))
        return "x".join("_".join(map(str, dict.fromkeys(pair))) for pair in pairs)
    if name in _HIGHEST:
        return _numbers(draw, 1, _HIGHEST[name], 3)
    return _numbers(draw, 1, 20, 1)[0] if name in ("k", "filters") and value else value


def draw_operator(form: Form, only: Grid, draw: Draw) -> Operator | None:
    """Give None if the values that were drawn do not go together."""
    space = space_of(form, only)
    picks = space.drawn(int(draw.bits(1)[0]), {}, plain=0.2)
    for name in space.varied:
        if draw.uniform(1)[0] < 0.5 and not (name == "shape" and only.shape):
            picks[name] = _varied(draw, name, picks[name])
    try:
        kernel = space.build(picks)
    except BadInput:
        return None
    return None if space.is_apart(picks) or kernel.blueprint.work > _MOST_WORK else kernel
