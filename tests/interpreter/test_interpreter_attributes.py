"""An attribute is modelled, or known to be a hint, or it keeps its op from being judged."""

import re
from pathlib import Path

import numpy as np
import pytest
from iree.compiler import dialects
from oracle_helpers import feed_of, filled, first_wrong, function, generic, judged, refused

from reducecheck.core.dtypes import DTYPES
from reducecheck.core.program import Program
from reducecheck.engine.execute import Engine
from reducecheck.ir.custom import parse
from reducecheck.oracle.interpreter import UnknownOp, judge
from reducecheck.oracle.interpreter.hints import is_hint
from reducecheck.oracle.interpreter.lowered import World, execute
from reducecheck.oracle.interpreter.registry import ATTRIBUTES
from reducecheck.toolchain.find import resolve

# The attributes that MLIR defines and the interpreter refuses on purpose.
REFUSED = {
    "tensor.gather": {"unique"},
    "scf.parallel": {"unsignedCmp"},
    "llvm.alloca": {"inalloca"},
    "llvm.getelementptr": {"inrange"},
}
ANY = None  # stands for poison among expected results


def attributes_in_bindings():
    """Each op's attributes, as the generated classes of MLIR's bindings look them up."""
    found = {}
    for path in Path(dialects.__path__[0]).glob("_*_ops_gen.py"):
        for source in path.read_text().split("\nclass "):
            if name := re.search(r'OPERATION_NAME = "(.*)"', source):
                found.setdefault(name[1], set()).update(re.findall(r'attributes\["(\w+)"', source))
    return found


def test_every_attribute_that_mlir_defines_is_declared_or_a_hint_or_refused_on_purpose():
    defined = {op: names for op, names in attributes_in_bindings().items() if op in ATTRIBUTES}
    del defined["llvm.call"]  # it has dozens, and IREE sets only those that are declared
    left = {
        op: {name for name in names - ATTRIBUTES[op] if not is_hint(name)}
        for op, names in defined.items()
    }
    assert len(defined) > 400
    assert {op: names for op, names in left.items() if names} == REFUSED


def reduction(rows, dtype, init, step):
    """A function that folds each row of `rows` with `step`, which makes %s from %o0 and %a0."""
    x = DTYPES[dtype].cast([rows])
    shape = x.shape[1:]
    body = f"{step}\nlinalg.yield %s : {dtype}"
    text = filled("%i", shape[:1], dtype, init) + generic(
        "%r", "ij->i", [("%x0", shape, dtype)], [("%i", shape[:1], dtype)], body
    )
    return function([x], text, f"tensor<{shape[0]}x{dtype}>"), x


def results(judgement):
    full = judgement.values()[0].full()
    return np.where(full.free, ANY, full.best)[0].tolist()


@pytest.mark.parametrize(
    "step, named",
    [
        ("%s = arith.addf %o0, %a0 {saturating} : f32", "arith.addf.*attribute saturating"),
        ("%s = arith.addf %o0, %a0 upward : f32", "arith.addf.*attribute roundingmode"),
        (
            "%p = arith.mulf %a0, %a0 downward : f32\n%s = arith.addf %o0, %p : f32",
            "arith.mulf.*attribute roundingmode",
        ),
        (
            "%w = arith.extf %o0 : f32 to f64\n%v = arith.extf %a0 : f32 to f64\n"
            "%t = arith.addf %w, %v : f64\n%s = arith.truncf %t toward_zero : f64 to f32",
            "arith.truncf.*attribute roundingmode",
        ),
    ],
)
def test_an_unknown_attribute_is_named_even_where_a_rule_stands_for_its_op(step, named):
    with pytest.raises(UnknownOp, match=named):
        judged(*reduction([[1, 2]], "f32", 0.0, step))


def test_a_concrete_run_refuses_an_unknown_attribute_too():
    x = np.ones(2, np.float32)
    text = """func.func @f(%x: vector<2xf32>) -> f32 {
        %r = vector.extract %x[0] {backwards} : f32 from vector<2xf32>
        return %r : f32 }"""
    with pytest.raises(UnknownOp, match=r"vector\.extract.*attribute backwards"):
        execute(parse(text), "f", [x], World(), 10)


def test_hints_and_the_default_rounding_mode_are_judged():
    step = '%s = arith.addf %o0, %a0 to_nearest_even {name = "sum", stream.alignment = 4} : f32'
    assert results(judged(*reduction([[1, 2]], "f32", 0.0, step))) == [3]


@pytest.mark.parametrize(
    "combiner, init, rows, wanted",
    [
        ("addi %o0, %a0", 0, [[100, 100, -100]], [100]),
        ("addi %o0, %a0 overflow<nsw>", 0, [[100, 27, -128], [100, -100, 28]], [-1, ANY]),
        ("addi %o0, %a0 overflow<nuw>", 0, [[100, 100, 55], [100, 100, 56]], [-1, ANY]),
        ("muli %o0, %a0 overflow<nsw>", 1, [[-9, 7, 2], [0, 16, 8]], [-126, ANY]),
        ("muli %o0, %a0 overflow<nuw>", 1, [[15, 17, 1], [16, 16, 1]], [-1, ANY]),
        ("subi %o0, %a0 overflow<nsw>", 0, [[-127, 0, 0], [-128, 0, 0]], [127, ANY]),
        ("subi %o0, %a0 overflow<nuw>", 9, [[2, 3, 4], [2, 3, 5]], [0, ANY]),
    ],
)
def test_a_fold_is_poison_where_some_order_breaks_its_promise(combiner, init, rows, wanted):
    assert results(judged(*reduction(rows, "i8", init, f"%s = arith.{combiner} : i8"))) == wanted


@pytest.mark.parametrize("product, total", [("overflow<nsw>", ""), ("", "overflow<nsw>")])
def test_a_matmul_keeps_the_promises_of_its_product_and_its_sum(product, total):
    x, y = np.int8([[[1, 2], [9, 60]]]), np.int8([[[3, 1], [1, 3]]])
    body = f"""%p = arith.muli %a0, %a1 {product} : i8
        %s = arith.addi %o0, %p {total} : i8
        linalg.yield %s : i8"""
    operands = [(name, (2, 2), "i8") for name in ("%x0", "%x1", "%i")]
    text = filled("%i", (2, 2), "i8", 0) + generic(
        "%r", "ik,kj->ij", operands[:2], operands[2:], body
    )
    wanted = [[5, 7], [87, ANY if product else -67]]
    if total:  # 9 + 180 wraps in the product, and then fits
        y[0, 1, 1], wanted = 2, [[5, 5], [87, ANY]]
    assert results(judged(function([x, y], text, "tensor<2x2xi8>"), x, y)) == wanted


def test_contracted_casts_may_round_or_not_and_nothing_else():
    casts = """%h = arith.truncf %a0 {0} : f32 to f16
        %w = arith.extf %h {0} : f16 to f32
        %s = arith.maximumf %o0, %w : f32"""
    for flags, wanted in ("", [0, 1, 1]), ("fastmath<contract>", [0, 0, 1]):
        judgement = judged(*reduction([[2049, 1]] * 3, "f32", 0.0, casts.format(flags)))
        assert refused(judgement, [[2048, 2049, 2050]])[0].tolist() == wanted


# IREE uses each of these promises, and so returns what the ops without them could not.
EXPLOITED = {
    "nsw": ("i8", """%c = arith.constant 2 : i8
        %twice = arith.muli %a0, %c overflow<nsw> : i8
        %back = arith.divsi %twice, %c : i8
        %s = arith.maxsi %o0, %back : i8"""),
    "exact": ("i32", """%c = arith.constant 4 : i32
        %part = arith.divui %a0, %c exact : i32
        %back = arith.muli %part, %c : i32
        %s = arith.maxsi %o0, %back : i32"""),
    "contract": ("f32", """%h = arith.truncf %a0 fastmath<contract> : f32 to bf16
        %back = arith.extf %h fastmath<contract> : bf16 to f32
        %s = arith.minimumf %o0, %back : f32"""),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("promise", EXPLOITED)
def test_iree_may_use_a_promise_and_is_judged_where_it_is_kept(promise, run_in_iree):
    dtype, step = EXPLOITED[promise]
    rows = [[4, 8, 12], [4, 8, 101.1]] if dtype != "f32" else [[4, 8, 12], [1.001, 8, 12]]
    text, x = reduction(rows, dtype, 9.0 if dtype == "f32" else 0, step)
    judgement = judged(text, x)
    [output] = run_in_iree(text, feed_of(x), judgement.types)
    assert not refused(judgement, output).any()
    assert refused(judgement, output + 1)[0, 0]
    without = judged(re.sub("overflow<nsw>|exact|fastmath<contract>", "", text), x)
    assert refused(without, output).tolist() == [[False, True]]


def applied(name, x, flags=""):
    type_ = f"tensor<{x.shape[1]}x{'bf16' if x.dtype.name == 'bfloat16' else f'f{x.itemsize * 8}'}>"
    return function([x], f"%r = math.{name} %x0 {flags} : {type_}", type_)


def test_an_approximate_function_may_be_a_little_further_off():
    x = np.ones((1, 2), np.float32)
    outputs = [[np.e * 1.0005, np.e * 1.002]]
    assert refused(judged(applied("exp", x), x), outputs).tolist() == [[True, True]]
    assert refused(judged(applied("exp", x, "fastmath<afn>"), x), outputs).tolist() == [[0, 1]]


CANCELLING = ("sinh", "asinh", "atanh")
SMALL = {"f16": 1.22e-4, "bf16": 7e-8, "f32": 7e-8}


@pytest.mark.parametrize("dtype", SMALL)
@pytest.mark.parametrize("name", ["sinh", "asinh", "atanh", "sin", "tan"])
def test_zero_is_not_the_value_of_a_small_argument(name, dtype):
    least = 1e-6 if name in ("sin", "tan") and dtype != "f16" else SMALL[dtype]
    x = DTYPES[dtype].cast([[least, -least, 0.003, -0.02]])
    assert refused(judged(applied(name, x), x), np.zeros((1, 4))).all()


@pytest.mark.slow
@pytest.mark.parametrize("dtype", SMALL)
@pytest.mark.parametrize("name", ["sinh", "asinh", "atanh", "acosh", "sin", "cos", "tan", "exp2"])
def test_irees_functions_are_accepted_up_to_eight(name, dtype, run_in_iree):
    own = DTYPES[dtype]
    x = own.from_bits(np.arange(0, int(own.cast(8).view(own.unsigned)), 1 + 1999 * (own.bits > 16)))
    if dtype == "f16" and name in CANCELLING:  # the next test has these
        x = x[x >= 5e-4]
    # The catalogue has the fault of asinh below 0.
    feed = feed_of(np.concatenate([x] if name == "asinh" else [x, -x])[None])
    text = applied(name, feed.arguments[0])
    judgement = judge(parse(text), "f", feed)
    assert first_wrong(judgement, feed, *run_in_iree(text, feed, judgement.types)) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", CANCELLING)
def test_irees_zero_for_a_small_f16_argument_is_rejected(name, run_in_iree):
    feed = feed_of(np.float16([[1.22e-4, 2e-4]]))
    text = applied(name, feed.arguments[0])
    judgement = judge(parse(text), "f", feed)
    (returned,) = run_in_iree(text, feed, judgement.types)
    assert not returned.any() and refused(judgement, returned).all()


@pytest.fixture(scope="module")
def run_in_iree():
    engine = Engine(resolve(None), 300)

    def run(text, feed, types):
        program = Program(text, "f")
        with engine.compiled(program) as module, engine.loaded(module, program) as call:
            return call(feed.arguments, feed.calls, types)

    return run
