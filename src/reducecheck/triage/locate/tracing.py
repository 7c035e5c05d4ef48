"""A second way to watch a model, for a fault that goes away when the flow stage is edited.

The toolchain's own tracing needs no edit. It prints few digits, so it shows only gross errors.
"""

from collections.abc import Sequence

import numpy as np

from reducecheck.core.dtypes import Array, as_f64
from reducecheck.core.program import Program
from reducecheck.engine.execute import Engine
from reducecheck.toolchain.fault import Fault
from reducecheck.triage.locate.replay import DispatchRun


def first_different(
    engine: Engine, program: Program, arguments: Sequence[Array], steps: Sequence[DispatchRun]
) -> DispatchRun | None:
    """Find the first of `steps` that gives other results when the model is only traced."""
    waiting: dict[str, list[DispatchRun]] = {}
    for step in reversed(steps):
        waiting.setdefault(step.site.name, []).append(step)
    try:
        for name, tensors in engine.toolchain.trace(program, arguments, engine.timeout):
            if waiting.get(name) and _differs(step := waiting[name].pop(), tensors):
                return step
    except (Fault, ValueError):  # a tensor that cannot be printed leaves a message in its place
        return None
    return None


def _differs(step: DispatchRun, tensors: Sequence[Array]) -> bool:
    return step.verdict.checks > 0 and any(
        tensors[at].size == exact.size
        and not np.allclose(tensors[at], as_f64(exact).reshape(-1), 1e-4, 1e-30, equal_nan=True)
        for at, exact in step.results.items()
        if at < len(tensors)
    )
