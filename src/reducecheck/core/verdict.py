"""How a program fared: a status, the stage at which it stopped, and its symptoms."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from reducecheck.core.dtypes import Shape


class Status(StrEnum):
    PASS = "pass"
    MISMATCH = "mismatch"
    COMPILE_ERROR = "compile-error"
    CRASH = "crash"
    TIMEOUT = "timeout"
    UNSUPPORTED = "unsupported"

    @property
    def failed(self) -> bool:
        return self not in (Status.PASS, Status.UNSUPPORTED)


class Stage(StrEnum):
    """Where a program stopped. One that passed has no stage."""

    NONE = ""
    COMPILE = "compile"
    RUN = "run"


@dataclass(frozen=True)
class Example:
    """One wrong element. Values are text, because JSON has no NaN."""

    pattern: str
    shape: Shape  # of the operand, in the call that failed
    result: int
    index: Shape
    expected: str
    actual: str
    accepted: str = ""  # the interval, where there is one
    argument: int | None = None  # set if the "result" is this argument, as the call left it

    def __str__(self) -> str:
        result = f"result {self.result}" if self.result or not self.index else ""
        if self.argument is not None:
            result = f"argument {self.argument} after the call"
        accepted = f" (accepted {self.accepted})" if self.accepted else ""
        where = f"{result} {list(self.index) or ''}".strip()
        return f"{where}: expected {self.expected}{accepted}, got {self.actual}"


@dataclass(frozen=True)
class Symptom:
    """One way in which a program fails: a key of `symptoms.WORDS`, or a diagnostic's gist."""

    name: str
    count: int = 0  # wrong elements
    patterns: tuple[str, ...] = ()
    example: Example | None = None
    ulps: int = 0  # the furthest miss, for `off-by-ulps`
    constant: str = ""  # the value of every wrong element, if they should have differed

    def merged(self, other: "Symptom") -> "Symptom":
        return replace(
            self,
            count=self.count + other.count,
            patterns=tuple(dict.fromkeys(self.patterns + other.patterns)),
            ulps=max(self.ulps, other.ulps),
            constant=self.constant if self.constant == other.constant else "",
        )


def merged(symptoms: Iterable[Symptom]) -> dict[str, Symptom]:
    """Join the symptoms that have one name."""
    found: dict[str, Symptom] = {}
    for symptom in symptoms:
        found[symptom.name] = (
            found[symptom.name].merged(symptom) if symptom.name in found else symptom
        )
    return found


@dataclass(frozen=True)
class Verdict:
    status: Status
    checks: int = 0  # calls that could have failed
    failed_checks: int = 0
    symptoms: tuple[Symptom, ...] = ()  # the main one first; for `unsupported`, the reason
    stage: Stage = Stage.NONE
    stderr: str = ""
    diagnosed: bool = False  # the symptom quotes the tool's own message, so it names a cause
    assertion: bool = False  # the compiler died on an assertion, which wheels are built without
    probes: int = 0  # further calls, on inputs that have one right answer or nearly
    weakness: str = ""  # why a pass does not rule out a gross fault, if it does not

    @staticmethod
    def unjudged(reason: str) -> "Verdict":
        """The program ran, but nothing can be said of its results."""
        return Verdict(Status.UNSUPPORTED, symptoms=(Symptom(reason),), stage=Stage.RUN)

    @property
    def symptom(self) -> str:
        return self.symptoms[0].name if self.symptoms else ""

    @property
    def example(self) -> Example | None:
        return self.symptoms[0].example if self.symptoms else None

    @property
    def failed_patterns(self) -> list[str]:
        return list(dict.fromkeys(name for symptom in self.symptoms for name in symptom.patterns))

    def shows(self, status: Status, symptom: str) -> bool:
        return self.status is status and any(own.name == symptom for own in self.symptoms)

    def led_by(self, symptom: str) -> "Verdict":
        """Make `symptom` the main one, if it is among the symptoms."""
        ordered = sorted(self.symptoms, key=lambda own: own.name != symptom)
        return replace(self, symptoms=tuple(ordered))

    def __str__(self) -> str:
        return f"{self.status} ({self.symptom})" if self.symptom else str(self.status)
