"""The IR shrinker and the sweep of composed programs, with real compilers."""

import re
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, save

import reducecheck
from reducecheck.core.feed import Feed, Witness
from reducecheck.core.program import Program
from reducecheck.core.verdict import Status
from reducecheck.engine.execute import Engine
from reducecheck.engine.expect import Oracle
from reducecheck.engine.job import Job
from reducecheck.ir import custom
from reducecheck.ir.edit.inline import graph_of
from reducecheck.ir.edit.portable import plainer
from reducecheck.toolchain.find import resolve
from reducecheck.triage.case import Case
from reducecheck.triage.shrink.composed import failing_parts
from reducecheck.triage.shrink.ir import Ending, shrink_case

KNOWN_FAILURES = Path(__file__).parents[2] / "known-failures.toml"
MODEL = """
func.func @main(%x: tensor<6x37xf32>) -> (tensor<6x37xf32>, tensor<6xf32>) {
  %e = tensor.empty() : tensor<6x37xf32>
  %w = arith.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]> : tensor<6xf32> loc("layer.py":1:2)
  %b = linalg.broadcast ins(%w : tensor<6xf32>) outs(%e : tensor<6x37xf32>) dimensions = [1]
  %y = arith.mulf %x, %b : tensor<6x37xf32>
  %low = arith.constant 0xFF800000 : f32
  %r = tensor.empty() : tensor<6xf32>
  %i = linalg.fill ins(%low : f32) outs(%r : tensor<6xf32>) -> tensor<6xf32>
  %m = linalg.reduce { arith.maximumf } ins(%y : tensor<6x37xf32>) outs(%i : tensor<6xf32>)
      dimensions = [1]
  return %y, %m : tensor<6x37xf32>, tensor<6xf32>
}
"""
NEGATIVE = -np.arange(1, 223, dtype=np.float32).reshape(6, 37) / 7


def failure(toolchain, mlir, *inputs):
    engine, program, feed = Engine(toolchain, 120), Program(mlir, "main"), Feed.single(inputs, "x")
    job = Job(program, lambda: [feed], Oracle(program).expect)
    verdict = engine.run(job).verdict
    assert verdict.status.failed
    return engine, Case.of(job, Witness(feed, [])), verdict


def test_an_interrupt_keeps_the_best_case_and_no_time_leaves_the_case_alone(wrapped):
    toolchain = resolve(str(wrapped('sed -i s/maximumf/minimumf/ "$source"')))
    engine, case, verdict = failure(toolchain, MODEL, NEGATIVE)

    def stop(best):
        if best.ops == 1:
            raise KeyboardInterrupt

    shrunk = shrink_case(engine, case, verdict, progress=stop)
    assert (shrunk.ending, shrunk.kinds) == (Ending.INTERRUPTED, (
        "linalg.reduce arith.maximumf from fill",
    ))  # fmt: skip
    np.testing.assert_array_equal(
        *shrunk.case.arguments, NEGATIVE * np.arange(1, 7, dtype="f")[:, None]
    )
    assert shrunk.case.run(engine).verdict.shows(verdict.status, verdict.symptom)
    late = shrink_case(engine, case, verdict, seconds=0)
    assert (late.ending, late.case, late.compiles) == (Ending.OUT_OF_TIME, case, 0)


@pytest.mark.slow
def test_a_ragged_tail_shrinks_to_one_op_that_every_release_reads():
    engine, case, verdict = failure(resolve("3.12.0"), MODEL, NEGATIVE)
    shrunk = shrink_case(engine, case, verdict, seconds=900)
    assert (shrunk.ending, shrunk.ops, shrunk.verdict.symptom) == (
        Ending.MINIMAL,
        1,
        verdict.symptom,
    )
    assert shrunk.elements <= 33
    assert set(shrunk.case.arguments[0].flat) == {-1}
    assert "loc(" not in shrunk.case.program.mlir
    for release, status in (("20240621.931", Status.MISMATCH), (None, Status.PASS)):
        assert shrunk.case.run(Engine(resolve(release), 120)).verdict.status is status


def test_an_onnx_op_keeps_the_opset_that_makes_it_valid():
    t = "!torch.vtensor<[2],f32>"
    mlir = f"""
    func.func @main(%x: {t}) -> {t}
        attributes {{torch.onnx_meta.opset_version = 19 : si64, note = "mine"}} {{
      %y = torch.operator "onnx.Relu"(%x) : ({t}) -> {t}
      return %y : {t}
    }}"""
    plainest, *_ = plainer(graph_of(custom.parse(mlir), "main", None))
    assert list(plainest.attributes) == ["torch.onnx_meta.opset_version"]


@pytest.mark.slow
def test_an_importers_error_is_cut_in_its_own_dialect():
    t, small = "!torch.vtensor<[2,3,4],f32>", "!torch.vtensor<[2,4],f32>"
    axes = "!torch.vtensor<[1],si64>"
    mlir = f"""
    func.func @main(%x: {t}) -> {small}
        attributes {{torch.onnx_meta.ir_version = 9 : si64,
                     torch.onnx_meta.opset_version = 19 : si64}} {{
      %y = torch.operator "onnx.Relu"(%x) : ({t}) -> {t}
      %a = torch.operator "onnx.Constant"() {{torch.onnx.value = dense<1> : tensor<1xsi64>}}
          : () -> {axes}
      %p = torch.operator "onnx.ReduceProd"(%y, %a) {{torch.onnx.keepdims = 0 : si64}}
          : ({t}, {axes}) -> {small}
      %r = torch.operator "onnx.Neg"(%p) : ({small}) -> {small}
      return %r : {small}
    }}"""
    engine, case = Engine(resolve("3.11.0"), 120), Case(Program(mlir, "main"))
    verdict = case.run(engine).verdict
    shrunk = shrink_case(engine, case, verdict, seconds=900)
    assert (shrunk.ops, shrunk.verdict.symptom) == (1, verdict.symptom)
    assert "onnx.ReduceProd" in shrunk.case.program.mlir
    assert shrunk.case.run(Engine(resolve(None), 120)).verdict.status is Status.PASS


@pytest.mark.slow
def test_a_program_with_two_faults_has_two_failing_parts(wrapped):
    swaps = "s/arith.maximumf/arith.minimumf/; s/arith.mulf/arith.addf/"
    toolchain = resolve(str(wrapped(f"sed -i '{swaps}' \"$source\"")))
    engine, case, verdict = failure(toolchain, MODEL, NEGATIVE)
    job = Job(case.program, lambda: [case.feed], Oracle(case.program).expect)
    assert sorted(part.ops for part, _ in failing_parts(engine, job, verdict)) == [
        ("arith.mulf on f32",),
        ("linalg.reduce arith.maximumf from fill on f32",),
    ]


@pytest.mark.slow
def test_a_sweep_of_programs_ends_in_a_small_bundle(tmp_path):
    report = reducecheck.sweep(programs=11, jobs=1, out=tmp_path)
    assert [result.id.split(".")[0] for result in report.results] == ["program"] * 11
    assert report.new
    for finding in report.new:
        assert finding.mlir.strip() == (tmp_path / finding.bundle / "case.mlir").read_text().strip()
        assert finding.mlir.count("\n") < 30
    assert reducecheck.sweep(programs=11, jobs=1, shrink=False, known=KNOWN_FAILURES).ok


def test_a_compile_error_in_a_long_model_is_cut_at_its_place(tmp_path):
    kinds = ["Relu", "Sigmoid", "Neg"] * 60
    nodes = [helper.make_node(kind, [f"v{at}"], [f"v{at + 1}"]) for at, kind in enumerate(kinds)]
    nodes[111] = helper.make_node("RMSNormalization", ["v111", "v0"], ["v112"])  # IREE lacks it
    ends = [("v0", [5]), (f"v{len(kinds)}", [5])]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in ends)
    graph = helper.make_graph(nodes, "g", [x], [y])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)]), tmp_path / "m.onnx")
    [finding] = reducecheck.check(tmp_path / "m.onnx").findings
    [summary] = (line for line in finding.evidence if line.startswith("shrunk"))
    assert summary.startswith("shrunk to 1 op") and "onnx.RMSNormalization" in finding.mlir
    assert int(re.search(r"in (\d+) compiles", summary)[1]) < 10
