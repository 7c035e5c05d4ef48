"""`reducecheck nightly`: the steps of the CI job that are not a sweep."""

from pathlib import Path

import click

from reducecheck.cli import options
from reducecheck.errors import CannotCheck
from reducecheck.report.terminal import print_summary
from reducecheck.runs.merge import merge
from reducecheck.runs.nightly import conclude, load_night
from reducecheck.runs.stale import no_stale_report
from reducecheck.toolchain.releases.published import newest_nightly
from reducecheck.toolchain.releases.versions import parse_release
from reducecheck.triage.name.known import load_known

_links_option = click.option(
    "--find-links",
    "links",
    multiple=True,
    metavar="LINK",
    help="Where nightlies are. Default: IREE's release links.",
)


@click.group()
def nightly() -> None:
    """The steps of a nightly job, before and after its shards."""


@nightly.command()
@click.argument("release", default="")
@_links_option
def version(release: str, links: tuple[str, ...]) -> None:
    """Print the version to test: RELEASE if that is not empty, or else the newest nightly."""
    # Nothing but a release number may reach the job's outputs.
    click.echo(parse_release(release or newest_nightly(links)))


@nightly.command("conclude")
@click.argument("folders", nargs=-1, type=options.PATH, metavar="SHARD_DIR...")
@click.option(
    "--out", type=options.PATH, required=True, metavar="DIR", help="Where the report goes."
)
@click.option(
    "--last", type=options.PATH, metavar="DIR", help="The last night's report, if there is one."
)
@options.known_option
@options.strict_known_option
@_links_option
def conclude_night(
    folders: tuple[Path, ...],
    out: Path,
    last: Path | None,
    known: tuple[str, ...],
    strict_known: bool,
    links: tuple[str, ...],
) -> int:
    """Merge the shards, compare with the last night, and bisect each new finding.

    --last may be the same folder as --out: it is read first.
    """
    with no_stale_report(out, "sweep"):
        if not folders:
            raise CannotCheck("every shard is missing")
        entries, before = load_known(*known) if known else None, load_night(last)
        report = merge(folders, out, entries, strict_known, before.report if before else None)
    click.echo("\n\n".join(conclude(report, out, before, links)) + "\n")
    print_summary(report, out, strict_known)
    return report.exit_code(strict_known)
