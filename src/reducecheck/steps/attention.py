"""Attention: a softmax between two matrix products."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from reducecheck.steps.base import Blueprint, Data, Input, Needs, Reduction, require, tensor
from reducecheck.steps.base.reduction import PLAIN
from reducecheck.steps.matmul import with_dynamic


@dataclass(frozen=True)
class Attention(Reduction):
    """The shape is heads x queries x keys x depth. The layout is that of the mask."""

    ops: ClassVar[Mapping[str, str]] = {"attention": "sum"}
    numeric = ("groups", "batch")
    needs: ClassVar[Needs] = {
        **Reduction.needs,
        "an accumulator to have an init": lambda a: a.init == "identity",
    }

    groups: int = 1  # so many heads share their keys and values
    batch: int = 1
    scaled: bool = False  # the scale differs from its default
    mask: str = "no"  # no, bool, float or causal
    width: int = 0  # of the values; 0 is the depth or, with the method `uneven`, three more

    def shapes(self) -> Blueprint:
        require(len(self.shape) == 4, "its shape is heads x queries x keys x depth")
        require(all(self.shape) and self.batch and self.groups, "extents start from 1")
        heads, depth, element = self.shape[0], self.shape[3], self.element
        require(heads % self.groups == 0, "the groups do not divide the heads")
        sizes = {"b": self.batch, "u": 1, **dict(zip("hmnd", self.shape, strict=True))}
        sizes["e"] = self.width or depth + 3 * (self.method == "uneven")
        require(not (self.names(0) or self.names(3)), "heads and depth are static")
        sizes = with_dynamic(sizes, self.dyn, "b", "mn", "hmnd")
        shared = sizes | {"h": heads // self.groups}
        inputs = [
            Input(tensor("%key", "bhnd", shared, element), Data.PATTERN, (2,), "pre2"),
            Input(tensor("%query", "bhmd", sizes, element), Data.ONE_HOT, (), "pre"),
            Input(tensor("%value", "bhne", shared, element)),
        ]
        if self.mask in ("bool", "float"):
            mask = tensor("%mask", self.layout, sizes, element)
            inputs.append(Input(mask.of("i1") if self.mask == "bool" else mask, Data.MASK))
        scores = tensor("%scores", "bhmn", sizes, element)
        facts = {"scores": scores, "factor": 0.375 if self.scaled else depth**-0.5}
        result = tensor("%r", "bhme", sizes, element)
        inputs += self.init_inputs(result)
        return Blueprint(inputs, [result], sizes["n"], scores.size * sizes["e"], facts)

    def patterns(self, kind: str) -> Sequence[str]:
        return (*PLAIN, "ramp", "needle")

    def simpler(self) -> Iterator[dict[str, Any]]:
        yield {"batch": min(self.batch, 2)}


FAMILIES = {"attention": Attention}
