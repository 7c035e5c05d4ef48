"""Probes and power, in the oracle alone. tests/mutation tries them on real compiles."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mutation import programs

from reducecheck.core.dtypes import DTYPES, Tensor
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.engine.expect import Oracle
from reducecheck.generate.ids import parse_id
from reducecheck.oracle.accepted import Accepted
from reducecheck.oracle.diff import diff
from reducecheck.oracle.power import Coverage, constrained
from reducecheck.probes import BRIEF, THOROUGH
from reducecheck.probes.layout import Layout
from reducecheck.triage.name.known import load_known

F16 = DTYPES["f16"]


def probing(mlir, inputs, effort=THOROUGH):
    """Give the oracle, the plan after it has run, its feeds, and what they constrained."""
    oracle, ordinary = Oracle(Program(mlir, "main")), Feed.single(inputs, "input")
    coverage = Coverage(oracle.judge(ordinary).types)
    probes, feeds = oracle.prober(effort, 0)(ordinary, lambda: not coverage.unconstrained), []
    for feed in probes.feeds():
        list(coverage.noting(oracle.judge(feed).accepted()))
        feeds.append(feed)
    return oracle, probes, feeds, coverage


def rejects(oracle, feed, outputs):
    judgement = oracle.judge(feed)
    return diff(feed, judgement.types, judgement.accepted(), outputs).failed.any()


@pytest.mark.parametrize(
    ("expected", "lo", "hi", "zero_ok", "held"),
    [
        (1, 0.99, 1.01, False, True),
        (1, 0.99, 1.06, False, False),
        (1, -1, 3, False, False),
        (0, 0, 0, False, True),
        (0, -0.001, 0.001, False, False),
        (0, 0, 1e-7, True, True),
        (3e-5, 3e-5, 3e-5, True, False),
        (np.inf, np.inf, np.inf, False, True),
        (np.nan, np.nan, np.nan, False, True),
        (1, -np.inf, np.inf, False, False),
    ],
)
def test_an_element_is_constrained_only_if_zero_and_a_few_percent_are_rejected(
    expected, lo, hi, zero_ok, held
):
    chunk = Accepted(*(np.full((1, 1), float(end)) for end in (expected, lo, hi)), zero_ok=zero_ok)
    assert constrained(chunk, F16).item() is held


@given(st.integers(1, 5), st.integers(1, 4), st.integers(1, 7), st.randoms())
def test_coverage_counts_an_element_that_any_call_constrains(rows, calls, step, random):
    loose = np.array([random.random() < 0.7 for _ in range(calls * rows)])[:, None]
    ones, coverage = np.ones(loose.shape), Coverage([Tensor((rows,), F16)])
    chunks = (
        Accepted(*(a[at : at + step] for a in (ones, ones - loose, ones)), first_row=at)
        for at in range(0, calls * rows, step)
    )
    list(coverage.noting(chunks))
    assert coverage.unconstrained == loose.reshape(calls, rows).all(axis=0).sum()


@given(st.integers(1, 6), st.integers(2, 90), st.integers(1, 40))
def test_every_position_gets_its_turn_in_some_row_and_then_in_all(rows, length, live):
    layout = Layout(0, (rows, length), (1,), (0,), length, 0)
    turns = layout.turns_for(live)
    first, every = layout.shifts(turns)
    assert layout.live(turns, first).any(axis=(0, 1)).all()
    marks = layout.live(turns, every)
    assert (marks.sum(axis=0) == 1).all()
    assert live == 1 or not (marks * layout.balanced(turns)).sum(axis=2).any()


def test_the_ends_and_the_tile_edges_of_a_long_row_go_first():
    layout = Layout(0, (1000,), (0,), (), 1000, 1)
    early = set(np.flatnonzero(layout.live(1000, range(40)).any(axis=0)))
    assert {0, 999, 15, 16, 63, 64, 511, 512, 959, 960, 991, 992} <= early


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_a_probe_rejects_each_dropped_term_of_a_sum_whose_bound_accepts_zeros(dtype):
    mlir, inputs = programs.fold(dtype, 768, "addf")
    oracle, probes, feeds, coverage = probing(mlir, inputs)
    assert not rejects(oracle, Feed.single(inputs, ""), [np.zeros((1, 6), DTYPES[dtype].numpy)])
    assert (probes.gap, coverage.unconstrained) == ("", 0)
    for dropped in (0, 15, 16, 401, 767):
        answers = (np.delete(f.arguments[0], dropped, 2).astype(float).sum(2) for f in feeds)
        stacks = map(DTYPES[dtype].cast, answers)
        assert any(
            rejects(oracle, feed, [stack]) for feed, stack in zip(feeds, stacks, strict=True)
        )


@pytest.mark.parametrize("make", ["layer", "masked_softmax", "layer_norm", "rms_norm", "variance"])
def test_probes_give_power_behind_producers_and_with_constant_weights(make):
    _, probes, _, coverage = probing(*getattr(programs, make)("f16", 768), BRIEF)
    assert (probes.gap, coverage.unconstrained) == ("", 0)


@pytest.mark.parametrize(
    ("make", "counts"), [("labelled", np.equal), ("padded_sequences", np.less)]
)
def test_a_probe_rejects_a_dropped_term_that_the_users_integers_hide(make, counts):
    mlir, inputs = getattr(programs, make)("f16", 300)
    oracle, probes, feeds, _ = probing(mlir, inputs)
    assert probes.gap == "" and inputs[1].max() < 150

    def answer(feed, dropped=-1):
        x, chosen, at = *feed.arguments, np.arange(300)
        live = counts(at, chosen[..., None]) & (at != dropped)
        return [F16.cast(np.where(live, x.astype(float), 0).sum(2))]

    assert not any(rejects(oracle, feed, answer(feed)) for feed in feeds)
    for dropped in (150, 256, 299):
        assert any(rejects(oracle, feed, answer(feed, dropped)) for feed in feeds)


ASSERTING = """
func.func @main(%x: tensor<4x20xf16>, %labels: tensor<4xi64>, %long: tensor<300xi32>)
    -> (tensor<4xf16>, tensor<i32>) {
  %init = arith.constant dense<0.0> : tensor<4xf16>
  %picked = linalg.generic {
      indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>,
                       affine_map<(m, k) -> (m)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x, %labels : tensor<4x20xf16>, tensor<4xi64>) outs(%init : tensor<4xf16>) {
  ^bb0(%a: f16, %label: i64, %acc: f16):
    %classes = arith.constant 20 : i64
    %valid = arith.cmpi ult, %label, %classes : i64
    cf.assert %valid, "no such class"
    %k = linalg.index 1 : index
    %at = arith.index_cast %k : index to i64
    %hit = arith.cmpi eq, %at, %label : i64
    %zero = arith.constant 0.0 : f16
    %term = arith.select %hit, %a, %zero : f16
    %sum = arith.addf %acc, %term : f16
    linalg.yield %sum : f16
  } -> tensor<4xf16>
  %none = arith.constant dense<0> : tensor<i32>
  %total = linalg.reduce { arith.addi } ins(%long : tensor<300xi32>) outs(%none : tensor<i32>)
      dimensions = [0]
  return %picked, %total : tensor<4xf16>, tensor<i32>
}
"""


def test_a_label_that_the_program_refuses_does_not_take_the_other_labels_with_it():
    inputs = [np.ones((4, 20), np.float16), np.zeros(4, np.int64), np.ones(300, np.int32)]
    _, probes, feeds, _ = probing(ASSERTING, inputs)
    tried = {int(label) for feed in feeds for label in np.unique(feed.arguments[1])}
    assert (tried, probes.gap) == (set(range(20)), "")


def test_labels_that_could_not_be_probed_are_a_gap():
    inputs = [np.ones((4, 20), np.float16), np.zeros(4, np.int64), np.ones(300, np.int32)]
    _, probes, _, _ = probing(ASSERTING.replace("constant 20 :", "constant 9 :"), inputs)
    assert probes.gap == "the function refuses the labels that would probe it"
    not_seven = ASSERTING.replace("constant 20 :", "constant 7 :").replace("cmpi ult", "cmpi ne")
    _, probes, _, _ = probing(not_seven, inputs)
    assert probes.gap.startswith("some probes could not be judged") and "no such" in probes.gap


SWAMPED = """
func.func @main(%x: tensor<4x300xf32>) -> tensor<4xf32> {
  %far = arith.constant dense<1.0e30> : tensor<4xf32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<4x300xf32>) outs(%far : tensor<4xf32>)
      dimensions = [1]
  return %sum : tensor<4xf32>
}
"""


def test_a_sum_whose_terms_no_probe_can_show_is_named():
    _, probes, _, _ = probing(SWAMPED, [np.ones((4, 300), np.float32)])
    assert probes.gap == "no probe shows one wrong term among the 300 of a linalg.reduce"


def test_a_sum_that_only_the_second_of_two_answers_uses_is_probed():
    """ONNX lets the variance be the mean of the squares less the square of the mean."""
    kernel = parse_id("onnx.layernorm.layernormalization.f32.5x37.ax-1.affine-scale")
    inputs = [stack[0] for stack in next(kernel.feeds(0, ["normal"])).arguments]
    _, probes, _, _ = probing(kernel.program("main").reference, inputs, BRIEF)
    assert (len(probes.subject.survey.sums), probes.gap) == (3, "")


QUOTIENTS = """
func.func @main(%x: tensor<4x9xi32>) -> tensor<4xi32> {
  %init = arith.constant dense<0> : tensor<4xi32>
  %r = linalg.reduce ins(%x : tensor<4x9xi32>) outs(%init : tensor<4xi32>) dimensions = [1]
    (%a: i32, %acc: i32) {
      %least = arith.constant -2147483648 : i32
      %distance = arith.subi %a, %least : i32
      %share = arith.divui %least, %distance : i32
      %sum = arith.addi %acc, %share : i32
      linalg.yield %sum : i32
    }
  return %r : tensor<4xi32>
}
"""


def test_no_probe_divides_an_integer_by_zero():
    _, _, feeds, _ = probing(QUOTIENTS, [np.ones((4, 9), np.int32)])
    values = np.concatenate([feed.arguments[0] for feed in feeds])
    assert values.max() == 2**31 - 1 and values.min() > -(2**31)


def test_a_known_failure_may_name_the_probes_among_its_patterns(tmp_path):
    (tmp_path / "known.toml").write_text(
        '[[known]]\nreason = "r"\nkernels = ["sum.*"]\nstatus = "mismatch"\n'
        'symptoms = ["wrong-value"]\npatterns = ["probe", "far"]\n'
    )
    [entry] = load_known(tmp_path / "known.toml")
    assert set(entry.patterns) == {"probe", "far"}


def test_exact_zeros_do_not_make_up_for_bounds_that_are_otherwise_wide():
    zeros, ones = np.zeros((3, 1)), np.ones((3, 1))
    coverage = Coverage([Tensor((3,), F16)])
    for chunk, left in (
        (Accepted(zeros, zeros, zeros), 0),
        (Accepted(ones, zeros, ones), 3),
        (Accepted(ones, np.eye(3, 1), ones), 0),
    ):
        list(coverage.noting([chunk]))
        assert coverage.unconstrained == left
