"""From what a toolchain did to good, bad or untestable, with the symptom held fixed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from reducecheck.core.verdict import Status, Verdict
from reducecheck.toolchain.find import Toolchain
from reducecheck.triage.replay import Test


class Mark(StrEnum):
    GOOD = "good"
    BAD = "bad"
    UNTESTABLE = "untestable"


class Untestable(Exception):
    """A step has no toolchain: it does not build, or cannot be installed."""


@dataclass(frozen=True)
class Sought:
    """The failure that counts as bad. What is left open matches any failure."""

    status: Status | None = None
    symptom: str | None = None

    def shown_by(self, verdict: Verdict) -> bool:
        if self.status and self.symptom is not None:
            return verdict.shows(self.status, self.symptom)
        return verdict.status.failed and self.status in (None, verdict.status)

    def pinned(self, verdicts: Iterable[Verdict]) -> "Sought":
        """With what was open filled in from the first verdict that matches."""
        first = next(filter(self.shown_by, verdicts), None)
        return Sought(first.status, first.symptom) if first and self.symptom is None else self

    def mark(self, verdicts: Sequence[Verdict]) -> Mark:
        if any(map(self.shown_by, verdicts)):
            return Mark.BAD
        passed = verdicts and all(verdict.status is Status.PASS for verdict in verdicts)
        return Mark.GOOD if passed else Mark.UNTESTABLE

    def __str__(self) -> str:
        return f"{self.status} ({self.symptom})" if self.symptom else str(self.status or "failure")


@dataclass(frozen=True)
class Experiment:
    """A test, and how to run it."""

    test: Test
    symptom: Status | None = None
    repeat: int = 1
    timeout: float = 120
    seed: int = 0  # the one that `test` was loaded with

    @property
    def sought(self) -> Sought:
        recorded = self.test.recorded
        if recorded and recorded.status.failed and self.symptom in (None, recorded.status):
            return Sought(recorded.status, recorded.symptom or None)
        return Sought(self.symptom)

    def run(self, toolchain: Toolchain, sought: Sought) -> tuple[Verdict, ...]:
        """One showing proves that a flaky fault is there. It takes `repeat` passes to clear it."""
        verdicts = []
        for _ in range(self.repeat):
            verdicts.append(self.test.run(toolchain, self.timeout))
            if sought.shown_by(verdicts[-1]) or verdicts[-1].status is Status.UNSUPPORTED:
                break
        return tuple(verdicts)

    def arguments(self, sought: Sought) -> list[str]:
        """What asks the same of a further bisect command."""
        words = [self.test.name]
        if sought.status and (self.symptom or not self.test.recorded):
            words += ["--symptom", sought.status]
        for name in ("repeat", "timeout", "seed"):
            if (value := getattr(self, name)) != getattr(Experiment, name):
                words += [f"--{name}", str(value)]
        return words


def deciding_verdict(verdicts: Sequence[Verdict], sought: Sought) -> Verdict:
    """Of repeated runs, the one that decided the mark."""
    return max(verdicts, key=lambda v: (sought.shown_by(v), v.status is not Status.PASS))
