"""Repeats each run of a dispatch through its entry point, and compares the bits.

Probes prove a dispatch's code, and not that the model's own call of it got the right buffers and
constants. The same code on the same values has one result, however wide its bounds are.
"""

from dataclasses import dataclass, replace

import numpy as np

from reducecheck.core.dtypes import dtype_of
from reducecheck.core.verdict import Status
from reducecheck.errors import CannotCheck
from reducecheck.oracle.interpreter.terms import Lazy
from reducecheck.oracle.interpreter.values import Bounded
from reducecheck.toolchain.interface import Call
from reducecheck.triage.locate.drift import types_of
from reducecheck.triage.locate.replay import DispatchRun, compared
from reducecheck.triage.locate.watch import Sighting, Watch


@dataclass(frozen=True)
class Unrepeated:
    """A run of a dispatch whose results differ from those of its code alone."""

    step: DispatchRun  # its verdict takes the results alone as the right ones
    alone: list[Lazy]
    sighting: Sighting


def _repeated(sighting: Sighting, step: DispatchRun, call: Call) -> Unrepeated | None:
    seen = list(step.results.values())
    try:
        stacks = call(step.call_alone().arguments, 1, types_of(seen))
    except CannotCheck:  # it has no such call, which its probes have reported
        return None
    alone: list[Lazy] = [
        Bounded(dtype_of(stack), stack).flagged(free=step.unwritten.get(at, np.False_))
        for at, stack in enumerate(stacks)
    ]
    verdict, _ = compared(sighting.replay.judgement(alone), seen)
    if verdict.status is not Status.MISMATCH:
        return None
    return Unrepeated(replace(step, verdict=verdict), alone, sighting)


def first_unrepeated(watch: Watch) -> Unrepeated | None:
    """Repeat the first run of each site in the model's first call. Can raise a Fault.

    A tensor with an encoding is left out, since each call site may get code for its own layout.
    """
    sighting = watch.first
    entries = {site: own for site, own in watch.entries.items() if own and own.is_simple}
    programs = {own.name: watch.program_of(own) for own in entries.values()}
    if not sighting or not programs:
        return None
    engine = watch.engine
    with engine.toolchain.load(watch.module, list(programs.values()), engine.timeout) as loaded:
        calls = dict(zip(programs, loaded, strict=True))
        for step in sighting.replay.taken:
            entry = entries.pop(step.site, None) if step.is_known else None
            if entry and (found := _repeated(sighting, step, calls[entry.name])):
                return found
    return None
