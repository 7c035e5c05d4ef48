"""Commands about single kernels: `list`, `show` and `replay`."""

from dataclasses import replace

import click

from reducecheck.cli import options
from reducecheck.core.report import Exit, counted
from reducecheck.core.verdict import Status
from reducecheck.generate.ids import parse_id
from reducecheck.generate.selection import Selection, plan
from reducecheck.generate.source import render_module
from reducecheck.report.markup import printable
from reducecheck.toolchain.find import refuse_both, resolve
from reducecheck.triage.bundle.replay import load_test


@click.command("list")
@options.selection_options
@options.mlir_option
@options.seed_option
def list_kernels(selection: Selection, mlir: str | None, seed: int) -> None:
    """Print the ids of the selected kernels, one a line."""
    planned = plan(replace(selection, seed=seed, scheduled=mlir is not None))
    click.echo("\n".join(kernel.id for kernel in planned.kernels))


@click.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
def show(ids: tuple[str, ...]) -> None:
    """Print the MLIR of kernels, as one module."""
    click.echo(render_module([parse_id(text) for text in ids]), nl=False)


@click.command()
@click.argument("test")
@options.iree_option
@options.mlir_option
@options.device_option
@options.seed_option
@options.timeout_option
def replay(
    test: str, iree: str | None, mlir: str | None, device: str | None, seed: int, timeout: float
) -> int:
    """Run one kernel id or bundle folder on a toolchain."""
    refuse_both(iree, mlir)
    loaded = load_test(test, seed, on_upstream=mlir is not None)
    toolchain = resolve(iree, mlir=mlir, device=device)
    verdict, recorded = loaded.run(toolchain, timeout), loaded.recorded
    lines = [f"{loaded.title} on {toolchain.title}: {verdict}"]
    if verdict.checks:
        lines.append(f"  {verdict.failed_checks} of {counted(verdict.checks, 'check')} failed")
    for symptom in verdict.symptoms:
        if symptom.example:
            where = f"shape {list(symptom.example.shape)}, pattern {symptom.example.pattern}"
            lines.append(f"  {symptom.name}, {symptom.count:,} wrong; {where}: {symptom.example}")
    if recorded and verdict.status.failed and not verdict.shows(recorded.status, recorded.symptom):
        lines.append(f"  this is not the bundle's own symptom, which is {recorded}")
    click.echo(printable("\n".join([*lines, *verdict.stderr.splitlines()[:15]])))
    if verdict.status is Status.UNSUPPORTED:
        return Exit.CANNOT_CHECK
    return Exit.FINDINGS if verdict.status.failed else Exit.CLEAN
