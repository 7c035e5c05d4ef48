"""Marks a step good, bad or untestable, by comparing its verdicts with one fixed symptom."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from reducecheck.core.verdict import Status, Verdict
from reducecheck.toolchain.interface import Toolchain
from reducecheck.triage.bundle.replay import Test
from reducecheck.triage.upstream.test import UpstreamTest


class Mark(StrEnum):
    GOOD = "good"
    BAD = "bad"
    UNTESTABLE = "untestable"


class Untestable(Exception):
    """A step has no toolchain: it does not build, or cannot be installed."""


# What a build without assertions does where one with assertions aborts.
_UNCHECKED = (Status.CRASH, Status.MISMATCH)


@dataclass(frozen=True)
class Sought:
    """The failure that counts as bad. A status or a symptom of None matches any."""

    status: Status | None = None
    symptom: str | None = None
    assertion: bool = False  # the symptom is a failed assertion
    # The same fault, as a build shows it that has assertions where the first had none, or the
    # other way round. It counts as bad too.
    stand_in: "Sought | None" = None

    def shown_by(self, verdict: Verdict) -> bool:
        if self.stand_in and self.stand_in.shown_by(verdict):
            return True
        if self.status and self.symptom is not None:
            return verdict.shows(self.status, self.symptom)
        return verdict.status.failed and self.status in (None, verdict.status)

    def pinned(self, verdicts: Iterable[Verdict]) -> "Sought":
        """Fill in an open status or symptom from the first verdict that matches."""
        if self.symptom is not None:
            return self
        first = next(filter(replace(self, stand_in=None).shown_by, verdicts), None)
        return (
            Sought(first.status, first.symptom, first.assertion, self.stand_in) if first else self
        )

    def with_stand_in(self, verdicts: Sequence[Verdict]) -> "Sought":
        """If no verdict shows the failure, accept the first that assertions may explain.

        Only that one symptom is accepted, so a step that fails another assertion is untestable.
        """
        if self.status not in _UNCHECKED or any(map(self.shown_by, verdicts)):
            return self
        for verdict in verdicts:
            if verdict.status in _UNCHECKED and verdict.assertion != self.assertion:
                stand_in = Sought(verdict.status, verdict.symptom, verdict.assertion)
                return replace(self, stand_in=stand_in)
        return self

    @property
    def stand_in_note(self) -> str:
        if not self.stand_in:
            return ""
        return (
            f"{self.stand_in} was counted as bad in place of {self}. A fault that aborts a build "
            "with assertions is a crash or a wrong result in one without."
        )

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

    test: Test | UpstreamTest
    symptom: Status | None = None
    repeat: int = 1
    timeout: float = 120
    seed: int = 0  # the one that `test` was loaded with
    device: str | None = None

    @property
    def sought(self) -> Sought:
        recorded = self.test.recorded
        if recorded and recorded.status.failed and self.symptom in (None, recorded.status):
            return Sought(recorded.status, recorded.symptom or None, recorded.assertion)
        return Sought(self.symptom)

    def placed(self, tools: Toolchain) -> Toolchain:
        """Give the same tools, set to the experiment's device if it has one."""
        return tools if self.device is None else tools.on_device(self.device)

    def run(self, tools: Toolchain, sought: Sought) -> tuple[Verdict, ...]:
        """Run the test up to `repeat` times, and stop as soon as it shows the failure."""
        tools, verdicts = self.placed(tools), []
        for _ in range(self.repeat):
            verdicts.append(self.test.run(tools, self.timeout))
            if sought.shown_by(verdicts[-1]) or verdicts[-1].status is Status.UNSUPPORTED:
                break
        return tuple(verdicts)

    def arguments(self, sought: Sought) -> list[str]:
        """Spell this experiment as the arguments of a follow-up bisect command."""
        words = [self.test.name]
        if sought.status and (self.symptom or not self.test.recorded):
            words += ["--symptom", sought.status]
        for name in ("repeat", "timeout", "seed", "device"):
            if (value := getattr(self, name)) != getattr(Experiment, name):
                words += [f"--{name}", str(value)]
        return words


def deciding_verdict(verdicts: Sequence[Verdict], sought: Sought) -> Verdict:
    """Pick the verdict that decided the mark, out of those of repeated runs."""
    return max(verdicts, key=lambda v: (sought.shown_by(v), v.status is not Status.PASS))
