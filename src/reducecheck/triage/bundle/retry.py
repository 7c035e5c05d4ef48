"""Runs a case again: as it is, to tell steady from intermittent, and with other flags and CPUs."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from reducecheck.core.program import Config
from reducecheck.core.verdict import Stage, Status, Verdict
from reducecheck.engine.execute import Engine
from reducecheck.toolchain.fault import Fault
from reducecheck.triage.case import Case


def rerun(engine: Engine, case: Case, failure: Verdict) -> list[Verdict]:
    """Run a case again. Half of the runs get a new process, which has other stale memory."""
    if failure.status is Status.TIMEOUT or failure.stage is Stage.COMPILE:
        return [
            case.run(engine).verdict for _ in range(1 if failure.status is Status.TIMEOUT else 3)
        ]
    by_tool = replace(engine, toolchain=engine.toolchain.standalone())
    try:
        with engine.compiled(case.program) as module:
            verdicts = [each.judge(case.job, module).verdict for each in [engine, by_tool] * 5]
    except Fault as fault:
        return [fault.verdict()]
    return [verdict for verdict in verdicts if verdict.status is not Status.UNSUPPORTED]


def simplified(engine: Engine, case: Case, failure: Verdict) -> Case:
    """Take from the schedule and the pipeline whatever the failure does not need."""
    for config in engine.toolchain.simpler(case.config, engine.timeout):
        simpler = case.with_config(config)
        if simpler.run(engine).verdict.shows(failure.status, failure.symptom):
            return simplified(engine, simpler, failure)
    return case


def portable(engine: Engine, case: Case, failure: Verdict) -> Config:
    """Replace a target such as `host` by a common one on which the case fails too."""
    targets, asked = engine.toolchain.targets, case.config.target
    for target in () if failure.status is Status.TIMEOUT else targets.portable(asked):
        config = replace(case.config, target=target)
        if case.with_config(config).run(engine).verdict.shows(failure.status, failure.symptom):
            return config
    return replace(case.config, target=targets.exact(asked))


def _alternatives(engine: Engine, config: Config) -> Iterator[tuple[str, Config]]:
    for flag in config.flags:
        yield f"no {flag}", replace(config, flags=tuple(f for f in config.flags if f != flag))
    yield from engine.toolchain.targets.alternatives(config)


def workarounds(
    engine: Engine, case: Case, also: Callable[[Config], bool], only: str = ""
) -> tuple[list[str], int]:
    """List the changes under which the case passes and `also` holds, and count those tried.

    `only` is a flag that is known to avoid the fault. If it does so here, no other is tried.
    """
    known = replace(case.config, flags=(*case.config.flags, only))
    if only.startswith("--") and case.passes_with(engine, known) and also(known):
        return [only], 1
    found, tried = [], 0
    for words, config in _alternatives(engine, case.config):
        status = case.with_config(config).run(engine).verdict.status
        tried += status is not Status.UNSUPPORTED
        if status is Status.PASS and also(config):
            found.append(words)
    return found, tried
