"""Each reference accepts what the front end's own framework returns for the same MLIR."""

import contextlib

import numpy as np
import pytest
from frameworks import FRAMEWORKS, NotImplementedThere

from reducecheck.core.verdict import Status
from reducecheck.engine.expect import Oracle
from reducecheck.generate.forms import forms_of
from reducecheck.generate.selection import Selection, plan
from reducecheck.generate.suite import Grid
from reducecheck.oracle.diff import diff, verdict_of

pytestmark = pytest.mark.slow


def departs_from_onnx(kernel):
    """ONNX Runtime's automatic padding departs from ONNX's own shape inference in two ways.

    It ignores dilation, and it pads by a negative amount where the windows leave input over. That
    shifts the windows if two elements are left, and its MaxPool refuses even one. Also, without
    VNNI it saturates pairs of products of unsigned and signed bytes, as its manual says.
    """
    a = kernel.step
    if kernel.frontend == "onnx" and a.dtype == "i8" and a.unsigned == "first":
        return True
    if kernel.frontend != "onnx" or not getattr(a, "pad", "").startswith("same"):
        return False
    left_over = max(slide.room % slide.stride for slide in a.slides)
    return max(a.dilation) > 1 or left_over > (0 if kernel.op == "maxpool" else 1)


def patterns_for(kernel):
    """ONNX Runtime departs from ONNX's definitions on two kinds of input.

    It turns the NaNs of an f64 LogSoftmax into -inf. And its ReduceLogSumExp does not shift a row
    that begins with -inf, and so underflows in f32 where the definition, which is in f64, does not.
    """
    odd = kernel.id.startswith("onnx.log_softmax.") and kernel.step.dtype == "f64"
    left_out = ("infinite", "masked", "nan") if odd else ()
    left_out += ("masked",) * kernel.id.startswith("onnx.logsumexp.")
    return [name for name in kernel.patterns() if name not in left_out]


def verdict_on(kernel):
    program = kernel.program()
    run, expect = FRAMEWORKS[kernel.frontend](program), Oracle(program).expect
    diffs = []
    for feed in kernel.feeds(patterns=patterns_for(kernel)):
        calls = [run([stack[i, ...] for stack in feed.arguments]) for i in range(feed.calls)]
        expected = expect(feed)
        stacks = zip(zip(*calls, strict=True), expected.types, strict=True)
        outputs = [np.stack(own).view(type_.dtype.numpy) for own, type_ in stacks]
        diffs.append(diff(feed, expected.types, expected.accepted(), outputs))
    return verdict_of(diffs)


def grid_of(frontend, op):
    only = Grid(frontend=(frontend,), op=(op,), dynamic=(False,))
    return [k for k in plan(Selection("operators", only)).kernels if not departs_from_onnx(k)]


@pytest.mark.parametrize(("frontend", "op"), [(f, op) for f in FRAMEWORKS for op in forms_of(f)])
def test_the_framework_gives_what_the_reference_accepts(frontend, op):
    verdicts = {}
    for kernel in grid_of(frontend, op):
        try:
            verdicts[kernel.id] = verdict_on(kernel)
        except NotImplementedThere:
            continue
    assert verdicts
    assert {name: v for name, v in verdicts.items() if v.status is not Status.PASS} == {}


@pytest.mark.parametrize("frontend", FRAMEWORKS)
def test_the_framework_agrees_on_producers_and_consumers(frontend):
    only = Grid(frontend=(frontend,), dynamic=(False,), profile=("default",))
    verdicts = {}
    for kernel in plan(Selection("crossed", only)).kernels:
        with contextlib.suppress(NotImplementedThere):
            verdicts[kernel.id] = verdict_on(kernel)
    # A producer may leave an op nothing to judge, such as the variance of a fill.
    assert sum(own.status is Status.PASS for own in verdicts.values()) > 0.9 * len(verdicts) > 50
    assert {name: own for name, own in verdicts.items() if own.status.failed} == {}
