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
from reducecheck.triage import replay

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
