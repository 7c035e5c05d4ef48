"""What the shrinker may try in place of an operator's attributes, the boldest first."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from reducecheck.generate.operators.attributes import DEFAULTS, Attributes
from reducecheck.generate.operators.forms import Form

Proposal = Callable[[Form, Attributes], Iterator[Attributes]]
_SMALL_EXTENTS = (1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33)


def plainer(form: Form, a: Attributes) -> Iterator[Attributes]:
    for name, values in form.choices.items():
        if len(values) > 1 and name not in ("shape", "dtype"):
            yield replace(a, **{name: DEFAULTS[name]})
    plain = "f32" if a.element.is_float else "i32"
    yield replace(a, dtype=plain, wide=False)
    yield replace(a, dtype=plain)


def lower_rank(_: Form, a: Attributes) -> Iterator[Attributes]:
    rank = len(a.shape)
    for gone in reversed(range(rank)):
        axes = tuple(axis % rank - (axis % rank > gone) for axis in a.axes if axis % rank != gone)
        if bool(axes) == bool(a.axes):
            yield replace(a, shape=a.shape[:gone] + a.shape[gone + 1 :], axes=axes)


def shorten(axis: int) -> Proposal:
    def shorter(_: Form, a: Attributes) -> Iterator[Attributes]:
        n = a.shape[axis] if axis < len(a.shape) else 0
        for extent in sorted({*_SMALL_EXTENTS, n // 2, n - 1}):
            if 0 < extent < n:
                yield replace(a, shape=(*a.shape[:axis], extent, *a.shape[axis + 1 :]))

    return shorter


def smaller_numbers(_: Form, a: Attributes) -> Iterator[Attributes]:
    yield replace(a, window=(2,))
    yield replace(a, stride=(min(2, *a.stride),))
    yield replace(a, dilation=(min(2, *a.dilation),))
    yield replace(a, k=min(a.k, 2))
    yield replace(a, filters=min(a.filters, 2))
    yield replace(a, batch=min(a.batch, 2))
