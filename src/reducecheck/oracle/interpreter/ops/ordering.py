"""Scan, sort, top-k and arg_compare, of `iree_linalg_ext` and `tm_tensor`."""

from collections.abc import Sequence

import numpy as np

from reducecheck.core.dtypes import as_f64
from reducecheck.errors import CannotCheck
from reducecheck.ir.affine import AffineMap
from reducecheck.ir.model import Operation
from reducecheck.oracle.interpreter import sums, terms
from reducecheck.oracle.interpreter.chain import chain_of
from reducecheck.oracle.interpreter.loops import position, structured
from reducecheck.oracle.interpreter.machine import Execution
from reducecheck.oracle.interpreter.reductions import MAX_SEQUENTIAL
from reducecheck.oracle.interpreter.registry import op
from reducecheck.oracle.interpreter.rounding import signalling
from reducecheck.oracle.interpreter.sorting import sorted_rows
from reducecheck.oracle.interpreter.terms import Accumulator, Lazy
from reducecheck.oracle.interpreter.values import Bounded, concatenated, hull

_ROWS = (slice(None), slice(None))


def _as_rows(values: Sequence[Bounded], axis: int) -> list[Bounded]:
    calls = max(len(value.best) for value in values)
    return [terms.rows_of(v, (calls, *v.shape[1:]), [axis]).tidied() for v in values]


def _from_rows(rows: Bounded, like: Bounded, axis: int, calls: int) -> Bounded:
    kept = [n for at, n in enumerate(like.shape) if at not in (0, axis)]
    return rows.moved(lambda a: np.moveaxis(a.reshape(calls, *kept, a.shape[1]), -1, axis)).tidied()


def step_of(run: Execution, op: Operation) -> tuple[list[Accumulator], Lazy]:
    """Turn the op's region into a term. Its arguments later stand for values of shape (rows, n)."""
    arguments = [Accumulator(run.dtype(value.type), (1, 1)) for value in op.body.arguments]
    with run.inside((1,)):
        (result,) = run.region(op.regions[0], arguments)
    return arguments, terms.padded(result, 2)


def _prefixes(run: Execution, op: Operation, rows: Bounded) -> Bounded:
    (so_far, new), step = step_of(run, op)
    dtype, n = rows.dtype, rows.shape[1]

    def apply(left: Bounded, right: Bounded) -> Bounded:
        return terms.computed([step], _ROWS, {so_far: left, new: right})[0].broadcast(right.shape)

    chain = chain_of(run, step, so_far, lambda value: value is so_far or value is step)
    combiner = chain.combiner if chain and chain.parts == [new] and not chain.flags else ""
    if combiner in ("arith.addf", "arith.mulf"):
        function, rule = (
            (np.add, sums.float_sum)
            if combiner == "arith.addf"
            else (np.multiply, sums.float_product)
        )
        if not run.bounds:
            found = Bounded(dtype, dtype.cast(sums.running(function, as_f64(rows.best))))
            return terms.forced(run.folded(combiner, found, [rows], rows.shape, (1,)))
        return terms.assembled(rows.shape, [1], lambda at: rule(rows[at], sums.running), rows.shape)
    if combiner and not (dtype.is_float and signalling(rows).any()):
        # The step is associative, so each pass can double the length of the prefixes.
        for reach in (2**power for power in range((n - 1).bit_length())):
            rows = concatenated([rows[:, :reach], apply(rows[:, :-reach], rows[:, reach:])], 1)
        return rows
    if n > MAX_SEQUENTIAL:
        raise CannotCheck(f"its body fits no rule, and {n} steps are too many to run in order")
    columns = [rows[:, :1]]
    for at in range(1, n):
        columns.append(apply(columns[-1], rows[:, at : at + 1]))
    return concatenated(columns, 1)


@op("iree_linalg_ext.scan", "tm_tensor.scan", attributes=["dimension", "inclusive"])
def scan(run: Execution, op: Operation, x: Bounded, _: Bounded, carry: Bounded) -> list[Bounded]:
    """Only an exclusive scan starts from the accumulator."""
    axis, calls = op.get("dimension") + 1, max(len(x.best), len(carry.best))
    if 0 in x.shape:
        return [x, carry]
    rows, start = _as_rows(
        [x, carry.reshaped((len(carry.best), *terms.without(x.shape, [axis])[1:]))], axis
    )
    found = _prefixes(
        run, op, rows if op.get("inclusive") else concatenated([start, rows[:, :-1]], 1)
    )
    # With one element there is no step, and IREE's loop leaves the accumulator alone.
    last = hull(found, start) if x.shape[axis] == 1 and run.bounds else found[:, -1:]
    return [_from_rows(found, x, axis, calls), last.reshaped((calls, *carry.shape[1:])).tidied()]


def _sorted(
    run: Execution,
    op: Operation,
    values: Sequence[Bounded],
    stable: bool = False,
    unordered: int = 0,
) -> list[Bounded]:
    axis, (arguments, step) = op.get("dimension") + 1, step_of(run, op)
    if len({value.shape[1:] for value in values}) > 1:
        raise CannotCheck("its operands differ in shape")
    used = set(terms.below([step]))
    keys = sorted({at // 2 for at, argument in enumerate(arguments) if argument in used}) or [0]

    def before(lefts: Sequence[Bounded], rights: Sequence[Bounded]) -> Bounded:
        given: dict[Lazy, Bounded] = {}
        for key, left, right in zip(keys, lefts, rights, strict=True):
            given.update({arguments[2 * key]: left, arguments[2 * key + 1]: right})
        return terms.computed([step], _ROWS, given)[0].broadcast(lefts[0].shape)

    calls = max(len(value.best) for value in values)
    rows = _as_rows(values, axis)
    found = sorted_rows(rows, keys, before, run.bounds, stable, unordered, run.tie_shift)
    return [_from_rows(own, values[0], axis, calls) for own in found]


@op("iree_linalg_ext.sort", "tm_tensor.sort", attributes=["dimension", "is_stable"])
def sort(run: Execution, op: Operation, *operands: Bounded) -> list[Bounded]:
    """Older releases sort their `outs` in place, and newer ones have `ins` in front of them."""
    return _sorted(run, op, operands[: len(op.results)], op.get("is_stable", False))


@op(
    "iree_linalg_ext.topk",
    "iree_linalg_ext.topk_v2",
    "tm_tensor.topk",
    attributes=["dimension", "is_sorted"],
)
def topk(run: Execution, op: Operation, *operands: Bounded) -> list[Bounded]:
    """Any of several equal elements may be chosen."""
    axis, split = op.get("dimension") + 1, len(operands) - len(op.results)
    values, inits = list(operands[:split]), operands[split:]
    if len(values) < len(inits):
        at, dtype = position(values[0].shape[1:], axis - 1), inits[1].dtype
        values.append(Bounded(dtype, dtype.cast(at.best)).broadcast((1, *values[0].shape[1:])))
    k, unordered = inits[0].shape[axis], 0
    if op.name != "iree_linalg_ext.topk_v2":
        values = [concatenated(pair, axis) for pair in zip(values, inits, strict=True)]
    elif not op.get("is_sorted"):
        unordered = k
    first = (*[slice(None)] * axis, slice(k))
    return [found[first].tidied() for found in _sorted(run, op, values, unordered=unordered)]


@op("iree_linalg_ext.arg_compare", attributes=["dimension"])
def arg_compare(run: Execution, op: Operation, *operands: Bounded) -> list[Lazy]:
    inputs = [value for value in operands if value.shape[1:] == operands[0].shape[1:]][:2]
    rank, axis = len(operands[0].shape) - 1, op.get("dimension")
    inits, base = operands[len(inputs) : len(inputs) + 2], operands[len(inputs) + 2 :]

    def body(elements: list[Lazy]) -> list[Lazy]:
        new, *given, best, best_at = elements
        at: Lazy = position(operands[0].shape[1:], axis)
        at = run.apply("arith.addi", at.dtype, at, *base) if base else at
        at = given[0] if given else run.apply("arith.index_cast", best_at.dtype, at)
        (wins,) = run.region(op.regions[0], [new, best])
        return [
            run.apply("arith.select", a.dtype, wins, a, b) for a, b in ((new, best), (at, best_at))
        ]

    every, kept = (
        AffineMap.of(rank, range(rank)),
        AffineMap.of(rank, [a for a in range(rank) if a != axis]),
    )
    return structured(run, [every] * len(inputs) + [kept] * 2, inputs, inits, body)
