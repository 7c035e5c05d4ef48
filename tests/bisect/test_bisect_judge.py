from dataclasses import replace

import pytest

from reducecheck.bisect.answer import (
    Answer,
    BisectStep,
    Conclusion,
    Direction,
    Section,
    to_markdown,
)
from reducecheck.bisect.judge import Experiment, Mark, Sought
from reducecheck.core.verdict import Status, Symptom, Verdict
from reducecheck.triage.bundle import replay

PASS = Verdict(Status.PASS, 1)
NAN = Verdict(Status.MISMATCH, symptoms=(Symptom("nan-invented"),))
ZERO = Verdict(Status.MISMATCH, symptoms=(Symptom("stuck-at-zero"),))
CRASH = Verdict(Status.CRASH, symptoms=(Symptom("the compiler dies"),))
UNSUPPORTED = Verdict(Status.UNSUPPORTED, symptoms=(Symptom("no such op"),))


def flaky(*verdicts, recorded=None):
    """No real compiler fails on cue."""
    turns = iter(verdicts)
    return replay.Test("flaky", "", "", recorded, lambda *_: next(turns))


def test_only_the_pinned_symptom_is_bad():
    sought = Sought().pinned([PASS, UNSUPPORTED, NAN, CRASH])
    assert sought.mark([NAN]) is Mark.BAD
    assert sought.mark([PASS]) is Mark.GOOD
    for verdicts in ([ZERO], [CRASH], [UNSUPPORTED], [PASS, CRASH], []):
        assert sought.mark(verdicts) is Mark.UNTESTABLE


def test_a_bundle_carries_its_symptom_unless_another_is_named():
    assert Experiment(flaky(recorded=NAN)).sought == Sought(Status.MISMATCH, "nan-invented")
    assert Experiment(flaky(recorded=NAN), Status.CRASH).sought == Sought(Status.CRASH)


def test_only_the_assertion_of_an_end_stands_in_for_a_crash_or_a_wrong_result():
    abort, other = (Verdict(Status.CRASH, symptoms=(Symptom(s),), assertion=True) for s in "ab")
    for recorded in (NAN, CRASH):
        sought = Experiment(flaky(recorded=recorded)).sought
        widened = sought.with_stand_in([PASS, abort])
        marks = [widened.mark([verdict]) for verdict in (abort, recorded, other, ZERO)]
        assert marks == [Mark.BAD, Mark.BAD, Mark.UNTESTABLE, Mark.UNTESTABLE]
        assert sought.with_stand_in([abort, recorded]) == sought.with_stand_in([ZERO]) == sought
    from_source_build = Experiment(flaky(recorded=abort)).sought
    assert from_source_build.with_stand_in([NAN]).mark([NAN]) is Mark.BAD
    assert from_source_build.with_stand_in([other]).mark([other]) is Mark.UNTESTABLE


@pytest.mark.parametrize(
    "mlir",
    [
        f'%w = arith.constant dense<"0x{"C0DE" * 100}"> : tensor<50xf32>',
        f"%w = arith.constant dense<[{'1.5, ' * 100}1.5]> : tensor<101xf32>",
        f'{{-# dialect_resources: {{ builtin: {{ w: "0x{"C0DE" * 100}" }} }} #-}}',
        "%b = arith.negf %a : f32\n" * 5000,
    ],
    ids=["hex", "list", "resource", "long"],
)
def test_the_report_holds_neither_weights_nor_a_huge_test(mlir):
    small = Answer(Conclusion.FOUND, Direction.FIXED, "Found", test="bundle", mlir="func.func @f")
    assert "func.func @f" in to_markdown(small)
    report = to_markdown(replace(small, mlir=mlir, evidence=f"error: at {mlir}"))
    assert "Attach `bundle`" in report and "error: at" in report
    assert len(report) < 7000 and "C0DE" not in report and "1.5, 1.5" not in report


def test_repeats_stop_at_the_first_showing():
    sought = Sought().pinned([NAN])
    assert Experiment(flaky(PASS, PASS, NAN, PASS), repeat=9).run(None, sought) == (PASS, PASS, NAN)
    assert Experiment(flaky(PASS, PASS, NAN), repeat=2).run(None, sought) == (PASS, PASS)


def test_a_commit_subject_stays_text_in_the_report():
    subject = "<img src=x> | ``` [a](b)"
    report = to_markdown(
        Answer(
            Conclusion.FOUND,
            Direction.FIXED,
            "Found",
            sections=(Section("Commit", (subject,)),),
            steps=(BisectStep("abc", subject, Mark.GOOD, "pass", 1, None),),
        )
    )
    assert f"````text\n{subject}\n````" in report
    row = report.splitlines()[-1]
    assert "<img" not in row
    assert row.replace("\\|", "").count("|") == 5
