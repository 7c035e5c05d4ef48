"""What every reduction says about itself. Each family is a subclass."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

from reducecheck.core.dtypes import DTYPES, Array, DType, Shape
from reducecheck.steps.base.blueprint import Blueprint, Input
from reducecheck.steps.base.checks import require
from reducecheck.steps.base.draw import Draw
from reducecheck.steps.base.values import Value

TENSOR_INITS = ("carried", "computed", "broadcast", "constant")  # they differ from row to row
INITS = ("identity", "inf", "finite", "value", *TENSOR_INITS)
FAR = 1e4  # a mask or a pad of this size loses every comparison, and vanishes under exp
MOST_ELEMENTS = 2**22  # of one operand
MOST_WORK = 2**25  # the oracle's loop iterations for one call
TOO_LARGE = f"it is past the memory limit; valid: up to {MOST_ELEMENTS:,} elements"
_WIDER = {"f16": "f32", "bf16": "f32", "f32": "f64", "i8": "i32", "i16": "i32", "i32": "i64"}

# Names of patterns, which generate/patterns.py defines.
PLAIN = ("normal", "negative", "positive", "ties", "distinct")
SPECIAL = ("infinite", "nan")
FOR_ORDER = (*PLAIN, *SPECIAL, "far", "masked", "neighbours", "needle", "nan-needle", "lone-bit")
FOR_EXP = (*PLAIN, *SPECIAL, "far", "masked", "ramp", "needle")
EXACT = ("exact", "lone")
# Squares leave `far` out: how soon they overflow depends on a formula that no front end fixes.
FOR_SUMS = (*EXACT, *PLAIN, *SPECIAL)

Needs = Mapping[str, Callable[[Any], bool]]


@dataclass(frozen=True)
class Reduction:
    """One op with values for its attributes. Templates know it as `a`.

    A subclass adds its own attributes as fields. A default never changes, because an id leaves out
    each attribute that is at its default.
    """

    ops: ClassVar[Mapping[str, str]] = {}  # the ops that it brings, with the combiner of each
    numeric: ClassVar[tuple[str, ...]] = ()  # attributes that take values beyond their table's
    takes_init: ClassVar[bool] = True  # its template in linalg starts an accumulator from `init`
    # What a front end may demand beyond the shape rule. Each key completes "it needs ...".
    needs: ClassVar[Needs] = {
        "elements": lambda a: all(a.shape),
        "an opset that has the type": lambda a: a.opset >= {"i1": 20, "bf16": 13}.get(a.dtype, 0),
        "an accumulator that TOSA has": lambda a: a.dtype == "f16" or a.wide == (a.dtype != "f32"),
        "no f64 accumulator": lambda a: not (a.wide and a.dtype == "f32"),
        "no unsigned type but bytes": lambda a: a.unsigned == "no" or a.dtype == "i8",
        "a wide accumulator to tell signs apart": lambda a: a.unsigned == "no" or a.wide,
        "bytes to have zero points": lambda a: a.dtype == "i8" or not a.zero,
    }

    op: str
    frontend: str = "linalg"
    callee: str = "generic"  # the front end's name for the op; in linalg, `generic` or a named op
    template: str = ""  # spells it in its front end
    meaning: str = ""  # the template that says in linalg.generic what it computes

    dtype: str = "f32"
    shape: Shape = ()
    axes: Shape = ()  # as the front end is given them: in any order, and negative from the end
    dyn: str = "no"  # which extents are dynamic: no, batch, all, or digits that name axes
    opset: int = 0
    layout: str = ""  # a letter for each dimension of each operand and of the result
    keep: bool = False  # reduced axes stay, with extent 1
    implicit: bool = False  # arguments that are at their default are left out
    unsigned: str = "no"  # which operands are unsigned: no, all, first or second
    wide: bool = False  # the accumulator has a wider type than the operands
    constant: bool = False  # weights and biases are constants, as in a model
    init: str = "identity"

    # The rules of a front end, which its table fixes.
    nan: str = "propagate"  # propagate, ignore, or open where the specification is silent
    zeros: str = "exact"  # or either, where the sign of a zero is left open
    finite: bool = False  # a maximum of -inf may be the lowest finite number
    overflow: str = "wraps"  # or undefined, so that inputs avoid it
    roundings: int = 0  # how many more than the meaning makes are allowed
    naive: bool = False  # the formula may be evaluated without a shift by the maximum or the mean
    combiner: str = ""  # max, min, sum, prod, and, or, xor
    promote: bool = False  # integers are accumulated in i64
    narrow: bool = False  # a wide accumulator or an index is narrowed
    statistics: bool = False  # a second result: the mean, the extreme or the minimum
    method: str = ""  # chooses among the ways in which the meaning can go
    rank: int = 0  # the only rank that it takes

    def shapes(self) -> Blueprint:
        """Work out its tensors. Raises BadInput if its attributes do not go together."""
        raise NotImplementedError

    def patterns(self, kind: str) -> Sequence[str]:
        """Name the inputs that are hard for it, when they are of this `DType.kind`."""
        if self.combiner in ("max", "min"):
            return (*FOR_ORDER, "zeros")
        if kind != "i":
            return FOR_SUMS
        return EXACT if self.must_not_overflow else (*FOR_SUMS, "far")

    def simpler(self) -> Iterator[dict[str, Any]]:
        """Propose smaller values for its own attributes. The shrinker tries defaults by itself."""
        yield from ()

    @classmethod
    def near(cls, name: str, value: Any, draw: Draw) -> Any:
        """Move a value of a table to one near it, for a sweep that explores."""
        return value

    @property
    def has_idle_value(self) -> bool:
        """Whether one of its attributes has no effect here, so that a cover must not count it."""
        return False

    @property
    def neutral(self) -> float:
        """A finite value that leaves the result alone. Masks and pads in front of it use that."""
        return {"max": -FAR, "min": FAR, "prod": 1, "and": -1}.get(self.combiner, 0)

    @cached_property
    def blueprint(self) -> Blueprint:
        return self.shapes()

    def validated(self) -> Self:
        """Give the one spelling of these attributes. Raises BadInput if there is no such op."""
        require(not self.rank or self.rank == len(self.shape), f"it needs rank {self.rank}")
        require(self.unsigned == "no" or self.element.kind == "i", "only integers are unsigned")
        if self.dyn.isdigit():
            in_order = "".join(str(axis) for axis in range(len(self.shape)) if self.names(axis))
            require(self.dyn == in_order, "dyn must name axes of the shape, in order")
        bulk = math.prod(max(n, 1) for n in self.shape)
        require(bulk <= MOST_WORK and max(self.shape) <= MOST_ELEMENTS, TOO_LARGE)
        inputs, work = self.blueprint.inputs, self.blueprint.work
        require(work <= MOST_WORK, f"it is past the limit of {MOST_WORK:,} steps a call")
        for given in inputs:
            require(given.value.size <= MOST_ELEMENTS, TOO_LARGE)
            require(not (given.constant and given.value.dynamic), "a constant has a static shape")
        require(self.dyn == "no" or any(g.value.dynamic for g in inputs), "nothing is dynamic")
        require(not self.constant or any(g.constant for g in inputs), "nothing is constant")
        return self if self.init == "identity" else self._with_valid_init()

    def _with_valid_init(self) -> Self:
        require(self.frontend == "linalg", f"in {self.frontend} it starts from the identity alone")
        require(self.takes_init, "it has no accumulator that could start from an init")
        if self.init.startswith("0x"):
            fits = not int(self.init, 16) >> self.accumulator.bits
            require(fits, f"{self.accumulator} cannot start from {self.init}")
        elif self.init in ("inf", "finite"):
            require(self.combiner in ("max", "min"), f"only an extreme has the init {self.init!r}")
            if self.init == "inf" or not self.element.is_float:
                return replace(self, init="identity")
        return self

    def names(self, axis: int) -> bool:
        """Whether `dyn` names this axis of the shape by its number."""
        return str(axis) in self.dyn

    def is_dynamic(self, axis: int) -> bool:
        return self.dyn == "all" or (self.dyn == "batch" and axis == 0) or self.names(axis)

    @property
    def element(self) -> DType:
        return DTYPES[self.dtype]

    @property
    def accumulator(self) -> DType:
        if self.promote and not self.element.is_float:
            require(not self.wide, "integers are promoted already")
            return DTYPES["i64"]
        require(not self.wide or self.dtype in _WIDER, f"no accumulator is wider than {self.dtype}")
        return DTYPES[_WIDER[self.dtype]] if self.wide else self.element

    @property
    def must_not_overflow(self) -> bool:
        fits = self.accumulator.width >= 4 * self.element.width and self.combiner != "prod"
        return self.overflow == "undefined" and not fits

    def signed(self, value: Value, which: str = "first") -> Value:
        """Mark the first or the second operand as unsigned, if it is."""
        unsigned = value.dtype.kind == "i" and self.unsigned in ("all", which)
        return replace(value, unsigned=True) if unsigned else value

    def init_inputs(self, result: Value, channel: Sequence[int] | None = None) -> list[Input]:
        """Give the input, if any, that an init is made from. A broadcast one keeps `channel`."""
        if self.init not in TENSOR_INITS:
            return []
        start = result.called("%start")
        if self.init != "broadcast":
            return [Input(start, constant=self.init == "constant")]
        kept = range(1, result.rank)[-1:] if channel is None else channel
        require(len(kept) < result.rank, "a broadcast init needs a dimension to spread along")
        return [Input(start.only(kept), constant=self.constant)]

    def init_scalar(self, dtype: DType) -> Array:
        """Give the value of an init that is the same for every row, and is not the identity."""
        if self.init == "finite":
            return dtype.cast(-dtype.largest if self.combiner == "max" else dtype.largest)
        return dtype.cast(3) if self.init == "value" else dtype.from_bits(int(self.init, 16))
