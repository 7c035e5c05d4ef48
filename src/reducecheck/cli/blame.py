"""The `blame` command."""

from pathlib import Path

import click

from reducecheck.cli import options
from reducecheck.core.report import Exit
from reducecheck.engine.job import Settings
from reducecheck.generate.source import PROGRAM
from reducecheck.report.markup import printable
from reducecheck.runs.blame import run_blame
from reducecheck.toolchain.find import resolve


@click.command()
@click.argument("test")
@options.iree_option
@options.mlir_option
@options.device_option
@options.seed_option
@options.timeout_option
@click.option(
    "--out", type=options.PATH, default="reducecheck-blame", show_default=True, metavar="DIR",
    help="Where the bundle goes, with blame.json, before.mlir and after.mlir.",
)  # fmt: skip
def blame(
    test: str,
    iree: str | None,
    mlir: str | None,
    device: str | None,
    seed: int,
    timeout: float,
    out: Path,
) -> int:
    """Name the compiler pass that makes a kernel id or a bundle fail.

    Exits 0 if it names one pass, and 3 if it gives a range or the test does not fail.
    """
    finding = run_blame(
        test, resolve(iree, mlir=mlir, device=device), Settings(seed, (), timeout), out
    )
    lines = [finding.title, *(f"   {fact}" for fact in finding.facts)]
    if len(finding.passes) > 1:
        lines += ["   candidates, in the order in which they run:"]
        lines += [f"      {name}" for name in finding.passes]
    if finding.minimal:  # no id names what is left of a composed program
        is_cut = finding.minimal.startswith(f"{PROGRAM}.")
        lines.append(f"   minimal case: {out / 'case.mlir' if is_cut else finding.minimal}")
    if finding.status.failed:
        lines.append(f"   bundle: {out}")
    click.echo(printable("\n".join(lines)))
    return Exit.CLEAN if len(finding.passes) == 1 else Exit.CANNOT_CHECK
