"""The oracle against the scalar reference: it accepts all that is right, and little else."""

import functools
import math

import numpy as np
import pytest
import scalar
from hypothesis import given, settings
from hypothesis import strategies as st

from reducecheck.core.dtypes import DTYPES, as_f64
from reducecheck.core.feed import Feed
from reducecheck.generate.kernel import Kernel
from reducecheck.generate.parameters import canonical
from reducecheck.ir.custom import parse
from reducecheck.oracle.diff import diff
from reducecheck.oracle.interpreter import judge

FLOATS = ["f16", "bf16", "f32", "f64"]
NAN, INF = math.nan, math.inf
quick = settings(max_examples=60)


@functools.cache
def program_of(op, variant, dtype, n, more):
    kernel = canonical(Kernel(op, variant, dtype, (n,), (0,), **dict(more)))
    return parse(kernel.program().mlir, locations=False), kernel.config.flags


@functools.lru_cache(1)
def expected_of(op, variant, dtype, data, more):
    row = np.frombuffer(data, DTYPES[dtype].numpy)
    module, flags = program_of(op, variant, dtype, len(row), more)
    feed = Feed(row.shape, [row[None]], np.array([["test"]], object))
    judgement = judge(module, "f", feed, flags)
    return feed, judgement.types, list(judgement.accepted())


def judged(op, variant, dtype, row, *results, **more):
    """The diff of one call on one row."""
    data = DTYPES[dtype].cast(row).tobytes()
    feed, types, accepted = expected_of(op, variant, dtype, data, tuple(more.items()))
    outputs = [t.dtype.cast(r).reshape(1, *t.shape) for t, r in zip(types, results, strict=True)]
    return diff(feed, types, accepted, outputs)


def accepts(*args, **more):
    return not judged(*args, **more).symptoms


def floats(dtype):
    t = DTYPES[dtype]
    edges = [0.0, 1.0, 3.0, 200.0, INF, NAN, t.largest, t.smallest_normal, t.subnormal_step]
    any_bits = st.integers(0, 2**t.width - 1).map(lambda bits: float(as_f64(t.from_bits(bits))) + 0)
    ordinary = st.floats(-30, 30).map(lambda x: scalar.rounded(x, dtype))
    return st.one_of(st.sampled_from(edges + [-e for e in edges]), ordinary, ordinary, any_bits)


typed_rows = st.sampled_from(FLOATS).flatmap(
    lambda dtype: st.tuples(st.just(dtype), st.lists(floats(dtype), min_size=1, max_size=9))
)
randoms = st.randoms(use_true_random=False)


def flushed(row, dtype):
    return [scalar.rounded(x, dtype, flush=True) for x in row]


def same(a, b):
    return repr(a) == repr(b)


EXTREMES = [(side, side + end) for side in ("max", "min") for end in ("imumf", "numf", "imumnumf")]


def extreme(op, variant, row, random):
    name = f"select_{op}" if variant == "select" else variant
    init = NAN if name.endswith("numf") else -INF if op == "max" else INF
    return scalar.tree([*row, init], lambda a, b: scalar.combine(name, a, b), random)


@pytest.mark.parametrize(("op", "variant"), [*EXTREMES, ("max", "select"), ("min", "select")])
@quick
@given(typed_rows, randoms, st.booleans())
def test_every_order_of_an_extreme_is_accepted(op, variant, typed, random, flush):
    dtype, row = typed
    assert accepts(
        op, variant, dtype, row, extreme(op, variant, flushed(row, dtype) if flush else row, random)
    )


@pytest.mark.parametrize(("op", "variant"), EXTREMES)
@quick
@given(typed_rows, randoms)
def test_no_other_extreme_is_accepted(op, variant, typed, random):
    dtype, row = typed
    row = flushed(row, dtype)
    right = extreme(op, variant, row, random)
    both_zeros = "imum" not in variant and {"0.0", "-0.0"} <= set(map(repr, row))
    t = DTYPES[dtype]
    neighbour = float(as_f64(t.from_bits(int(t.cast(right).view(t.unsigned)) ^ 1)))
    for other in (*row, 0.0, -0.0, NAN, INF, -INF, neighbour):
        allowed = same(other, right) or (both_zeros and other == right == 0)
        assert (
            accepts(op, variant, dtype, row, other + 0 if math.isnan(other) else other) == allowed
        )


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_signalling_nan_frees_maxnumf_alone(dtype):
    t = DTYPES[dtype]
    row = t.cast([1, 5, 0, 2, -4])
    row[2] = t.from_bits(t.infinity_bits | 1)

    def accepted(variant):
        return [x for x in (NAN, 5, 2, 1, -4, 3) if accepts("max", variant, dtype, row, x)]

    assert accepted("maxnumf") == [NAN, 5, 2, 1, -4]
    assert accepted("maximumf") == [NAN]
    assert accepted("maximumnumf") == [5]


def test_a_subnormal_extreme_may_be_flushed_but_not_invented():
    step = DTYPES["f32"].subnormal_step
    row = [3 * step, step, -1]
    accepted = [
        x
        for x in (0.0, -0.0, step, 2 * step, 3 * step, -1)
        if accepts("max", "maximumf", "f32", row, x)
    ]
    assert accepted == [0.0, -0.0, step, 3 * step]


def test_the_init_counts_as_an_element():
    lowest = -DTYPES["f32"].largest
    assert accepts("max", "maximumf", "f32", [-INF], lowest, init="finite")
    assert not accepts("max", "maximumf", "f32", [-INF], -INF, init="finite")
    assert [accepts("sum", "addf", "f32", [1, 2], x, init="value") for x in (3, 6, 9)] == [
        False,
        True,
        False,
    ]


def test_flags_that_promise_less_widen_only_what_they_name():
    fast = {"flags": ("--iree-llvmcpu-use-fast-min-max-ops",)}
    assert accepts("max", "maximumf", "f32", [1, NAN], 1, **fast)
    assert not accepts("max", "maximumf", "f32", [1, NAN], 0, **fast)
    assert not judged("max", "maximumf+nnan", "f32", [1, NAN], 7).checked.any()
    assert not accepts("max", "maximumf+nnan", "f32", [1, INF], 7)
    assert accepts("max", "maximumf+ninf", "f32", [1, INF], 7)
    assert accepts("max", "maximumf+nsz", "f32", [0.0], -0.0)
    assert not accepts("max", "maximumf+nsz", "f32", [1, NAN], 1)


@pytest.mark.parametrize(
    ("op", "variant", "step", "init"),
    [("sum", "addf", scalar.add, 0.0), ("prod", "mulf", scalar.mul, 1.0)],
)
@settings(max_examples=300)
@given(typed_rows, randoms, st.booleans())
def test_every_order_of_arithmetic_is_accepted(op, variant, step, init, typed, random, flush):
    dtype, row = typed
    terms = [*(flushed(row, dtype) if flush else row), init]
    assert accepts(
        op, variant, dtype, row, scalar.tree(terms, lambda a, b: step(a, b, dtype, flush), random)
    )


@quick
@given(st.sampled_from(FLOATS), st.lists(st.integers(1, 3), min_size=1, max_size=5))
def test_arithmetic_on_small_integers_is_bit_exact(dtype, row):
    t = DTYPES[dtype]
    for op, variant, right in (("sum", "addf", sum(row)), ("prod", "mulf", math.prod(row))):
        assert accepts(op, variant, dtype, row, right)
        assert not accepts(op, variant, dtype, row, t.from_bits(t.cast(right).view(t.unsigned) + 1))


@pytest.mark.parametrize("op", ["softmax", "logsumexp", "log_softmax"])
@settings(max_examples=250)
@given(typed_rows, randoms, st.booleans())
def test_every_order_of_a_softmax_is_accepted(op, typed, random, flush):
    dtype, row = typed
    result = scalar.exp_family(op, flushed(row, dtype) if flush else row, dtype, random, flush)
    assert accepts(op, "maximumf", dtype, row, result)


@pytest.mark.parametrize("op", ["softmax", "logsumexp", "log_softmax"])
@quick
@given(st.sampled_from(FLOATS), st.lists(st.integers(-2, 2), min_size=2, max_size=4), randoms)
def test_a_softmax_that_is_slightly_off_is_refused(op, dtype, row, random):
    result = scalar.exp_family(op, list(map(float, row)), dtype, random, False)
    error = 64 * DTYPES[dtype].roundoff
    result[0] += error * (result[0] if op == "softmax" else max(1, abs(result[0])))
    assert not accepts(op, "maximumf", dtype, row, result)


def test_ratios_are_held_tightly_however_long_the_row():
    result = np.full(100_000, 1e-5)
    assert accepts("softmax", "linalg", "f32", np.zeros(100_000), result * 1.001)
    result[77] *= 1 + 1e-5
    found = judged("softmax", "linalg", "f32", np.zeros(100_000), result)
    assert [(s.count, s.example.index) for s in found.symptoms.values()] == [(1, (77,))]
    assert not accepts("softmax", "linalg", "f32", np.zeros(100_000), np.zeros(100_000))


def test_a_bf16_sum_that_stalls_is_legal():
    assert accepts("softmax", "linalg", "bf16", np.zeros(8192), np.full(8192, 1 / 256))


def test_a_row_that_could_not_fail_is_not_a_check():
    assert not judged("softmax", "linalg", "f16", np.zeros(30_000), np.zeros(30_000)).checked.any()


def test_minus_infinity_gives_exactly_zero():
    assert accepts("softmax", "linalg", "f32", [0, -INF], [1, 0])
    assert not accepts("softmax", "linalg", "f32", [0, -INF], [1, DTYPES["f32"].subnormal_step])


@pytest.mark.parametrize("op", ["argmax", "argmin"])
@quick
@given(typed_rows)
def test_indices(op, typed):
    dtype, row = typed
    row = flushed(row, dtype)
    nans = [at for at, x in enumerate(row) if math.isnan(x)]
    best = nans or [at for at, x in enumerate(row) if x == (max if op == "argmax" else min)(row)]
    candidates = range(-1, len(row) + 1)
    assert [at for at in candidates if accepts(op, "first", dtype, row, at)] == best[:1]
    assert [at for at in candidates if accepts(op, "i64", dtype, row, at)] == (
        list(range(len(row))) if nans else best
    )


INTEGER = {
    "maxsi": "max",
    "maxui": "max",
    "minsi": "min",
    "minui": "min",
    "addi": "sum",
    "muli": "prod",
    "andi": "and",
    "ori": "or",
    "xori": "xor",
}


@pytest.mark.parametrize("variant", INTEGER)
@settings(max_examples=30)
@given(st.data())
def test_integers_are_exact(variant, data):
    width = data.draw(st.sampled_from([8, 16, 32, 64] + [1] * (variant not in ("addi", "muli"))))
    row = data.draw(st.lists(st.integers(0, 2**width - 1), min_size=1, max_size=6))
    t = DTYPES[f"i{width}"]
    right = functools.reduce(lambda a, b: scalar.integer(variant, a, b, width), row)
    assert accepts(INTEGER[variant], variant, t.name, t.from_bits(row), t.from_bits(right))
    assert not accepts(INTEGER[variant], variant, t.name, t.from_bits(row), t.from_bits(right ^ 1))


@pytest.mark.parametrize("variant", ["maximumf", "maxnumf", "addf"])
@settings(max_examples=150)
@given(typed_rows, randoms, st.booleans())
def test_consumers_accept_what_follows_from_a_right_result(variant, typed, random, flush):
    dtype, row = typed
    seen, op = flushed(row, dtype) if flush else row, "sum" if variant == "addf" else "max"
    if op == "sum":
        result = scalar.tree([*seen, 0.0], lambda a, b: scalar.add(a, b, dtype, flush), random)
    else:
        result = extreme(op, variant, seen, random)
    rest = [scalar.add(x, -result, dtype, flush) for x in seen]
    assert accepts(op, variant, dtype, row, rest, consumer="subtract")
    cast = scalar.rounded(result, "f16" if dtype == "f32" else "f32", flush)
    assert accepts(op, variant, dtype, row, cast, consumer="cast")


def test_consumers_refuse_what_follows_from_a_wrong_result():
    assert not accepts("max", "maximumf", "f32", [-1, -2], [-1, -2], consumer="subtract")
    assert not accepts("max", "maximumf", "f32", [-1, -2], -0.0, consumer="cast")
    for consumer, right in (("concat", [1, 2]), ("concat-reversed", [2, 1])):
        assert accepts("minmax", "maximumf", "f32", [1, 2], right, consumer=consumer)
        assert not accepts("minmax", "maximumf", "f32", [1, 2], right[::-1], consumer=consumer)


@pytest.mark.parametrize(
    ("row", "actual", "symptom"),
    [
        ([NAN], 1, "nan-dropped"), ([1], NAN, "nan-invented"), ([0.0], -0.0, "zero-sign"),
        ([-1], -0.0, "stuck-at-minus-zero"), ([1], 1.0000001, "off-by-ulps"),
        ([INF], DTYPES["f32"].largest, "stuck-at-largest"), ([1], 2, "wrong-value"),
    ],
)  # fmt: skip
def test_symptoms_are_named(row, actual, symptom):
    assert list(judged("max", "maximumf", "f32", row, actual).symptoms) == [symptom]


def test_bits_are_shown_where_little_else_differs():
    example = judged("max", "maximumf", "f32", [0.0], -0.0).symptoms["zero-sign"].example
    assert (example.expected, example.actual) == ("0.0 (0x00000000)", "-0.0 (0x80000000)")
