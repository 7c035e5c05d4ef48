"""Inputs on which a function has one right answer, or nearly, made from its IR. See docs/probes.md.

A probe is only an input. The oracle judges it like any other, so it never narrows a bound.
"""

from reducecheck.probes.plan import BRIEF, THOROUGH, Effort, Probes
from reducecheck.probes.subject import PROBE, Subject

__all__ = ["BRIEF", "PROBE", "THOROUGH", "Effort", "Probes", "Subject"]
