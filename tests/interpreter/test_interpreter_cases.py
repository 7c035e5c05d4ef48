"""Runs the cases in ops/, whose expected values are worked out from each op's documentation.

A comment `// = VALUE` states the result of the op before it, or its results, with commas between.
VALUE is a Python literal, in which these may also stand for an element:

- `nan`, `inf`, `true` and `false`. The sign of a zero counts if it is written 0.0 or -0.0.
- `poison`: anything is accepted. Every other element must be held tightly.
- `either(a, b)`: both are accepted.

An op with `old.` before its name is in generic form, and the installed MLIR does not verify it.
That is for the ops and forms of older releases, and those whose syntax often changes.
The cases in ops/lowered/ have concrete runs alone. The others are also run for their bounds.
"""

import math
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from iree.compiler import ir

from reducecheck.core.dtypes import dtype_of
from reducecheck.ir.model import public_functions
from reducecheck.ir.reader import read
from reducecheck.oracle.interpreter.lowered import World
from reducecheck.oracle.interpreter.lowered.machine import LOWERED, ConcreteRun, plain
from reducecheck.oracle.interpreter.lowered.memory import Heap
from reducecheck.oracle.interpreter.machine import Execution, Mode
from reducecheck.oracle.interpreter.registry import OPS
from reducecheck.oracle.interpreter.terms import forced

FOLDER = Path(__file__).with_name("ops")
FILES = sorted(str(path.relative_to(FOLDER)) for path in FOLDER.rglob("*.mlir"))
POISON = "poison"
TIGHT = 1e-3  # how far, relative to the expected value, the bounds may reach


@dataclass(frozen=True)
class Either:
    one: float
    other: float


WORDS = {"nan": math.nan, "inf": math.inf, "true": True, "false": False}
WORDS |= {"poison": POISON, "either": Either}


@cache
def context():
    found = ir.Context()
    found.enable_multithreading(False)
    found.allow_unregistered_dialects = True
    return found


@cache
def module_of(file):
    parsed = ir.Module.parse((FOLDER / file).read_text(), context())
    generic = parsed.operation.get_asm(
        print_generic_op_form=True, enable_debug_info=True, use_local_scope=True
    )
    return read(generic.replace('"old.', '"'))


def line_of(op):
    return int(op.place.split(":")[1])


def expectations(file):
    """Yield each op that has an expected value, with its function and the values."""
    functions = public_functions(module_of(file)).values()
    ops = [(op, function) for function in functions for op in function.body.operations]
    for number, line in enumerate((FOLDER / file).read_text().splitlines(), 1):
        if stated := re.search(r"// = (.*)", line):
            op, function = [pair for pair in ops if line_of(pair[0]) <= number][-1]
            yield op, function, eval(f"[{stated[1]}]", dict(WORDS))


def values_in(run, function):
    with np.errstate(all="ignore"):
        run.block(function.body, [])
    return run.values


@cache
def bounded_run(file, function):
    return values_in(Execution(module_of(file)), function)


@cache
def concrete_run(file, function, filler):
    run = ConcreteRun(module_of(file), Mode.BEST, world=World(filler), heap=Heap(filler))
    return values_in(run, function)


def elements(file, run):
    """Yield a description, the expected element, the value that holds it, and its index."""
    for op, function, values in expectations(file):
        assert len(values) == len(op.results), f"{file}:{line_of(op)} has {len(op.results)} results"
        for result, wanted in zip(op.results, values, strict=True):
            wanted, place = np.array(wanted, object), f"{file}:{line_of(op)}: {op.name}"
            with np.errstate(all="ignore"):
                value = run(function, result.name)
            assert value[0].shape == wanted.shape, f"{place} has the shape {value[0].shape}"
            for index in np.ndindex(wanted.shape):
                yield f"{place}{list(index)}", wanted[index], [part[index] for part in value]


def equal(got, wanted):
    if isinstance(got, np.integer | np.bool_):
        return got == wanted
    if isinstance(wanted, float) and wanted == 0:
        return got == 0 and math.copysign(1, got) == math.copysign(1, wanted)
    return np.isclose(float(got), wanted, rtol=2e-6, atol=0, equal_nan=True)


def within_bounds(wanted, best, lo, hi, nan, free):
    if wanted is POISON or free:
        return wanted is POISON and free
    if isinstance(wanted, Either):
        return [lo, hi] == pytest.approx(sorted([wanted.one, wanted.other]), rel=TIGHT)
    if math.isnan(wanted):
        return nan and np.isnan(best) and np.isnan(lo)
    if isinstance(best, np.integer | np.bool_):
        return lo == best == hi == wanted
    if math.isinf(wanted):  # a bound may be a number beyond the type, which is held wider
        return min(abs(lo), abs(hi)) > dtype_of(best).largest and lo * wanted > 0 and not nan
    tight = [lo, hi] == pytest.approx([wanted, wanted], rel=TIGHT, abs=1e-6)
    return equal(best, wanted) and tight and not nan


@pytest.mark.parametrize("file", [file for file in FILES if "/" not in file])
def test_the_bounds_hold_the_documented_value_tightly(file):
    def fields(function, name):
        v = forced(bounded_run(file, function)[name]).full()
        return [np.broadcast_to(a, v.shape)[0, ...] for a in (v.best, v.lo, v.hi, v.nan, v.free)]

    wrong = [
        f"{place} should be {wanted}, but best, lo, hi, nan and free are {got}"
        for place, wanted, got in elements(file, fields)
        if not within_bounds(wanted, *got)
    ]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("file", FILES)
def test_a_concrete_run_gives_the_documented_value(file):
    """It runs twice, with other undefined bytes, and only poison may differ."""

    def twice(function, name):
        return [plain(concrete_run(file, function, filler)[name]) for filler in (0x5A, 0x33)]

    def right(wanted, one, other):
        if wanted is POISON:  # where bounds show it, a concrete run may give the plain result
            return "/" not in file or one != other
        choices = (wanted.one, wanted.other) if isinstance(wanted, Either) else (wanted,)
        return any(equal(one, own) and equal(other, own) for own in choices)

    wrong = [
        f"{place} should be {wanted}, but is {got}"
        for place, wanted, got in elements(file, twice)
        if not right(wanted, *got)
    ]
    assert not wrong, "\n".join(wrong)


def test_every_op_is_run_by_a_case(monkeypatch):
    ran, execute = set(), ConcreteRun.execute

    def recording(run, op, operands):
        ran.add(op)
        return execute(run, op, operands)

    monkeypatch.setattr(ConcreteRun, "execute", recording)
    for file in FILES:
        for function in {function for _, function, _ in expectations(file)}:
            concrete_run.__wrapped__(file, function, 0)
    written = {op.name for file in FILES for op in module_of(file).walk() if op in ran}
    missing = sorted({*OPS, *LOWERED} - written)
    assert not missing, " ".join(missing)
