"""The two texts of a bundle: repro.sh for a machine, and issue.md for IREE's bug form."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import jinja2
import numpy as np

from reducecheck.core.dtypes import Array, Tensor, as_f64, dtype_of
from reducecheck.core.report import Finding
from reducecheck.core.verdict import Stage, Status, Verdict
from reducecheck.report import markup
from reducecheck.toolchain.compiler import (
    BACKEND_SPELLINGS,
    HOST_ARCH,
    KEEP_F64,
    backend_flags,
    find_target,
    flags_for,
)
from reducecheck.toolchain.find import Toolchain
from reducecheck.toolchain.run_module import output_name
from reducecheck.toolchain.runner import QEMU
from reducecheck.triage.case import Case

TEMPLATES = Path(__file__).parent / "templates"
_JINJA = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_JINJA.filters.update(shell=shlex.quote, text=markup.text, code=markup.code, block=markup.block)
_SHOWN_MLIR = 20_000


def shown_mlir(mlir: str) -> str:
    """Make MLIR fit for a page or an issue: without weights, and not at all if it is still long."""
    text = re.sub(r'"0x[0-9A-Fa-f]{256,}"|(?<=dense<)\[[^>]{512,}\]', "...", mlir)
    return text if len(text) < _SHOWN_MLIR else "// too long to show: see case.mlir"


def _spelling(file: str, values: Array, inline: bool) -> str:
    """As iree-run-module takes it. With `inline`, a few ordinary values are written out."""
    type_ = Tensor(values.shape, dtype_of(values))
    if inline and 0 < values.size <= 2**20 and type_.dtype.name in ("f32", "f64", "i32", "i64"):
        wide, flat = as_f64(values), values.reshape(-1)
        bits = flat.view(type_.dtype.unsigned)
        shown = flat[:1] if (bits == bits[0]).all() else flat
        if len(shown) <= 64 and (np.isfinite(wide) & ((wide == 0) | (np.abs(wide) > 1e-30))).all():
            return f"{type_}={','.join(map(str, shown))}"
    return f"@{file}" if file.endswith(".npy") else f"{type_}=@{file}"


def _inputs(case: Case, files: Sequence[str], inline: bool) -> list[str]:
    pairs = zip(files, case.arguments, strict=True)
    return [_spelling(file, values, inline) for file, values in pairs]


def _emulator(toolchain: Toolchain, case: Case) -> tuple[str, ...]:
    target = find_target(toolchain, case.config.target)
    return QEMU if target and target.arch != HOST_ARCH else ()


def repro_script(
    toolchain: Toolchain, case: Case, failure: Verdict, files: Sequence[str], timeout: float
) -> str:
    hangs, runs = failure.status is Status.TIMEOUT, failure.stage is not Stage.COMPILE
    emulator, runner = _emulator(toolchain, case), "iree-run-module"
    tools = ["iree-compile", *[emulator[0] if emulator else runner] * runs, *["timeout"] * hangs]
    flags = flags_for(toolchain, replace(case.config, f64=False))
    backend = backend_flags(toolchain)
    if emulator:
        runner = shlex.join(emulator) + ' "$AARCH64_RUN_MODULE"'
    return _JINJA.get_template("repro.sh.j2").render(
        tools=tools,
        emulated=bool(emulator) and runs,
        flags=[flag for flag in flags if flag not in backend],
        backends=BACKEND_SPELLINGS,
        needs_backend=backend[0] in flags,
        keep_f64=KEEP_F64 if case.config.f64 else (),
        limit=f"timeout -s KILL {timeout:g} " if hangs else "",
        stage=failure.stage,
        status=failure.status,
        runner=runner,
        device=case.config.driver,
        function=case.program.function,
        echo=case.program.echo,
        archives=case.program.archives,
        inputs=_inputs(case, files, inline=False),
        outputs=[output_name(f"output{i}", tensor) for i, tensor in enumerate(case.types)],
    )


def issue_text(
    toolchain: Toolchain,
    finding: Finding,
    case: Case,
    failure: Verdict,
    files: Sequence[str],
    dumped: Sequence[str],
) -> str:
    commands = [
        ["iree-compile", "case.mlir", *flags_for(toolchain, case.config), "-o", "case.vmfb"]
    ]
    inputs = _inputs(case, files, inline=True) if failure.stage is not Stage.COMPILE else []
    if failure.stage is not Stage.COMPILE:
        run = [*_emulator(toolchain, case), "iree-run-module", f"--device={case.config.driver}"]
        run += ["--module=case.vmfb", f"--function={case.program.function}"]
        run += [f"--parameters={archive}" for archive in case.program.archives]
        commands.append(run + [f"--input={text}" for text in inputs])
    return _JINJA.get_template("issue.md.j2").render(
        f=finding,
        stage=failure.stage,
        toolchain=toolchain,
        cpu=case.config.target,
        dumped=dumped,
        mlir=shown_mlir(case.program.mlir),
        commands=map(shlex.join, commands),
        needs_files=any("@" in text for text in inputs) or bool(case.program.archives),
        echo=case.program.echo,
    )
