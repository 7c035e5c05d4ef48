"""The summary at the end of a run: a screen, however much failed."""

import re
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from reducecheck.core.report import Exit, Finding, Report, counted
from reducecheck.core.verdict import Status
from reducecheck.report import overview
from reducecheck.report.markup import printable

_IN_FULL = 4
_IN_BRIEF = 12
_STYLES = {"FAIL": "bold red", "known": "yellow", "ok": "green"}


def _finding_lines(report: Report, finding: Finding, out: Path, full: bool) -> list[str]:
    brief = [*finding.facts[: bool(finding.example)], *finding.catalogued[:1]]
    lines = finding.facts if full else [*brief, *finding.blame[: bool(finding.passes)]]
    if command := overview.replay_command(report, finding, out):
        lines.append(command)
    if finding.bundle and full:
        lines.append(f"bundle: {out / finding.bundle}")
    return lines


def print_summary(report: Report, out: Path, strict_known: bool = False) -> None:
    console = Console(highlight=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 200

    def say(line: str, style: str = "") -> None:
        console.print(Text(printable(line), style))

    say(overview.totals(report))
    heading, *rows = overview.op_table(report)
    if rows:
        table = Table(*heading, box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(Text(cell, _STYLES.get(cell.rpartition(" ")[2], "")) for cell in row))
        console.print(table, soft_wrap=False)

    for number, finding in enumerate(report.new[:_IN_BRIEF], 1):
        kernels = f", {counted(len(finding.kernels), 'kernel')}" if finding.kernels else ""
        say(f"\n{number}. {finding.title} [{finding.status}{kernels}]", "bold red")
        for line in _finding_lines(report, finding, out, len(report.new) <= _IN_FULL):
            say(f"   {line}")
    notes = [f"and {len(report.new) - _IN_BRIEF} more findings"] * (len(report.new) > _IN_BRIEF)
    notes += overview.shared_passes(report)
    known: dict[str, int] = {}
    for result in report.results:
        if result.known:
            known[result.known] = known.get(result.known, 0) + 1
    notes += [f"known, {counted(count, 'kernel')}: {reason}" for reason, count in known.items()]
    notes += [f"fixed, so its known-failure entry can go: {reason}" for reason in report.fixed]
    notes += report.notes
    notes += [
        f"passed the night before, and is now unsupported: {name}" for name in report.lost[:6]
    ]
    notes += overview.not_run(report)[:6]
    notes += [f"judged without power: {line}" for line in overview.without_power(report)[:3]]
    if odd := overview.batch_only(report):
        notes.append(f"{len(odd)} failed in a batch and passed alone, such as {odd[0]}")
    say("\n".join(["", *notes, ""]) if notes else "")
    clean = report.exit_code(strict_known) is Exit.CLEAN
    say(
        f"{report.headline(strict_known)} Report: {out / 'report.html'}",
        "green" if clean else "bold red",
    )


def print_check(report: Report, out: Path) -> None:
    """Print the report on a user's file: a line for each function, the notes, and the findings."""
    lines = []
    for result in report.results:
        verdict = result.verdict
        checks = f", {counted(verdict.checks, 'check')}" if verdict.checks else ""
        checks += f" and {counted(verdict.probes, 'probe')}" if verdict.probes else ""
        outcome = verdict if verdict.status is Status.UNSUPPORTED else verdict.status
        lines.append(f"{report.toolchain.title}: {result.id}: {outcome}{checks}")
    lines += report.notes
    for finding in report.findings:
        details = _finding_lines(report, finding, out, full=True)
        details[-2:-2] = re.findall(r"error: .*", finding.stderr)[:3]
        lines += ["", finding.title, *(f"   {line}" for line in details), ""]
    print(printable("\n".join([*lines, f"{report.headline()} Report: {out / 'report.html'}"])))
