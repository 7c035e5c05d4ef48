"""Ops in front of a reduction. Each is a piece of template, and the same op in numpy.

Patterns describe what the *reduction* should see. `backward` turns that into the function's inputs,
as nearly as the producer allows; `forward` says exactly what the reduction does see.
All arrays here are stacks of calls: axis 0 counts the calls, and the tensor's axes follow.
"""

from reducecheck.generate.producers.base import AlongAxis, Producer, Site
from reducecheck.generate.producers.computing import (
    Abs,
    Cast,
    Dequantise,
    Fill,
    Iota,
    Mask,
    MathFunction,
    Matmul,
    Negate,
    Scale,
    Splat,
)
from reducecheck.generate.producers.moving import Pad, Reverse, Rotate, Slice, Transpose
from reducecheck.generate.producers.reshaping import Broadcast, Collapse, Drop, Expand, Unsqueeze

__all__ = ["PRODUCERS", "Producer", "Site", "kind_of", "name_of"]

_PLACES = {"first": (0,), "second": (1,), "last": (-1,), "ends": (0, -1)}
_UNARY = (
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "rsqrt", "cbrt", "erf", "erfc",
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
    "floor", "ceil", "trunc", "round", "roundeven",
)  # fmt: skip
_OPERANDS = {
    "powf": "%a, %a", "fpowi": "%a, %n", "atan2": "%a, %k", "copysign": "%k, %a",
    "fma": "%a, %k, %a",
}  # fmt: skip

PRODUCERS: dict[str, Producer] = {
    "abs": Abs(),
    "negate": Negate(),
    "scale": Scale(),
    "widen": Cast({"f32": "f16", "f64": "f32", "i16": "i8", "i32": "i8", "i64": "i32"}),
    "widen-bf16": Cast({"f32": "bf16"}),
    "narrow": Cast(
        {"f16": "f32", "bf16": "f32", "f32": "f64", "i8": "i32", "i16": "i32", "i32": "i64"}
    ),
    "transpose": Transpose(),
    **{f"slice{axis}": Slice(axis) for axis in range(4)},
    **{f"reverse{axis}": Reverse(axis) for axis in range(4)},
    "pad": Pad(),
    "mask": Mask(),
    "matmul": Matmul(),
    "rotate": Rotate(1),
    "rotate-back": Rotate(-1),
    **{f"collapse{axis}": Collapse(axis) for axis in range(4)},
    **{f"expand{axis}": Expand(axis) for axis in range(4)},
    "unsqueeze": Unsqueeze(),
    **{f"squeeze-{name}": Drop(places, 1) for name, places in _PLACES.items()},
    **{f"index-{name}": Drop(places, 3) for name, places in _PLACES.items()},
    **{f"broadcast{axis}": Broadcast(axis) for axis in range(4)},
    "fill": Fill(),
    "splat": Splat(),
    "iota": Iota(),
    "dequantise": Dequantise(unsigned=False),
    "dequantise-unsigned": Dequantise(unsigned=True),
    **{f"math-{name}": MathFunction(name) for name in _UNARY},
    **{f"math-{name}": MathFunction(name, own) for name, own in _OPERANDS.items()},
}


def name_of(producer: Producer) -> str:
    return next(name for name, own in PRODUCERS.items() if own == producer)


def kind_of(name: str) -> str:
    """Give the name that a producer shares with those that differ only in their axis."""
    producer = PRODUCERS[name]
    return producer.template if isinstance(producer, AlongAxis) else name
