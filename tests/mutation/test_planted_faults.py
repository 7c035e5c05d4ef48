"""Subtle faults, each planted in one kernel, are mismatches with the right symptom."""

from functools import partial

import pytest

import reducecheck
from mutation import faults
from mutation.plant import Fault, Site
from mutation.subjects import TARGET
from reducecheck.engine.batch import run_alone
from reducecheck.engine.job import Settings
from reducecheck.generate.ids import parse_id
from reducecheck.toolchain.find import resolve

MAX, EXP = Site("maximumf"), Site(".*exp.*")
# For each kernel, its faults and their symptoms.
PLANTED = {
    ("max", "f32", "5x37"): {
        Fault("nan-dropped", MAX, partial(faults.swap_combiner, to="maxnumf")): "nan-dropped",
        Fault("sign-of-zero-lost", MAX, faults.lose_sign_of_zero): "zero-sign",
        Fault("one-bit-off", MAX, faults.clear_last_bit): "off-by-ulps",
    },
    ("max", "f32", "32x1178"): {
        Fault("one-element-skipped", MAX, partial(faults.drop, at=faults.At(611))): "wrong-value",
    },
    ("max", "f64", "5x37"): {
        Fault("computed-in-f32", MAX, partial(faults.narrow_terms, to="f32")): "wrong-value",
    },
    ("softmax", "f32", "5x37"): {
        Fault(
            "small-exp-wrong-by-a-thousandth",
            EXP,
            partial(faults.bend, function="exp", factor=1.001, where=("olt", -40)),
        ): "wrong-value",
    },
    ("softmax", "f16", "5x37"): {
        Fault(
            "one-exp-wrong",
            EXP,
            partial(faults.bend, function="exp", factor=1.05, where=("oeq", -1.3330078125)),
        ): "off-by-ulps",
    },
}


@pytest.mark.parametrize(
    ("kernel", "fault"),
    [pytest.param(kernel, own, id=own.name) for kernel in PLANTED for own in PLANTED[kernel]],
)
def test_a_planted_fault_is_a_mismatch(mutator, kernel, fault):
    op, dtype, shape = kernel
    with mutator.planting(list(PLANTED[kernel]), fault) as iree:
        source = parse_id(f"{op}.maximumf.{dtype}.{shape}.ax1").on_target(TARGET)
        result = run_alone(resolve(str(iree)), source, Settings())
    assert result.status == "mismatch"
    assert PLANTED[kernel][fault] in [symptom.name for symptom in result.verdict.symptoms]


@pytest.mark.thorough
def test_different_faults_are_different_findings(mutator):
    fault = Fault("nans-dropped", Site("maximumf|minimumf"), faults.drop_nans)
    with mutator.planting([fault], fault) as iree:
        report = reducecheck.sweep(
            op=["max", "min"], dtype="f32", shape="4x8", static=True, init="identity",
            target=TARGET, iree=iree, jobs=1, shrink=False,
        )  # fmt: skip
    assert report.exit_code() == 1
    assert [[id_.partition(".cpu-")[0] for id_ in own.kernels] for own in report.findings] == [
        ["max.maximumf.f32.4x8.ax1"],
        ["min.minimumf.f32.4x8.ax1"],
    ]
