"""Losses: a term for each sample, and their sum or mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from reducecheck.steps.base import AlongAxes, Blueprint, Data, Input, Needs, among, require
from reducecheck.steps.base.reduction import EXACT, PLAIN


@dataclass(frozen=True)
class CrossEntropy(AlongAxes):
    """The axis is that of the classes. With the method `logarithms`, no softmax comes first.

    `statistics` adds a second result: the logarithms or, if those were given, the total weight.
    """

    ops: ClassVar[Mapping[str, str]] = {"crossentropy": "sum"}
    needs: ClassVar[Needs] = {
        **AlongAxes.needs,
        "a sum or a mean to have a total weight": lambda a: a.mode != "none" or not a.statistics,
    }
    takes_init = False

    mode: str = "mean"  # over the samples: mean, sum or none
    weighted: bool = False  # each class has a weight
    ignore: str = "no"  # the label of samples that do not count
    smoothing: str = "0"  # the share that is spread over all classes; `p` is the decimal point
    soft: bool = False  # a sample has a probability for each class, and no label

    @property
    def spread(self) -> float:
        return float(self.smoothing.replace("p", "."))

    @property
    def ignored(self) -> int | None:
        return None if self.ignore == "no" else int(self.ignore)

    def shapes(self) -> Blueprint:
        x = self.operand
        require(self.reduced == (min(1, x.rank - 1),), "the classes are axis 1")
        require(x.size, "it needs elements")
        require(self.ignored is None or not self.soft, "probabilities have no label to ignore")
        losses = x.without(self.reduced).called("%losses")
        ignored = [] if self.ignored is None else [self.ignored] * (self.extent // 3 + 1)
        labels = losses.of("i32" if self.narrow else "i64").called("%target")
        target = Input(labels, Data.INDEX, legal=among([*ignored, *range(self.extent)]))
        if self.soft:
            target = Input(x.called("%target"), Data.POSITIVE)
        weight = Input(x.only(self.reduced).called("%scale"), Data.POSITIVE, constant=self.constant)
        result = (losses if self.mode == "none" else x.only([])).called("%r")
        second = (x.only([]) if self.method == "logarithms" else x).called("%r1")
        results = [result, *[second] * self.statistics]
        return self.along_rows(results, target, *[weight] * self.weighted, passes=4, losses=losses)

    def patterns(self, kind: str) -> Sequence[str]:
        return (*EXACT, *PLAIN) if self.method == "logarithms" else (*PLAIN, "ramp", "needle")


@dataclass(frozen=True)
class Loss(AlongAxes):
    """Compares two tensors element by element."""

    ops: ClassVar[Mapping[str, str]] = {"loss": "sum"}
    takes_init = False

    term: str = "square"  # square, abs, divergence, logarithms, logistic or poisson
    mode: str = "mean"  # or sum
    weighted: bool = False  # each element has a weight

    def shapes(self) -> Blueprint:
        x = self.operand
        data = Data.SMALL if self.term in ("square", "abs", "logarithms") else Data.POSITIVE
        weight = Input(x.called("%scale"), Data.POSITIVE)
        inputs = [Input(x.called("%target"), data), *[weight] * self.weighted]
        return self.along_rows([x.without(self.reduced).called("%r")], *inputs)

    def patterns(self, kind: str) -> Sequence[str]:
        return (*EXACT, *PLAIN) if self.term in ("square", "abs") else ("normal", "lone")


FAMILIES = {"crossentropy": CrossEntropy, "loss": Loss}
