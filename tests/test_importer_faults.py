"""`check` finds an importer's fault in the middle of a model, with no answer to compare."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import reducecheck
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Settings, job_for
from reducecheck.generate.ids import parse_id
from reducecheck.generate.parameters import possible
from reducecheck.toolchain.find import resolve
from reducecheck.triage.name.catalogue import catalogue

QUICK = "onnx-logsumexp-overflow"
WRONG_IMPORTS = [
    pytest.param(name, marks=[pytest.mark.slow] * (name != QUICK))
    for name, fault in catalogue().items()
    if fault.witness[0].startswith(("onnx.", "torch.", "stablehlo.", "tosa."))
    and fault.sign[0].status == "mismatch"
]


def failing_in_the_middle(kernel, toolchain):
    """Put a step on as many sides of the op as keep its fault. Gives that kernel and its inputs."""
    producers = [kernel.producer] if kernel.producers else ["negate", "transpose", "none"]
    consumers = [kernel.consumer] if kernel.consumer != "none" else ["concat", "cast"]
    for producer, consumer in itertools.product(producers, [*consumers, "none"]):
        own = possible(replace(kernel, producer=producer, consumer=consumer))
        if own is None:
            continue
        # Calls are made singly, because one that writes out of bounds can spoil its neighbours.
        job = job_for(own, Settings()).call_by_call()
        outcome = Engine(toolchain, 60).run(job, until=lambda found: bool(found.symptoms))
        for seen in outcome.witnesses.values():
            return own, [stack[0, ...] for stack in seen.feed.arguments]
    raise AssertionError("the witness does not fail")


@pytest.mark.thorough
@pytest.mark.parametrize("name", WRONG_IMPORTS)
def test_a_catalogued_wrong_import_is_found_between_other_ops(name):
    fault = catalogue()[name]
    release = fault.releases("IREE", fault.bad)[-1]
    kernel, inputs = failing_in_the_middle(parse_id(fault.witness[0]), resolve(release))
    report = reducecheck.check(kernel.program().mlir, inputs, iree=release, shrink=False)
    assert [finding.status for finding in report.findings] in (["mismatch"], ["crash"]), (
        report.notes
    )
    assert "the model's own" not in " ".join(report.notes)


@pytest.mark.thorough
def test_the_import_of_a_sum_that_may_overflow_is_judged_on_a_probe():
    mlir = parse_id("onnx.matmul.matmul.f16.2x1536x3.layout-mk_kn_mn").program().mlir
    x, w = (np.random.default_rng(0).normal(0, 9, n).astype("f2") for n in [(2, 1536), (1536, 3)])
    report = reducecheck.check(mlir, [x, w], strict=True)
    assert report.ok and "1 reduction and 0 other ops right" in " ".join(report.notes)


@pytest.mark.thorough
def test_a_zero_point_that_the_importer_casts_as_signed_does_not_stop_the_check():
    """Above 127 it is poison in the imported IR, and the compiled code still gets it right."""
    mlir = parse_id("onnx.minmax.dynamicquantizelinear.f32.5x37.ax0_1").program().mlir
    x = np.random.default_rng(0).normal(-1, 1, (5, 37)).astype(np.float32)
    report = reducecheck.check(mlir, [x])
    assert report.ok and "1 reduction and 0 other ops right" in " ".join(report.notes)
    assert {own.standing for own in report.dispatches} == {"right"}
