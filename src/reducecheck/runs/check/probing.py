"""Probes a whole function, in the very module that ran on the user's inputs."""

from dataclasses import replace
from pathlib import Path

from reducecheck.core.report import counted
from reducecheck.core.verdict import Status
from reducecheck.engine.execute import Engine
from reducecheck.probes import Effort
from reducecheck.runs.check.examine import Examination, Function


def probed(
    engine: Engine, module: Path, function: Function, found: Examination, effort: Effort
) -> Examination:
    """`found` is what the oracle said of the function on the given or generated inputs."""
    ordinary = function.feed or next(iter(found.samples), None)
    if not found.oracle or not ordinary or not found.outcome.outputs or found.verdict.status.failed:
        return found
    prober = found.oracle.prober(effort, function.request.settings.seed)
    job = replace(found.job.on(ordinary), prober=prober)
    outcome = engine.judge(job, module)
    if outcome.verdict.status.failed:
        return replace(found, job=job, outcome=outcome)
    unconstrained = min(outcome.power.unconstrained, found.outcome.power.unconstrained)
    power = replace(outcome.power, unconstrained=unconstrained)
    verdict = found.verdict if found.verdict.status is Status.PASS else outcome.verdict
    found = replace(
        found, outcome=replace(found.outcome, verdict=verdict, power=power), probes=power.probes,
        weakness=power.weakness,
    )  # fmt: skip
    share = f"{power.constrained:,} of {counted(power.elements, 'element')}"
    note = f"with {counted(power.probes, 'probe')} of the function, it constrained {share}"
    return found.noting(note) if power.probes else found
