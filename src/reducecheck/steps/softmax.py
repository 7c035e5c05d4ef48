"""The ops that shift a row by its maximum and sum its exponentials."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from reducecheck.steps.base import AlongAxes, Blueprint, Value, scalars
from reducecheck.steps.base.builder import Builder, whole
from reducecheck.steps.base.reduction import FAR, FOR_EXP
from reducecheck.steps.folds import draw_axes


@dataclass(frozen=True)
class Softmax(AlongAxes):
    ops: ClassVar[Mapping[str, str]] = {"softmax": "sum", "log_softmax": "sum"}

    def shapes(self) -> Blueprint:
        return self.along_rows([self.operand.of(self.accumulator).called("%r")])

    def patterns(self, kind: str) -> Sequence[str]:
        return FOR_EXP

    @property
    def neutral(self) -> float:
        return -FAR


@dataclass(frozen=True)
class LogSumExp(Softmax):
    ops: ClassVar[Mapping[str, str]] = {"logsumexp": "sum"}

    def shapes(self) -> Blueprint:
        return self.along_rows([self.operand.without(self.reduced, self.keep).called("%r")])


FAMILIES = {"softmax": Softmax, "logsumexp": LogSumExp}


def draw_softmax(b: Builder, x: Value) -> Value:
    b.require(x.dtype.is_float and x.dtype.name != "f64")
    axes, kept = draw_axes(b, x, most=1)
    dtype, sizes = x.dtype, x.without(axes).sizes
    if dtype.name != "f16" and b.one_in(2):  # the row kernels try linalg.softmax in every type
        return b.named(f"softmax dimension({axes[0]})", [x], b.empty(x.sizes, dtype))

    def folded(source: Value, op: str, start: float) -> Value:
        out = b.filled(sizes, dtype.cast(start)), kept
        return b.generic(
            [whole(source)], [out], x.rank, lambda e, acc: [scalars.arith(b, op, e, acc, dtype)]
        )[0]

    def shifted(element: str, largest: str) -> str:
        return b.define(
            "t", f"math.exp {scalars.arith(b, 'subf', element, largest, dtype)} : {dtype}"
        )

    exp = b.elementwise(
        [whole(x), (folded(x, "maximumf", -math.inf), kept)], x.sizes, dtype, shifted
    )
    ins = [whole(exp), (folded(exp, "addf", 0), kept)]
    return b.elementwise(ins, x.sizes, dtype, lambda e, s: scalars.arith(b, "divf", e, s, dtype))
