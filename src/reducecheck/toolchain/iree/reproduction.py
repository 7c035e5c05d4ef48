"""Writes the commands and the script that show a failure with IREE's tools alone."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import Array, Tensor, as_f64, dtype_of
from reducecheck.core.program import Program
from reducecheck.core.verdict import Stage, Status, Verdict
from reducecheck.resources import templates_in
from reducecheck.toolchain.interface import SOURCE_NAME, Reproduction, tensor_file
from reducecheck.toolchain.iree.compiler import KEEP_F64, flags_for
from reducecheck.toolchain.iree.flags import BACKEND_SPELLINGS, backend_flags
from reducecheck.toolchain.iree.installation import Installation
from reducecheck.toolchain.iree.run_module import driver_source
from reducecheck.toolchain.iree.runner import QEMU
from reducecheck.toolchain.iree.targets import VULKAN, find_target
from reducecheck.toolchain.machine import HOST_ARCH

_TEMPLATES = templates_in(Path(__file__).parent / "templates")


def _spelling(file: str, values: Array, inline: bool) -> str:
    """Spell an --input of iree-run-module. With `inline`, a few plain values are written out."""
    type_ = Tensor(values.shape, dtype_of(values))
    if inline and 0 < values.size <= 2**20 and type_.dtype.name in ("f32", "f64", "i32", "i64"):
        wide, flat = as_f64(values), values.reshape(-1)
        bits = flat.view(type_.dtype.unsigned)
        shown = flat[:1] if (bits == bits[0]).all() else flat
        if len(shown) <= 64 and (np.isfinite(wide) & ((wide == 0) | (np.abs(wide) > 1e-30))).all():
            return f"{type_}={','.join(map(str, shown))}"
    return f"@{file}" if file.endswith(".npy") else f"{type_}=@{file}"


def _emulator(iree: Installation, program: Program) -> tuple[str, ...]:
    target = find_target(iree, program.config.target)
    return QEMU if target and target.arch not in (HOST_ARCH, VULKAN) else ()


def _device(program: Program) -> str:
    return VULKAN if program.config.target.startswith(VULKAN) else program.config.driver


def _script(
    iree: Installation, program: Program, inputs: Mapping[str, Array], outputs: Sequence[Tensor],
    failure: Verdict, timeout: float,
) -> str:  # fmt: skip
    hangs, runs = failure.status is Status.TIMEOUT, failure.stage is not Stage.COMPILE
    emulator, runner = _emulator(iree, program), "iree-run-module"
    tools = ["iree-compile", *[emulator[0] if emulator else runner] * runs, *["timeout"] * hangs]
    flags = flags_for(iree, replace(program.config, f64=False))
    backend = backend_flags(iree)
    if emulator:
        runner = shlex.join(emulator) + ' "$AARCH64_RUN_MODULE"'
    return _TEMPLATES.get_template("repro.sh.j2").render(
        tools=tools,
        emulated=bool(emulator) and runs,
        flags=[flag for flag in flags if flag not in backend],
        backends=BACKEND_SPELLINGS,
        needs_backend=backend[0] in flags,
        keep_f64=KEEP_F64 if program.config.f64 else (),
        limit=f"timeout -s KILL {timeout:g} " if hangs else "",
        stage=failure.stage,
        status=failure.status,
        runner=runner,
        device=_device(program),
        function=program.function,
        echo=program.echo,
        archives=program.archives,
        inputs=[_spelling(file, values, inline=False) for file, values in inputs.items()],
        outputs=[tensor_file(f"output{i}", tensor) for i, tensor in enumerate(outputs)],
    )


def reproduction(
    iree: Installation, program: Program, inputs: Mapping[str, Array], outputs: Sequence[Tensor],
    failure: Verdict, timeout: float,
) -> Reproduction:  # fmt: skip
    files = {"repro.sh": _script(iree, program, inputs, outputs, failure, timeout)}
    if program.echo:
        results = len(outputs) - len(inputs)
        files["driver.mlir"] = driver_source(program.function, len(inputs), results, 1, True)
    commands = [["iree-compile", SOURCE_NAME, *flags_for(iree, program.config), "-o", "case.vmfb"]]
    spelt = []
    if failure.stage is not Stage.COMPILE:
        spelt = [_spelling(file, values, inline=True) for file, values in inputs.items()]
        run = [*_emulator(iree, program), "iree-run-module", f"--device={_device(program)}"]
        run += ["--module=case.vmfb", f"--function={program.function}"]
        run += [f"--parameters={archive}" for archive in program.archives]
        commands.append(run + [f"--input={text}" for text in spelt])
    need_files = any("@" in text for text in spelt) or bool(program.archives)
    return Reproduction(files, list(map(shlex.join, commands)), need_files)
