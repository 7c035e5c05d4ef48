"""The one model of results that every report is made from."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from pydantic import InstanceOf

from reducecheck.core.dispatch import Dispatch
from reducecheck.core.feed import Witness
from reducecheck.core.verdict import Example, Stage, Status, Verdict


class Exit(IntEnum):
    CLEAN = 0
    FINDINGS = 1
    BAD_INPUT = 2
    CANNOT_CHECK = 3
    INTERRUPTED = 130


@dataclass(frozen=True)
class Result:
    """The verdict on one program, with what a report must know of that program."""

    id: str  # of a kernel or a composed program, or the name of a user's function
    verdict: Verdict
    parameters: Mapping[str, Any] = field(default_factory=dict)  # a user's function has none
    extents: tuple[int, ...] = ()  # the row lengths at which it was tried
    patterns: tuple[str, ...] = ()  # those that it was tried on
    failed_extents: tuple[int, ...] = ()  # the row lengths at which it gave wrong values
    # If it failed beside other programs and passed alone: the ids in that module, its own included.
    batch: tuple[str, ...] = ()
    known: str = ""  # the reason of the known-failure entry that covers it
    fault: str = ""  # the id of its cause in the catalogue
    fixed_fault: str = ""  # a catalogued one that it looks like, though that had been fixed
    passes: tuple[str, ...] = ()  # the guilty pass or its candidates, if they were looked for
    seconds: float = field(default=0, compare=False)
    # Kept in memory only, for a failure that may not show a second time.
    witness: InstanceOf[Witness] | None = field(default=None, compare=False, repr=False)

    @property
    def status(self) -> Status:
        return self.verdict.status

    def parameter(self, name: str) -> str:
        return str(self.parameters.get(name, ""))


@dataclass(frozen=True)
class Finding:
    """The failures that share one cause."""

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
    dispatch: str = ""  # IREE's name for the first wrong dispatch of a user's file
    passes: tuple[str, ...] = ()  # the guilty compiler pass, or every candidate for it
    blame: tuple[str, ...] = ()  # sentences: the first names the pass, or says why it does not
    diff: str = ""  # of the IR before and after that pass
    project: str = ""  # a key of `projects.TRACKERS`, if the pass or the op tells whose fault it is
    fault: str | None = None  # the id of its cause in the catalogue
    catalogued: tuple[str, ...] = ()  # what the catalogue says of it

    @property
    def steadiness(self) -> str:
        if not self.reruns:
            return ""
        rate = f"{self.reproduced} of {self.reruns} reruns"
        if self.reproduced == self.reruns:
            return f"steady: it showed in {rate}"
        return f"intermittent (flaky): it was seen once, and then showed in {rate}"

    @property
    def remedy(self) -> str:
        if self.workarounds:
            return "goes away with " + ", or ".join(self.workarounds)
        tried = self.workarounds_tried
        return f"none of {tried} other flags and targets makes it go away" if tried else ""

    @property
    def facts(self) -> list[str]:
        """The lines under the title: an example, the pass, the evidence and the way out."""
        example = f"example: {self.example}" if self.example else ""
        lines = (
            example,
            *self.catalogued,
            *self.blame,
            *self.evidence,
            self.steadiness,
            self.remedy,
        )
        return [line for line in lines if line]


@dataclass(frozen=True)
class ToolchainInfo:
    version: str
    spec: str = ""
    release: str | None = None
    commit: str | None = None
    identity: str | None = None
    product: str = "IREE"
    option: str = "--iree"  # of the command line, to which `spec` was given

    @property
    def title(self) -> str:
        return f"{self.product} {self.version}"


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
    error: str = ""  # why it could not be finished, unless it was only interrupted
    strict: bool = False  # a pass in part is no pass


@dataclass(frozen=True)
class Report:
    toolchain: ToolchainInfo
    run: Run
    results: tuple[Result, ...]
    findings: tuple[Finding, ...] = ()
    fixed: tuple[str, ...] = ()  # the reasons of known failures that no longer fail
    cpu: str = ""  # of the machine, which decides what the target `host` means
    lost: tuple[str, ...] = ()  # kernels that passed the night before and are now unsupported
    notes: tuple[str, ...] = ()  # how the verdict was reached, and what it leaves out
    dispatches: tuple[Dispatch, ...] = ()  # of a user's model, in order

    @property
    def ok(self) -> bool:
        """Something was checked, and nothing failed that is not a known failure."""
        return self.exit_code() is Exit.CLEAN

    def assert_ok(self) -> None:
        """Raise an AssertionError that describes the findings, unless the report is `ok`."""
        __tracebackhide__ = True  # pytest then shows the caller's line
        if not self.ok:
            lines = [f"{self.toolchain.title}: {self.headline()}"]
            for finding in self.new:
                lines += [finding.title, *(f"   {fact}" for fact in finding.facts)]
            lines += [f"not checked: {reason}" for _, reason, _ in self.unsupported()]
            raise AssertionError("\n".join(lines))

    @property
    def checks(self) -> int:
        return sum(result.verdict.checks for result in self.results)

    @property
    def new(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.known]

    @property
    def _unjudged_functions(self) -> int:
        """A suite may hold kernels that a toolchain lacks, but a user means every function."""
        return sum(r.status is Status.UNSUPPORTED and not r.parameters for r in self.results)

    def counts(self) -> str:
        tally = Counter("known" if r.known else str(r.status) for r in self.results)
        return ", ".join(f"{tally[name]:,} {name}" for name in (*Status, "known") if tally[name])

    def unsupported(self) -> list[tuple[Stage, str, int]]:
        """List each reason for `unsupported`, with its stage and the number of its kernels."""
        skipped = [r.verdict for r in self.results if r.status is Status.UNSUPPORTED]
        tally = Counter((verdict.stage, verdict.symptom) for verdict in skipped)
        return [(stage, reason, count) for (stage, reason), count in tally.most_common()]

    @property
    def weak(self) -> list[Result]:
        """The programs that passed, but were not judged with power in every part."""
        return [r for r in self.results if r.status is Status.PASS and r.verdict.weakness]

    @property
    def shortfall(self) -> str:
        """Which part of the run was not judged, or was judged without power. Empty if none was."""
        skipped = [r for r in self.results if r.status is Status.UNSUPPORTED]
        if len(self.results) == 1 and self.weak and not self.weak[0].parameters:
            return self.weak[0].verdict.weakness
        return falling_short([r.id for r in skipped], [r.id for r in self.weak])

    def exit_code(self, strict_known: bool = False) -> Exit:
        if not self.run.complete:
            return Exit.CANNOT_CHECK if self.run.error else Exit.INTERRUPTED
        if self.new or self.lost or (strict_known and self.fixed):
            return Exit.FINDINGS
        if not self.checks or self._unjudged_functions or (self.run.strict and self.shortfall):
            return Exit.CANNOT_CHECK
        return Exit.CLEAN

    def headline(self, strict_known: bool = False) -> str:
        if self.run.error:
            return f"Could not check: {self.run.error}"
        if not self.run.complete and self.findings and not any(r.parameters for r in self.results):
            return "Interrupted. The bundle holds the smallest case so far."
        if not self.run.complete:
            return "Interrupted. The finished results are kept: add --resume to go on."
        if self.new:
            return f"{counted(len(self.new), 'new finding')}."
        if self.lost:
            return f"{counted(len(self.lost), 'kernel')} that passed can no longer be checked."
        if strict_known and self.fixed:
            return f"{counted(len(self.fixed), 'known failure')} no longer failing."
        if self.checks and (count := self._unjudged_functions):
            return f"{counted(count, 'function')} could not be judged."
        if not self.checks:
            return "Nothing was checked."
        in_part = self.shortfall and f"passed only in part: {self.shortfall}."
        if any(result.parameters for result in self.results):
            return f"Nothing new. The sweep {in_part}" if in_part else "Nothing new."
        if in_part:
            return f"The {'function' if len(self.results) == 1 else 'file'} {in_part}"
        return "The function passes." if len(self.results) == 1 else "Every function passes."


def some(names: Iterable[str]) -> str:
    """Name the first of several things, and count the rest."""
    first, *rest = names
    return f"{first} and {len(rest):,} more" if rest else first


def falling_short(unjudged: Sequence[str], weak: Sequence[str]) -> str:
    """Say which of some named parts were not judged, and which were judged without power."""
    return ", and ".join(
        f"{some(names)} {'was' if len(names) == 1 else 'were'} {how}"
        for names, how in ((unjudged, "not judged"), (weak, "judged without power"))
        if names
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
