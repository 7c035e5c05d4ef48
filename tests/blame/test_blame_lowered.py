"""The lower-level ops on small programs whose answers are worked out by hand."""

import numpy as np
import pytest

from reducecheck.core.dtypes import DTYPES, Tensor
from reducecheck.core.feed import Feed
from reducecheck.core.program import Program
from reducecheck.core.verdict import Status, Verdict
from reducecheck.ir.custom import parse
from reducecheck.ir.printer import printed
from reducecheck.oracle.accepted import exactly
from reducecheck.oracle.interpreter.lowered import World, execute
from reducecheck.triage.blame.dataflow import dataflow
from reducecheck.triage.blame.judge import FailedCall, SnapshotJudge, Unjudged
from reducecheck.triage.case import Case

X = np.arange(12, dtype=np.float32).reshape(3, 4)
SOURCE = "tensor<3x4xf32>"


def function(result, body):
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(4))
    text = f"""func.func @f(%x: {SOURCE}) -> {result} {{
      {constants}
      %pad = arith.constant -1.0 : f32
      {body}
      return %r : {result}
    }}"""
    return parse(text, "case.mlir")


BUFFER = f"""%m = memref.alloca() : memref<3x4xf32>
  iree_codegen.store_to_buffer %x, %m : {SOURCE} into memref<3x4xf32>"""
WHOLE = f"%v = vector.transfer_read %x[%c0, %c0], %pad : {SOURCE}, vector<3x4xf32>"
CASES = {
    "a transposed read has its mask in the order of the source": (
        "vector<3x2xf32>",
        f"""%mask = vector.create_mask %c1, %c3 : vector<2x3xi1>
        %r = vector.transfer_read %x[%c1, %c2], %pad, %mask
            {{permutation_map = affine_map<(a, b) -> (b, a)>}} : {SOURCE}, vector<3x2xf32>""",
        [[6, -1], [7, -1], [-1, -1]],
    ),
    "a masked reduction leaves out the lanes that are off": (
        "vector<3xf32>",
        f"""{WHOLE}
        %start = arith.constant dense<100.0> : vector<3xf32>
        %mask = vector.create_mask %c2, %c3 : vector<3x4xi1>
        %r = vector.mask %mask {{ vector.multi_reduction <add>, %v, %start [1]
            : vector<3x4xf32> to vector<3xf32> }} : vector<3x4xi1> -> vector<3xf32>""",
        [103, 115, 100],
    ),
    "a contraction follows its maps": (
        "vector<4x4xf32>",
        f"""{WHOLE}
        %start = arith.constant dense<1.0> : vector<4x4xf32>
        %w = arith.mulf %v, %v : vector<3x4xf32>
        %r = vector.contract {{iterator_types = ["parallel", "reduction", "parallel"],
            indexing_maps = [affine_map<(i, k, j) -> (k, i)>, affine_map<(i, k, j) -> (k, j)>,
            affine_map<(i, k, j) -> (j, i)>]}}
            %v, %w, %start : vector<3x4xf32>, vector<3x4xf32> into vector<4x4xf32>""",
        (X.T @ (X * X)).T + 1,
    ),
    "a gather counts the elements of a view and not those of its buffer": (
        "vector<2xf32>",
        f"""{BUFFER}
        %view = memref.subview %m[1, 1] [2, 2] [1, 1]
            : memref<3x4xf32> to memref<2x2xf32, strided<[4, 1], offset: 5>>
        %at = arith.constant dense<[1, 2]> : vector<2xindex>
        %on = arith.constant dense<true> : vector<2xi1>
        %other = arith.constant dense<0.0> : vector<2xf32>
        %r = vector.gather %view[%c0, %c0] [%at], %on, %other
            : memref<2x2xf32, strided<[4, 1], offset: 5>>, vector<2xindex>, vector<2xi1>,
            vector<2xf32> into vector<2xf32>""",
        [6, 9],
    ),
    "a load runs on past the end of a row": (
        "vector<3xf32>",
        f"{BUFFER}\n%r = vector.load %m[%c0, %c3] : memref<3x4xf32>, vector<3xf32>",
        [3, 4, 5],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_an_op_gives_what_its_documentation_says(name):
    result, body, expected = CASES[name]
    ran = execute(function(result, body), "f", [X], World(), 60)
    np.testing.assert_array_equal(ran.results[0], expected)
    assert not ran.heap.strayed


def test_a_read_past_a_buffer_is_noticed():
    body = f"{BUFFER}\n%r = vector.load %m[%c2, %c3] : memref<3x4xf32>, vector<2xf32>"
    heap = execute(function("vector<2xf32>", body), "f", [X], World(), 60).heap
    assert heap.strayed and not heap.overran


def test_a_write_past_a_buffer_is_told_from_a_read():
    types = "memref<3x4xf32>, vector<2xf32>"
    body = f"{BUFFER}\n%r = vector.load %m[%c0, %c0] : {types}\n"
    body += f"vector.store %r, %m[%c2, %c3] : {types}"
    assert execute(function("vector<2xf32>", body), "f", [X], World(), 60).heap.overran


def judged(body, seen, thorough=False):
    """Judge a snapshot of a function that should return 5, and was seen to return `seen`."""
    right, types = np.full((1, 1), 5, np.float32), (Tensor((), DTYPES["f32"]),)
    case = Case(Program("", "f"), Feed.single([X], "input"), types, (exactly(right),))
    judge = SnapshotJudge(FailedCall(case, Verdict(Status.MISMATCH), [np.float32([seen])]))
    return judge.is_wrong(printed(function("f32", body)), False, thorough)


def test_a_snapshot_is_wrong_only_if_it_fails_as_the_compiled_program_did():
    assert not judged(f"%r = tensor.extract %x[%c1, %c1] : {SOURCE}", 7, thorough=True)
    assert judged(f"%r = tensor.extract %x[%c1, %c3] : {SOURCE}", 7)
    with pytest.raises(Unjudged, match="other than the one that was seen"):
        judged(f"%r = tensor.extract %x[%c2, %c3] : {SOURCE}", 7)


def test_a_result_that_depends_on_undefined_memory_is_wrong_whatever_was_seen():
    body = f"""%e = tensor.empty() : tensor<f32>
      %undefined = tensor.extract %e[] : tensor<f32>
      %five = tensor.extract %x[%c1, %c1] : {SOURCE}
      %r = arith.minimumf %five, %undefined : f32"""
    assert not judged(body, 0)  # the usual filler is large, and hides it
    assert judged(body, 0, thorough=True)


def test_only_a_change_to_what_leads_to_the_results_changes_the_dataflow():
    def flow(body):
        return dataflow(printed(function(SOURCE, body)), "f")

    plain = flow(f"%a = tosa.abs %x : ({SOURCE}) -> {SOURCE}\n%r = arith.subf %a, %x : {SOURCE}")
    dead = f"%dead = math.exp %x : {SOURCE}\n%a = tosa.abs %x : ({SOURCE}) -> {SOURCE}\n"
    assert plain is not None and plain == flow(f"{dead}%r = arith.subf %a, %x : {SOURCE}")
    assert plain != flow(f"{dead}%r = arith.subf %x, %a : {SOURCE}")
    assert flow(f"{BUFFER}\n%r = arith.subf %x, %x : {SOURCE}") is None
