"""The reduction of a row kernel: whole axes in linalg, with a choice of the very combiner.

Its text is its own meaning, and producers can move into its body.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array
from reducecheck.errors import BadInput
from reducecheck.ir.constants import constant_of
from reducecheck.ir.types import tensor_type
from reducecheck.steps.base import AlongAxes, Blueprint, Input, Value, require
from reducecheck.steps.base.checks import check_size
from reducecheck.steps.base.hazard import Hazard
from reducecheck.steps.base.literals import init_value
from reducecheck.steps.base.reduction import TENSOR_INITS
from reducecheck.steps.row_variants import OPS, Op, Variant, find_variant

_MOST_IN_CONSTANT = 4096


@dataclass(frozen=True)
class RowReduction(AlongAxes):
    takes_empty_rows = True

    variant: str = ""

    @property
    def spec(self) -> Op:
        return OPS[self.op]

    @property
    def spelling(self) -> Variant:
        return find_variant(self.op, self.variant)

    @property
    def neutral(self) -> float:
        return self.spec.neutral

    def shapes(self) -> Blueprint:
        x, spelling = self.operand, self.spelling
        row = x if self.spec.keeps_shape else x.without(self.reduced)
        made = [row] * len(spelling.combiners)
        if spelling.index:
            made = [*made * spelling.with_value, row.of(spelling.index)]
        results = [value.called(f"%r{index or ''}") for index, value in enumerate(made)]
        starts = []
        if self.init in ("carried", "computed", "broadcast"):
            name = "%init" if self.init == "carried" else "%given"
            start = row.without([0]) if self.init == "broadcast" else row
            starts = [start.called(f"{name}{index}") for index in range(len(results))]
        return self.along_rows(results, *map(Input, starts), starts=starts)

    def inits(self) -> list[Array]:
        """Give the scalar that each accumulator starts from."""
        combiners, fastmath = self.spelling.combiners, self.spelling.fastmath
        return [init_value(combiner, self.init, self.element, fastmath) for combiner in combiners]

    def constant_init(self, like: Value) -> object:
        counting = np.arange(like.size).reshape(like.shape)
        values = counting % 2 if like.dtype.kind == "b" else counting % 7 - 3
        return constant_of(values, tensor_type(like.shape, like.dtype))

    def validated(self) -> Self:
        check_size(self.shape, self.reduced, self.element)
        what, spelling = f"{self.op} variant {self.variant}", self.spelling
        exp = self.spec.hazard is Hazard.EXP
        if self.element.kind not in spelling.kinds:
            valid = ", ".join(d.name for d in DTYPES.values() if d.kind in spelling.kinds)
            raise BadInput(f"{what} does not take dtype {self.dtype!r}; valid: {valid}")
        if len(self.axes) > 1 and (spelling.index or (spelling.named and exp)):
            axes = ",".join(map(str, self.reduced))
            raise BadInput(f"{what} does not take axes {axes}; valid: one axis")
        if not self.extent and (spelling.index or exp) and not self.spec.keeps_shape:
            raise BadInput(f"{what} has no value on an empty axis; valid: extents from 1")
        init = self._usual_init(("identity",) if spelling.named and exp else self.spec.inits)
        unchanged = (init, self.reduced) == (self.init, self.axes)
        return self if unchanged else replace(self, init=init, axes=self.reduced)

    def _usual_init(self, valid: tuple[str, ...]) -> str:
        """Of the names that give the same bits, give the first."""
        init = self.init
        if init.startswith("0x"):
            fits = "value" in valid and not int(init, 16) >> self.element.bits
            require(fits, f"{self.op} of {self.dtype} cannot start from {init}")
        else:
            names = ", ".join(valid)
            require(init in valid, f"{self.op} {self.variant} has no init {init!r}; valid: {names}")
        kept = [n for axis, n in enumerate(self.shape) if axis not in self.reduced]
        require(init != "broadcast" or kept, "init 'broadcast' needs an axis that is not reduced")
        if init == "constant":
            small = self.dyn == "no" and 1 < math.prod(kept) <= _MOST_IN_CONSTANT
            limit = f"2 to {_MOST_IN_CONSTANT:,} rows"
            require(small, f"init 'constant' needs a static shape of {limit}")
        if init == "identity" or init in TENSOR_INITS:
            return init

        def bits(name: str) -> list[bytes]:
            return [value.tobytes() for value in replace(self, init=name).inits()]

        scalar = (name for name in valid if name not in TENSOR_INITS)
        return next((name for name in scalar if bits(name) == bits(init)), init)
