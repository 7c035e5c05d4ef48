"""The minimal case again: as it is, to tell steady from flaky, and with other flags."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from reducecheck.core.program import Config
from reducecheck.core.verdict import Status, Verdict
from reducecheck.toolchain.compiler import HOST_ARCH
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.find import Toolchain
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


def rerun(toolchain: Toolchain, case: Case, failure: Verdict, timeout: float) -> list[Verdict]:
    """Half go through iree-run-module, where each run is a new process with other stale memory."""
    if failure.status is Status.TIMEOUT or failure.stage == "compile":
        return [
            case.run(toolchain, timeout).verdict
            for _ in range(1 if failure.status is Status.TIMEOUT else 3)
        ]
    try:
        with case.compiled(toolchain, timeout) as module:
            runners = [toolchain, replace(toolchain, bindings=None)] * 5
            verdicts = [case.call(runner, module, timeout).verdict for runner in runners]
    except Fault as fault:
        return [fault.verdict()]
    return [verdict for verdict in verdicts if verdict.status is not Status.UNSUPPORTED]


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
    toolchain: Toolchain,
    case: Case,
    timeout: float,
    also: Callable[[Config], bool] = lambda _: True,
) -> tuple[list[str], int]:
    """The changes under which the case passes and `also` holds, and how many could be tried."""
    found, tried = [], 0
    for words, config in _alternatives(case.config):
        status = replace(case, config=config).run(toolchain, timeout).verdict.status
        tried += status is not Status.UNSUPPORTED
        if status is Status.PASS and also(config):
            found.append(words)
    return found, tried
