"""The one model of results that every report is made from."""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum

from reducecheck.core.verdict import Example, Status, Verdict
from reducecheck.generate.kernel import Kernel


class Exit(IntEnum):
    CLEAN = 0
    FINDINGS = 1
    BAD_INPUT = 2
    CANNOT_CHECK = 3
    INTERRUPTED = 130


@dataclass(frozen=True)
class Result:
    kernel: Kernel
    verdict: Verdict
    failed_extents: tuple[int, ...] = ()  # the row lengths at which it gave wrong values
    batch_only: bool = False  # it failed beside other kernels, and passed when compiled alone
    known: str = ""  # the reason of the known-failure entry that covers it

    @property
    def status(self) -> Status:
        return self.verdict.status


@dataclass(frozen=True)
class Finding:
    title: str
    status: Status
    symptom: str
    kernels: tuple[str, ...]
    known: bool = False
    reason: str = ""  # why it is known
    evidence: tuple[str, ...] = ()
    minimal: str = ""  # a kernel id: shrunk, or else the smallest that failed
    shrunk: bool = False
    bundle: str | None = None
    example: Example | None = None
    stderr: str = ""
    mlir: str = ""
    values: tuple[tuple[str, str], ...] = ()  # the minimal case's tensors, by name, as text
    reruns: int = 0
    reproduced: int = 0  # in how many of the reruns
    workarounds: tuple[str, ...] = ()
    workarounds_tried: int = 0

    @property
    def steadiness(self) -> str:
        if not self.reruns:
            return ""
        word = "steady" if self.reproduced == self.reruns else "flaky"
        return f"{word}: it showed in {self.reproduced} of {self.reruns} reruns"

    @property
    def remedy(self) -> str:
        if self.workarounds:
            return "goes away with " + ", or ".join(self.workarounds)
        tried = self.workarounds_tried
        return f"none of {tried} other flags and targets makes it go away" if tried else ""


@dataclass(frozen=True)
class ToolchainInfo:
    version: str
    spec: str = ""
    release: str | None = None
    commit: str | None = None
    identity: str | None = None


@dataclass(frozen=True)
class Run:
    """What was asked for."""

    suite: str = ""
    fingerprint: str = ""  # of the whole selection, before sharding
    seed: int = 0
    patterns: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None
    complete: bool = True
    seconds: float = 0


@dataclass(frozen=True)
class Report:
    toolchain: ToolchainInfo
    run: Run
    results: tuple[Result, ...]
    findings: tuple[Finding, ...] = ()
    fixed: tuple[str, ...] = ()  # the reasons of known failures that no longer fail

    @property
    def checks(self) -> int:
        return sum(result.verdict.checks for result in self.results)

    @property
    def new(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.known]

    def counts(self) -> str:
        tally = Counter("known" if r.known else str(r.status) for r in self.results)
        return ", ".join(f"{tally[name]:,} {name}" for name in (*Status, "known") if tally[name])

    def unsupported(self) -> list[tuple[str, str, int]]:
        """The stage that was not passed, the reason and how many kernels it stopped."""
        skipped = [r.verdict for r in self.results if r.status is Status.UNSUPPORTED]
        tally = Counter((verdict.stage, verdict.symptom) for verdict in skipped)
        return [(stage, reason, count) for (stage, reason), count in tally.most_common()]

    def exit_code(self, strict_known: bool = False) -> Exit:
        if not self.run.complete:
            return Exit.INTERRUPTED
        if self.new or (strict_known and self.fixed):
            return Exit.FINDINGS
        return Exit.CLEAN if self.checks else Exit.CANNOT_CHECK

    def headline(self, strict_known: bool = False) -> str:
        if not self.run.complete:
            return "Interrupted. The finished results are kept: add --resume to go on."
        if self.new:
            return f"{counted(len(self.new), 'new finding')}."
        if strict_known and self.fixed:
            return f"{counted(len(self.fixed), 'known failure')} no longer failing."
        return "Nothing new." if self.checks else "Nothing was checked."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
