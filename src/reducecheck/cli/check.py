"""`reducecheck check`."""

import math
from pathlib import Path

import click

from reducecheck.cli import options
from reducecheck.core.program import Config
from reducecheck.core.verdict import Status
from reducecheck.engine.checks import Settings
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.generate.kernel import check_name
from reducecheck.report.markup import printable
from reducecheck.runs.check.session import Request, run_check
from reducecheck.toolchain.compiler import require_targets
from reducecheck.toolchain.find import resolve


def _tolerance(_: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise BadInput(f"bad --{parameter.name} {value}; valid: a finite number from 0")
    return value


@click.command()
@click.argument("file", type=options.PATH, metavar="FILE.mlir")
@click.option("--function", metavar="NAME", help="Needed if the file has several.")
@click.option(
    "--input", "inputs", multiple=True, metavar="X.npy",
    help="One for each argument: X.npy, X.bin, @X.npy, 4x8xf32=@X.bin or 4x8xf32=1.5.",
)  # fmt: skip
@click.option("--expected", multiple=True, metavar="Y.npy", help="One for each result, likewise.")
@click.option("--against", metavar="SPEC", help="A toolchain whose output is the reference.")
@click.option("--rtol", type=float, callback=_tolerance, metavar="R", help="Default: by dtype.")
@click.option("--atol", type=float, callback=_tolerance, metavar="A", help="Default: by dtype.")
@options.iree_option
@click.option("--target", default="host", metavar="T", help="host, or an LLVM CPU name.")
@click.option("--flag", "flags", multiple=True, help="A compiler flag, as --flag=--iree-...")
@options.out_option
@options.seed_option
@options.timeout_option
@click.option("--no-shrink", is_flag=True, help="Bundle the file as it is, and try no workarounds.")
def check(
    file: Path, function: str | None, inputs: tuple[str, ...], expected: tuple[str, ...],
    against: str | None, rtol: float | None, atol: float | None, iree: str | None, target: str,
    flags: tuple[str, ...], out: Path, seed: int, timeout: float, no_shrink: bool,
) -> int:  # fmt: skip
    """Check one function of your own MLIR, and make a reproducer if it is wrong.

    One linalg.softmax, linalg.reduce or reducing linalg.generic needs only the file. Anything else
    needs --input, and --expected or --against.
    """
    if expected and against is not None:
        raise BadInput("--expected and --against each name the reference; pass one of them")
    check_name("target", target)
    for flag in flags:
        check_name("flag", flag)
    request = Request(
        file, function, inputs, expected, against, rtol, atol, Config(target, flags),
        Settings(seed, (), timeout), out, not no_shrink,
    )  # fmt: skip
    toolchain = resolve(iree)
    require_targets(toolchain, [target])
    report = run_check(request, toolchain, lambda line: click.echo(printable(line), err=True))
    if report.verdict.status is Status.UNSUPPORTED:
        raise CannotCheck(printable(f"cannot check {file}: {report.verdict.symptom}"))
    if not request.has_reference and (rtol is not None or atol is not None):
        click.echo("--rtol and --atol were not used: the oracle derives its bounds.", err=True)
    for line in report.lines(out):
        click.echo(printable(line))
    return report.exit_code()
