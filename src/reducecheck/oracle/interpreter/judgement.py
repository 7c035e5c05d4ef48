"""The entry points: what a function may return, and its best values."""

from __future__ import annotations

import collections
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reducecheck.core.dtypes import DTYPES, Array, Shape, Tensor, as_f64, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.ir.attributes import Symbol
from reducecheck.ir.model import Operation
from reducecheck.ir.types import element_of, tensor_of
from reducecheck.oracle.accepted import Accepted, View
from reducecheck.oracle.interpreter import terms
from reducecheck.oracle.interpreter.accept import accepted_of
from reducecheck.oracle.interpreter.machine import Diverges, Execution, Mode, OnOp, Parameters
from reducecheck.oracle.interpreter.promises import USUAL, promises_of
from reducecheck.oracle.interpreter.streaming import streamed
from reducecheck.oracle.interpreter.terms import Lazy, Term, forced
from reducecheck.oracle.interpreter.values import Bounded, concatenated
from reducecheck.oracle.power import constrained


def _argument(run: Execution, function: Operation, position: int, stack: Array) -> Bounded:
    if stack.strides[0] == 0:  # one tensor for all the calls, which is then worked on once
        stack = stack[:1]
    if stack.dtype.kind == "u":
        stack = stack.view(f"i{stack.itemsize}")
    declared = function.body.arguments[position].type
    given, wanted = Tensor(stack.shape[1:], dtype_of(stack)), tensor_of(declared)
    if wanted is None:  # a buffer view, whose type is stated where it is imported
        wide = given.dtype.is_float and run.mode is Mode.WIDE
        dtype = DTYPES["f64"] if wide else given.dtype
    elif wanted.admits(given.shape) and wanted.dtype.numpy == stack.dtype:
        dtype = run.dtype(declared)
    elif wanted.admits(given.shape) and run.dtype(declared) == given.dtype:
        dtype = given.dtype
    else:
        raise BadInput(
            f"argument {position} of @{function.get('sym_name')} is {wanted}, not {given}"
        )
    value = Bounded(dtype, dtype.cast(stack))
    if (
        "nnan" in run.promises.assumed
        and dtype.is_float
        and (wild := ~np.isfinite(as_f64(stack))).any()
    ):
        return value.flagged(free=wild)
    return value


def results_of(run: Execution, function: str, stacks: Sequence[Array]) -> list[Lazy]:
    """Initialise the module and call a function. Axis 0 of each argument counts the calls."""
    callee = run.lookup(Symbol((function,)))
    if callee.regions[0].blocks and len(stacks) != len(callee.body.arguments):
        raise BadInput(
            f"@{function} takes {len(callee.body.arguments)} arguments, not {len(stacks)}"
        )
    with np.errstate(all="ignore"):
        for op in run.module.children():
            if op.name == "util.initializer":
                run.call(op, [])
        results = run.call(callee, [_argument(run, callee, i, s) for i, s in enumerate(stacks)])
    if not all(isinstance(result, Bounded | Term) for result in results):
        raise CannotCheck(f"@{function} returns something that is not a tensor or a number")
    return results


def chunks_of(value: Lazy, result: int, calls: int, axes: Shape = ()) -> Iterator[Accepted]:
    """What is accepted for one result, as rows along `axes`, a few at a time."""
    shape, along = (calls, *value.shape[1:]), tuple(axis + 1 for axis in axes)

    def plain() -> Iterator[Accepted]:
        for index in terms.pieces(shape, along) if math.prod(shape) else ():
            rows = terms.rows_of(
                terms.computed([value], index)[0], terms.extents(shape, index), along
            )
            yield replace(accepted_of(rows), view=View(result, axes))

    chunks, first = streamed(value, result, calls) or plain(), 0
    while True:
        with np.errstate(all="ignore"):
            chunk = next(chunks, None)
        if chunk is None:
            return
        yield replace(chunk, first_row=first) if first else chunk
        first += len(chunk.expected)


@dataclass
class Judgement:
    """What a function may return for each call of a feed."""

    results: list[Lazy]
    calls: int
    runs: list[Execution]  # one for all the calls, or one for each
    again: Callable[[slice], Judgement]  # judges some of the calls on their own
    _computed: bool = False  # nothing is waiting any more

    @property
    def undefined(self) -> dict[int, str]:
        """The calls that have undefined behaviour, such as a read out of range, and its cause."""
        if not self._computed and any(isinstance(result, Term) for result in self.results):
            collections.deque(self.accepted(), maxlen=0)
        if len(self.runs) == self.calls or not self.runs[0].undefined:
            return {call: run.undefined for call, run in enumerate(self.runs) if run.undefined}
        half = self.calls // 2
        first, second = (self.again(part).undefined for part in (slice(half), slice(half, None)))
        return first | {half + call: cause for call, cause in second.items()}

    @property
    def types(self) -> list[Tensor]:
        """The types of the results of one call."""
        return [Tensor(r.shape[1:], dtype_of(np.empty(0, r.dtype.numpy))) for r in self.results]

    @property
    def elements(self) -> int:
        return self.calls * sum(tensor.size for tensor in self.types)

    @property
    def constrained(self) -> int:
        """Count the elements, in all the calls, whose bounds would reject a gross fault."""
        dtypes = [result.dtype for result in self.results]
        marks = (constrained(chunk, dtypes[chunk.view.result]) for chunk in self.accepted())
        return sum(int(np.count_nonzero(own)) for own in marks)

    def accepted(self) -> Iterator[Accepted]:
        for position, value in enumerate(self.results):
            # A result that has the shape of something reduced is cut into the same rows.
            chosen = isinstance(value, Bounded) and value.choices is not None
            axes = () if chosen else self.runs[0].reduced.get(value.shape[1:], ())
            yield from chunks_of(value, position, self.calls, axes)
        self._computed = True

    def values(self) -> list[Bounded]:
        """Each result in full. What the elements of a row have in common is only in `accepted`."""
        with np.errstate(all="ignore"):
            return [forced(r).broadcast((self.calls, *r.shape[1:])) for r in self.results]


def judge(
    module: Operation,
    function: str,
    feed: Feed,
    flags: Sequence[str] = (),
    parameters: Parameters | None = None,
    on_op: OnOp | None = None,
    target: str = "",
) -> Judgement:
    """Bound what `function` may return when it is compiled with `flags` for `target`."""

    def again(part: slice) -> Judgement:
        some = Feed(feed.shape, [stack[part] for stack in feed.arguments], feed.labels[part])
        return judge(module, function, some, flags, parameters, target=target)

    run = Execution(module, Mode.BOUNDS, promises_of(flags, target), parameters, on_op)
    try:
        return Judgement(results_of(run, function, feed.arguments), feed.calls, [run], again)
    except Diverges:
        if feed.calls == 1:
            raise
    each = [again(slice(call, call + 1)) for call in range(feed.calls)]
    if any(one.types != each[0].types for one in each):
        raise CannotCheck("the calls of one feed give results of different shapes")
    results: list[Lazy] = [
        concatenated(c, 0) for c in zip(*(one.values() for one in each), strict=True)
    ]
    return Judgement(results, feed.calls, [one.runs[0] for one in each], again)


def evaluate(
    module: Operation,
    function: str,
    arguments: Sequence[Array],
    wide: bool = False,
    parameters: Parameters | None = None,
    on_op: OnOp | None = None,
) -> list[Array]:
    """The best value of each result of one call. With `wide`, every float is an unrounded f64."""
    run = Execution(module, Mode.WIDE if wide else Mode.BEST, USUAL, parameters, on_op)
    results = results_of(run, function, [np.asarray(argument)[None] for argument in arguments])
    declared: Any = run.lookup(Symbol((function,))).get("function_type")
    arrays = []
    for result, type_ in zip(results, declared.results, strict=True):
        with np.errstate(all="ignore"):
            array = np.array(forced(result).best[0])
        unsigned = str(element_of(type_)) == f"u{result.dtype}"
        arrays.append(array.view(result.dtype.unsigned) if unsigned else array)
    return arrays
