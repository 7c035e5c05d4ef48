"""How a program fared: a status, the stage at which it stopped, and its symptoms."""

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
    """One way in which a kernel fails: a key of `WORDS`, or the gist of a diagnostic."""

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


@dataclass(frozen=True)
class Verdict:
    """How one function fared."""

    status: Status
    checks: int = 0  # calls that could have failed
    failed_checks: int = 0
    symptoms: tuple[Symptom, ...] = ()  # the most telling first; for `unsupported`, the reason
    stage: str = ""  # `compile` or `run`, unless it passed
    stderr: str = ""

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

    def __str__(self) -> str:
        return f"{self.status} ({self.symptom})" if self.symptom else str(self.status)
