"""Steps behind a reduction."""

from dataclasses import dataclass

from reducecheck.steps.base import Consumer, Dynamic, Value, require

_CAST_TO = {"f32": "f16", "f16": "f32", "bf16": "f32", "f64": "f32", "i64": "i32"}


_OVERFLOW = "it may overflow, which this front end leaves undefined"


class Subtract(Consumer):
    """Subtracts the first result from the elements that it was made of."""

    template = "subtract"
    arithmetic = True
    reads_operand = True

    def results(self, operand: Value, reduced: list[Value], wraps: bool) -> list[Value]:
        first, own = reduced[0].squeezed, set(zip(operand.index, operand.shape, strict=True))
        lines_up = set(zip(first.index, first.shape, strict=True)) <= own
        require(lines_up, "the result does not line up with the operand")
        require(first.dtype == operand.dtype, "the result and the operand differ in type")
        require(wraps or first.dtype.is_float, _OVERFLOW)
        return [operand.called("%out"), *reduced[1:]]


class CastResults(Consumer):
    template = "cast"
    any_size = True

    def results(self, operand: Value, reduced: list[Value], wraps: bool) -> list[Value]:
        require(wraps or operand.dtype.name != "i64", _OVERFLOW)
        casts = (result.of(_CAST_TO.get(result.dtype.name, "i64")) for result in reduced)
        return [cast.called(f"%out{index}") for index, cast in enumerate(casts)]


class Relu(Consumer):
    """Raises the first result to zero."""

    template = "relu"
    arithmetic = True
    any_size = True
    takes_the_name = True

    def results(self, operand: Value, reduced: list[Value], wraps: bool) -> list[Value]:
        return reduced


@dataclass(frozen=True)
class Concat(Consumer):
    """Joins results of one type along their first axis."""

    template = "concat"
    kinds = "fib"
    moves = True
    reverse: bool

    def results(self, operand: Value, reduced: list[Value], wraps: bool) -> list[Value]:
        alike = len(reduced) > 1 and len({result.type for result in reduced}) == 1
        require(alike, "it needs two results of one type")
        outer, *inner = reduced[0].shape or (1,)
        total = outer * len(reduced)
        total = Dynamic(total, "%size_out") if isinstance(outer, Dynamic) else total
        return [reduced[0].reshaped((total, *inner)).called("%out")]


@dataclass(frozen=True)
class OneResult(Consumer):
    """Returns one of several results, so that the others are not used."""

    template = "one_result"
    kinds = "fib"
    moves = True
    any_size = True
    position: int

    def results(self, operand: Value, reduced: list[Value], wraps: bool) -> list[Value]:
        require(len(reduced) > 1, "it needs several results")
        return [reduced[self.position]]


@dataclass(frozen=True)
class FoldAgain(Consumer):
    """Reduces the last axis of the first result."""

    template = "fold"
    kinds = "f"
    combiner: str

    def results(self, operand: Value, reduced: list[Value], wraps: bool) -> list[Value]:
        first = reduced[0]
        require(first.rank and first.size, "the result needs an axis, and elements")
        return [first.without([first.rank - 1]).called("%out"), *reduced[1:]]


CONSUMERS = {
    "subtract": Subtract(),
    "cast": CastResults(),
    "relu": Relu(),
    "concat": Concat(reverse=False),
    "concat-reversed": Concat(reverse=True),
    "first": OneResult(0),
    "last": OneResult(-1),
    "sum": FoldAgain("sum"),
    "max": FoldAgain("max"),
}
