"""Commands about finished sweeps: `diff`, `merge` and `known`."""

from pathlib import Path

import click

from reducecheck.cli import options
from reducecheck.core.report import Exit
from reducecheck.engine.stored import load_report
from reducecheck.errors import CannotCheck
from reducecheck.report.markup import printable
from reducecheck.report.terminal import print_summary
from reducecheck.runs.merge import merge
from reducecheck.runs.stale import no_stale_report
from reducecheck.triage.changes import (
    REGRESSIONS,
    comparable,
    compare,
    cpus_differ,
    describe,
)
from reducecheck.triage.name.known import draft, load_known


@click.command()
@click.argument("old", type=options.PATH, metavar="OLD_DIR")
@click.argument("new", type=options.PATH, metavar="NEW_DIR")
@click.option(
    "--all", "everything", is_flag=True, help="List every kernel that is not still passing."
)
def diff(old: Path, new: Path, everything: bool) -> int:
    """What is fixed and what is newly broken between two sweeps."""
    before, after = load_report(old), load_report(new)
    changes = compare(before.results, after.results, cpus_differ(before, after))
    lines = [f"{before.toolchain.title} -> {after.toolchain.version}"]
    if (before.run.seed, before.run.patterns) != (after.run.seed, after.run.patterns):
        lines.append(
            "The sweeps had different seeds or patterns, which can itself change a verdict."
        )
    if cpus_differ(before, after):
        lines.append(f"The sweeps ran on different CPUs: {before.cpu} and {after.cpu}.")
    click.echo(printable("\n".join(lines + describe(changes, None if everything else 20))))
    if any(changes[change] for change in REGRESSIONS):
        return Exit.FINDINGS
    if not after.run.complete:
        raise CannotCheck(f"the sweep in {new} was interrupted; finish it with --resume")
    if not comparable(changes):
        raise CannotCheck("no kernel was judged in both sweeps")
    return Exit.CLEAN


@click.command("merge")
@click.argument("folders", nargs=-1, required=True, type=options.PATH, metavar="DIR...")
@click.option(
    "--out", type=options.PATH, required=True, metavar="DIR", help="Where the report goes."
)
@options.known_option
@options.strict_known_option
def merge_shards(
    folders: tuple[Path, ...], out: Path, known: tuple[str, ...], strict_known: bool
) -> int:
    """Join the shards of one sweep into its report."""
    with no_stale_report(out, "sweep"):
        report = merge(folders, out, load_known(*known) if known else None, strict_known)
    print_summary(report, out, strict_known)
    return report.exit_code(strict_known)


@click.command()
@click.argument("folder", type=options.PATH, metavar="REPORT_DIR")
def known(folder: Path) -> None:
    """Print known-failure entries for a report's new findings, to review."""
    click.echo(draft(load_report(folder)), nl=False)
