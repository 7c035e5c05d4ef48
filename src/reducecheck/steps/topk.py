"""The k largest or smallest elements of each row, with their positions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from reducecheck.steps.base import AlongAxes, Blueprint, Draw, require
from reducecheck.steps.base.reduction import FAR, FOR_ORDER


@dataclass(frozen=True)
class TopK(AlongAxes):
    """With the method `positions` it gives no values, and with `last` only the k-th element."""

    ops: ClassVar[Mapping[str, str]] = {"topk": "max"}
    numeric = ("k",)
    takes_init = False

    k: int = 0  # 0 is the whole row
    smallest: bool = False
    ties: str = "first"  # or open, where equal elements may come in any order

    def shapes(self) -> Blueprint:
        x, k, extent = self.operand, self.k, self.extent
        require(k <= extent, f"k is {k}, and the row has only {extent} elements")
        loop = x.index[self.reduced[0]]
        kept = 1 if self.method == "last" else k
        values = (x.resized({loop: kept}) if kept else x).renamed(loop, "place").called("%r")
        index = values.of("i32" if self.narrow else "i64").called("%r1")
        results = [index] if self.method == "positions" else [values, index]
        return self.along_rows(results, passes=extent, count=k or extent)

    def patterns(self, kind: str) -> Sequence[str]:
        return FOR_ORDER

    def simpler(self) -> Iterator[dict[str, Any]]:
        yield {"k": min(self.k, 2)}

    @classmethod
    def near(cls, name: str, value: Any, draw: Draw) -> Any:
        return draw.number(1, 20) if name == "k" and value else value

    @property
    def neutral(self) -> float:
        return FAR if self.smallest else -FAR


FAMILIES = {"topk": TopK}
