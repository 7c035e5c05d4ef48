"""Concludes a night: it finds what changed since the last, and the release and pass to blame."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reducecheck.bisect.judge import Experiment
from reducecheck.bisect.releases import bisect_releases
from reducecheck.core.report import Finding, Report
from reducecheck.core.verdict import Status
from reducecheck.engine.stored import load_report
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.files import read_text
from reducecheck.report.folder import OutFolder, out_folder
from reducecheck.report.markdown import within_limit
from reducecheck.report.markup import block, code, text
from reducecheck.report.overview import rerun_command
from reducecheck.report.store import FORMAT, damaged, read_json, typed
from reducecheck.toolchain import process
from reducecheck.toolchain.releases.versions import release_key
from reducecheck.triage.bundle.replay import load_test
from reducecheck.triage.changes import compare, cpus_differ, describe

HISTORY = "last-good.json"
_MOST_BISECTED = 8
_MOST_BYTES = 1_000_000


@dataclass(frozen=True)
class Night:
    report: Report
    last_good: dict[str, str]  # for each failing kernel, the latest release on which it passed


def load_night(folder: Path | None) -> Night | None:
    """Load the last night's report and history, or give None on the first night."""
    if folder is None or not (folder / "report.json").exists():
        return None
    path = folder / HISTORY
    stored = read_json(path) if path.exists() else {"kernels": {}}
    try:
        history = typed(dict[str, str], stored["kernels"])
    except (KeyError, ValueError) as error:
        raise damaged(path, error) from None
    return Night(load_report(folder), history)


def _last_good(tonight: Report, last: Night | None) -> dict[str, str]:
    """Give the last release on which each failing kernel passed, however many nights ago."""
    if last is None:
        return {}
    good, release = dict(last.last_good), last.report.toolchain.release
    if release:
        good.update({r.id: release for r in last.report.results if r.status is Status.PASS})
    return {r.id: good[r.id] for r in tonight.results if r.status.failed and r.id in good}


def _bisected(
    tonight: Report,
    finding: Finding,
    last_good: dict[str, str],
    out: OutFolder,
    links: Sequence[str],
) -> tuple[str, Sequence[str]]:
    """Give a sentence for the summary, and the commands that go on from it.

    A bisection that fails must not hide the finding.
    """
    release = tonight.toolchain.release
    good = {name: last_good[name] for name in finding.kernels if name in last_good}
    if not release or not good:
        return "Not bisected: no earlier night has a release on which these kernels passed.", ()
    kernel = max(good, key=lambda name: release_key(good[name]))
    if good[kernel] == release:
        return f"Not bisected: these kernels passed on this very release, {text(release)}.", ()
    first, last = sorted([good[kernel], release], key=release_key)
    # The minimal case is quicker, but it is the kernel that is known to have passed.
    tests = [str(out.path / finding.bundle)] if finding.bundle else []
    said = ""
    for test in [*tests, kernel]:
        with process.scratch() as folder:
            try:
                experiment = Experiment(
                    load_test(test, tonight.run.seed), finding.status, seed=tonight.run.seed
                )
                answer = bisect_releases(experiment, first, last, folder, links=links)
            except (BadInput, CannotCheck) as error:
                said = f"Could not bisect: {text(str(error))}"
                continue
            said = f"From {text(first)} to {text(last)}: **{text(answer.headline)}**."
            if answer.culprits:
                for name in ("bisect.json", "bisect.md") if finding.bundle else ():
                    out.write(f"{finding.bundle}/{name}", read_text(folder / name))
                return said, answer.commands
    return said, ()


def _pass_and_commands(tonight: Report, finding: Finding, folder: Path) -> tuple[str, list[str]]:
    """Name the pass, and give the command that looks for it and for an upstream reproducer."""
    said = "".join(f"{text(line[0].upper() + line[1:])}." for line in finding.blame[:1])
    if len(finding.passes) == 1:
        said = f"The guilty pass is {code(finding.passes[0])}."
    test = str(folder / finding.bundle) if finding.bundle else finding.minimal
    return said, [rerun_command(tonight, test, "blame")] if test else []


def conclude(tonight: Report, folder: Path, last: Night | None, links: Sequence[str]) -> list[str]:
    """Adds to summary.md in `folder`, which holds `tonight`, and returns what it added."""
    parts = ["## Since the last night", "There is no earlier night to compare with."]
    if last:
        changes = compare(last.report.results, tonight.results, cpus_differ(last.report, tonight))
        versions = f"{last.report.toolchain.title} to {tonight.toolchain.version}"
        if cpus_differ(last.report, tonight):
            versions += f", and on another CPU: {last.report.cpu} to {tonight.cpu}"
        parts[1:] = [text(versions), block("\n".join(describe(changes, 5)[:200]))]
    last_good = _last_good(tonight, last)
    with out_folder(folder, [HISTORY]) as out:
        out.write(HISTORY, json.dumps({"format": FORMAT, "kernels": last_good}, indent=1) + "\n")
        parts += ["## Which release and which pass"] * bool(tonight.new)
        for finding in tonight.new[:_MOST_BISECTED]:
            releases, bisecting = _bisected(tonight, finding, last_good, out, links)
            guilty, blaming = _pass_and_commands(tonight, finding, folder)
            parts += [f"### {text(finding.title)}", f"{releases} {guilty}".strip()]
            if commands := [*blaming, *bisecting]:
                parts += ["Run next:", block("\n".join(commands), "shell")]
        if len(tonight.new) > _MOST_BISECTED:
            parts.append(f"Only the first {_MOST_BISECTED} findings were bisected.")
        summary = read_text(folder / "summary.md")
        out.write("summary.md", within_limit([summary.rstrip(), *parts], _MOST_BYTES))
    return parts
