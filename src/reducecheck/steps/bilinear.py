"""Bilinear layers, in which each term has three factors."""

from collections.abc import Sequence
from dataclasses import dataclass

from reducecheck.steps.base import Blueprint, Data, Input, Reduction, require, tensor
from reducecheck.steps.base.reduction import EXACT, PLAIN
from reducecheck.steps.matmul import with_dynamic

_LOOPS = {"%x": "bi", "%other": "bj", "%w": "oij", "%bias": "o", "%r": "bo"}


@dataclass(frozen=True)
class Bilinear(Reduction):
    """Sums x[b, i] * w[o, i, j] * other[b, j] over i and j. The shape is b x i x j x o."""

    takes_init = False

    bias: bool = False

    def shapes(self) -> Blueprint:
        require(len(self.shape) == 4 and all(self.shape), "its shape is b x i x j x o, from 1")
        sizes = with_dynamic(dict(zip("bijo", self.shape, strict=True)), self.dyn, "b", "", "bijo")
        x, other, w, bias, result = (
            tensor(name, loops, sizes, self.element) for name, loops in _LOOPS.items()
        )
        inputs = [Input(x, Data.PATTERN, (1,), "pre"), Input(other), Input(w, Data.WEIGHTS)]
        extent = sizes["i"] * sizes["j"]
        return Blueprint(
            [*inputs, *[Input(bias)] * self.bias], [result], extent, result.size * extent
        )

    def patterns(self, kind: str) -> Sequence[str]:
        return (*EXACT, *PLAIN)


FAMILIES = {"bilinear": Bilinear}
