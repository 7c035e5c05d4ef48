"""The catalogue names real faults by their cause, and names nothing else."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

import reducecheck
from reducecheck.engine.batch import run_alone
from reducecheck.engine.job import Settings
from reducecheck.generate.ids import parse_id
from reducecheck.resources import MLIR_CASES
from reducecheck.toolchain.find import resolve
from reducecheck.triage.diagnose import Diagnosis
from reducecheck.triage.group.failing_ops import parts_of
from reducecheck.triage.name.catalogue import catalogue
from reducecheck.triage.name.pages import page

CASES = Path(__file__).parent / "cases"
FAULTS = MLIR_CASES / "faults"
SETTINGS = Settings(timeout=30)
MAXIMUM = {
    "op": "max", "variant": "maximumf", "dtype": "f32", "shape": "5x37", "static": True,
    "target": "x86-64-v3", "jobs": 1,
}  # fmt: skip


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("case", "fault"),
    [("maxpool-computed-init", "pool-adds-init"), ("f16-softmax-static", "f16-fmaxf-link")],
)
def test_a_users_program_gets_the_name_of_its_fault(case, fault, tmp_path):
    check = partial(reducecheck.check, CASES / case / "case.mlir", target="x86-64-v3", shrink=False)
    report = check(out=tmp_path)
    [finding] = report.findings
    assert finding.fault == fault and not report.ok
    for file in ("report.html", "summary.md", f"{finding.bundle}/issue.md"):
        assert fault in (tmp_path / file).read_text().replace("\\", "")
    known = check(known="builtin")
    assert known.findings and not known.new
    assert known.ok == (fault == "pool-adds-init")  # what does not link has not been checked


@pytest.mark.thorough
def test_a_file_may_name_a_fault_and_a_planted_one_beside_it_is_new(wrapped, tmp_path):
    (tmp_path / "known.toml").write_text('[[known]]\nfault = "masked-max-zero"\n')
    options = {**MAXIMUM, "shrink": False, "known": [tmp_path / "known.toml"]}
    report = reducecheck.sweep("smoke", iree="3.12.0", **options)
    assert report.ok and "fixed in IREE 3.13.0" in " ".join(report.findings[0].facts)
    # In a row of 37, the known fault hides this one completely.
    worse = wrapped("sed -i 's/0xFF800000/-1.0e30/' \"$source\"", release="3.12.0")
    report = reducecheck.sweep("smoke", iree=worse, **{**options, "shape": ["5x32", "5x37"]})
    found = [(own.symptom, own.fault, own.known) for own in report.findings]
    assert found == [("wrong-value", None, False), ("stuck-at-minus-zero", "masked-max-zero", True)]


@pytest.mark.thorough
def test_a_wrapper_that_fails_where_its_release_does_not_gets_no_name(wrapped):
    """A row of 36 needs a mask only with the wider vectors that the wrapper asks for."""
    wider = wrapped('set -- $(echo "$@" | sed s/cpu=generic/cpu=x86-64-v3/)', release="3.12.0")
    options = {**MAXIMUM, "shape": "5x36", "target": "generic", "shrink": False, "known": "builtin"}
    [finding] = reducecheck.sweep("smoke", iree=wider, **options).new
    assert (finding.symptom, finding.fault) == ("stuck-at-minus-zero", None)


def test_a_fixed_fault_is_a_regression_on_later_releases_and_source_builds():
    fault = catalogue()["masked-max-zero"]
    live = [fault.is_live_in("IREE", own) for own in ("3.5.0", "3.13.0", "3.14.0", None)]
    assert live == [True, False, False, False]


def test_the_command_lists_and_shows_entries(cli):
    assert len(cli("faults").stdout.splitlines()) == len(catalogue())
    assert "https://" in cli("faults", "masked-max-zero").stdout
    assert cli("faults", "no-such-fault").returncode == 2


def test_the_page_is_the_catalogue_and_every_entry_is_whole():
    assert (Path(__file__).parents[1] / "docs/faults.md").read_text() == page()
    for fault in catalogue().values():
        assert fault.bad and fault.sign
        assert all((FAULTS / own).exists() or parse_id(own) for own in fault.witness)
        assert bool(fault.workaround) == bool(fault.cure)


def toolchain(product, release):
    return resolve(release) if product == "IREE" else resolve(None, mlir=release)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "product"),
    [(n, p) for n, f in catalogue().items() for p in ("IREE", "MLIR") if f.releases(p, f.bad)],
)
def test_the_witness_shows_its_fault_and_the_fix_and_the_workaround_cure_it(name, product):
    fault = catalogue()[name]
    if (file := FAULTS / fault.witness[0]).exists():
        report = reducecheck.check(file, iree=fault.releases(product, fault.bad)[-1], shrink=False)
        assert [finding.fault for finding in report.findings] == [name]
        return
    witness, bad = (
        parse_id(fault.witness_for(product)),
        toolchain(product, fault.releases(product, fault.bad)[-1]),
    )
    result = run_alone(bad, witness, SETTINGS)
    assert result.status.failed
    (result,) = Diagnosis(bad, SETTINGS, blames_all=False)(result)
    assert name in (result.fault, *(part.fault for part in parts_of(result))), result.verdict
    if fixed := fault.fixed_in(product):
        assert run_alone(toolchain(product, fixed), witness, SETTINGS).status == "pass"
    if fault.cure and product == "IREE":
        flagged = replace(witness, flags=(*witness.flags, fault.cure))
        cured = flagged if fault.cure.startswith("--") else parse_id(fault.cure)
        assert run_alone(bad, cured, SETTINGS).status == "pass"
