"""`reducecheck sweep`."""

import re
from pathlib import Path

import click

from reducecheck.cli import options
from reducecheck.engine.checks import Settings
from reducecheck.errors import BadInput
from reducecheck.generate.selection import Selection, plan
from reducecheck.report.progress import Progress
from reducecheck.report.terminal import print_summary
from reducecheck.runs.sweep import Request, run_sweep
from reducecheck.toolchain.compiler import require_targets
from reducecheck.toolchain.find import resolve
from reducecheck.triage.known import load_known


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise BadInput(f"bad --shard {text!r}; valid: I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


@click.command()
@options.selection_options
@options.iree_option
@options.out_option
@options.jobs_option
@options.seed_option
@options.timeout_option
@click.option(
    "--no-shrink", is_flag=True, help="Bundle each finding as it is, and try no workarounds."
)
@click.option(
    "--resume", is_flag=True, help="Keep the results that --out has of the same toolchain."
)
@options.known_option
@options.strict_known_option
@click.option(
    "--shard", callback=_shard, metavar="I/N", help="One of N parts of about equal cost, from 1."
)
@click.option(
    "--budget",
    callback=options.duration,
    metavar="DURATION",
    help="After the grid, random kernels for this long.",
)
def sweep(
    selection: Selection, iree: str | None, out: Path, jobs: int, seed: int, timeout: float,
    no_shrink: bool, resume: bool, known: Path | None, strict_known: bool,
    shard: tuple[int, int] | None, budget: float,
) -> int:  # fmt: skip
    """Compile a suite of kernels, run them on adversarial inputs, and report what is wrong."""
    planned = plan(selection)
    request = Request(
        selection, planned, Settings(seed, planned.patterns, timeout), out, jobs,
        tuple(load_known(known)), not no_shrink, resume, shard, budget, strict_known,
    )  # fmt: skip
    toolchain = resolve(iree)
    require_targets(toolchain, selection.only.target)
    report = run_sweep(request, toolchain, Progress())
    print_summary(report, out, strict_known)
    return report.exit_code(strict_known)
