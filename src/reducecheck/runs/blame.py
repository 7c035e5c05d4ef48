"""Runs `blame`, which turns a kernel id or a bundle into a bundle that names the guilty pass."""

from dataclasses import replace
from pathlib import Path

from reducecheck.core.report import Finding
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.batch import run_alone
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Settings
from reducecheck.errors import BadInput
from reducecheck.generate.source import Source
from reducecheck.report.folder import out_folder
from reducecheck.toolchain import process
from reducecheck.toolchain.interface import Toolchain
from reducecheck.triage.blame import FILES, Blame, FailedCall
from reducecheck.triage.bundle.document import Failure, document
from reducecheck.triage.bundle.folder import MANIFEST, Bundle
from reducecheck.triage.bundle.replay import named_by
from reducecheck.triage.case import Case
from reducecheck.triage.diagnose import Diagnosis
from reducecheck.triage.group.findings import findings_of, predicate
from reducecheck.triage.investigate import investigate
from reducecheck.triage.name.recognise import Cause, cause_of_call, named


def _of_kernel(
    folder: Path, toolchain: Toolchain, source: Source, settings: Settings
) -> Finding | Verdict:
    result = run_alone(toolchain, source, settings)
    if not result.status.failed:
        return result.verdict
    (result,) = Diagnosis(toolchain, settings, blames_all=False)(result)
    finding = replace(findings_of([result])[0], evidence=())
    cause = Cause(finding.fault or "", fixed_fault=result.fixed_fault)
    finding = named(finding, cause, toolchain.product)
    return investigate(folder, toolchain, finding, result, settings, shrinking=True, upstream=True)


def _of_bundle(folder: Path, engine: Engine, bundle: Bundle) -> Finding | Verdict:
    case = bundle.case_for(engine.toolchain)
    outcome, recorded = case.run(engine), bundle.verdict
    if not outcome.verdict.status.failed:
        return outcome.verdict
    verdict, title = outcome.verdict.led_by(recorded.symptom), bundle.title
    if not verdict.shows(recorded.status, recorded.symptom):
        title = f"@{case.program.function} {predicate(verdict, verdict.symptoms[0])}"
    if witness := outcome.witnesses.get(verdict.symptom):
        case = Case.of(case.job, witness)  # a bundle is loaded without its expected tensors
    finding = Finding(title, verdict.status, verdict.symptom, ())
    cause = cause_of_call(engine, FailedCall(case, verdict, outcome.outputs))
    finding = named(finding, cause, engine.toolchain.product)
    failure = Failure(case, verdict, outcome.outputs)
    return document(folder, engine, finding, failure, thorough=True, upstream=True)


def run_blame(test: str, toolchain: Toolchain, settings: Settings, out: Path) -> Finding:
    """Give the failure with its pass. A test that does not fail gives a finding without a pass."""
    loaded = named_by(test)
    if isinstance(loaded, Bundle) and Path(test).resolve() == out.resolve():
        raise BadInput(f"--out {out} is the bundle itself; valid: another folder")
    names = (*FILES, MANIFEST, "case.mlir", "issue.md", "repro.sh")
    with out_folder(out, names, "blame") as folder, process.scratch() as staging:
        if isinstance(loaded, Bundle):
            found = _of_bundle(staging, Engine(toolchain, settings.timeout), loaded)
        else:
            found = _of_kernel(staging, toolchain, loaded, settings)
        if isinstance(found, Verdict):
            how = "passes" if found.status is Status.PASS else f"cannot be run ({found.symptom})"
            nothing = Blame((), f"the test {how} on {toolchain.title}")
            nothing.write(staging)
            found = Finding(test, found.status, "", (), blame=(nothing.summary,))
        folder.refuse_foreign([str(file.relative_to(staging)) for file in staging.rglob("*.*")])
        folder.outdate()
        folder.copy_in(staging)
        folder.clear()
    return found
