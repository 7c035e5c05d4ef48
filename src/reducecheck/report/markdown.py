"""summary.md, for a CI job's page."""

from collections.abc import Sequence

from reducecheck.core.report import Finding, Report, counted
from reducecheck.report import overview
from reducecheck.report.markup import block, code, text

MOST_BYTES = 900_000  # GitHub drops a step summary above 1 MiB; the rest is for what a job adds
_MOST_FINDINGS = 40


def _new(report: Report, finding: Finding) -> str:
    lines = [
        f"### {text(finding.title)}",
        "",
        f"- {finding.status}, {counted(len(finding.kernels), 'kernel')}",
    ]
    lines += [f"- {text(fact)}" for fact in finding.facts]
    lines += [f"- bundle: {code(finding.bundle)}"] if finding.bundle else []
    if command := overview.replay_command(report, finding):
        lines += ["", block(command, "shell")]
    return "\n".join(lines)


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return (
        [f"## {title}", "\n".join(f"- {text(line[:1000])}" for line in lines[:200])]
        if lines
        else []
    )


def within_limit(parts: Sequence[str], limit: int = MOST_BYTES) -> str:
    """Whole parts only, so that no code block is left open."""
    kept, size = [], 0
    for part in parts:
        size += len(part.encode()) + 2
        if size > limit:
            kept.append("The rest is in the report's other files.")
            break
        kept.append(part)
    return "\n\n".join(kept) + "\n"


def to_markdown(report: Report, strict_known: bool = False) -> str:
    parts = [f"# reducecheck: {text(report.headline(strict_known))}", text(overview.totals(report))]
    if report.new:
        parts += ["## New", *map(text, overview.shared_passes(report))]
        parts += [_new(report, finding) for finding in report.new[:_MOST_FINDINGS]]
        parts += _section("Also new", [finding.title for finding in report.new[_MOST_FINDINGS:]])
    known = [
        f"{f.title} ({counted(len(f.kernels), 'kernel')}): {f.reason}"
        for f in report.findings
        if f.known
    ]
    parts += _section("Notes", report.notes)
    parts += _section("Passed the night before, and can no longer be checked", report.lost)
    parts += _section("Fixed: these known failures no longer fail", report.fixed)
    parts += _section("Known", known)
    parts += _section("Unsupported", overview.not_run(report))
    parts += _section("Judged without power", overview.without_power(report))
    parts += _section("Failed in a batch and passed alone", overview.batch_only(report))
    heading, *rows = overview.op_table(report)
    if rows:
        table = [heading, ["---"] * len(heading), *rows]
        parts += ["## Kernels", "\n".join(f"| {' | '.join(row)} |" for row in table)]
    return within_limit(parts)
