"""Failures are grouped by their cause, and a title describes the bulk of what is wrong."""

import numpy as np

from reducecheck.core.dtypes import Tensor, dtype_of
from reducecheck.core.feed import Feed
from reducecheck.core.report import Result
from reducecheck.core.verdict import Stage, Status, Symptom, Verdict
from reducecheck.generate.ids import parse_id
from reducecheck.oracle.diff import diff, verdict_of
from reducecheck.oracle.tolerance import Reference
from reducecheck.triage.group.findings import findings_of


def result(name, *symptoms, **more):
    """Each symptom is its name, then the patterns on which it showed."""
    kernel, shown = parse_id(name), [symptom.split() for symptom in symptoms]
    verdict = Verdict(Status.PASS, 9)
    if shown:
        own = tuple(Symptom(name, 1, tuple(patterns)) for name, *patterns in shown)
        verdict = Verdict(Status.MISMATCH, 9, 1, own, Stage.RUN)
    return Result(name, verdict, kernel.parameters, tuple(kernel.extents()), **more)


def test_a_kernel_with_every_symptom_does_not_join_other_faults():
    # The symptoms are those of IREE 3.10.0, where these kernels read the wrong elements.
    everything = (
        "nan-dropped nan nan-needle", "stuck-at-largest far", "stuck-at-zero zeros",
        "wrong-value normal far",
    )  # fmt: skip
    misread = [
        result(f"{op}.f32.3x3x4.ax2.pre-slice2+reverse2", *everything)
        for op in ("min.minimumf", "sum.addf")
    ]
    mask = "softmax.linalg.f32.24x24.ax1.pre-matmul+mask"
    misplaced_mask = [result(f"{mask}.with-data-tiling", "stuck-at-zero far", "wrong-value normal")]
    ragged_tail = [result("min.minimumf.f32.5x37.ax1", "stuck-at-largest infinite")]
    passing = [
        result(name) for name in ("min.minimumf.f32.3x3x4.ax2", "sum.addf.f32.3x3x4.ax2", mask)
    ]
    findings = findings_of([*misread, *misplaced_mask, *ragged_tail, *passing])
    assert sorted(finding.kernels for finding in findings) == sorted(
        tuple(r.id for r in fault) for fault in (misread, misplaced_mask, ragged_tail)
    )


def test_a_failure_that_needs_a_batch_is_a_finding_of_its_own():
    names = [f"max.maximumf.f32.{n}.ax0" for n in (4, 5)]
    results = [
        result(names[0], "wrong-value normal"),
        result(names[1], "wrong-value normal", batch=tuple(names)),
    ]
    titles = {finding.kernels: finding.title for finding in findings_of(results)}
    assert [titles[(name,)].endswith("in a batch") for name in names] == [False, True]


def test_the_main_symptom_is_that_of_most_wrong_elements():
    expected = np.arange(1, 513, dtype=np.float32)

    def symptoms(zeros):
        actual = expected + 7
        actual[:zeros] = 0
        accepted = Reference.of("", [expected], None, None).accepted()
        types = [Tensor(expected.shape, dtype_of(expected))]
        found = diff(Feed.single([expected], "input"), types, accepted, [actual[None]])
        return [symptom.name for symptom in verdict_of([found]).symptoms]

    assert symptoms(5) == ["wrong-value", "stuck-at-zero"]
    assert symptoms(500) == ["stuck-at-zero", "wrong-value"]
