"""Runs compiled functions in the fastest way that this machine has for their target.

That is a wheel's `iree.runtime`, or else `iree-run-module`. The bindings of a build tree are never
used, because building the two tools leaves them stale.
"""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from reducecheck.core.dtypes import Array, Tensor
from reducecheck.core.program import Config, Program
from reducecheck.core.verdict import Stage
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.fault import unsupported
from reducecheck.toolchain.interface import Call
from reducecheck.toolchain.iree import bindings, vulkan
from reducecheck.toolchain.iree.installation import Installation
from reducecheck.toolchain.iree.run_module import RunModule
from reducecheck.toolchain.iree.targets import VULKAN, describe_host, find_target
from reducecheck.toolchain.machine import HOST_ARCH
from reducecheck.toolchain.releases.install import install_aarch64_runner

_SYSROOT = "/usr/aarch64-linux-gnu"
QEMU = ("qemu-aarch64", "-cpu", "max", "-L", _SYSROOT)
INSTALL_QEMU = "sudo apt-get install qemu-user libc6-arm64-cross libstdc++6-arm64-cross"


@cache
def _emulated(iree: Installation) -> tuple[str, ...] | str:
    """Give the command that runs the release's aarch64 runner here, or why there is none."""
    if not shutil.which(QEMU[0]) or not Path(_SYSROOT, "lib").is_dir():
        return f"running Arm code needs qemu: {INSTALL_QEMU}"
    if not iree.release:
        return "a source build has no published aarch64 runtime to run under qemu"
    try:
        command = (*QEMU, str(install_aarch64_runner(iree.release, iree.links)))
    except (BadInput, CannotCheck):
        return f"no aarch64 runtime of {iree.release} could be installed"
    if process.run([*command, "--help"], 60).code != 0:
        return f"the aarch64 iree-run-module does not start under qemu: {INSTALL_QEMU}"
    return command


def emulator_for(iree: Installation, config: Config) -> tuple[str, ...]:
    """Give the emulator's command, or () for native code. Raises a Fault if neither can run."""
    target = find_target(iree, config.target)
    assert target, "it compiled"
    if target.backend:
        return ()
    if target.arch == HOST_ARCH:
        host = describe_host(iree) if target.features else None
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
    if isinstance(command := _emulated(iree), str):
        raise unsupported(command, Stage.RUN)
    return command


def device_for(iree: Installation, program: Program) -> str:
    """Give the URI of the device that runs a program. Raises a Fault if it cannot."""
    target = find_target(iree, program.config.target)
    if not target or target.arch != VULKAN:
        return iree.device if iree.device.startswith("local-") else program.config.driver
    (device := vulkan.device_of(iree)).require_able(target.cpu, program)
    return device.uri


def run_module(iree: Installation, module: Path, program: Program, timeout: float) -> RunModule:
    emulator, driver = emulator_for(iree, program.config), device_for(iree, program)
    command, cost = (emulator, 0.1) if emulator else ((str(iree.runner),), 0.005)
    if driver.startswith(VULKAN):  # the driver compiles the shader at each start
        cost = 0.1
    function, archives = program.function, program.archives
    return RunModule(iree, command, cost, module, function, driver, timeout, archives)


@contextlib.contextmanager
def _loaded(
    iree: Installation, module: Path, programs: Sequence[Program], timeout: float
) -> Iterator[list[Call]]:
    device, *_ = (device_for(iree, own) for own in programs)
    on_device = [replace(own, config=replace(own.config, driver=device)) for own in programs]
    if not emulator_for(iree, programs[0].config):
        with bindings.serving(iree, module, on_device, timeout) as worker:
            if worker:
                yield [partial(worker.call, program, timeout) for program in programs]
                return
    yield [partial(run_module(iree, module, own, timeout).call, own.echo) for own in programs]


def _call_afresh(
    iree: Installation, module: Path, program: Program, timeout: float,
    arguments: Sequence[Array], calls: int, results: Sequence[Tensor],
) -> list[Array]:  # fmt: skip
    """The oracle judges each call as the first, so none may see what another has stored."""
    outputs = []
    for index in range(calls):
        with _loaded(iree, module, [program], timeout) as [call]:
            outputs.append(call([stack[index : index + 1] for stack in arguments], 1, results))
    return [np.concatenate(column) for column in zip(*outputs, strict=True)]


def loaded(
    iree: Installation, module: Path, programs: Sequence[Program], timeout: float
) -> contextlib.AbstractContextManager[list[Call]]:
    if any(program.keeps_state for program in programs):
        calls: list[Call] = [partial(_call_afresh, iree, module, own, timeout) for own in programs]
        return contextlib.nullcontext(calls)
    return _loaded(iree, module, programs, timeout)
