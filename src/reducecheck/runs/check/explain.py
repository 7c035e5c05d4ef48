"""From a failed trial to a finding with its bundle."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from reducecheck.core.program import Config
from reducecheck.core.report import Finding, Result
from reducecheck.core.verdict import Status, Verdict
from reducecheck.engine.batch import run_alone
from reducecheck.engine.checks import Settings
from reducecheck.generate.kernel import Kernel, possible
from reducecheck.runs.check.trial import LARGE, OWN_INPUT, Question, Trial
from reducecheck.toolchain.find import Toolchain
from reducecheck.triage.case import Case
from reducecheck.triage.evidence import findings_of, predicate
from reducecheck.triage.investigate import document
from reducecheck.triage.minimal import minimal_case
from reducecheck.triage.spread import spread


@dataclass(frozen=True)
class Failure:
    toolchain: Toolchain
    settings: Settings
    name: str  # of the function and its file
    bare: Case  # the user's MLIR, without an input
    kernel: Kernel | None  # our twin of the function, if it was recognised
    trial: Trial
    judged_by: str
    by_reference: bool

    @cached_property
    def _oracle(self) -> Verdict:
        """What the oracle says of the failing call. Only that can be looked for in our kernels."""
        trial = self.trial
        if self.by_reference and self.kernel and trial.question and trial.outputs:
            return Question.of_oracle(self.kernel, trial.question.feed).verdict(trial.outputs)
        return trial.verdict

    @cached_property
    def _own_case(self) -> Case:
        return self.trial.case(self.bare)

    def _evidence(self) -> Iterator[str]:
        trial, verdict = self.trial, self.trial.verdict
        if verdict.status is not Status.MISMATCH or trial.question is None:
            return
        yield f"compared with {self.judged_by}"
        if self.kernel and verdict.failed_patterns != [OWN_INPUT]:
            result = Result(self.kernel, verdict, trial.failed_extents)
            yield from findings_of([result])[0].evidence
            return
        if verdict.symptom != "wrong-shape":
            yield from spread(trial.question.accepted(), trial.outputs)
        if others := [predicate(verdict, symptom) for symptom in verdict.symptoms[1:]]:
            yield f"it also {', and '.join(others)}"
        if self._oracle.status is Status.PASS:
            yield "the oracle accepts this result, so doubt the reference or the tolerance"

    def _twins(self, kernel: Kernel) -> Iterator[Kernel | None]:
        """The cheapest first: a fault seldom needs the thousands of rows of a real model."""
        if kernel.operand.size > LARGE:
            few = (n if axis in kernel.axes else min(n, 3) for axis, n in enumerate(kernel.shape))
            yield possible(replace(kernel, shape=tuple(few)))
        yield kernel
        if kernel.dynamic:  # the user's function may fix the extents that matter
            shape = self.trial.question.feed.shape if self.trial.question else kernel.shape
            yield possible(replace(kernel, shape=shape, dynamic=False))

    def _reproduced(self) -> Result | None:
        """A kernel of ours that fails in the same way."""
        if self.kernel is None or not self._oracle.status.failed:
            return None
        for twin in dict.fromkeys(filter(None, self._twins(self.kernel))):
            result = run_alone(self.toolchain, twin, self.settings)
            if result.verdict.shows(self._oracle.status, self._oracle.symptom):
                return result
        return None

    def _cured_by(self, before: Config, after: Config) -> bool:
        """Whether what cures the minimal case cures the user's function too."""
        own = self.bare.config
        kept = [flag for flag in own.flags if flag in after.flags or flag not in before.flags]
        added = [flag for flag in after.flags if flag not in before.flags]
        target = own.target if after.target == before.target else after.target
        case = replace(self._own_case, config=replace(own, target=target, flags=(*kept, *added)))
        return case.run(self.toolchain, self.settings.timeout).verdict.status is Status.PASS

    def explain(self, folder: Path, shrinking: bool) -> Finding:
        """Writes the bundle into `folder`."""
        verdict, toolchain, timeout = self.trial.verdict, self.toolchain, self.settings.timeout
        finding = Finding(
            f"{self.name} {predicate(verdict, verdict.symptoms[0])}", verdict.status,
            verdict.symptom, (self.kernel.id,) if self.kernel else (),
            evidence=tuple(self._evidence()),
        )  # fmt: skip
        twin = self._reproduced()
        if twin and shrinking:
            symptom = self._oracle.symptom
            kernel, case = minimal_case(toolchain, twin, symptom, self.settings, True)
            note = "shrunk: the example and the bundle are those of the minimal case"
            finding = replace(
                finding, symptom=symptom, minimal=kernel.id, shrunk=True,
                evidence=(*finding.evidence, note),
            )  # fmt: skip
            large = self.kernel is not None and self.kernel.operand.size > LARGE
            return document(
                folder, toolchain, finding, case, twin.verdict, timeout, True,
                lambda config: large or self._cured_by(case.config, config),
            )  # fmt: skip
        if twin:
            finding = replace(finding, minimal=twin.kernel.id)
        elif self.kernel and self._oracle.status.failed:
            note = "not shrunk: the generated kernel and inputs do not show it"
            finding = replace(finding, evidence=(*finding.evidence, note))
        case = self._own_case
        self.trial.outputs.clear()  # the bundle runs the case again, and one output can be huge
        return document(folder, toolchain, finding, case, verdict, timeout, shrinking)
