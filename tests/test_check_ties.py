"""Rounding excuses only floats: an index may differ at a near-tie, and never at a tie."""

import numpy as np
import pytest

import reducecheck
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.oracle.tolerance import Reference
from reducecheck.runs.check.oracle import FunctionOracle
from reducecheck.runs.check.reference import Doubt, compare

N = 300
ROW = f"tensor<{N}xf32>"
ARGMAX = f"""
  %low = arith.constant dense<0xFF800000> : tensor<f32>
  %none = arith.constant dense<0> : tensor<i32>
  %top, %index = linalg.generic {{iterator_types = ["reduction"],
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> ()>]}}
      ins(%keys : {ROW}) outs(%low, %none : tensor<f32>, tensor<i32>) {{
  ^bb0(%key: f32, %best: f32, %best_at: i32):
    %i = linalg.index 0 : index
    %at = arith.index_cast %i : index to i32
    %wins = arith.cmpf ogt, %key, %best : f32
    %v = arith.select %wins, %key, %best : f32
    %w = arith.select %wins, %at, %best_at : i32
    linalg.yield %v, %w : f32, i32
  }} -> (tensor<f32>, tensor<i32>)"""
SORT = f"""
  %places = arith.constant dense<{list(range(N))}> : tensor<{N}xi32>
  %sorted:2 = iree_linalg_ext.sort dimension(0) ins(%keys, %places : {ROW}, tensor<{N}xi32>)
      outs(%keys, %places : {ROW}, tensor<{N}xi32>) {{
  ^bb0(%a: f32, %b: f32, %i: i32, %j: i32):
    %first = arith.cmpf oge, %a, %b : f32
    iree_linalg_ext.yield %first : i1
  }} -> {ROW}, tensor<{N}xi32>
  %index = tensor.extract_slice %sorted#1[0] [1] [1] : tensor<{N}xi32> to tensor<i32>"""
# Each makes %keys from %x.
GIVEN = f"%keys = tensor.cast %x : {ROW} to {ROW}"
COMPUTED = f"%keys = math.tanh %x : {ROW}"
# Each makes %r from %index, and comes with the type of %r.
ENDINGS = {
    "index": ("i32", "%r = tensor.cast %index : tensor<i32> to tensor<i32>"),
    "cast": ("f16", "%r = arith.sitofp %index : tensor<i32> to tensor<f16>"),
    "gather": (
        "f32",
        f"""%table = arith.constant dense<{[n * 1.5 for n in range(N)]}> : {ROW}
        %n = tensor.extract %index[] : tensor<i32>
        %k = arith.index_cast %n : i32 to index
        %e = tensor.extract %table[%k] : {ROW}
        %r = tensor.from_elements %e : tensor<f32>""",
    ),
}
FIRST, MIDDLE, LAST = 250, 251, 299  # the first two are within the tolerance of f16


def program(keys, picker, ending):
    type_, text = ENDINGS[ending]
    return f"""func.func @f(%x: {ROW}) -> tensor<{type_}> {{
      {keys}{picker}
      {text}
      return %r : tensor<{type_}>
    }}"""


def row(step=0.0):
    """The three largest elements tie, unless the first is raised by `step`."""
    x = np.zeros(N, np.float32)
    x[[FIRST, MIDDLE, LAST]] = 0.75 + step, 0.75, 0.75
    return x


def returned(ending, index):
    values = {
        "index": np.int32(index),
        "cast": np.float16(index),
        "gather": np.float32(1.5 * index),
    }
    return np.array(values[ending])


def compared(text, x, result, answer, **options):
    oracle = FunctionOracle(Program(text, "f"))
    reference = Reference.of("y.npy", [answer], None, None)
    options = {"binding": False, "decides_ties": True, **options}
    return compare(reference, Feed.single([x], "input"), [result[None]], oracle, **options)


@pytest.mark.parametrize("vouched", [False, True])
@pytest.mark.parametrize(
    "picker, ending", [*((ARGMAX, e) for e in ENDINGS), (SORT, "index")], ids=[*ENDINGS, "sort"]
)
@pytest.mark.parametrize("keys", [GIVEN, COMPUTED], ids=["given", "computed"])
def test_an_exact_tie_is_never_excused(keys, picker, ending, vouched):
    for result, answer, words in (
        (FIRST, LAST, "the IR and y.npy disagree"),
        (FIRST, MIDDLE, "the IR and y.npy disagree"),
        (LAST, FIRST, "the IR agrees with y.npy when it is run in order"),
    ):
        sides = returned(ending, result), returned(ending, answer)
        found = compared(program(keys, picker, ending), row(), *sides, vouched=vouched)
        assert (found.doubt, found.rounding_note) == (Doubt.TIE, "")
        assert words in found.tie_note


@pytest.mark.parametrize("vouched", [False, True])
@pytest.mark.parametrize("ending", ["index", "cast"])
@pytest.mark.parametrize("sides", [(FIRST, LAST), (LAST, FIRST)])
def test_a_near_tie_is_excused_only_between_computed_floats(sides, ending, vouched):
    x, sides = row(step=2.0**-24), [returned(ending, index) for index in sides]
    found = compared(program(COMPUTED, ARGMAX, ending), x, *sides, vouched=vouched)
    assert found.doubt is Doubt.NOTHING and "rounding explains" in found.rounding_note
    sides = returned(ending, FIRST), returned(ending, MIDDLE)
    found = compared(program(GIVEN, ARGMAX, ending), x, *sides, vouched=vouched)
    assert found.doubt is Doubt.ANSWER


def test_another_compiler_may_break_a_tie_in_its_own_way():
    sides = returned("index", FIRST), returned("index", LAST)
    found = compared(program(GIVEN, ARGMAX, "index"), row(), *sides, decides_ties=False)
    assert found.doubt is Doubt.NOTHING and found.rounding_note.startswith("an exact tie decides")


@pytest.mark.thorough
def test_check_fails_on_a_tie_and_says_who_disagrees():
    text = program(GIVEN, ARGMAX, "index")
    [finding] = reducecheck.check(text, [row()], [returned("index", LAST)], shrink=False).findings
    assert finding.title.endswith("break a tie differently")
    assert any("the IR and the answer disagree" in line for line in finding.evidence)
    assert not any("rounding" in line for line in finding.evidence)
