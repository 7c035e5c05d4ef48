"""Inputs on which a function has one right answer, or nearly, made from its IR. See docs/probes.md.

A probe is only an input. The oracle judges it like any other, so it never narrows a bound.

1. Each axis of each argument is followed through the indexing maps to the ops that reduce it.
2. The bodies say how the other arguments meet it. A factor gets small whole numbers, since a zero
   would hide a term. An addend gets zeros, a length hides nothing, a label picks each position in
   turn, and any other index keeps its values.
3. A recipe puts a few live elements in each row, among a background that changes no result.
4. A recipe counts only if its bounds reject a sum that is off by half a term. The one with the most
   live elements is used, because it needs the fewest calls.
5. The live elements move from call to call until each position has had its turn. The work is
   limited by an estimate and not by time, so that a run is repeatable.
"""

from reducecheck.probes.plan import BRIEF, THOROUGH, Effort, Probes
from reducecheck.probes.subject import PROBE, Subject

__all__ = ["BRIEF", "PROBE", "THOROUGH", "Effort", "Probes", "Subject"]
