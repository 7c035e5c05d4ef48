"""The position of an extreme: argmax and argmin."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from reducecheck.core.combiners import Combiner, Rule, Side
from reducecheck.core.dtypes import DTYPES
from reducecheck.steps.base import AlongAxes, Blueprint, Value, scalars
from reducecheck.steps.base.builder import Builder, whole
from reducecheck.steps.folds import draw_axes


@dataclass(frozen=True)
class Arg(AlongAxes):
    """With the method `one-hot`, the result has a one at that position and zeros elsewhere."""

    ops: ClassVar[Mapping[str, str]] = {"argmax": "max", "argmin": "min"}

    takes_init = False

    last: bool = False  # a tie goes to the last index

    def shapes(self) -> Blueprint:
        axes = self.reduced
        extreme = self.operand.without(axes, self.keep).called("%r")
        index = extreme.of("i32" if self.narrow else "i64").called("%r1")
        steps = [math.prod(self.shape[later] for later in axes if later > axis) for axis in axes]
        results = [extreme, index] if self.statistics else [index]
        marked = [self.operand.called("%r")]
        return self.along_rows(marked if self.method == "one-hot" else results, steps=steps)


FAMILIES = {"arg": Arg}


def draw_arg_extreme(b: Builder, x: Value) -> Value:
    b.require(x.dtype.kind != "b")
    axes, kept = draw_axes(b, x, most=1)
    side, index = b.pick((Side.MAX, Side.MAX, Side.MIN)), DTYPES[b.pick(("i32", "i64"))]
    combiner = Combiner.extreme(Rule.PROPAGATE_NAN if x.dtype.is_float else Rule.SIGNED, side)
    sizes = x.without(axes).sizes
    starts = (scalars.identity(b, combiner, x.dtype), index.cast(0))

    def body(element: str, best: str, at: str) -> list[str]:
        loop = b.define("i", f"linalg.index {axes[0]} : index")
        here = b.define("t", f"arith.index_cast {loop} : index to {index}")
        new = scalars.arith(b, combiner.value, element, best, x.dtype)
        predicate = ("o" if x.dtype.is_float else "s") + ("gt" if side > 0 else "lt")
        wins = scalars.compare(b, element, best, x.dtype, predicate)
        return [new, scalars.select(b, wins, here, at, index)]

    value, position = b.generic(
        [whole(x)], [(b.filled(sizes, s), kept) for s in starts], x.rank, body
    )
    b.made += [value] * b.one_in(2)
    return position
