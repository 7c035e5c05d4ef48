"""Ops behind a reduction. Each is a template and the rule for the types that it returns."""

from dataclasses import dataclass, replace
from typing import ClassVar

from reducecheck.core.dtypes import DTYPES, Tensor
from reducecheck.generate.ssa import SsaTensor

_CAST_TO = {"f32": "f16", "f16": "f32", "bf16": "f32", "f64": "f32", "i64": "i32"}


class Consumer:
    """The default is no op at all: the function returns the reduction's results."""

    template: ClassVar[str] = ""  # under mlir_cases/consumers/
    # It combines the operand with the first result, element by element. So that result must be a
    # value and not an index, and the consumer can write over the operand.
    reads_operand: ClassVar[bool] = False

    def results(self, operand: Tensor, reduced: list[Tensor]) -> list[Tensor] | None:
        """Give the types that the function returns, or None if this cannot follow `reduced`."""
        return reduced

    def returned(
        self, operand: SsaTensor, reduced: list[SsaTensor], types: list[Tensor]
    ) -> list[SsaTensor]:
        """Name the values that the template must define. `types` come from `results`."""
        return reduced


class Subtract(Consumer):
    """Subtracts each row's result from the elements of that row."""

    template = "subtract"
    reads_operand = True

    def results(self, operand: Tensor, reduced: list[Tensor]) -> list[Tensor] | None:
        first = reduced[0]
        per_row = len(first.shape) < len(operand.shape) and first.dtype == operand.dtype
        return [operand, *reduced[1:]] if per_row and first.dtype.kind != "b" else None

    def returned(
        self, operand: SsaTensor, reduced: list[SsaTensor], types: list[Tensor]
    ) -> list[SsaTensor]:
        return [operand.called("%out"), *reduced[1:]]


class CastResults(Consumer):
    template = "cast"

    def results(self, operand: Tensor, reduced: list[Tensor]) -> list[Tensor] | None:
        casts = [replace(r, dtype=DTYPES[_CAST_TO.get(r.dtype.name, "i64")]) for r in reduced]
        return None if reduced[0].dtype.kind == "b" else casts

    def returned(
        self, operand: SsaTensor, reduced: list[SsaTensor], types: list[Tensor]
    ) -> list[SsaTensor]:
        return [SsaTensor(f"%out{i}", r.sizes, types[i].dtype) for i, r in enumerate(reduced)]


@dataclass(frozen=True)
class Concat(Consumer):
    """Joins results of one type along their first axis."""

    template = "concat"
    reverse: bool

    def results(self, operand: Tensor, reduced: list[Tensor]) -> list[Tensor] | None:
        if len(reduced) < 2 or len(set(reduced)) > 1:
            return None
        outer, *inner = reduced[0].shape or (1,)
        return [replace(reduced[0], shape=(outer * len(reduced), *inner))]

    def returned(
        self, operand: SsaTensor, reduced: list[SsaTensor], types: list[Tensor]
    ) -> list[SsaTensor]:
        outer = "%out_n0" if reduced[0].dynamic_sizes else types[0].shape[0]
        return [SsaTensor("%out", (outer, *reduced[0].sizes[1:]), types[0].dtype)]


CONSUMERS: dict[str, Consumer] = {
    "none": Consumer(),
    "subtract": Subtract(),
    "cast": CastResults(),
    "concat": Concat(reverse=False),
    "concat-reversed": Concat(reverse=True),
}
