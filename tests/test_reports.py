"""Known failures, diffs and the text of reports, on results made by hand."""

import signal
from dataclasses import replace

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from reducecheck.core.report import Report, Result, Run, ToolchainInfo
from reducecheck.core.verdict import Stage, Status, Symptom, Verdict
from reducecheck.engine.stored import load_report
from reducecheck.errors import BadInput
from reducecheck.generate.ids import parse_id
from reducecheck.report.junit import to_junit
from reducecheck.report.markdown import to_markdown
from reducecheck.report.store import to_json
from reducecheck.runs.sweep import concluded
from reducecheck.toolchain.iree.diagnostics import DIAGNOSTICS
from reducecheck.toolchain.process import Finished
from reducecheck.triage.changes import Change, Pair
from reducecheck.triage.name.known import draft, load_known

PASS = Verdict(Status.PASS, 9)
SKIP = Verdict(Status.UNSUPPORTED, symptoms=(Symptom("no flag"),), stage=Stage.COMPILE)
LINK = Verdict(
    Status.COMPILE_ERROR, symptoms=(Symptom("undefined symbol: fmaxf"),), stage=Stage.COMPILE
)
NAN = Verdict(Status.MISMATCH, 9, 1, (Symptom("nan-dropped"),), Stage.RUN)
NAN_AND_SIGN = Verdict(
    Status.MISMATCH, 9, 2, (Symptom("nan-dropped"), Symptom("zero-sign")), Stage.RUN
)
ENTRY = (
    '[[known]]\nkernels = "max.*"\nstatus = "mismatch"\nsymptoms = "nan-dropped"\nreason = "why"\n'
)


def report_of(*verdicts, release="3.12.0", known=(), run=None):
    kernels = [parse_id(f"max.maximumf.f32.{n + 1}.ax0") for n in range(len(verdicts))]
    results = [
        Result(k.id, v, k.parameters, k.shape) for k, v in zip(kernels, verdicts, strict=True)
    ]
    toolchain = ToolchainInfo(release or "source build", release=release)
    return concluded(Report(toolchain, run or Run(), tuple(results)), tuple(known))


@pytest.fixture
def known(tmp_path):
    def load(text):
        (tmp_path / "known.toml").write_text(text)
        return load_known(tmp_path / "known.toml")

    return load


def test_an_entry_hides_no_other_status_or_symptom(known):
    codes = [report_of(PASS, v, known=known(ENTRY)).exit_code() for v in (NAN, NAN_AND_SIGN, LINK)]
    assert codes == [0, 1, 1]


@pytest.mark.parametrize(
    ("bounds", "holds"),
    [
        ('since = "20240828.999"', ["20240828.999", "2.9.0", "3.13.0", None]),
        ('fixed_in = "3.13.0"', ["20240724.964", "20240828.999", "2.9.0"]),
    ],
)
def test_a_range_of_releases_counts_a_source_build_as_the_newest(known, bounds, holds):
    releases = ["20240724.964", "20240828.999", "2.9.0", "3.13.0", None]
    assert [
        r for r in releases if not report_of(NAN, release=r, known=known(ENTRY + bounds)).new
    ] == holds


def test_an_entry_that_no_longer_fails_is_news(known):
    entries = known(ENTRY)
    cured = report_of(PASS, known=entries)
    assert (cured.fixed, cured.exit_code(), cured.exit_code(strict_known=True)) == (("why",), 0, 1)
    assert not report_of(PASS, NAN, known=entries).fixed
    assert not report_of(SKIP, known=entries).fixed
    assert not report_of(PASS, known=entries, run=Run(shard=(1, 2))).fixed
    assert not report_of(PASS, known=known(ENTRY + 'witness = "max.maximumf.f32.99.ax0"')).fixed


def test_an_entry_hides_no_other_pattern(known):
    def on(*patterns):
        return replace(NAN, symptoms=(Symptom("nan-dropped", 1, patterns),))

    entries = known(ENTRY + 'patterns = ["nan", "far"]')
    codes = [report_of(v, known=entries).exit_code() for v in (on("nan"), on("nan", "normal"))]
    assert codes == [0, 1]
    assert known(draft(report_of(on("nan", "far"))))[0].patterns == ("far", "nan")


def test_an_assertion_stands_for_a_known_fault_only_if_it_stops_no_other_kernel(known):
    stderr = "iree-compile: a.cpp:7: f(): Assertion `rhs != 0' failed."
    aborted = DIAGNOSTICS.fault_of(Finished(-signal.SIGABRT, "", stderr), Stage.COMPILE).verdict()
    entries = known(ENTRY.replace("max.*", "*.1.ax0"))
    assert report_of(aborted, PASS, release=None, known=entries).ok
    assert len(report_of(aborted, aborted, release=None, known=entries).new[0].kernels) == 2


def test_a_draft_covers_exactly_what_failed(known):
    entries = known(draft(report_of(PASS, LINK, NAN_AND_SIGN)))
    assert report_of(PASS, LINK, NAN_AND_SIGN, known=entries).exit_code() == 0
    assert report_of(LINK, LINK, NAN_AND_SIGN, known=entries).exit_code() == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (ENTRY.replace("reason", "raeson"), "raeson"),
        (ENTRY.replace("mismatch", "pass"), "unknown status"),
        (ENTRY.replace('"why"', '""'), "reason is missing"),
        (ENTRY + "since = 3.12", "since"),
        (ENTRY + 'since = "3.13.0"\nfixed_in = "20240828.999"', "not before"),
    ],
)
def test_a_bad_entry_is_refused(known, text, said):
    with pytest.raises(BadInput, match=said):
        known(text)


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (PASS, LINK, Change.NEWLY_BROKEN),
        (LINK, NAN, Change.NEWLY_BROKEN),
        (NAN, PASS, Change.FIXED),
        (NAN, LINK, Change.CHANGED),
        (NAN, NAN_AND_SIGN, Change.CHANGED),
        (NAN, NAN, Change.STILL_FAILING),
        (PASS, SKIP, Change.LOST),
        (NAN, replace(NAN, failed_checks=9), Change.WORSE),
        (SKIP, NAN, Change.NOT_COMPARABLE),
        (NAN, None, Change.NOT_COMPARABLE),
    ],
)
def test_changes(old, new, change):
    assert Pair("id", old, new).change is change


def test_a_report_reads_back_whole(tmp_path, known):
    report = report_of(PASS, LINK, NAN, SKIP, known=known(ENTRY))
    (tmp_path / "report.json").write_text(to_json(report))
    assert load_report(tmp_path) == report
    for damage in ('{"format": 2}', '{"format": 1}', "[", "[]"):
        (tmp_path / "report.json").write_text(damage)
        with pytest.raises(BadInput, match=r"report\.json"):
            load_report(tmp_path)


def test_a_compilers_words_stay_text():
    words = "<img src=x> [a](b) ``` *c* ]]> \x1b[31m\x00 @someone"
    report = report_of(
        Verdict(Status.COMPILE_ERROR, symptoms=(Symptom(words),), stage=Stage.COMPILE, stderr=words)
    )
    page = MarkdownIt().render(to_markdown(report))
    assert "&lt;img src=x&gt; [a](b) ``` *c*" in page and "@someone" not in page
    [[case]] = JUnitXml.fromstring(to_junit(report).encode())
    assert "<img src=x> [a](b) ``` *c* ]]>" in case.result[0].text


def test_the_job_summary_fits_githubs_limit():
    failures = [
        Verdict(Status.COMPILE_ERROR, symptoms=(Symptom(f"{n} {'<' * 9000}"),), stage=Stage.COMPILE)
        for n in range(300)
    ]
    assert 500_000 < len(to_markdown(report_of(*failures)).encode()) < 2**20
