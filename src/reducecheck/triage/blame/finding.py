"""Adds to a finding its guilty pass, and whether the installed IREE still has its fault."""

from dataclasses import replace
from pathlib import Path

from reducecheck.core.projects import project_of
from reducecheck.core.report import Finding
from reducecheck.core.verdict import Status
from reducecheck.engine.execute import Engine
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.releases.versions import release_key
from reducecheck.triage.blame import blame
from reducecheck.triage.blame.answer import Blame
from reducecheck.triage.blame.judge import FailedCall
from reducecheck.triage.blame.scope import scope_of
from reducecheck.triage.upstream import Culprit, Reproducer, reproduce


def on_installed(engine: Engine, failed: FailedCall) -> str:
    """Say how the case fares on the installed IREE, if that is newer than the toolchain."""
    release, seen = engine.toolchain.release, failed.verdict
    if not engine.toolchain.spec or not release:
        return ""
    try:
        installed = resolve(None)
    except CannotCheck:
        return ""
    if installed.product != engine.toolchain.product:
        return ""
    if not installed.release or release_key(installed.release) <= release_key(release):
        return ""
    verdict = failed.case.run(replace(engine, toolchain=installed)).verdict
    who = f"the installed {installed.title}"
    if verdict.shows(seen.status, seen.symptom):
        return f"{who} still has this fault"
    if verdict.status is Status.PASS:
        return f"{who} gets this case right"
    if verdict.status is Status.UNSUPPORTED:
        return f"{who} cannot be tried: {verdict.symptom}"
    return f"{who} fails this case in another way: {verdict}"


def _upstream(folder: Path, engine: Engine, failed: FailedCall, found: Blame) -> str:
    try:
        before = scope_of(found.before, found.after, found.symbol)
    except BadInput as error:
        return f"No upstream test could be written: {error}."
    case, verdict, outputs = failed.case, failed.verdict, failed.outputs
    culprit = Culprit(case, verdict, outputs, found.passes[0], before, found.in_llvm)
    shown = reproduce(engine.toolchain, culprit, engine.timeout)
    if isinstance(shown, Reproducer):
        shown.write(folder)
    return shown.summary


def blamed(
    folder: Path, engine: Engine, finding: Finding, failed: FailedCall, upstream: bool
) -> Finding:
    """Write the files of the answer into the bundle's folder, with `upstream` a reproducer too."""
    found = blame(engine, failed)
    shown = found.readable(engine.inspect(failed.case.program))
    folder.mkdir(parents=True, exist_ok=True)
    shown.write(folder)
    lines = [found.summary]
    if upstream and engine.toolchain.forms_dispatches and found.outcome == "found" and found.before:
        lines.append(_upstream(folder, engine, failed, found))
    lines.append(on_installed(engine, failed))
    owners = {"LLVM"} if found.in_llvm else set(map(project_of, found.passes))
    return replace(
        finding, passes=found.passes, blame=tuple(filter(None, lines)), diff=shown.difference,
        project=owners.pop() if len(owners) == 1 else finding.project,
    )  # fmt: skip
