"""Everything that can be said of an operator, and how an id spells it."""

import re
from dataclasses import dataclass, fields
from typing import Any

from reducecheck.core.dtypes import DTYPES, DType, Shape
from reducecheck.errors import BadInput


@dataclass(frozen=True)
class Attributes:
    """The defaults never change, because an id leaves out each attribute that is at its default."""

    dtype: str = "f32"
    shape: Shape = ()
    axes: Shape = ()  # as the front end is given them: in any order, and negative from the end
    dyn: str = "no"  # which extents are dynamic: no, batch or all
    opset: int = 0
    layout: str = ""  # a letter for each dimension of each operand and of the result
    keep: bool = False  # reduced axes stay, with extent 1
    implicit: bool = False  # arguments that are at their default are left out
    unsigned: str = "no"  # which operands are unsigned: no, all, first or second
    wide: bool = False  # the accumulator has a wider type than the operands

    # Statistics and orders.
    order: str = "2"  # of a norm; `p` stands for the decimal point
    correction: int = 0  # is taken from the count that divides a variance
    affine: str = "no"  # what follows a normalisation: no, scale or both
    eps: str = "1e-5"
    last: bool = False  # a tie goes to the last index
    k: int = 0  # of top-k; 0 is the whole row
    smallest: bool = False
    reverse: bool = False
    exclusive: bool = False
    indices: str = "no"  # what a max pool counts positions in: no, plane, tensor or columns

    # Windows. A tuple is repeated or cut to the number of spatial dimensions.
    window: Shape = (1,)  # for an adaptive pool, the extents of the result
    stride: Shape = (1,)
    dilation: Shape = (1,)
    pad: str = "0"  # `1x0_2` pads by 1 and 1, then by 0 and 2; or valid, same, same_lower
    spread: Shape = (1,)  # the dilation of the input
    ceil: bool = False
    countpad: bool = False  # padding counts in the divisor of an average
    divisor: int = 0
    extra: int = 0  # the output padding of a transposed convolution
    flip: bool = False  # the window is reversed

    # Products.
    groups: int = 1  # 0 is a group for each channel
    filters: int = 1  # in each group
    batch: int = 1
    bias: bool = False
    scaled: bool = False  # alpha and beta, or attention's scale, differ from their defaults
    zero: bool = False  # quantised operands have zero points
    constant: bool = False  # weights and biases are constants, as in a model
    mask: str = "no"  # no, bool, float or causal

    # What surrounds the op in linalg.
    init: str = "identity"
    pre: str = "none"  # the producer of the first operand
    pre2: str = "none"
    post: str = "none"

    # The rules of a form, which its table fixes.
    nan: str = "propagate"  # propagate, ignore, or open where the specification is silent
    ties: str = "first"  # or open
    zeros: str = "exact"  # or either, where the sign of a zero is left open
    finite: bool = False  # a maximum of -inf may be the lowest finite number
    overflow: str = "wraps"  # or undefined, so that inputs avoid it
    roundings: int = 0  # how many more than the reference makes are allowed
    naive: bool = False  # the formula may be evaluated without a shift by the maximum or the mean
    combiner: str = ""  # where it is not the op's own: max, min, sum, prod
    term: str = "plain"  # what is made of each element before it is folded
    finish: str = "plain"  # what is made of the fold
    promote: bool = False  # integers are accumulated in i64
    narrow: bool = False  # a wide accumulator is rounded to the operands' type
    statistics: bool = False  # a second result: the mean, the extreme or the minimum
    method: str = ""  # chooses among the ways in which a family's reference can go
    rank: int = 0  # the only rank that the form takes

    @property
    def element(self) -> DType:
        return DTYPES[self.dtype]

    @property
    def epsilon(self) -> float:
        return float(self.eps)

    @property
    def power(self) -> float:
        return float(self.order.replace("p", "."))


DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(Attributes)}
ATTRIBUTE_OF_AXIS = {"dtype": "dtype", "init": "init", "producer": "pre", "consumer": "post"}
# Any value of these is taken if the shape rule takes it. The rest must be in the form's table.
NUMERIC = ("shape", "axes", "window", "stride", "dilation", "spread", "pad", "k", "groups",
           "filters", "batch")  # fmt: skip


def parse_value(name: str, text: str | int | bool) -> Any:
    """Read a value from a table or from an id."""
    default = DEFAULTS[name]
    if isinstance(default, bool) or type(text) is type(default):
        return text
    if isinstance(default, str):
        return str(text)
    one = r"-?[0-9]{1,9}" if name == "axes" else r"[0-9]{1,9}"
    many = isinstance(default, tuple)
    if not re.fullmatch(f"{one}([x_,]{one})*" if many else one, str(text)):
        raise BadInput(f"bad {name} {text!r}; valid: whole numbers{' joined by x' * many}")
    numbers = tuple(map(int, re.split("[x_,]", str(text))))
    return numbers if many else numbers[0]


def value_text(name: str, value: object) -> str:
    if isinstance(value, tuple):
        return ("_" if name == "axes" else "x").join(map(str, value))
    return str(value)


def id_part(name: str, value: object) -> str:
    if name == "axes":
        return f"ax{value_text(name, value)}"
    return name if value is True else f"{name}-{value_text(name, value)}"
