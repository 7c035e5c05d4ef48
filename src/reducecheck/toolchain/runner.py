"""Running a compiled function, by the fastest way that this machine has for its target."""

import contextlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.core.program import Config, Program
from reducecheck.core.verdict import Stage
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain import bindings, process
from reducecheck.toolchain.compiler import HOST_ARCH, describe_host, find_target
from reducecheck.toolchain.fault import unsupported
from reducecheck.toolchain.find import Toolchain
from reducecheck.toolchain.install import install_aarch64_runner
from reducecheck.toolchain.run_module import RunModule

_SYSROOT = "/usr/aarch64-linux-gnu"
QEMU = ("qemu-aarch64", "-cpu", "max", "-L", _SYSROOT)
INSTALL_QEMU = "sudo apt-get install qemu-user libc6-arm64-cross libstdc++6-arm64-cross"

# From stacks of arguments, the number of calls and one call's output types, to stacks of outputs.
Call = Callable[[Sequence[Array], int, Sequence[Tensor]], list[Array]]


@cache
def _emulated(toolchain: Toolchain) -> tuple[str, ...] | str:
    """The command that runs the release's aarch64 iree-run-module here, or why there is none."""
    if not shutil.which(QEMU[0]) or not Path(_SYSROOT, "lib").is_dir():
        return f"running Arm code needs qemu: {INSTALL_QEMU}"
    if not toolchain.release:
        return "a source build has no published aarch64 runtime to run under qemu"
    try:
        command = (*QEMU, str(install_aarch64_runner(toolchain.release, toolchain.links)))
    except (BadInput, CannotCheck):
        return f"no aarch64 runtime of {toolchain.release} could be installed"
    if process.run([*command, "--help"], 60).code != 0:
        return f"the aarch64 iree-run-module does not start under qemu: {INSTALL_QEMU}"
    return command


def emulator_for(toolchain: Toolchain, config: Config) -> tuple[str, ...]:
    """() if the target runs natively. Raises an `unsupported` fault if it does not run at all."""
    target = find_target(toolchain, config.target)
    assert target, "it compiled"
    if target.arch == HOST_ARCH:
        host = describe_host(toolchain) if target.features else None
        lacking = target.features - (host.features if host else frozenset())
        if not lacking:
            return ()
        if not config.target.startswith("aarch64-"):
            names = ", ".join(sorted(lacking)[:5])
            raise unsupported(
                f"this machine cannot run {config.target}: it lacks {names}", Stage.RUN
            )
    if not config.target.startswith("aarch64-"):
        raise unsupported(
            f"this machine cannot run {config.target}: it is not {target.arch}", Stage.RUN
        )
    if isinstance(command := _emulated(toolchain), str):
        raise unsupported(command, Stage.RUN)
    return command


def run_module(toolchain: Toolchain, module: Path, program: Program, timeout: float) -> RunModule:
    emulator, driver = emulator_for(toolchain, program.config), program.config.driver
    command, cost = (emulator, 0.1) if emulator else ((str(toolchain.runner),), 0.005)
    function, archives = program.function, program.archives
    return RunModule(toolchain, command, cost, module, function, driver, timeout, archives)


@contextlib.contextmanager
def _loaded(toolchain: Toolchain, module: Path, program: Program, timeout: float) -> Iterator[Call]:
    emulator, echo = emulator_for(toolchain, program.config), program.echo
    with contextlib.ExitStack() as stack:
        serving = bindings.serving(toolchain, module, program, timeout)
        if worker := None if emulator else stack.enter_context(serving):
            yield lambda arguments, calls, _: worker.call(arguments, calls, echo, timeout)
            return
    tool = run_module(toolchain, module, program, timeout)
    yield lambda arguments, calls, results: tool.call(arguments, calls, results, echo)


def loaded(
    toolchain: Toolchain, module: Path, program: Program, timeout: float
) -> contextlib.AbstractContextManager[Call]:
    """With `program.echo`, the outputs end with the arguments as they are after the call."""

    def afresh(arguments: Sequence[Array], calls: int, results: Sequence[Tensor]) -> list[Array]:
        """The oracle judges each call as the first, so none may see what another has stored."""
        outputs = []
        for index in range(calls):
            with _loaded(toolchain, module, program, timeout) as call:
                outputs.append(call([stack[index : index + 1] for stack in arguments], 1, results))
        return [np.concatenate(column) for column in zip(*outputs, strict=True)]

    if program.keeps_state:
        return contextlib.nullcontext(afresh)
    return _loaded(toolchain, module, program, timeout)
