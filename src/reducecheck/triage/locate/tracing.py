"""A second way to watch a model, for a fault that goes away when the flow stage is edited.

IREE's own tracing needs no edit, but it prints six digits, so it can only show a gross difference.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from reducecheck.core.dtypes import Array, as_f64
from reducecheck.core.program import Program
from reducecheck.engine.execute import Engine
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.runner import run_module
from reducecheck.triage.locate.replay import DispatchRun

_TRACE = "--iree-flow-trace-dispatch-tensors"
_HEADER = re.compile(rb"=== .*?([^:\s]+) (inputs|outputs) ===")
_TENSOR = re.compile(rb"[\dx]*[a-z]+\d+=")


def _outputs(lines: Iterable[bytes]) -> Iterator[tuple[str, list[Array]]]:
    """Yield the name and the printed results of each dispatch that ran."""
    name, tensors = "", list[Array]()
    for line in (*lines, b"=== end inputs ==="):
        if header := _HEADER.match(line):
            if name:
                yield name, tensors
            name, tensors = header[1].decode() if header[2] == b"outputs" else "", []
        elif name and (start := _TENSOR.match(line)):
            tensors.append(np.array(re.findall(rb"[^][\s]+", line[start.end() :]), np.float64))


def first_different(
    engine: Engine, program: Program, arguments: Sequence[Array], steps: Sequence[DispatchRun]
) -> DispatchRun | None:
    """Find the first of `steps` that gives other results when the model is only traced."""
    config = replace(program.config, flags=(*program.config.flags, _TRACE))
    waiting: dict[str, list[DispatchRun]] = {}
    for step in reversed(steps):
        waiting.setdefault(step.site.name, []).append(step)
    try:
        with engine.compiled(replace(program, config=config)) as module:
            tool = run_module(engine.toolchain, module, program, engine.timeout)
            for name, tensors in _outputs(tool.printed(arguments)):
                if waiting.get(name) and _differs(step := waiting[name].pop(), tensors):
                    return step
    except (Fault, ValueError):  # a tensor that cannot be printed leaves a message in its place
        return None
    return None


def _differs(step: DispatchRun, tensors: Sequence[Array]) -> bool:
    return step.constrained > 0 and any(
        tensors[at].size == exact.size
        and not np.allclose(tensors[at], as_f64(exact).reshape(-1), 1e-4, 1e-30, equal_nan=True)
        for at, exact in step.results.items()
        if at < len(tensors)
    )
