"""`reducecheck check`."""

from pathlib import Path
from typing import Any

import click

from reducecheck import api
from reducecheck.cli import options
from reducecheck.report.terminal import print_check


@click.command()
@click.argument("file", type=options.PATH, metavar="FILE")
@click.option("--function", metavar="NAME", help="Default: every public function.")
@click.option(
    "--input", "inputs", multiple=True, metavar="X.npy",
    help="One for each argument: X.npy, or as for iree-run-module. Or all in .npz or .safetensors.",
)  # fmt: skip
@click.option(
    "--expected",
    "--expected_output",
    "expected",
    multiple=True,
    metavar="Y.npy",
    help="One for each result, likewise.",
)
@click.option("--against", metavar="SPEC", help="Another toolchain to compare with.")
@click.option("--rtol", type=float, metavar="R", help="Default: by dtype.")
@click.option("--atol", type=float, metavar="A", help="Default: by dtype.")
@options.iree_option
@options.mlir_option
@options.device_option
@click.option(
    "--schedule", type=options.PATH, metavar="FILE",
    help="With --mlir: a transform module with @__transform_main, to apply first.",
)  # fmt: skip
@click.option("--pipeline", metavar="TEXT", help="With --mlir: as for mlir-opt --pass-pipeline.")
@click.option(
    "--target", default=["host"], multiple=True, metavar="T",
    help="host, an LLVM CPU, vmvx or vulkan[:ARCH]. Repeat it to compare targets.",
)  # fmt: skip
@click.option("--flag", "flags", multiple=True, help="A compiler flag, as --flag=--iree-...")
@click.option(
    "--flagfile", multiple=True, type=options.PATH, metavar="FILE",
    help="A file with a compiler flag on each line.",
)  # fmt: skip
@click.option(
    "--parameters", multiple=True, metavar="[SCOPE=]FILE",
    help="The model's weights, as for iree-run-module: .irpa or .safetensors.",
)  # fmt: skip
@options.out_option
@options.seed_option
@options.timeout_option
@options.strict_option
@options.known_option
@click.option("--no-shrink", is_flag=True, help="Bundle the file as it is, and try no workarounds.")
def check(file: Path, out: Path, no_shrink: bool, mlir: str | None, **rest: Any) -> int:
    """Check your own MLIR, and make a small reproducer if the compiler gets it wrong.

    FILE is MLIR in any dialect, --compile-to=flow output, a dumped dispatch, or an .onnx model.
    The oracle works out from the IR what each function may return. Without --input, adversarial
    inputs are generated.
    """
    report = api.check(file, out=out, shrink=not no_shrink, progress=True, mlir_tools=mlir, **rest)
    print_check(report, out)
    return report.exit_code()
