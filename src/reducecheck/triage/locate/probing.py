"""Probes each dispatch of a model, through the entry points of its observed copy."""

from dataclasses import dataclass, field, replace

from reducecheck.core.feed import Witness
from reducecheck.core.verdict import Verdict
from reducecheck.engine.expect import Oracle
from reducecheck.engine.job import Job
from reducecheck.errors import CannotCheck
from reducecheck.generate.arguments.trace import trace
from reducecheck.oracle.interpreter.values import Bounded
from reducecheck.oracle.power import Power
from reducecheck.probes import THOROUGH
from reducecheck.triage.locate.entries import Entry
from reducecheck.triage.locate.replay import DispatchRun
from reducecheck.triage.locate.watch import Watch

_FEW = 2  # dispatches that get the whole effort; more of them share what is optional in it


@dataclass(frozen=True)
class FailedProbe:
    step: DispatchRun  # with the probe's operands
    job: Job  # it calls the dispatch's entry point in the observed copy
    witness: Witness


def _run_on(step: DispatchRun, witness: Witness, verdict: Verdict) -> DispatchRun:
    given = dict(zip(step.tensors, witness.feed.arguments, strict=False))
    operands = [
        Bounded(own.dtype, given[value.name]) if value.name in given else own
        for value, own in zip(step.site.op.operands, step.operands, strict=True)
    ]
    results = dict(enumerate(stack[0, ...] for stack in witness.outputs))
    return DispatchRun(step.site, operands, results, verdict)


@dataclass
class DispatchProbing:
    """Probes the code of each dispatch once for each of its shapes, however many sites call it."""

    watch: Watch
    seed: int
    _powers: dict[object, Power] = field(default_factory=dict)

    @property
    def probes(self) -> int:
        return sum(power.probes for power in self._powers.values())

    def _job(self, entry: Entry, step: DispatchRun) -> Job | None:
        """Gives None if the run has shown all there is to show."""
        watch, call = self.watch, step.call_alone()
        module = entry.for_oracle(watch.subject.flow, step.site)
        reduces = trace(module, entry.name, [stack.ndim - 1 for stack in call.arguments]).reduces
        if not reduces and step.constrained == step.elements:
            return None
        program = watch.program_of(entry)
        oracle, distinct = Oracle(program, module), {e.name for e in watch.entries.values() if e}
        shares = max(1, len(distinct) // _FEW)
        effort = replace(
            THOROUGH, every_row=THOROUGH.every_row // shares, edges=THOROUGH.edges // shares
        )
        prober = oracle.prober(effort, self.seed)
        return Job(program, lambda: [call], oracle.expect, prober=prober)

    def _probed(self, entry: Entry, step: DispatchRun) -> Power | FailedProbe:
        if not (job := self._job(entry, step)):
            return Power(step.elements)
        outcome = self.watch.engine.judge(job, self.watch.module)
        verdict, power = outcome.verdict, outcome.power
        if verdict.status.failed:
            witness = outcome.witnesses[verdict.symptom]
            whole = replace(job, program=replace(job.program, mlir=self.watch.copy.mlir))
            return FailedProbe(_run_on(step, witness, verdict), whole, witness)
        if not verdict.checks:
            raise CannotCheck(verdict.symptom)
        unwritten = power.elements - step.elements
        return replace(power, unconstrained=max(0, power.unconstrained - unwritten))

    def _power(self, step: DispatchRun, shapes: object) -> Power | FailedProbe:
        unprobed = Power(step.elements, step.elements)
        if step.site not in self.watch.entries:  # it only moves elements
            return unprobed
        if not (entry := self.watch.entries[step.site]):
            return replace(unprobed, gap="its inputs cannot be set, so it could not be probed")
        if (key := (step.site.entry, shapes)) not in self._powers:
            try:
                found = self._probed(entry, step)
            except CannotCheck as error:
                found = replace(unprobed, gap=f"it could not be probed: {error}")
            if isinstance(found, FailedProbe):
                return found
            self._powers[key] = found
        return self._powers[key]

    def first_failure(self) -> FailedProbe | None:
        """Probe the dispatches in order until one fails, and add what they show to the ledger."""
        ledger = self.watch.ledger
        for site, samples in self.watch.samples.items():
            powers = []
            for shapes, step in samples.items():
                if isinstance(found := self._power(step, shapes), FailedProbe):
                    ledger.add([found.step])
                    return found
                powers.append(found)
            ledger.probed(site, max(powers, key=lambda own: (own.unconstrained, own.gap)))
        return None
