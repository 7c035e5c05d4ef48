"""Means and variances, and the normalisations that divide by them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from reducecheck.steps.base import AlongAxes, Blueprint, Input, Value, require, scalars
from reducecheck.steps.base.builder import Builder, whole
from reducecheck.steps.base.reduction import EXACT, PLAIN
from reducecheck.steps.folds import Fold, draw_axes, generic_fold

# Where the mean is a result, there are no infinities: the running mean of one is NaN.
_FOR_A_MEAN = (*EXACT, *PLAIN, "nan")


@dataclass(frozen=True)
class Moment(Fold):
    ops: ClassVar[Mapping[str, str]] = {"mean": "sum", "variance": "sum"}
    takes_empty_rows = False

    correction: int = 0  # is taken from the count that divides a variance

    def shapes(self) -> Blueprint:
        blueprint = super().shapes()
        require(self.extent > self.correction, "the correction leaves nothing to divide by")
        return blueprint

    def patterns(self, kind: str) -> Sequence[str]:
        return _FOR_A_MEAN if self.statistics else super().patterns(kind)


@dataclass(frozen=True)
class Normalise(AlongAxes):
    """Scale and bias run along the reduced axes or, with the method `channel`, along axis 1.

    `statistics` adds two results: the mean, and the inverse of the standard deviation.
    """

    ops: ClassVar[Mapping[str, str]] = {"layernorm": "sum", "rmsnorm": "sum"}
    numeric = ("groups",)

    affine: str = "no"  # what follows the division: no, scale or both
    eps: str = "1e-5"
    groups: int = 1  # of channels that are normalised together

    @property
    def epsilon(self) -> float:
        return float(self.eps)

    def shapes(self) -> Blueprint:
        x, by_channel = self.operand, self.method == "channel"
        require(not by_channel or x.rank > 2, "it needs a batch, channels and a further axis")
        along = x.only([1] if by_channel else self.reduced)
        names = {"no": [], "scale": ["%scale"], "both": ["%scale", "%bias"]}[self.affine]
        affine = [Input(along.called(name), constant=self.constant) for name in names]
        grouped = None
        if self.groups > 1:
            batch, channels, *rest = self.shape
            require(channels % self.groups == 0, "the groups do not divide the channels")
            shape = (batch, self.groups, channels // self.groups, *rest)
            grouped = Value("%grouped", shape, x.dtype, ("d0", "g", *x.index[1:]))
        inits = self.init_inputs(x.without(self.reduced))
        row = grouped.only([0, 1]) if grouped else x.without(self.reduced, keep=True)
        statistics = [row.called("%r1"), row.called("%r2")] * self.statistics
        return self.along_rows([x.called("%r"), *statistics], *affine, *inits, grouped=grouped)

    def patterns(self, kind: str) -> Sequence[str]:
        return _FOR_A_MEAN if self.statistics else super().patterns(kind)


FAMILIES = {"moment": Moment, "normalise": Normalise}


def draw_normalise(b: Builder, x: Value) -> Value:
    """Fold each row, and combine the result with the row's elements."""
    _, kept = draw_axes(b, x)
    (row,) = generic_fold(b, x, kept)
    b.made.append(row)

    def body(element: str, folded: str) -> str:
        element = scalars.converted(b, element, x.dtype, row.dtype)
        return scalars.binary(b, element, folded, row.dtype)

    return b.elementwise([whole(x), (row, kept)], x.sizes, row.dtype, body)
