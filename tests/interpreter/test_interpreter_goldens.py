"""The interpreter against the goldens written by hand: it agrees with them, and is no looser."""

import math
import random

import numpy as np
import pytest
from goldens.kernels import expectations

from reducecheck.core.dtypes import as_f64
from reducecheck.core.feed import Feed
from reducecheck.generate.kernel import is_row_kernel
from reducecheck.generate.selection import Selection, plan
from reducecheck.ir.custom import parse
from reducecheck.oracle.diff import diff
from reducecheck.oracle.interpreter import judge
from reducecheck.oracle.interpreter.promises import promises_of

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
FIELDS = ("expected", "lo", "hi", "nan_ok", "zero_ok", "signed", "spread", "can_fail")
LARGEST = 2**18  # elements; of a larger feed, evenly spaced calls are compared


def by_element(chunks, types, calls):
    """Each field of what is accepted, in the shape of its result."""
    found, views = [{} for _ in types], {}
    for chunk in chunks:
        view, type_, fields = chunk.view, types[chunk.view.result], found[chunk.view.result]
        if view not in views:
            views[view] = view.rows(np.arange(calls * type_.size).reshape(calls, *type_.shape))
        places = chunk.select(views[view])
        for name in FIELDS:
            value = np.asarray(np.nan if getattr(chunk, name) is None else getattr(chunk, name))
            if name not in fields:
                fields[name] = np.zeros(calls * type_.size, value.dtype)
            fields[name][places] = value.reshape(-1, 1) if name == "can_fail" else value
    return found


def inward(ends, dtype, direction):
    """The nearest number of the type that an end admits."""
    if not dtype.is_float:
        return ends
    near = dtype.cast(ends)
    beyond = (as_f64(near) - ends) * direction < 0
    return as_f64(np.where(beyond, np.nextafter(near, dtype.cast(direction * np.inf)), near))


def looser(old, new, dtype, calls):
    """The ways in which `new` accepts something that `old` refuses."""
    room = 0
    if dtype.is_float:  # both are computed in f64, in their own order
        width = np.nan_to_num(old["hi"] - old["lo"], posinf=0)
        size, moved = (
            np.nan_to_num(np.abs(x), posinf=0)
            for x in (old["lo"], old["expected"] - new["expected"])
        )
        own = 2.0**-50 * size + 2.0**-1072 + (moved if dtype.name == "f64" else 0)
        room = 1e-6 * width + (width > 0) * own
    old_lo, old_hi = inward(old["lo"] - room, dtype, 1), inward(old["hi"] + room, dtype, -1)
    lo, hi = inward(new["lo"], dtype, 1), inward(new["hi"], dtype, -1)
    had_zero, has_zero = (old_lo <= 0) & (old_hi >= 0), (lo <= 0) & (hi >= 0)
    ways = {
        "interval": (lo <= hi)
        & ~((lo >= old_lo) & (hi <= old_hi))
        & ~((lo == 0) & (hi == 0) & old["zero_ok"]),
        "nan": new["nan_ok"] & ~old["nan_ok"],
        "zero": new["zero_ok"] & ~old["zero_ok"] & ~had_zero,
        "sign": old["signed"] & had_zero & ~old["zero_ok"] & has_zero & ~new["signed"],
        "ratio": (old["spread"] > 0)
        & ~np.isnan(old["lo"])
        & ~(new["spread"] <= old["spread"] * (1 + 1e-12)),
        "checks": np.greater(
            *(side["can_fail"].reshape(calls, -1).any(axis=1) for side in (old, new))
        ),
    }
    return [name for name, where in ways.items() if np.any(where)]


def disagreements(kernel):
    program = kernel.program()
    module, found = parse(program.mlir, locations=False), set()
    for feed in kernel.feeds():
        step = 1 + min(feed.arguments[0].size // LARGEST, feed.calls // 8)
        feed = Feed(feed.shape, [stack[::step] for stack in feed.arguments], feed.labels[::step])
        judgement, types = (
            judge(module, "f", feed, program.config.flags),
            kernel.results(feed.shape),
        )
        assert judgement.types == types
        sides = list(expectations(kernel, feed)), list(judgement.accepted())
        old, new = (by_element(chunks, types, feed.calls) for chunks in sides)
        if not all(old):
            continue
        for chunks, fields in zip(sides, (new, old), strict=True):
            best = [
                t.dtype.cast(f["expected"]).reshape(feed.calls, *t.shape)
                for t, f in zip(types, fields, strict=True)
            ]
            found.update(diff(feed, types, chunks, best).symptoms)
        for type_, *pair in zip(types, old, new, strict=True):
            found.update(looser(*pair, type_.dtype, feed.calls))
    return sorted(found)


def assert_agreement(kernels):
    assert {kernel.id: found for kernel in kernels if (found := disagreements(kernel))} == {}


def row_kernels(suite):
    """One for each text: targets and most profiles change nothing that the oracle sees."""
    kernels = [k for k in plan(Selection(suite)).kernels if is_row_kernel(k)]
    texts = (kernel.program().mlir.partition("\n")[2] for kernel in kernels)
    keys = (
        (t, k.many_extents, promises_of(k.config.flags).relaxed)
        for t, k in zip(texts, kernels, strict=True)
    )
    return list(dict(zip(keys, kernels, strict=True)).values())


def test_a_sample_of_kernels_agrees_with_the_goldens():
    small = [k for k in row_kernels("default") if math.prod(k.shape) < 400 and not k.many_extents]
    assert_agreement(random.Random(0).sample(small, 60))


@pytest.mark.slow
def test_every_nightly_kernel_agrees_with_the_goldens():
    without_goldens = set(plan(Selection("around")).kernels)
    assert_agreement([k for k in row_kernels("nightly") if k not in without_goldens])
