"""Whatever a correct compiler may compute lies within the bounds, and little else does.

The compiler is played by numpy, which makes each choice that the oracle leaves open at random: the
order of a reduction, whether a result is rounded or kept wider, and whether subnormals are flushed.
"""

import itertools

import numpy as np
import pytest
from oracle_helpers import empty, filled, function, generic, judged, refused, tensor

from reducecheck.core.dtypes import DTYPES, as_f64

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
FLOATS = ["f32", "f16", "bf16", "f64"]


def values(random, t, shape, odd=0.3):
    edges = [0, 1, 2, 3, 0.5, 200, np.inf, np.nan, t.largest, t.smallest_normal, t.subnormal_step]
    exponents = random.uniform(np.log2(t.subnormal_step), np.log2(t.largest), shape)
    unusual = np.where(random.random(shape) < 0.7, random.choice(edges, shape), 2**exponents)
    unusual = unusual * random.choice([-1, 1], shape)
    return t.cast(np.where(random.random(shape) < odd, unusual, random.normal(size=shape) * 3))


class Compiler:
    def __init__(self, random, t):
        self.random, self.t, self.flushes = random, t, random.random() < 0.5

    def flushed(self, x):
        return np.where(self.flushes & (np.abs(x) < self.t.smallest_normal), x * 0, x)

    def result(self, x):
        wider = [name for name in ("f32", "f64") if DTYPES[name].width > self.t.width]
        held = DTYPES[self.random.choice([self.t.name, self.t.name, *wider])]
        return self.flushed(as_f64(held.cast(x)))

    def folded(self, terms, step):
        terms = list(self.random.permutation(np.array(np.broadcast_arrays(*terms))))
        while len(terms) > 1:
            at = self.random.integers(len(terms) - 1) * self.random.integers(2)
            terms[at : at + 2] = [self.result(step(terms[at], terms[at + 1]))]
        return terms[0]


def maximum(a, b):
    return np.where((a == b) & np.signbit(a), b, np.where(a == b, a, np.maximum(a, b)))


def via_integer(a):
    return np.where(np.abs(a) < 100, np.trunc(a), 0) + 0.0


STEPS = {
    "arith.addf {0}, {1} : {t}": np.add,
    "arith.subf {0}, {1} : {t}": np.subtract,
    "arith.mulf {0}, {1} : {t}": np.multiply,
    "arith.mulf {0}, {0} : {t}": lambda a, _: a * a,
    "arith.divf {0}, {1} : {t}": np.divide,
    "arith.maximumf {0}, {1} : {t}": maximum,
    "arith.minimumf {0}, {1} : {t}": lambda a, b: -maximum(-a, -b),
    "arith.maxnumf {0}, {1} : {t}": np.fmax,
    "arith.minnumf {0}, {1} : {t}": np.fmin,
    "math.copysign {0}, {1} : {t}": np.copysign,
    "math.powf {0}, {1} : {t}": np.power,
    "math.atan2 {0}, {1} : {t}": np.arctan2,
    "arith.remf {0}, {1} : {t}": np.fmod,
    "arith.negf {0} : {t}": lambda a, _: -a,
    "arith.select {c}, {0}, {1} : {t}": lambda a, b: np.where(a < b, a, b),
    "arith.select {c}, %a0, {1} : {t}": None,
    "arith.sitofp {i} : i32 to {t}": lambda a, _: via_integer(a),
    "math.rsqrt {0} : {t}": lambda a, _: 1 / np.sqrt(a),
    **{
        f"math.{name} {{0}} : {{t}}": lambda a, _, name=name: getattr(
            np, name.replace("absf", "abs")
        )(a)
        for name in ("exp", "log", "sqrt", "tanh", "sin", "cosh", "tan", "log1p", "floor", "absf")
    },
}


SIGN_OPS = ("arith.negf", "math.absf", "math.copysign")  # these never flush


def expression(random, t, length):
    """A body over %a0, %a1 and %a2, and what a compiler may make of it."""
    names, lines, plan = (
        ["%a0", "%a1", "%a2"],
        [f"%hundred = arith.constant 100.0 : {t}", f"%zero = arith.constant 0.0 : {t}"],
        [],
    )
    for n in range(length):
        text = random.choice(list(STEPS))
        i, j = random.permutation([len(names) - 1, random.integers(len(names))])
        a, b = names[i], names[j]
        lines += [
            f"%c{n} = arith.cmpf olt, {a}, {b} : {t}\n%s{n} = math.absf {a} : {t}",
            f"%f{n} = arith.cmpf olt, %s{n}, %hundred : {t}",
            f"%g{n} = arith.select %f{n}, {a}, %zero : {t}",
            f"%i{n} = arith.fptosi %g{n} : {t} to i32",
            f"%v{n} = " + text.format(a, b, t=t, c=f"%c{n}", i=f"%i{n}"),
        ]
        names.append(f"%v{n}")
        plan.append((text, i, j))

    def compute(compiler, *arguments):
        known = list(map(as_f64, arguments))
        for text, i, j in plan:
            a, b = compiler.flushed(known[i]), compiler.flushed(known[j])
            if text.startswith(SIGN_OPS):
                known.append(STEPS[text](known[i], known[j]))
            else:
                known.append(
                    compiler.result(
                        STEPS[text](a, b) if STEPS[text] else np.where(a < b, known[0], b)
                    )
                )
        return known[-1]

    return "\n".join(lines), names[-1], compute


def assert_accepted(judgement, output, context):
    wrong = refused(judgement, output)
    assert not wrong.any(), (context, np.argwhere(wrong)[0], output[wrong][0])


def check_expressions(dtype, seeds):
    t = DTYPES[dtype]
    for seed in seeds:
        random = np.random.default_rng(seed)
        body, last, compute = expression(random, t, 1 + seed % 4)
        xs = [values(random, t, (1, 1500)) for _ in range(3)]
        ins = [(f"%x{i}", [1500], t) for i in range(3)]
        text = empty("%e", [1500], t) + generic(
            "%r", "i,i,i->i", ins, [("%e", [1500], t)], f"{body}\nlinalg.yield {last} : {t}"
        )
        judgement = judged(function(xs, text, tensor([1500], t)), *xs)
        for _ in range(4):
            assert_accepted(judgement, compute(Compiler(random, t), *xs), seed)


@pytest.mark.parametrize("dtype", FLOATS)
def test_elementwise_ops_stay_within_their_bounds(dtype):
    check_expressions(dtype, range(30))


FOLDS = {"addf": np.add, "mulf": np.multiply, "maximumf": maximum, "minnumf": np.fmin}


def check_folds(dtype, seeds):
    t = DTYPES[dtype]
    for seed, (name, step) in itertools.product(seeds, FOLDS.items()):
        random, n = np.random.default_rng(seed), 2 + seed % 7
        body, last, compute = expression(random, t, seed % 3)
        xs = [values(random, t, (300, n), 0.08) for _ in range(3)] + [values(random, t, (300,))]
        body += f"\n%new = arith.{name} {last}, %o0 : {t}\nlinalg.yield %new : {t}"
        text = generic(
            "%r", "i,i,i->", [(f"%x{i}", [n], t) for i in range(3)], [("%x3", [], t)], body
        )
        judgement = judged(function(xs, text, tensor([], t)), *xs)
        for _ in range(3):
            compiler = Compiler(random, t)
            terms = [
                *compiler.flushed(compute(compiler, *xs[:3])).T,
                compiler.flushed(as_f64(xs[3])),
            ]
            assert_accepted(judgement, compiler.folded(terms, step), (seed, name))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_fold_of_any_expression_stays_within_its_bounds_in_any_order(dtype):
    check_folds(dtype, range(9))


def matmul(a, b, c, scale=None):
    t = str(DTYPES[next(name for name in FLOATS if DTYPES[name].numpy == a.dtype)])
    left, right, out = (tensor(x.shape[1:], t) for x in (a, b, c))
    text = filled("%s", a.shape[1:], t, scale or 1.0) + f"%l = arith.mulf %x0, %s : {left}\n"
    text += f"%r = linalg.matmul ins({'%l' if scale else '%x0'}, %x1 : {left}, {right})"
    text += f" outs(%x2 : {out}) -> {out}"
    return judged(function([a, b, c], text, out), a, b, c)


def check_matmuls(dtype, seeds):
    t = DTYPES[dtype]
    for seed in seeds:
        random, k, scale = np.random.default_rng(seed), 1 + seed % 6, [None, 0.75][seed % 2]
        a, b, c = (values(random, t, (200, *s), 0.15) for s in ((3, k), (k, 2), (3, 2)))
        judgement = matmul(a, b, c, scale)
        for _ in range(3):
            compiler = Compiler(random, t)
            x, y, z = (compiler.flushed(as_f64(v)) for v in (a, b, c))
            x = compiler.result(x * scale) if scale else x
            products = [compiler.result(x[:, :, i, None] * y[:, None, i]) for i in range(k)]
            assert_accepted(judgement, compiler.folded([*products, z], np.add), seed)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_matmul_stays_within_its_bounds_in_any_order(dtype):
    check_matmuls(dtype, range(12))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", FLOATS)
def test_many_more_programs_stay_within_their_bounds(dtype):
    check_expressions(dtype, range(30, 700))
    check_folds(dtype, range(9, 150))
    check_matmuls(dtype, range(12, 150))


@pytest.mark.parametrize("k", [1, 8, 300])
def test_a_matmul_that_is_off_by_more_than_its_textbook_bound_is_refused(k):
    random, t = np.random.default_rng(k), DTYPES["f32"]
    a, b, c = (t.cast(random.normal(size=(1, *s))) for s in ((5, k), (k, 7), (5, 7)))
    true = as_f64(a) @ as_f64(b) + c
    bound = (k + 1) * t.roundoff * (np.abs(as_f64(a)) @ np.abs(as_f64(b)) + np.abs(c))
    judgement = matmul(a, b, c)
    assert not refused(judgement, true).any()
    for sign in (1, -1):
        assert refused(judgement, true + sign * (1.01 * bound + np.abs(true) * t.roundoff)).all()


@pytest.mark.parametrize("dtype", FLOATS)
def test_small_multiples_of_a_power_of_two_stay_exact_through_a_matmul(dtype):
    random, t = np.random.default_rng(0), DTYPES[dtype]
    a, b, c = (t.cast(random.integers(-3, 4, (9, *s)) / 4) for s in ((4, 6), (6, 5), (4, 5)))
    (value,) = matmul(a, b, c, 2.0).values()
    assert value.exact
    assert np.array_equal(as_f64(value.best), 2 * as_f64(a) @ as_f64(b) + as_f64(c))


def test_nan_and_infinity_go_through_a_matmul_exactly():
    a = np.float32([[[np.inf, 1], [np.inf, -np.inf], [np.nan, 0], [1, 2]]])
    b, c = np.float32([[[1, 0, -1], [1, 1, 1]]]), np.zeros((1, 4, 3), np.float32)
    (value,) = matmul(a, b, c).values()
    assert value.exact
    inf, nan = np.inf, np.nan
    expected = [[inf, nan, -inf], [nan, nan, -inf], [nan] * 3, [3, 2, 1]]
    assert np.array_equal(value.best[0], expected, equal_nan=True)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["addf", "subf", "mulf"])
def test_one_op_has_one_answer(dtype, name):
    random, t = np.random.default_rng(1), DTYPES[dtype]
    a, b = (t.cast(random.uniform(1, 2, (1, 200)) * s) for s in (1, 5))
    type_ = tensor([200], t)
    judgement = judged(function([a, b], f"%r = arith.{name} %x0, %x1 : {type_}", type_), a, b)
    right = t.cast(
        {"addf": np.add, "subf": np.subtract, "mulf": np.multiply}[name](as_f64(a), as_f64(b))
    )
    away = 3 if (dtype, name) == ("f64", "mulf") else 1  # an f64 product may be held wider
    assert not refused(judgement, right).any()
    assert refused(judgement, t.from_bits(right.view(t.unsigned) + away)).all()


def test_a_fused_multiply_add_is_accepted_where_f64_would_round_to_a_tie():
    a, b, c = (np.float32([[x]]) for x in (2.0**-24 * (1 + 2.0**-12), 1 - 2.0**-12 + 2.0**-24, 1))
    text = "%p = arith.mulf %x0, %x1 : tensor<1xf32>\n%r = arith.addf %p, %x2 : tensor<1xf32>"
    judgement = judged(function([a, b, c], text, "tensor<1xf32>"), a, b, c)
    assert [refused(judgement, [[1 + n * 2.0**-23]]).item() for n in (0, 1, 2)] == [
        False,
        False,
        True,
    ]


def test_an_exp_that_overflows_may_be_fused_but_is_infinite_once_stored():
    x, y, type_ = np.float32([[1e12]]), np.float32([[np.inf]]), "tensor<1xf32>"
    text = f"%e = math.exp %x0 : {type_}\n%r = arith.subf %e, %x1 : {type_}"
    fused, stored = (judged(function([x, y], text, type_, name), x, y) for name in ("%r", "%e"))
    assert [refused(fused, [[v]]).item() for v in (np.nan, -np.inf, 0)] == [False, False, True]
    assert [refused(stored, [[v]]).item() for v in (np.inf, DTYPES["f32"].largest)] == [False, True]
