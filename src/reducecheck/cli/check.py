"""`reducecheck check`."""

from pathlib import Path
from typing import Any

import click

from reducecheck import api
from reducecheck.cli import options
from reducecheck.report.terminal import print_check


@click.command()
@click.argument("file", type=options.PATH, metavar="FILE.mlir")
@click.option("--function", metavar="NAME", help="Needed if the file has several.")
@click.option(
    "--input", "inputs", multiple=True, metavar="X.npy",
    help="One for each argument: X.npy, X.bin, @X.npy, 4x8xf32=@X.bin or 4x8xf32=1.5.",
)  # fmt: skip
@click.option("--expected", multiple=True, metavar="Y.npy", help="One for each result, likewise.")
@click.option("--against", metavar="SPEC", help="A toolchain whose output is the reference.")
@click.option("--rtol", type=float, metavar="R", help="Default: by dtype.")
@click.option("--atol", type=float, metavar="A", help="Default: by dtype.")
@options.iree_option
@click.option("--target", default="host", metavar="T", help="host, or an LLVM CPU name.")
@click.option("--flag", "flags", multiple=True, help="A compiler flag, as --flag=--iree-...")
@options.out_option
@options.seed_option
@options.timeout_option
@click.option("--no-shrink", is_flag=True, help="Bundle the file as it is, and try no workarounds.")
def check(file: Path, out: Path, no_shrink: bool, **rest: Any) -> int:
    """Check one function of your own MLIR, and make a reproducer if it is wrong.

    One linalg.softmax, linalg.reduce or reducing linalg.generic needs only the file. Anything else
    needs --input, and --expected or --against.
    """
    report = api.check(file, out=out, shrink=not no_shrink, progress=True, **rest)
    print_check(report, out)
    return report.exit_code()
