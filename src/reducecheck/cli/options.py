"""Options that several commands share."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from reducecheck.engine.job import Settings
from reducecheck.engine.pool import cores
from reducecheck.errors import BadInput
from reducecheck.generate.selection import Selection
from reducecheck.generate.suite import Grid

Command = Callable[..., Any]
PATH = click.Path(path_type=Path)

_AXES = {
    "frontend": "linalg, tosa, stablehlo, onnx or torch.",
    "op": "max, softmax, sum, argmax, layernorm, maxpool, conv, matmul, cumsum, topk, ...",
    "variant": "maximumf, maxnumf, linalg, ...",
    "dtype": "f32, f16, bf16, f64, i1, i8 to i64.",
    "shape": "Such as 5x37.",
    "axis": "1, or 1,2 for several. With --shape, the default is the last.",
    "init": "identity, inf, finite, value, carried, computed, broadcast or constant.",
    "producer": "An op in front, such as abs, or a chain such as slice1+reverse1.",
    "placement": "Of the last producer: separate, body or inplace. Of all in one body: fused.",
    "consumer": "An op behind: subtract, cast, concat or concat-reversed.",
    "target": "host, an LLVM CPU, aarch64-neon, aarch64-sve, riscv64-rvv, vmvx or vulkan[:ARCH].",
    "profile": "A named set of flags, such as O3 or split-reduction.",
    "flag": "A compiler flag to add, as --flag=--iree-...",
}


def selection_options(command: Command) -> Command:
    """Adds the SELECTION options, and passes them on as one `selection`."""

    @functools.wraps(command)
    def gathered(
        suite: str, static: bool, dynamic: bool, pattern: tuple[str, ...], programs: int | None,
        schedule: tuple[str, ...], **rest: Any,
    ) -> Any:  # fmt: skip
        axes = {name: tuple(dict.fromkeys(rest.pop(name))) for name in _AXES}
        only = Grid.of({**axes, "dynamic": (False,) * static + (True,) * dynamic})
        selection = Selection(suite, only, pattern, programs, schedules=schedule)
        return command(selection=selection, **rest)

    options = [
        click.option("--suite", default="default", metavar="NAME|FILE",
                     help="smoke, default, wide, nightly or a TOML file. Each option below "
                     "replaces one of its axes, and may be repeated."),
        *(click.option(f"--{name}", multiple=True, help=words) for name, words in _AXES.items()),
        click.option("--static", is_flag=True, help="Static shapes."),
        click.option("--dynamic", is_flag=True, help="Dynamic shapes."),
        click.option("--pattern", multiple=True, help="normal, negative, needle, ..."),
        click.option("--schedule", multiple=True, metavar="NAME",
                     help="With --mlir: such as tile4 or masked4+simplify."),
        click.option("--programs", type=int, metavar="N",
                     help="N composed programs, drawn from --seed, in place of the suite."),
    ]  # fmt: skip
    decorated: Command = gathered
    for option in reversed(options):
        decorated = option(decorated)
    return decorated


def duration(_: click.Context, parameter: click.Parameter, text: str | None) -> float:
    if text is None:
        return 0
    number = r"\d+(?:\.\d+)?"
    found = re.fullmatch(rf"(?:({number})h)?(?:({number})m)?(?:({number})s?)?", text)
    parts = zip(found.groups(), (3600, 60, 1), strict=True) if found else ()
    seconds = sum(float(part or 0) * unit for part, unit in parts)
    if not found or not text or (not seconds and parameter.name == "timeout"):
        raise BadInput(
            f"bad --{parameter.name} {text!r}; valid: a time such as 90, 45s, 10m or 1h30m"
        )
    return seconds


iree_option = click.option(
    "--iree",
    metavar="SPEC",
    help="A release such as 3.12.0, or a folder. Default: the installed IREE.",
)
mlir_option = click.option(
    "--mlir",
    metavar="SPEC",
    help="Upstream MLIR in place of IREE: a version such as 22, or an LLVM build or prefix.",
)
device_option = click.option(
    "--device",
    metavar="URI",
    help="As for iree-run-module, such as vulkan://1. Default: the first.",
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), default=cores, metavar="N", help="Default: every core."
)
seed_option = click.option(
    "--seed", type=int, default=0, help="Of the inputs, and of --programs. Default: 0."
)
timeout_option = click.option(
    "--timeout", default=str(Settings.timeout), callback=duration, metavar="SECONDS",
    show_default=True, help="For one compile, or one round of calls.",
)  # fmt: skip
out_option = click.option(
    "--out",
    type=PATH,
    default="reducecheck-out",
    show_default=True,
    metavar="DIR",
    help="Where the report goes.",
)
known_option = click.option(
    "--known", multiple=True, metavar="FILE|builtin",
    help="Failures that do not fail the run. builtin is the catalogue. It may be repeated.",
)  # fmt: skip
strict_option = click.option(
    "--strict", is_flag=True, help="Exit 3 unless every part was judged, and with power."
)
strict_known_option = click.option(
    "--strict-known", is_flag=True, help="Fail if a known failure no longer fails."
)
