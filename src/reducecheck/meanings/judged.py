"""From the reading of an op, or from a plain reference, to what the op may return."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from reducecheck.core.dtypes import Array, Shape, Tensor, as_f64, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.generate.chain import chain_of
from reducecheck.generate.emit import graph_of
from reducecheck.generate.render import render
from reducecheck.ir.custom import parse
from reducecheck.ir.model import Operation
from reducecheck.meanings.reading import Reading
from reducecheck.meanings.source import SourceOp, Unread, given, signless
from reducecheck.oracle.accepted import Accepted
from reducecheck.oracle.interpreter import judge
from reducecheck.oracle.tolerance import Reference
from reducecheck.steps.base import Consumer, Data, Reduction

_MOST_WORK = 2**28  # iterations of a meaning's loops; a product goes to BLAS, and may have more
_PRODUCTS = ("matmul", "conv", "attention")
# No front end fixes the formula of these, and formulas differ in how soon a square overflows.
_SQUARING = ("variance", "norm", "layernorm", "rmsnorm", "loss", "attention")


@dataclass(frozen=True)
class Allowed:
    """What some of an op's results may be."""

    positions: tuple[int, ...]  # of those results
    types: tuple[Tensor, ...]
    accepted: Callable[[], Iterable[Accepted]]
    step: Reduction | None = None  # if the op is a reduction


def _require_promised(reading: Reading) -> None:
    """Refuse values for which the front end promises nothing. A step's patterns say which."""
    step, x = reading.step, reading.arguments[0]
    dtype = dtype_of(signless(x))
    operands = zip(step.blueprint.inputs, reading.arguments, strict=True)
    data = [as_f64(a) for own, a in operands if own.data not in (Data.MASK, Data.INDEX)]
    if not dtype.is_float:
        if step.overflow == "undefined" and step.combiner in ("sum", "prod"):
            sizes = [float(np.abs(own).max(initial=0)) for own in data]
            squared = getattr(step, "term", "") == "square"
            factors = sizes[:2] if step.op in _PRODUCTS else sizes[:1]
            term, count = np.prod(factors) ** (1 + squared), step.blueprint.extent
            most = term**count if step.combiner == "prod" else term * count + sum(sizes[1:])
            given(most < step.accumulator.sign_bit, "its integers may overflow")
        return
    patterns = step.patterns("f")
    given("nan" in patterns or not np.isnan(data[0]).any(), "an operand is NaN")
    given("infinite" in patterns or not np.isinf(data[0]).any(), "an operand is infinite")
    given(all(np.isfinite(own).all() for own in data[1:]), "a weight is not finite")
    if step.op in _SQUARING:
        largest = max(np.abs(own[np.isfinite(own)]).max(initial=0) for own in data)
        given(largest < np.sqrt(dtype.largest), "its squares overflow")


@lru_cache(maxsize=256)  # the layers of a model repeat their steps
def _reference(
    step: Reduction, then: Consumer | None, shape: Shape | None, order: Shape | None,
    kept: tuple[int, ...],
) -> Operation:  # fmt: skip
    """Write the meaning of a step as a function `f` that gives the results which are `kept`."""
    chain = chain_of(step, {}, "none")
    if then:
        returned = then.results(chain.arguments[0], chain.returned, False)
        chain = replace(chain, consumer=then, returned=returned)
    graph = graph_of(chain, "separate", reference=True)
    first, *rest = graph.results
    shaped = first.reshaped(first.shape if shape is None else shape).called("%shaped")
    moved = shaped.only(range(shaped.rank) if order is None else order).called("%moved")
    if (shaped.shape, moved.index) != (first.shape, shaped.index):
        laid_out = render("linalg/laid_out", x=first, shaped=shaped, moved=moved)
        graph, first = replace(graph, body=[*graph.body, laid_out]), moved
    graph = replace(graph, results=[[first, *rest][at] for at in kept])
    return parse(graph.text("meaning", "f"), locations=False)


def allowed_by_step(op: SourceOp, reading: Reading) -> Allowed:
    step, count = reading.step, len(reading.step.blueprint.results) - reading.first
    given(
        step.blueprint.work <= _MOST_WORK * (64 if step.op in _PRODUCTS else 1), "it is too large"
    )
    with np.errstate(all="ignore"):
        _require_promised(reading)
    positions = tuple(at for at in op.used if at < count)
    given(positions, "the results that are used have no meaning in its step")
    kept = tuple(reading.first + at for at in positions)
    feed = Feed.single([signless(np.asarray(a)) for a in reading.arguments], "")
    try:
        module = _reference(step, reading.then, reading.shape, reading.order, kept)
        judgement = judge(module, "f", feed)
    except (BadInput, CannotCheck) as error:
        raise Unread(f"its meaning cannot be worked out: {error}") from None
    return _checked(op, Allowed(positions, tuple(judgement.types), judgement.accepted, step))


def allowed_near(op: SourceOp, results: Sequence[Array]) -> Allowed:
    """Allow what is within the default tolerance of a plain reference."""
    positions = tuple(op.used)
    values = [signless(np.require(results[at], requirements="C")) for at in positions]
    types = tuple(Tensor(own.shape, dtype_of(own)) for own in values)
    return _checked(op, Allowed(positions, types, Reference.of("", values, None, None).accepted))


def _checked(op: SourceOp, allowed: Allowed) -> Allowed:
    """A meaning with other types than the file declares was misread, or the file is odd."""
    for at, type_ in zip(allowed.positions, allowed.types, strict=True):
        declared = op.results[at]
        assert declared
        fits = declared.dtype == type_.dtype and declared.admits(type_.shape)
        given(fits, f"its result is declared as {declared}, and its meaning gives {type_}")
    return allowed
