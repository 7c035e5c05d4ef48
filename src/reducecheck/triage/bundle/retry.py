"""Runs a case again: as it is, to tell steady from intermittent, and with other flags and CPUs."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from reducecheck.core.program import Config
from reducecheck.core.verdict import Stage, Status, Verdict
from reducecheck.engine.execute import Engine
from reducecheck.toolchain.compiler import HOST_ARCH, describe_host, find_target
from reducecheck.toolchain.fault import Fault
from reducecheck.triage.case import Case

_FLAGS = (
    "--iree-llvmcpu-vector-pproc-strategy=none",
    "--iree-llvmcpu-vector-pproc-strategy=peel",
    "--iree-llvmcpu-reassociate-fp-reductions=false",
    "--iree-llvmcpu-target-vector-width-in-bytes=4",
    "--iree-llvmcpu-link-embedded=false",
    "--iree-opt-level=O3",
)
_TARGETS = ("generic", "x86-64-v3") if HOST_ARCH == "x86_64" else ("generic",)
_COMMON = ("x86-64-v3", "x86-64-v4") if HOST_ARCH == "x86_64" else ()


def rerun(engine: Engine, case: Case, failure: Verdict) -> list[Verdict]:
    """Half go through iree-run-module, where each run is a new process with other stale memory."""
    if failure.status is Status.TIMEOUT or failure.stage is Stage.COMPILE:
        return [
            case.run(engine).verdict for _ in range(1 if failure.status is Status.TIMEOUT else 3)
        ]
    by_tool = replace(engine, toolchain=replace(engine.toolchain, bindings=None))
    try:
        with engine.compiled(case.program) as module:
            verdicts = [each.judge(case.job, module).verdict for each in [engine, by_tool] * 5]
    except Fault as fault:
        return [fault.verdict()]
    return [verdict for verdict in verdicts if verdict.status is not Status.UNSUPPORTED]


def portable(engine: Engine, case: Case, failure: Verdict) -> Config:
    """Replace the target `host` by a common CPU on which the case fails too."""
    host = describe_host(engine.toolchain) if case.config.target == "host" else None
    named = find_target(engine.toolchain, host.cpu) if host else None
    if not host or not named:
        return case.config
    # A name can imply features that a virtual machine hides, or that an old release did not detect.
    for target in () if failure.status is Status.TIMEOUT else (*_COMMON, host.cpu, "generic"):
        config = replace(case.config, target=target)
        if case.with_config(config).run(engine).verdict.shows(failure.status, failure.symptom):
            return config
    return replace(case.config, target=host.cpu) if named.features <= host.features else case.config


def _alternatives(config: Config) -> Iterator[tuple[str, Config]]:
    for flag in config.flags:
        yield f"no {flag}", replace(config, flags=tuple(f for f in config.flags if f != flag))
    for flag in _FLAGS:
        name = flag.partition("=")[0]
        if not any(own.partition("=")[0] == name for own in config.flags):
            yield flag, replace(config, flags=(*config.flags, flag))
    for target in _TARGETS:
        if target != config.target and not config.target.startswith("aarch64"):
            yield f"--iree-llvmcpu-target-cpu={target}", replace(config, target=target)
    if config.driver != Config.driver:
        yield f"--device={Config.driver}", replace(config, driver=Config.driver)


def workarounds(
    engine: Engine, case: Case, also: Callable[[Config], bool]
) -> tuple[list[str], int]:
    """List the changes under which the case passes and `also` holds, and count those tried."""
    found, tried = [], 0
    for words, config in _alternatives(case.config):
        status = case.with_config(config).run(engine).verdict.status
        tried += status is not Status.UNSUPPORTED
        if status is Status.PASS and also(config):
            found.append(words)
    return found, tried
