"""The shrinker's edits, judged by MLIR's verifier and the interpreter. Nothing is compiled."""

import math

import numpy as np
import pytest

from reducecheck.core.program import Config
from reducecheck.errors import BadInput
from reducecheck.generate.ids import parse_id
from reducecheck.ir.custom import parse, readable
from reducecheck.ir.edit import cuts
from reducecheck.ir.edit.inline import graph_of
from reducecheck.oracle.interpreter import evaluate
from reducecheck.triage.shrink.ir.sample import Sample
from reducecheck.triage.shrink.loop import one_by_one, shrink

SUM = """
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<6xf32>
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<6xf32>) -> tensor<6xf32>
  %r = linalg.reduce { arith.addf } ins(%y : tensor<6x40xf32>) outs(%z : tensor<6xf32>)
      dimensions = [1]
"""
ROWS = np.arange(240, dtype=np.float32).reshape(6, 40)


def sample_of(text, *inputs):
    return Sample(graph_of(parse(text, locations=False), "f", list(inputs)), Config())


def drawn(index):
    source = parse_id(f"program.0.{index}")
    return sample_of(source.program().mlir, *(a[0] for a in next(source.feeds()).arguments))


def text_of(sample):
    return readable(sample.graph.module("f"))


def results_of(sample):
    graph = sample.graph
    return evaluate(graph.module("f"), "f", [graph.inputs[v.name] for v in graph.arguments])


def is_valid(sample):
    try:
        text_of(sample)
    except BadInput:
        return False
    return True


@pytest.mark.parametrize("index", range(12))
def test_a_piece_computes_on_captured_values_what_it_did_in_the_whole(index):
    whole = drawn(index)
    for piece in list(whole.fewer_steps())[:4]:
        assert len(piece.graph.steps) < len(whole.graph.steps)
        assert is_valid(piece)
        for value, found in zip(piece.graph.results, results_of(piece), strict=True):
            np.testing.assert_array_equal(found, whole.captured[value.name], strict=True)


def test_static_shapes_and_dropped_axes_change_no_value():
    compared = 0
    for whole in map(drawn, range(30)):
        for edited in filter(is_valid, [*whole.static(), *whole.lower_ranks()]):
            compared += 1
            for old, new in zip(results_of(whole), results_of(edited), strict=True):
                np.testing.assert_array_equal(new.reshape(-1), old.reshape(-1), strict=True)
    assert compared > 20


def test_the_shapes_of_a_whole_program_shrink_together():
    small = []
    for whole in map(drawn, range(30)):
        passes = [Sample.static, lambda sample: sample.shorter({})]
        best = shrink(whole, passes, lambda sample: sample.order, one_by_one(is_valid))
        assert len(best.graph.steps) <= len(whole.graph.steps)
        assert len(results_of(best)) == len(whole.graph.results)
        small.append(max(map(math.prod, best.shapes)) <= 64)
    assert sum(small) >= 28


def test_the_wrong_element_survives_slicing():
    text = (
        f"func.func @f(%y: tensor<6x40xf32>) -> tensor<6xf32> {{{SUM} return %r : tensor<6xf32>}}"
    )
    whole = sample_of(text, ROWS)
    first = next(whole.shorter({(whole.graph.results[0].name, 0): 3}))
    np.testing.assert_array_equal(*first.graph.inputs.values(), ROWS[3:4, -2:])


def test_weights_become_arguments_through_a_call_and_a_global():
    whole = sample_of(
        f"""
        util.global private @w = dense<{ROWS.tolist()}> : tensor<6x40xf32>
        func.func private @total(%y: tensor<6x40xf32>) -> tensor<6xf32> {{
          {SUM} return %r : tensor<6xf32>
        }}
        func.func @f() -> tensor<6xf32> {{
          %w = util.global.load @w : tensor<6x40xf32>
          %r = call @total(%w) : (tensor<6x40xf32>) -> tensor<6xf32>
          return %r : tensor<6xf32>
        }}"""
    )
    light = next(whole.fewer_weights())
    assert not cuts.weights(light.graph)
    assert text_of(light).startswith("func.func @f(%arg0: tensor<6x40xf32>)")
    assert text_of(light).count("func.func") == 1
    np.testing.assert_array_equal(results_of(light)[0], ROWS.sum(axis=1))


def test_a_body_loses_its_other_ops_and_inputs_but_never_its_combiner():
    whole = sample_of(
        """
        func.func @f(%x: tensor<8xf16>, %y: tensor<8xf32>, %i: tensor<f32>) -> tensor<f32> {
          %r = linalg.generic {iterator_types = ["reduction"], indexing_maps =
              [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>]}
              ins(%x, %y : tensor<8xf16>, tensor<8xf32>) outs(%i : tensor<f32>) {
          ^bb0(%a: f16, %b: f32, %acc: f32):
            %wide = arith.extf %a : f16 to f32
            %e = math.exp %wide : f32
            %p = arith.mulf %e, %b : f32
            %m = arith.maximumf %p, %acc : f32
            linalg.yield %m : f32
          } -> tensor<f32>
          return %r : tensor<f32>
        }""",
        np.ones(8, np.float16), np.ones(8, np.float32), np.float32(0),
    )  # fmt: skip
    best = shrink(whole, [Sample.simpler_bodies], lambda s: s.order, one_by_one(is_valid))
    (generic,) = best.graph.steps
    assert [op.name for op in generic.body.operations] == ["arith.maximumf", "linalg.yield"]
    assert [values.dtype for values in best.graph.inputs.values()] == [np.float32] * 2


def test_a_named_op_whose_syntax_has_changed_becomes_a_generic():
    whole = sample_of(
        """
        func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> attributes {note = 1} {
          %e = tensor.empty() : tensor<4xf32>
          %r = linalg.map { math.absf } ins(%x : tensor<4xf32>) outs(%e : tensor<4xf32>)
          return %r : tensor<4xf32>
        }""",
        np.float32([-1, 2, -3, 4]),
    )
    plain = next(whole.plainer())
    assert "linalg.generic" in text_of(plain)
    assert "note" not in text_of(plain)
    np.testing.assert_array_equal(results_of(plain)[0], [1, 2, 3, 4])
