"""What the steps around a reduction say about themselves.

Patterns describe what the reduction should see. A producer's `backward` turns that into its own
input. Arrays are stacks of calls: axis 0 counts the calls.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

from reducecheck.core.dtypes import Array, Shape
from reducecheck.steps.base.checks import require
from reducecheck.steps.base.draw import Draw
from reducecheck.steps.base.values import Value


class Neighbour:
    """A producer or a consumer. Its template spells it in linalg and, given `front`, elsewhere."""

    template: ClassVar[str]  # under mlir_cases/producers/ or mlir_cases/consumers/
    kinds: ClassVar[str] = "fi"  # the `DType.kind`s that it takes
    moves: ClassVar[bool] = False  # it only moves elements, so their type and sign do not matter
    arithmetic: ClassVar[bool] = False  # a front end spells it with ops that take fewer types
    any_size: ClassVar[bool] = False  # a front end spells it without knowing its extents
    spelt_in: ClassVar[tuple[str, ...] | None] = None  # the only front ends, but linalg, with it

    @property
    def function(self) -> str:
        """The function of the `math` dialect that a front end must have to spell it, if any."""
        return ""


@dataclass(frozen=True)
class Site:
    """What a producer must know of the kernel that it stands in."""

    result: Value
    nominal: Shape  # the result's shape in the kernel's id; a dynamic kernel runs at others too
    axis: int  # the innermost reduced axis
    neutral: Array  # a scalar of the result's type
    wraps: bool  # an integer overflow is defined


class Producer(Neighbour):
    """A step in front of a reduction. The default is elementwise, and keeps shape and type."""

    inline: ClassVar[bool] = True  # in linalg it is a generic's body, so it can move into another
    in_place: ClassVar[bool] = True  # `outs` may be its input
    computes: ClassVar[bool] = False  # it may flush subnormals and quiet NaNs
    dynamic: ClassVar[bool] = True  # its result may have dynamic extents
    reads: ClassVar[bool] = True  # the body uses the element that `ins` supplies
    elementwise: ClassVar[bool] = True  # its body needs no other element than that one
    # It only widens, so an operator's patterns are made in the type of its source.
    widens: ClassVar[bool] = False

    def without_axis(self, dropped: int) -> "Producer":
        """Give the producer that does the same once the tensor has lost an axis."""
        return self

    def sources(self, site: Site) -> list[Value]:
        """Give the tensors that it needs. Raises BadInput if it cannot make this result."""
        return [site.result]

    def order(self, rank: int) -> list[int]:
        """For each axis of the source, give the axis of the result that indexes it."""
        return list(range(rank))

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        """Give the inputs of which it makes `y`, or something as near to `y` as it can."""
        return [y]

    def tame(self, site: Site, x: Array) -> Array:
        """Give the nearest input on which it has one right answer."""
        return x


class Move(Producer):
    """A producer that moves elements, as an op of its own."""

    kinds = "fib"
    moves = True
    inline = False
    in_place = False


@dataclass(frozen=True)
class AlongAxis(Move):
    axis: int

    def sources(self, site: Site) -> list[Value]:
        require(self.axis < site.result.rank, f"there is no axis {self.axis}")
        return [site.result]

    def without_axis(self, dropped: int) -> Producer:
        return replace(self, axis=self.axis - (self.axis > dropped))


class Consumer(Neighbour):
    """A step behind a reduction."""

    # It combines the operand with the first result, element by element, and can write over it.
    reads_operand: ClassVar[bool] = False
    takes_the_name: ClassVar[bool] = False  # of the first result, which then gets another

    def results(self, operand: Value, reduced: list[Value], wraps: bool) -> list[Value]:
        """Give what the function returns. Raises BadInput if it cannot follow `reduced`."""
        raise NotImplementedError
