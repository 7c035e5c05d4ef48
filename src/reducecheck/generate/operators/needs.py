"""What a front end may demand of attributes beyond the shape rule. Tables name these in `needs`."""

from collections.abc import Callable

from reducecheck.generate.operators.attributes import Attributes
from reducecheck.generate.operators.geometry import AUTOMATIC_PADS, Slide, slides
from reducecheck.generate.parameters import resolve_axes

Need = Callable[[Attributes], bool]


def _axes_from(first: Callable[[Attributes], int]) -> Need:
    return lambda a: resolve_axes(a.shape, a.axes) == tuple(range(first(a), len(a.shape)))


def _each_slide(holds: Callable[[Slide], bool]) -> Need:
    return lambda a: all(map(holds, slides(a)))


_every_axis = _axes_from(lambda _: 0)

# Each key completes the sentence "it needs ...".
NEEDS: dict[str, Need] = {
    "one axis": lambda a: len(a.axes) == 1,
    "one axis, or every axis if they are implicit": lambda a: (
        _every_axis(a) if a.implicit else len(a.axes) == 1
    ),
    "axes that count from 0": lambda a: min(a.axes) >= 0,
    "static reduced axes": lambda a: a.dyn == "no" or 0 not in resolve_axes(a.shape, a.axes),
    "every axis, if they are implicit": lambda a: not a.implicit or _every_axis(a),
    "the last axes": _axes_from(lambda a: len(a.shape) - len(a.axes)),
    "the axes from 1": _axes_from(lambda _: 1),
    "the axes from 2": _axes_from(lambda _: 2),
    "every axis but 1": lambda a: resolve_axes(a.shape, a.axes) == (0, *range(2, len(a.shape))),
    "elements": lambda a: all(a.shape),
    "even padding": _each_slide(lambda s: s.before == s.after),
    "padding of at most half the window": _each_slide(lambda s: 2 * s.before <= s.window),
    "padding less than the window": _each_slide(lambda s: max(s.before, s.after) < s.window),
    "windows that fit exactly": _each_slide(lambda s: s.room % s.stride == 0),
    "explicit padding": lambda a: a.pad not in AUTOMATIC_PADS,
    "padding that is same or valid": lambda a: a.pad in ("same", "valid"),
    "two spatial dimensions for a divisor": lambda a: len(a.shape) > 3 or not a.divisor,
    "explicit padding in ceil mode": lambda a: not (a.ceil and a.pad in AUTOMATIC_PADS),
    # Earlier opsets do not say whether a window may start past the input.
    "opset 22 to drop a window": lambda a: (
        a.opset >= 22 or not any(slide.drops_a_window for slide in slides(a))
    ),
    "an opset that has the type": lambda a: a.opset >= {"i1": 20, "bf16": 13}.get(a.dtype, 0),
    "an accumulator that TOSA has": lambda a: a.dtype == "f16" or a.wide == (a.dtype != "f32"),
    "floats to divide": lambda a: a.element.is_float or a.method != "divide",
    "no f64 accumulator": lambda a: not (a.wide and a.dtype == "f32"),
    "no unsigned type but bytes": lambda a: a.unsigned == "no" or a.dtype == "i8",
    "a wide accumulator to tell signs apart": lambda a: a.unsigned == "no" or a.wide,
    "bytes to have zero points": lambda a: a.dtype == "i8" or not a.zero,
    "an exclusive scan to have an init": lambda a: a.exclusive or a.init == "identity",
}
