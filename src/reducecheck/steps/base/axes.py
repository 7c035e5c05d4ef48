"""What the families that work along whole axes have in common."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from reducecheck.core.dtypes import Shape
from reducecheck.steps.base.blueprint import Blueprint, Data, Input
from reducecheck.steps.base.checks import require, resolve_axes
from reducecheck.steps.base.reduction import Needs, Reduction
from reducecheck.steps.base.values import Dynamic, Value, plain


@dataclass(frozen=True)
class AlongAxes(Reduction):
    needs: ClassVar[Needs] = {
        **Reduction.needs,
        "one axis": lambda a: len(a.axes) == 1,
        "one axis, or every axis if they are implicit": lambda a: (
            a.reduces_from(0) if a.implicit else len(a.axes) == 1
        ),
        "axes that count from 0": lambda a: min(a.axes) >= 0,
        "static reduced axes": lambda a: not any(map(a.is_dynamic, a.reduced)),
        "every axis, if they are implicit": lambda a: not a.implicit or a.reduces_from(0),
        "axis 0": lambda a: a.reduced == (0,),
        "every axis": lambda a: a.reduces_from(0),
        "every axis but one": lambda a: len(a.axes) == len(a.shape) - 1,
        "the last axes": lambda a: a.reduces_from(len(a.shape) - len(a.axes)),
        "the axes from 1": lambda a: a.reduces_from(1),
        "the axes from 2": lambda a: a.reduces_from(2),
        "every axis but 1": lambda a: a.reduced == (0, *range(2, len(a.shape))),
    }
    takes_empty_rows: ClassVar[bool] = False

    @cached_property
    def reduced(self) -> Shape:
        """The axes in order, counted from 0."""
        return resolve_axes(self.shape, self.axes)

    def reduces_from(self, first: int) -> bool:
        return self.reduced == tuple(range(first, len(self.shape)))

    @property
    def extent(self) -> int:
        """How many elements are reduced to one: the length of a row."""
        return math.prod(self.shape[axis] for axis in self.reduced)

    @cached_property
    def operand(self) -> Value:
        empty = "it has no value on an empty axis; valid: extents from 1"
        require(self.extent or self.takes_empty_rows, empty)
        shape = (
            Dynamic(n, f"%size_d{axis}") if self.is_dynamic(axis) else n
            for axis, n in enumerate(self.shape)
        )
        return self.signed(plain("%x", shape, self.element))

    def accumulated(self, value: Value) -> Value:
        return value if self.accumulator == self.element else value.of(self.accumulator)

    def along_rows(
        self, results: list[Value], *others: Input, passes: int = 1, **facts: object
    ) -> Blueprint:
        """Finish a blueprint. `passes` says how often the meaning reads each element."""
        x, extent = self.operand, self.extent
        inputs = [Input(x, Data.PATTERN, self.reduced, "pre"), *others]
        facts = {"axes": self.reduced, "extent": extent, **facts}
        return Blueprint(inputs, results, extent, x.size * passes, facts)
