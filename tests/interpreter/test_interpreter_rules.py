"""What the interpreter accepts, refuses, and declines to judge."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
from oracle_helpers import (
    empty,
    feed_of,
    filled,
    first_wrong,
    function,
    generic,
    judged,
    refused,
    tensor,
)

from reducecheck.core.dtypes import DTYPES, as_f64
from reducecheck.errors import CannotCheck
from reducecheck.generate.ids import parse_id
from reducecheck.ir.custom import parse
from reducecheck.oracle import accepted
from reducecheck.oracle.interpreter import UnknownOp, evaluate, judge

NAN, INF = np.nan, np.inf


def f32(*rows):
    return np.array(rows, np.float32)


def taken(judgement, candidates):
    """Those candidates that are accepted as the only element of the only result."""
    shape = (1, *judgement.types[0].shape)
    return [c for c in candidates if not refused(judgement, np.reshape(c, shape)).any()]


def test_an_unknown_op_is_refused_with_its_name_and_place():
    x = f32([1, 2])
    text = function([x], "%c = complex.constant [1.0, 2.0] : complex<f64>", "tensor<2xf32>", "%x0")
    with pytest.raises(UnknownOp, match=r"complex.constant at model.mlir:2:\d+") as raised:
        judge(parse(text, "model.mlir"), "f", feed_of(x))
    assert isinstance(raised.value, CannotCheck)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_uninitialised_elements_accept_anything_and_are_not_counted():
    x = f32([1, 2])
    text = empty("%e", [5], "f32")
    text += "%i = tensor.insert_slice %x0 into %e[1] [2] [1] : tensor<2xf32> into tensor<5xf32>\n"
    judgement = judged(
        function([x], text + "%r = math.absf %i : tensor<5xf32>", "tensor<5xf32>"), x
    )
    assert (judgement.constrained, judgement.elements) == (2, 5)
    assert refused(judgement, [[-7, 1, 3, NAN, -INF]]).tolist() == [
        [False, False, True, False, False]
    ]


def test_a_select_on_poison_gives_one_of_its_operands():
    x, y = f32([3]), f32([NAN])
    text = "%p = ub.poison : i1\n%r = arith.select %p, %x0, %x1 : tensor<1xf32>"
    assert (
        str(taken(judged(function([x, y], text, "tensor<1xf32>"), x, y), [3, NAN, 4])) == "[3, nan]"
    )


def test_calls_with_undefined_behaviour_are_named():
    x, at = f32(*[[1, 2, 3]] * 5), np.int32([0, 3, 2, -1, 1])
    text = """%n = tensor.extract %x1[] : tensor<i32>
        %i = arith.index_cast %n : i32 to index
        %r = tensor.extract %x0[%i] : tensor<3xf32>"""
    judgement = judged(function([x, at], text, "f32"), x, at)
    assert list(judgement.undefined) == [1, 3]
    assert "tensor.extract" in judgement.undefined[1]
    assert refused(judgement, [1, 9, 9, 9, 2]).tolist() == [False, False, True, False, False]


def test_extents_that_disagree_are_refused_and_never_broadcast():
    ins = [("%x0", ["?"], "f32")]
    text = generic("%r", "i->i", ins, [("%x1", ["?"], "f32")], "linalg.yield %a0 : f32")
    type_ = "tensor<?xf32>"
    text = f"func.func @f(%x0: {type_}, %x1: {type_}) -> {type_} {{ {text} return %r : {type_} }}"
    with pytest.raises(CannotCheck, match="both 1 and 3 long"):
        judged(text, f32([1]), f32([1, 2, 3]))
    text = f"{text.partition('{')[0]} {{ %r = arith.addf %x0, %x1 : {type_} return %r : {type_} }}"
    with pytest.raises(CannotCheck, match="differ in shape"):
        judged(text, f32([1]), f32([1, 2, 3]))


def test_a_function_that_keeps_state_starts_afresh_in_every_call():
    x = f32([1], [2])
    body = """%old = util.global.load @total : tensor<1xf32>
        %r = arith.addf %old, %x0 : tensor<1xf32>
        util.global.store %r, @total : tensor<1xf32>"""
    text = "util.global private mutable @total = dense<5.0> : tensor<1xf32>\n"
    text += function([x], body, "tensor<1xf32>")
    assert taken(judged(text, x[:1]), [1, 5, 6]) == [6]
    assert not refused(judged(text, x), [[6], [7]]).any()
    assert refused(judged(text, x), [[6], [8]]).any()


def test_parameters_come_from_the_callback_and_the_probe_sees_each_result():
    module = parse("""
        util.global private @w = #flow.parameter.named<"model"::"a.b"> : tensor<2xf16>
        func.func @f(%x: tensor<2xf16>) -> tensor<2xf16> {
          %w = util.global.load @w : tensor<2xf16>
          %big = arith.mulf %x, %w : tensor<2xf16>
          %r = arith.subf %big, %big : tensor<2xf16>
          return %r : tensor<2xf16>
        }""")
    x, seen = np.float16([1, 300]), {}

    def parameters(scope, name, type_):
        assert (scope, name, str(type_)) == ("model", "a.b", "2xf16")
        return x

    def on_op(op, operands, results):
        seen[op.name] = str(results[0].best.tolist())

    evaluate(module, "f", [x], parameters=parameters, on_op=on_op)
    assert (seen["arith.mulf"], seen["arith.subf"]) == ("[[1.0, inf]]", "[[0.0, nan]]")
    assert evaluate(module, "f", [x], True, parameters)[0].tolist() == [0, 0]
    with pytest.raises(CannotCheck, match=r"'a\.b' is not supplied"):
        evaluate(module, "f", [x])


def test_a_tensor_that_all_calls_share_is_worked_on_once():
    x, shared = f32([1, 2], [3, 4], [5, 6]), np.broadcast_to(f32([10, 20]), (3, 2))
    text = "%w = arith.negf %x1 : tensor<2xf32>\n%r = arith.addf %x0, %w : tensor<2xf32>"
    module, calls = parse(function([x, shared], text, "tensor<2xf32>")), {}

    def on_op(op, operands, results):
        calls[op.name] = results[0].shape[0]

    judgement = judge(module, "f", feed_of(x, shared), on_op=on_op)
    assert calls == {"arith.negf": 1, "arith.addf": 3}
    assert not refused(judgement, x - shared).any()
    only_shared = judged(function([x, shared], text, "tensor<2xf32>", "%w"), x, shared)
    assert refused(only_shared, [[-10, -20], [-10, -20], [-10, 0]]).sum() == 1


def test_unsigned_results_are_unsigned():
    text = "func.func @f(%x: tensor<2xui8>) -> tensor<2xui8> { return %x : tensor<2xui8> }"
    assert evaluate(parse(text), "f", [np.uint8([1, 200])])[0].tolist() == [1, 200]


def softmax_steps(shape, t, spelling):
    """Softmax of %in along the last of two axes, as %s."""
    whole, row = tensor(shape, t), ("i", [shape[0]])
    if spelling == "named":
        return (
            empty("%e", shape, t)
            + f"%s = linalg.softmax dimension(1) ins(%in : {whole}) outs(%e : {whole}) -> {whole}\n"
        )
    x, out = ("%in", shape, t), [("%e", shape, t)]
    top, total, powers = ("%max", row[1], t), ("%sum", row[1], t), ("%exp", shape, t)
    exp = f"%d = arith.subf %a0, %a1 : {t}\n%p = math.exp %d : {t}\n"
    text = empty("%e", shape, t) + filled("%low", row[1], t, -6e4) + filled("%zero", row[1], t, 0.0)
    text += generic(
        "%max",
        "ij->i",
        [x],
        [("%low", row[1], t)],
        f"%m = arith.maximumf %a0, %o0 : {t}\nlinalg.yield %m : {t}",
    )
    add = f"%t = arith.addf %p, %o0 : {t}\nlinalg.yield %t : {t}"
    if spelling == "recomputed":  # as in IREE's dispatches
        text += generic("%sum", "ij,i->i", [x, top], [("%zero", row[1], t)], exp + add)
        return text + generic(
            "%s",
            "ij,i,i->ij",
            [x, top, total],
            out,
            f"{exp}%q = arith.divf %p, %a2 : {t}\nlinalg.yield %q : {t}",
        )
    text += f"%wide = linalg.broadcast ins(%max : {tensor(row[1], t)})"
    text += f" outs(%e : {whole}) dimensions = [1]\n"
    text += f"%shifted = arith.subf %in, %wide : {whole}\n%exp = math.exp %shifted : {whole}\n"
    text += generic("%sum", "ij->i", [powers], [("%zero", row[1], t)], add.replace("%p", "%a0"))
    divide = f"%q = arith.divf %a0, %a1 : {t}"
    if spelling == "reciprocal":
        divide = f"%one = arith.constant 1.0 : {t}\n%v = arith.divf %one, %a1 : {t}\n"
        divide += f"%q = arith.mulf %v, %a0 : {t}"
    return text + generic(
        "%s", "ij,i->ij", [powers, total], out, f"{divide}\nlinalg.yield %q : {t}"
    )


AFTER = {
    "nothing": ("", "%s", (4, 1178), "f16", lambda y: y),
    "a cast": (
        "%r = arith.extf %s : tensor<4x1178xf16> to tensor<4x1178xf32>",
        "%r", (4, 1178), "f32", lambda y: y,
    ),
    "reshapes and a transpose": (
        """%a = tensor.expand_shape %s [[0], [1, 2]] output_shape [4, 38, 31]
            : tensor<4x1178xf16> into tensor<4x38x31xf16>
        %f = tensor.empty() : tensor<31x4x38xf16>
        %b = linalg.transpose ins(%a : tensor<4x38x31xf16>) outs(%f : tensor<31x4x38xf16>)
            permutation = [2, 0, 1]
        %r = tensor.collapse_shape %b [[0, 1], [2]]
            : tensor<31x4x38xf16> into tensor<124x38xf16>""",
        "%r", (124, 38), "f16", lambda y: y.reshape(4, 38, 31).transpose(2, 0, 1).reshape(124, 38),
    ),
}  # fmt: skip


@pytest.mark.parametrize("after", AFTER)
@pytest.mark.parametrize("spelling", ["named", "recomputed", "separate", "reciprocal"])
@pytest.mark.parametrize("scale", [1.0, 0.7])
def test_a_long_f16_softmax_is_held_to_its_ratios(spelling, after, scale, tmp_path):
    """Its sum may legally be 50% off, and so its interval alone would let this pass."""
    x = np.random.default_rng(0).uniform(0, 0.5, (1, 4, 1178)).astype(np.float16)
    tail, returned, shape, dtype, move = AFTER[after]
    text = filled("%c", [4, 1178], "f16", scale) + "%in = arith.mulf %x0, %c : tensor<4x1178xf16>\n"
    text += softmax_steps([4, 1178], "f16", spelling) + tail
    judgement = judged(function([x], text, tensor(shape, dtype), returned), x)
    powers = np.exp(as_f64(x[0] * np.float16(scale)))
    y = DTYPES[dtype].cast(move(1.1 * powers / powers.sum(axis=1, keepdims=True))[None])
    assert first_wrong(judgement, feed_of(x), y) == []

    y[0, 3, 17] *= 1.005 if scale == 1 else 1.01
    assert [example.index for example in first_wrong(judgement, feed_of(x), y)] == [(3, 17)]
    accepted.save(tmp_path / "a.npz", judgement.accepted())
    assert [c.view for c in accepted.load(tmp_path / "a.npz")] == [
        c.view for c in judgement.accepted()
    ]


def test_a_softmax_that_is_not_shifted_by_its_maximum_is_not_judged_as_one():
    x = f32([[-200, -201], [1, 2]])
    text = "%in = tensor.cast %x0 : tensor<2x2xf32> to tensor<2x2xf32>\n"
    text += softmax_steps([2, 2], "f32", "separate").replace("-60000.0", "0.0")
    judgement = judged(function([x], text, "tensor<2x2xf32>", "%s"), x)
    right = [[NAN, NAN], [1 / (1 + np.e), np.e / (1 + np.e)]]
    assert refused(judgement, [right]).tolist() == [[[False] * 2] * 2]
    assert refused(judgement, [[right[0], [0.3, 0.7]]])[0, 1].all()


ARGMAX = {
    "strict": "%take = arith.cmpf ogt, %a0, %o0 : f32",
    "last": """%gt = arith.cmpf ogt, %a0, %o0 : f32
        %eq = arith.cmpf oeq, %o0, %a0 : f32
        %later = arith.cmpi sgt, %at, %o1 : i32
        %tie = arith.andi %eq, %later : i1
        %take = arith.ori %gt, %tie : i1""",
    "ignoring NaN": """%gt = arith.cmpf ugt, %a0, %o0 : f32
        %number = arith.cmpf ord, %a0, %a0 : f32
        %take = arith.andi %gt, %number : i1""",
}


@pytest.mark.parametrize(
    ("spelling", "row", "scale", "indices"),
    [
        ("strict", [1, 5, 2, 5], 1.0, [1, 3]),
        ("last", [1, 5, 2, 5], 1.0, [3]),
        ("strict", [1, NAN, 2, 0], 1.0, [0, 1, 2, 3]),
        ("ignoring NaN", [1, NAN, 2, 0], 1.0, [2]),
        ("last", [5, 1, 5, 4.9], 0.3, [0, 2]),  # each product may be rounded or not
    ],
)
def test_an_argmax_is_recognised_by_what_it_does(spelling, row, scale, indices):
    x = f32(row)
    body = f"""%i = linalg.index 0 : index
        %at = arith.index_cast %i : index to i32
        {ARGMAX[spelling]}
        %v = arith.select %take, %a0, %o0 : f32
        %w = arith.select %take, %at, %o1 : i32
        linalg.yield %v, %w : f32, i32"""
    text = filled("%c", [4], "f32", scale) + "%in = arith.mulf %x0, %c : tensor<4xf32>\n"
    text += filled("%low", [], "f32", -9.0) + filled("%none", [], "i32", 0)
    text += generic(
        "%v0, %r", "i->,", [("%in", [4], "f32")], [("%low", [], "f32"), ("%none", [], "i32")], body
    )
    assert taken(judged(function([x], text, "tensor<i32>"), x), range(-1, 5)) == indices


def sorted_indices(row, attributes=""):
    x, at, types = f32(row), np.int32([range(4)]), "tensor<4xf32>, tensor<4xi32>"
    text = f"""%s:2 = "iree_linalg_ext.sort"(%x0, %x1, %x0, %x1)
        <{{{attributes}dimension = 0 : i64, operandSegmentSizes = array<i32: 2, 2>}}> ({{
        ^bb0(%a: f32, %b: f32, %i: i32, %j: i32):
          %before = arith.cmpf olt, %a, %b : f32
          iree_linalg_ext.yield %before : i1
        }}) : ({types}, {types}) -> ({types})"""
    return taken(
        judged(function([x, at], text, "tensor<4xi32>", "%s#1"), x, at),
        itertools.permutations(range(4)),
    )


def test_a_sort_leaves_open_only_the_order_of_ties_and_of_rows_with_a_nan():
    assert sorted_indices([4, 1, 3, 2]) == [(1, 3, 2, 0)]
    assert sorted_indices([2, 1, 3, 2]) == [(1, 0, 3, 2), (1, 3, 0, 2)]
    assert sorted_indices([2, 1, 3, 2], "is_stable = true, ") == [(1, 0, 3, 2)]
    assert len(sorted_indices([2, NAN, 3, 1])) == 24


def test_a_matmul_takes_memory_for_its_tensors_and_not_for_its_iterations():
    a, type_ = (
        np.random.default_rng(0).normal(size=(1, 400, 400)).astype(np.float32),
        "tensor<400x400xf32>",
    )
    text = f"%r = linalg.matmul ins(%x0, %x0 : {type_}, {type_}) outs(%x0 : {type_}) -> {type_}"
    tracemalloc.start()
    try:
        assert judged(function([a], text, type_), a).constrained > 0.99 * a.size
        assert tracemalloc.get_traced_memory()[1] < 100 * a.nbytes  # the iterations are 800 times
    finally:
        tracemalloc.stop()


def test_a_16_bit_log_softmax_may_stay_in_f32_behind_a_cast():
    mlir = parse_id("log_softmax.maximumf.bf16.1x2.ax1.post-cast").program().mlir
    x = DTYPES["bf16"].cast([[[-(2.0**20), 0.71]]])
    in_f32 = x.astype(np.float32) - x.astype(np.float32).max()
    assert in_f32[0, 0, 0] < as_f64(x)[0, 0, 0] - as_f64(x)[0, 0, 1]  # it rounded away from bf16's
    assert not refused(judged(mlir, x), in_f32).any()
    assert refused(judged(mlir, x), in_f32 - np.float32([0.5, 0]))[0, 0, 0]
