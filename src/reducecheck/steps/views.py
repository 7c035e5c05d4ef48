"""Views that merge or split extents which may be dynamic, as in front of a model's projections."""

import math
from dataclasses import replace

from reducecheck.core.dtypes import Array, Shape
from reducecheck.steps.base import Draw, Dynamic, Move, Site, Value, require
from reducecheck.steps.base.checks import MAX_RANK


def _least_factor(n: int) -> int:
    """Give the least factor of a composite number, and otherwise 1."""
    return next((factor for factor in range(2, math.isqrt(n) + 1) if n % factor == 0), 1)


def _like(extent: int, value: int, name: str) -> int:
    return Dynamic(value, f"%size_{name}") if isinstance(extent, Dynamic) else value


class View(Move):
    """A front end infers the first extent of the result, which it is given as -1."""

    template = "view"
    any_size = True
    spelt_in = ("onnx", "torch")

    def groups(self, shape: Shape) -> list[list[int]]:
        """Group the axes of the tensor of higher rank by the axis of the other that they make."""
        raise NotImplementedError

    def source_axis(self, axis: int) -> int:
        """Give the axis of the source that a later axis of the result equals, if it is dynamic."""
        raise NotImplementedError

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [y.reshape(len(y), *self.sources(site)[0].shape)]


class Merge(View):
    """Makes the first axis of two, as batch and sequence become tokens.

    A last axis that is not prime is made of two as well, as heads are merged.
    """

    def _merges_heads(self, shape: Shape) -> bool:
        return len(shape) > 1 and _least_factor(shape[-1]) > 1

    def sources(self, site: Site) -> list[Value]:
        result = site.result
        require(
            0 < result.rank < MAX_RANK - 1 and result.size, "it needs rank 1 to 4, and elements"
        )
        first, *rest = result.shape
        name, outer = result.name[1:], _least_factor(first)
        if self._merges_heads(result.shape):
            require(not isinstance(rest[-1], Dynamic), "its last axis must be static")
            heads = _least_factor(rest[-1])
            rest[-1:] = heads, rest[-1] // heads
        pair = _like(first, outer, f"{name}_outer"), _like(first, first // outer, f"{name}_inner")
        return [result.reshaped((*pair, *rest))]

    def groups(self, shape: Shape) -> list[list[int]]:
        groups = [[0, 1], *([axis + 1] for axis in range(1, len(shape)))]
        if self._merges_heads(shape):
            groups[-1].append(len(shape) + 1)
        return groups

    def source_axis(self, axis: int) -> int:
        return axis + 1


class Split(View):
    """Makes the first two axes of one. The second is static."""

    def sources(self, site: Site) -> list[Value]:
        result = site.result
        require(result.rank > 1 and result.size, "it needs rank 2 or more, and elements")
        first, second, *rest = result.shape
        require(not isinstance(second, Dynamic), "axis 1 must be static")
        whole = _like(first, first * second, f"{result.name[1:]}_whole")
        return [replace(result, shape=(whole, *rest), index=result.index[1:])]

    def groups(self, shape: Shape) -> list[list[int]]:
        return [[0, 1], *([axis] for axis in range(2, len(shape)))]

    def source_axis(self, axis: int) -> int:
        return axis - 1


PRODUCERS = {"merge": Merge(), "split": Split()}
