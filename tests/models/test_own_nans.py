"""Which op makes a model's own NaN or infinity, and why."""

import numpy as np
import pytest

from reducecheck.ir.custom import parse
from reducecheck.load.locations import SourceOps
from reducecheck.triage.locate.nonfinite import Special, explain

INF = np.inf


def explained(body, values, special=Special.NAN, dtype=np.float32):
    t = f"tensor<2x2xf{np.dtype(dtype).itemsize * 8}>"
    lines = [f"{line} : {t}" if "->" not in line else line for line in body]
    text = "\n".join([f"func.func @f(%x: {t}) -> {t} {{", *lines, f"return %y : {t}", "}"])
    module = parse(text.replace("TYPE", t), "m.mlir")
    return explain(module, "f", [np.array(values, dtype)], special, SourceOps(module, "m.mlir"))


def test_zero_over_zero():
    body = ["%z = arith.subf %x, %x", "%q = arith.divf %z, %z", "%y = arith.addf %q, %x"]
    assert explained(body, [[1, 2], [3, 4]]) == [
        "the first NaN comes from arith.divf at m.mlir:3:6: it computes 0.0 / 0.0"
    ]


def test_a_nan_from_an_overflow_names_both():
    body = ["%e = math.exp %x", "%y = arith.divf %e, %e"]
    made, cause = explained(body, [[1, 12], [3, 4]], dtype=np.float16)
    assert made.endswith("arith.divf at m.mlir:3:6: it computes inf / inf")
    assert cause.endswith("m.mlir:2:6: exp(12.0) overflows f16, whose largest value is 65504")


def test_a_softmax_of_a_row_that_is_all_masked():
    body = ["%y = linalg.softmax dimension(1) ins(%x : TYPE) outs(%x : TYPE) -> TYPE"]
    made, cause = explained(body, [[1, -INF], [-INF, -INF]])
    assert "linalg.softmax at m.mlir:2:6: a row is all -inf" in made
    assert cause == "that infinity comes from argument 0"


def test_a_sum_that_overflows():
    body = [
        "%z = arith.constant dense<0.0>",
        "%y = linalg.matmul ins(%x, %x : TYPE, TYPE) outs(%z : TYPE) -> TYPE",
    ]
    (made,) = explained(body, [[200, 200], [200, 200]], Special.INFINITY, np.float16)
    assert "linalg.matmul at m.mlir:3:6: its result overflows f16" in made


def test_a_nan_that_does_no_harm_is_passed_over():
    body = [
        "%harmless = math.sqrt %x",
        "%clean = arith.maxnumf %harmless, %x",
        "%y = math.log %clean",
    ]
    assert "math.log at m.mlir:4:6: it computes log(-1.0)" in explained(body, [[-1, 2], [3, 4]])[0]


@pytest.mark.parametrize(("value", "lines"), [(np.nan, 1), (1, 0)])
def test_a_nan_that_is_given(value, lines):
    found = explained(["%y = arith.addf %x, %x"], [[value, 2], [3, 4]])
    assert found == ["the first NaN comes from argument 0"] * lines
