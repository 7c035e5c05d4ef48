"""What every producer has to say about itself."""

from dataclasses import dataclass, replace
from typing import ClassVar

from reducecheck.core.dtypes import Array, Shape, Tensor
from reducecheck.generate.draw import Draw


@dataclass(frozen=True)
class Site:
    """What a producer must know of the kernel that it stands in."""

    result: Tensor
    nominal: Shape  # the result's shape in the kernel's id; a dynamic kernel runs at others too
    axis: int  # the innermost reduced axis
    neutral: Array  # a scalar of the result's type


class Producer:
    """The default is an elementwise op that keeps shape and type."""

    template: ClassVar[str]  # under mlir_cases/producers/
    inline: ClassVar[bool] = True  # its template is a generic's body, so it can move into another
    in_place: ClassVar[bool] = True  # `outs` may be its input
    computes: ClassVar[bool] = False  # it may flush subnormals and quiet NaNs
    dynamic: ClassVar[bool] = True
    reads: ClassVar[bool] = True  # the body uses the element that `ins` supplies
    elementwise: ClassVar[bool] = True  # its body needs no other element than that one
    kinds: ClassVar[str] = "fi"

    def without_axis(self, dropped: int) -> "Producer":
        """Give the producer that does the same once the tensor has lost an axis."""
        return self

    def sources(self, site: Site) -> list[Tensor] | None:
        """The types that it needs, or None if it cannot make this result."""
        return [site.result]

    def order(self, rank: int) -> list[int]:
        """For each axis of the source, the axis of the result that indexes it."""
        return list(range(rank))

    def forward(self, site: Site, x: Array, *more: Array) -> Array:
        """Compute the result, for a producer that has just one right answer."""
        raise NotImplementedError

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [self.forward(site, y)]

    def tame(self, x: Array) -> Array:
        """The nearest input on which `forward` is exact."""
        return x


@dataclass(frozen=True)
class AlongAxis(Producer):
    axis: int

    def without_axis(self, dropped: int) -> Producer:
        return replace(self, axis=self.axis - (self.axis > dropped))
