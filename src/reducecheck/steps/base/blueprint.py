"""What a reduction's attributes come to: its operands, its results and its size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, Shape
from reducecheck.steps.base.values import Value


class Data(Enum):
    """What an input is filled with."""

    PATTERN = auto()  # adversarial rows
    SMALL = auto()  # small integers other than zero, which keep sums exact
    WEIGHTS = auto()  # the same, but under some patterns ordinary floats or any integers
    ONE_HOT = auto()  # one small integer in each row, or ordinary floats under `normal`
    MASK = auto()
    POSITIVE = auto()  # a few small numbers above zero, as weights and probabilities are
    INDEX = auto()  # any whole numbers from zero, which `Input.legal` then brings into range


@dataclass(frozen=True)
class Input:
    """An operand of a reduction. Producers may stand between it and the function's arguments."""

    value: Value
    data: Data = Data.SMALL
    axes: Shape = ()  # those that a pattern's row runs along
    producers: str = ""  # the part of an id that names its producers: `pre`, `pre2` or `pre3`
    constant: bool = False
    # If the op is defined for only some values, this maps a stack of any values to those, and
    # leaves alone those that are legal already. Probes keep such an input as it is.
    legal: Callable[[Array], Array] | None = None


def among(values: Sequence[int]) -> Callable[[Array], Array]:
    """Make the `legal` of an input whose elements each take one of these values."""
    table = np.array(values)
    return lambda x: np.where(np.isin(x, table), x, table[x % len(table)]).astype(x.dtype)


@dataclass(frozen=True)
class Blueprint:
    """The first input gets the patterns. A template sees each input under its own name."""

    inputs: list[Input]
    results: list[Value]
    extent: int  # how many elements are reduced to one
    work: int  # the iterations of the reference's largest loop nest
    facts: Mapping[str, Any] = field(default_factory=dict)  # further variables of the templates
