"""`reducecheck sweep`."""

import re
from pathlib import Path
from typing import Any

import click

from reducecheck import api
from reducecheck.cli import options
from reducecheck.errors import BadInput
from reducecheck.generate.selection import Selection
from reducecheck.report.terminal import print_summary
from reducecheck.runs.sweep import Interrupted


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
@options.mlir_option
@options.device_option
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
@click.option(
    "--cache/--no-cache", default=True, help="Reuse the modules that earlier sweeps compiled."
)
@options.strict_option
@options.known_option
@options.strict_known_option
@click.option(
    "--shard", callback=_shard, metavar="I/N", help="One of N parts of about equal cost, from 1."
)
@click.option(
    "--budget",
    callback=options.duration,
    metavar="DURATION",
    help="After the grid, random kernels and programs for this long.",
)
def sweep(
    selection: Selection,
    out: Path,
    no_shrink: bool,
    strict_known: bool,
    mlir: str | None,
    **rest: Any,
) -> int:
    """Compile a suite of kernels, run them on adversarial inputs, and report what is wrong."""
    axes = selection.only.model_dump(exclude={"cover"})
    try:
        report = api.sweep(
            selection.suite, out=out, shrink=not no_shrink, strict_known=strict_known,
            pattern=selection.patterns, programs=selection.programs, progress=True,
            mlir_tools=mlir, schedule=selection.schedules, **axes, **rest,
        )  # fmt: skip
    except Interrupted as interrupt:
        print_summary(interrupt.report, out, strict_known)
        raise
    print_summary(report, out, strict_known)
    return report.exit_code(strict_known)
