"""The steps around a quantised model's ops, as its front end spells them.

Every scale is a power of two, so a compiler that computes in integers must give the same numbers.
"""

from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import Array
from reducecheck.steps.base import Consumer, Draw, Dynamic, Producer, Site, Value, require
from reducecheck.steps.casts import as_bytes


@dataclass(frozen=True)
class Dequantise(Producer):
    """(stored - zero point) * scale. The two may differ along an axis, or by groups along it."""

    template = "dequantise_linear"
    inline = False
    in_place = False
    widens = True
    any_size = True
    kinds = "f"

    scale: float = 0.5
    point: int = 0
    unsigned: bool = False
    axis: int | None = None
    group: int = 0  # so many neighbours share a scale

    @property
    def spelt_in(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("onnx",) if self.group else ("onnx", "torch")

    def sources(self, site: Site) -> list[Value]:
        require(site.result.dtype.name == "f32", "it makes only f32")
        if self.axis is not None:
            require(self.axis < site.result.rank, f"there is no axis {self.axis}")
        require(not self.table(site.result).dynamic, "its scales need static extents")
        return [replace(site.result.of("i8"), unsigned=self.unsigned)]

    def backward(self, site: Site, y: Array, draw: Draw) -> list[Array]:
        return [as_bytes(y, self.scale, self.point, self.unsigned)]

    def table(self, y: Value) -> Value:
        """Give the shape of the scales, and how a generic indexes them."""
        if self.axis is None or not self.group:
            return y.only([] if self.axis is None else [self.axis])
        loop, extent = y.index[self.axis], y.shape[self.axis]
        groups = extent if isinstance(extent, Dynamic) else -(-extent // self.group)
        return y.resized({loop: groups}).renamed(loop, f"{loop} floordiv {self.group}")

    def _cycle(self, y: Value) -> Array:
        """Number the scales 0, 1, 2, 0, ... along every axis, so that neighbours differ."""
        return np.asarray(np.indices(self.table(y).shape).sum(axis=0) % 3)

    def scales(self, y: Value) -> Array:
        return np.asarray(self.scale / 2.0 ** self._cycle(y))

    def points(self, y: Value) -> Array:
        return np.asarray(self.point + self._cycle(y) * bool(self.point))


@dataclass(frozen=True)
class Quantise(Consumer):
    """Rounds the first result to bytes: ties go to even, and what is out of range saturates."""

    template = "quantise"
    any_size = True
    kinds = "f"
    moves = True  # a front end needs no arithmetic on bytes for it
    spelt_in = ("onnx", "torch")

    scale: float
    point: int
    unsigned: bool = False

    def results(self, operand: Value, reduced: list[Value], wraps: bool) -> list[Value]:
        require(reduced[0].dtype.name == "f32", "it takes only f32")
        stored = replace(reduced[0].of("i8"), unsigned=self.unsigned)
        return [stored.called("%out"), *reduced[1:]]


class Rescale(Consumer):
    """TOSA's fixed-point scaling of an i32 to a byte, with a multiplier for each channel."""

    template = "rescale"
    kinds = "i"
    spelt_in = ("tosa",)
    shift = 36
    point = -5

    def results(self, operand: Value, reduced: list[Value], wraps: bool) -> list[Value]:
        first = reduced[0]
        require(first.dtype.name == "i32" and first.rank, "it takes an i32 with channels")
        require(not isinstance(first.shape[-1], Dynamic), "the channels must be static")
        return [first.of("i8").called("%out"), *reduced[1:]]

    def multipliers(self, count: int) -> list[int]:
        return [2**30 + channel % 7 * 123_456_789 for channel in range(count)]


PRODUCERS = {
    "dq": Dequantise(),
    "dq-point": Dequantise(point=-3),
    "dq-unsigned": Dequantise(point=131, unsigned=True),
    "dq-fine": Dequantise(scale=2**-6),
    **{f"dq-axis{axis}": Dequantise(axis=axis) for axis in range(2)},
    **{f"dq-points{axis}": Dequantise(point=-3, axis=axis) for axis in range(2)},
    **{f"dq-groups{axis}": Dequantise(point=-3, axis=axis, group=6) for axis in range(2)},
}
CONSUMERS = {
    "quantise": Quantise(scale=2, point=-5),
    "quantise-unsigned": Quantise(scale=2, point=131, unsigned=True),
    "rescale": Rescale(),
}
