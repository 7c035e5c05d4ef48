"""report.html, in a real browser."""

import os
import shutil
from dataclasses import replace
from urllib.parse import unquote

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from reducecheck.core.dispatch import Dispatch, Standing
from reducecheck.core.report import Finding, Report, Result, Run, ToolchainInfo
from reducecheck.core.verdict import Status, Symptom, Verdict
from reducecheck.engine.batch import run_alone
from reducecheck.engine.job import Settings
from reducecheck.generate.kernel import Kernel
from reducecheck.report.html import to_html
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.machine import HOST_ARCH
from reducecheck.triage.blame.difference import difference
from reducecheck.triage.group.findings import findings_of
from reducecheck.triage.investigate import investigate

KERNEL = Kernel("max", "maximumf", "f32", (5, 37), (1,))
PASSED = Verdict(Status.PASS, 1)
WRONG = Verdict(Status.MISMATCH, 1, 1, (Symptom("wrong-value", 1, ("negative",)),), "run")


@pytest.fixture(scope="module")
def browser():
    binary = shutil.which("chromium") or shutil.which("google-chrome")
    driver = shutil.which("chromedriver")
    if not binary or not driver:
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    for flag in ["--headless", "--disable-background-networking", "--window-size=1360,1000"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report alone in a folder, and gives a way to find its elements."""

    def run(report):
        (tmp_path / "report.html").write_text(to_html(report), encoding="utf-8")
        browser.get((tmp_path / "report.html").as_uri())
        return lambda selector: browser.find_elements(By.CSS_SELECTOR, selector)

    return run


def heat(browser, table):
    """The state of each cell, by the row's and the column's heading."""
    head, *rows = browser.execute_script(
        "return [...document.getElementById(arguments[0]).rows].map("
        "row => [...row.cells].map(cell => cell.classList[0] || cell.textContent))",
        table,
    )
    return {row[0]: dict(zip(head[1:], row[1:], strict=True)) for row in rows}


def result_of(kernel, verdict, failed_extents=(), known=""):
    tried = (kernel.extent,), tuple(kernel.patterns())
    return Result(kernel.id, verdict, kernel.parameters, *tried, failed_extents, known=known)


def report_of(results, *findings, fixed=()):
    return Report(ToolchainInfo("3.12.0"), Run(), tuple(results), findings, fixed)


@pytest.mark.thorough
@pytest.mark.skipif(HOST_ARCH != "x86_64", reason="the fault was seen on x86-64")
def test_a_real_ragged_tail_fault_is_a_stripe_below_its_finding(show, browser, tmp_path):
    toolchain, swept = resolve("3.12.0"), replace(KERNEL, dynamic=True, many_extents=True)
    kernels = [replace(swept, variant=v, target="x86-64-v3") for v in ("maximumf", "maxnumf")]
    results = [run_alone(toolchain, kernel, Settings()) for kernel in kernels]
    [finding] = findings_of(results)
    finding = investigate(tmp_path / "a bundle", toolchain, finding, results[0], Settings(), False)
    find = show(report_of(results, replace(finding, bundle="a bundle")))
    extents, patterns = heat(browser, "by-extent"), heat(browser, "by-pattern")
    for n in range(1, 71):
        assert extents["max maximumf"][str(n)] == ("wrong" if n % 8 else "pass")
    assert set(extents["max maxnumf"].values()) == {"pass"}
    assert [patterns["max maximumf"][name] for name in ("negative", "positive")] == [
        "wrong",
        "pass",
    ]
    colours = {
        find(f"#by-extent td.{state}")[0].value_of_css_property("background-color")
        for state in ("wrong", "pass")
    }
    assert len(colours) == 2

    assert find(".finding")[0].location["y"] < find("#heat-map")[0].location["y"]
    assert "arith.maximumf" in find(".mlir")[0].text
    assert [th.text for th in find(".values th")] == ["input", "expected", "actual"]
    assert "-0.0" in [mark.text for mark in find(".values mark")]
    assert not find(".kernels pre")[0].is_displayed()
    find(".kernels summary")[0].click()
    assert kernels[0].id in find(".kernels pre")[0].text
    for link in find("a"):
        assert (tmp_path / unquote(link.get_dom_attribute("href"))).is_file()
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_text_from_users_and_compilers_stays_text(show, browser):
    raw = '</pre></title>"><b id=planted>tensor<4xf32> &amp; {{ 1 }}</b>'
    finding = Finding(
        raw, Status.COMPILE_ERROR, raw, (raw,), evidence=(raw,), minimal=raw, bundle=f"other:{raw}",
        stderr=f"\x1b[31m{raw}\udc80", mlir=raw, values=((raw, raw),),
    )  # fmt: skip
    verdict = replace(WRONG, symptoms=(Symptom(raw, 1, (raw,)),))
    report = report_of([result_of(KERNEL, verdict)], finding, fixed=(raw,))
    find = show(replace(report, toolchain=ToolchainInfo(raw), run=Run(raw)))
    assert not find("#planted, script")
    assert find(".mlir")[0].text == find("#fixed li")[0].text == raw
    assert find(".stderr")[0].text == f"{raw}\ufffd"
    assert raw in browser.title
    assert {link.get_attribute("href").partition(":")[0] for link in find("a")} == {"file"}


def test_known_fixed_and_unsupported_are_told_apart_from_new(show, browser):
    skipped = Verdict(Status.UNSUPPORTED, symptoms=(Symptom("no such op"),), stage="compile")
    broken = Verdict(Status.CRASH, symptoms=(Symptom("SIGSEGV"),), stage="compile")
    results = [
        result_of(KERNEL, WRONG, (37,), known="reported upstream"),
        result_of(replace(KERNEL, variant="maximumnumf"), skipped),
        result_of(replace(KERNEL, variant="maxnumf"), broken),
    ]
    known = Finding("old", Status.MISMATCH, "wrong-value", (KERNEL.id,), True, "reported upstream")
    find = show(report_of(results, known, fixed=("the linker",)))
    assert not find("#findings")
    assert "reported upstream" in find("#known")[0].text
    assert "the linker" in find("#fixed")[0].text
    assert "1 not compiled: no such op" in find("#unsupported")[0].text
    assert {row: cells["37"] for row, cells in heat(browser, "by-extent").items()} == {
        "max maximumf": "known", "max maximumnumf": "unsupported", "max maxnumf": "broken",
    }  # fmt: skip


def test_ten_thousand_kernels_make_a_small_page_that_hides_no_failure(show, browser):
    kernels = [replace(KERNEL, shape=(2, n)) for n in range(1, 10_001)]
    results = [result_of(k, WRONG, (k.extent,)) for k in kernels[:4097]]
    results += [result_of(k, PASSED) for k in kernels[4097:]]
    failing = tuple(kernel.id for kernel in kernels[:4097])
    find = show(report_of(results, Finding("many", Status.MISMATCH, "wrong-value", failing)))
    assert browser.execute_script("return document.querySelectorAll('*').length") < 1000
    cells = heat(browser, "by-extent")["max maximumf"]
    assert (cells["\u22648192"], cells["\u226416384"]) == ("wrong", "pass")
    assert len(find(".kernels pre")[0].get_attribute("textContent").splitlines()) == 4097


def test_the_page_shows_the_guilty_pass_as_a_diff_and_says_who_shares_it(show):
    before, after = "%0 = a\n%1 = vector.reduction <b>", "%0 = a\n%1 = llvm.select <script>"
    finding = Finding(
        "max is wrong", Status.MISMATCH, "wrong-value", (), passes=("to-llvm",),
        blame=("guilty pass: to-llvm",), diff=difference(before, after), bundle="findings/01",
    )  # fmt: skip
    find = show(Report(ToolchainInfo("3.12.0"), Run(), (), (finding, finding)))
    assert find(".shared")[0].text == "Findings 1 and 2 come from the same pass, to-llvm."
    find(".change summary")[0].click()
    removed, added = find(".diff del")[0], find(".diff ins")[0]
    assert (removed.text, added.text) == (
        "-%1 = vector.reduction <b>",
        "+%1 = llvm.select <script>",
    )
    assert removed.location["y"] < added.location["y"]
    colours = {line.value_of_css_property("background-color") for line in find(".diff > *")}
    assert len(colours) == 3 and not find("script")
    assert find(".change a")[0].get_attribute("href").endswith("/findings/01/before.mlir")


def test_a_models_dispatches_are_listed_in_order_with_the_first_wrong_one_open(show):
    hostile = "<img src=x> at m.mlir:3:1"
    dispatches = (
        Dispatch("d0", "@f", Standing.RIGHT, runs=1, elements=1200, constrained=1200),
        Dispatch("d1", "@f", Standing.NOT_JUDGED, "its result could not be observed"),
        Dispatch("d2", "@f", Standing.WRONG, "it invents a NaN", (hostile,), inputs=("9xf32",)),
        Dispatch("d2", "@f", Standing.WRONG, "it is stuck at 0"),
    )
    results = (Result("@f", WRONG),)
    find = show(Report(ToolchainInfo("3.12.0"), Run(), results, dispatches=dispatches))
    rows = find(".dispatches li")
    assert [row.text.split("\n")[0].partition(" d")[0] for row in rows] == [
        "right", "not judged", "wrong", "wrong",
    ]  # fmt: skip
    assert [bool(own.get_attribute("open")) for own in find(".dispatches details")] == [0, 0, 1, 0]
    assert all(words in rows[2].text for words in ("it invents a NaN", hostile, "9xf32"))
    assert not find("img")
    colours = {own.value_of_css_property("color") for own in find(".dispatches b")}
    assert len(colours) == 3
    assert "1,200 of 1,200 elements" not in rows[0].text
    find(".dispatches summary")[0].click()
    assert "1,200 of 1,200 elements" in rows[0].text
