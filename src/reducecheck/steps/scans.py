"""Scans: each result folds the elements up to its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from reducecheck.steps.base import AlongAxes, Blueprint, Needs, Value, scalars
from reducecheck.steps.base.builder import Builder, joined, typed
from reducecheck.steps.base.reduction import FAR, FOR_EXP
from reducecheck.steps.folds import draw_axes


@dataclass(frozen=True)
class Scan(AlongAxes):
    ops: ClassVar[Mapping[str, str]] = {
        "cumsum": "sum", "cumprod": "prod", "cummax": "max", "logcumsumexp": "sum",
    }  # fmt: skip
    needs: ClassVar[Needs] = {
        **AlongAxes.needs,
        "an exclusive scan to have an init": lambda a: a.exclusive or a.init == "identity",
        "a plain combiner to have an init": lambda a: a.init == "identity",
    }

    reverse: bool = False
    exclusive: bool = False

    def shapes(self) -> Blueprint:
        result = self.accumulated(self.operand).called("%r")
        carry = result.without(self.reduced).called("%carry")
        return self.along_rows([result], *self.init_inputs(carry), passes=self.extent, carry=carry)

    def patterns(self, kind: str) -> Sequence[str]:
        return FOR_EXP if self.op == "logcumsumexp" else super().patterns(kind)

    @property
    def neutral(self) -> float:
        return -FAR if self.op == "logcumsumexp" else super().neutral


FAMILIES = {"scan": Scan}


def draw_scan(b: Builder, x: Value) -> Value:
    b.require(x.dtype.kind != "b" and x.rank and max(x.actual.shape) <= 300)
    (axis,), _ = draw_axes(b, x, most=1)
    combiner = scalars.combiner_for(b, x.dtype)
    start = b.filled(x.without([axis]).sizes, scalars.identity(b, combiner, x.dtype))
    outs = [b.empty(x.sizes, x.dtype), start]
    result, left, right = outs[0].called(b.name("v")), b.name("e"), b.name("e")
    b.read.add(x)
    b.lines += [
        f"{result}, {b.name('last')} = iree_linalg_ext.scan dimension({axis}) inclusive(true)",
        f"ins({typed([x])}) outs({typed(outs)}) {{",
        f"^bb0({left}: {x.dtype}, {right}: {x.dtype}):",
    ]
    new = scalars.combined(b, combiner, right, left, x.dtype)
    b.lines += [f"iree_linalg_ext.yield {new} : {x.dtype}", f"}} -> {joined(v.type for v in outs)}"]
    return result
