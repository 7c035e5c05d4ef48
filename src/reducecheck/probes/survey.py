"""Runs a function in the oracle to find its sums, and again with a fault planted in one of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reducecheck.core.dtypes import Array, DType, Shape, as_f64
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter.loops import extents_of
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.ops.linalg import STRUCTURED, indexing_maps
from reducecheck.oracle.interpreter.terms import Lazy, Term, assembled, computed, forced, without
from reducecheck.oracle.interpreter.values import Bounded

# Work is counted in elements that the oracle computes. These convert other costs to that unit.
_WORK_OF_AN_OP = 256
_PRODUCTS_PER_ELEMENT = 32  # a contraction goes through BLAS
_COMPARISONS_PER_ELEMENT = 16  # a compiled sort may compare every pair of a row

SumId = tuple[Operation, int]  # an op, and which of its sums is meant


@dataclass(frozen=True)
class Sum:
    """A sum or a product of floats. Its rounding can hide a wrong term, which no other fold can."""

    terms: int  # in each row
    rows: int
    is_product: bool


def is_choice(op: Operation) -> bool:
    """Whether it is the condition by which a reference allows either of two answers."""
    return op.name == "ub.poison" and str(op.results[0].type) == "i1"


def _size(value: Any) -> int:
    return math.prod(value.shape[1:]) if isinstance(value, Bounded | Term) else 0


@dataclass
class _Numbering(Execution):
    """A run that gives each sum the same id on any input."""

    current: SumId | None = None

    def execute(self, op: Operation, operands: Sequence[Any]) -> Any:
        if self.loops is None:
            self.current = op, 0
        return super().execute(op, operands)

    def next_sum(self) -> SumId:
        assert self.current
        op, number = found = self.current
        self.current = op, number + 1
        return found


@dataclass
class Survey(_Numbering):
    """A run that notes the function's sums, the extents that it reduces, and what a call costs."""

    sums: dict[SumId, Sum] = field(default_factory=dict)
    extents: dict[Operation, int] = field(default_factory=dict)  # of the structured ops
    dtypes: list[DType] = field(default_factory=list)  # of the results
    work: int = 1
    _span: int = 0  # the elements of the structured op that is running

    def execute(self, op: Operation, operands: Sequence[Any]) -> Any:
        if self.loops is not None:
            if op.operands and op.results:
                self.work += min(self._span, math.prod(self.loops))
            return super().execute(op, operands)
        sizes = [_size(value) for value in operands] or [0]
        self._span = max(sizes[0], sizes[-1])
        self.work += _WORK_OF_AN_OP
        if op.name in STRUCTURED:
            maps = indexing_maps(op, [len(value.shape) - 1 for value in operands])
            loops = enumerate(extents_of(maps, operands))
            self.extents[op] = math.prod(n for loop, n in loops if loop not in maps[-1].used)
        elif op.name.endswith((".sort", ".topk", ".topk_v2")):
            row = operands[0].shape[op.get("dimension") + 1]
            self.work += sizes[0] * (_COMPARISONS_PER_ELEMENT + row // _COMPARISONS_PER_ELEMENT)
        return super().execute(op, operands)

    def folded(
        self, combiner: str, result: Lazy, factors: Sequence[Lazy], space: Shape, axes: Shape
    ) -> Lazy:
        own, terms = self.next_sum(), math.prod(space[axis] for axis in axes)
        self.work += 2 * _size(factors[0]) + _size(result) * terms // _PRODUCTS_PER_ELEMENT
        if terms > 1 and _size(result):
            self.sums[own] = Sum(terms, _size(result), combiner == "arith.mulf")
        return result


def _typical(factor: Lazy, axes: Shape, neutral: float = 0) -> Array:
    """How far the weighty elements of each row are from `neutral`. Slight ones hardly count."""

    def of_piece(index: tuple[slice, ...]) -> Bounded:
        size = np.abs(as_f64(computed([factor], index)[0].best) - neutral)
        typical = np.square(size).sum(axes, keepdims=True) / size.sum(axes, keepdims=True)
        return Bounded(factor.dtype, np.nan_to_num(typical, nan=0, posinf=0))

    return assembled(factor.shape, axes, of_piece, without(factor.shape, axes)).best


@dataclass
class Planted(_Numbering):
    """A run in which each row of one sum or product is off by half of a typical term's effect."""

    faulty: SumId | None = None
    other_way: bool = False  # where a reference allows two answers, compute the second

    def execute(self, op: Operation, operands: Sequence[Any]) -> Any:
        results = super().execute(op, operands)
        if self.other_way and is_choice(op):
            return [Bounded(own.dtype, ~own.best) for own in results]
        return results

    def folded(
        self, combiner: str, result: Lazy, factors: Sequence[Lazy], space: Shape, axes: Shape
    ) -> Lazy:
        if self.next_sum() != self.faulty:
            return result
        right = as_f64(forced(result).best)
        if combiner == "arith.mulf":  # losing a factor near 1 changes the product little
            term = right * np.minimum(1, _typical(factors[0], axes, neutral=1))
        else:
            term = np.asarray(math.prod(_typical(own, axes) for own in factors))
        # Neighbours err in opposite ways, or a softmax behind the sum would cancel the fault.
        signs = (-1) ** np.arange(right[0].size).reshape(right.shape[1:])
        return Bounded(result.dtype, result.dtype.cast(right + signs * term / 2))
