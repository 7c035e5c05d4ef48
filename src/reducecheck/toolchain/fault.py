"""Describes a compiler or a kernel that gave no answer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from reducecheck.core.verdict import Stage, Status, Symptom, Verdict
from reducecheck.errors import BrokenToolchain, CannotCheck
from reducecheck.toolchain import process
from reducecheck.toolchain.machine import require_room
from reducecheck.toolchain.process import Finished


class Fault(Exception):
    """A step that failed. Its gist has no names, sizes or paths, so that like failures share it."""

    functions: tuple[str, ...] = ()  # those that a linker's error names

    def __init__(
        self, status: Status, stage: Stage, gist: str, stderr: str = "", diagnosed: bool = False
    ) -> None:
        super().__init__(gist)
        self.status, self.stage, self.gist, self.stderr = status, stage, gist, stderr
        self.diagnosed = diagnosed

    def verdict(self, checks: int = 0) -> Verdict:
        aborted = self.status is Status.CRASH and self.stage is Stage.COMPILE
        return Verdict(
            self.status, checks, 0, (Symptom(self.gist),), self.stage, abridged(self.stderr),
            self.diagnosed, assertion=aborted and bool(re.search(_ASSERTION, self.stderr)),
        )  # fmt: skip


def unsupported(reason: str, stage: Stage = Stage.COMPILE, stderr: str = "") -> Fault:
    return Fault(Status.UNSUPPORTED, stage, reason, stderr)


_ASSERTION = r"(Assertion .* failed)"
_NO_MEMORY = (
    r"out of memory|bad_alloc|MemoryError|Cannot allocate memory|Allocation failed|VK_ERROR_OUT_OF|"
    r"RESOURCE_EXHAUSTED; (?:system )?(?:allocator|libc)"
)
_CANNOT_START = (126, 127)  # what a shell or the dynamic loader exits with
# What any MLIR tool says when it lacks something.
_LACKS = {
    r"custom op '([\w.]+)' is unknown": "has no op {}",
    r"unregistered operation '([\w.]+)' found in dialect": "has no op {}",
    r"for the (-[\w-]+) option: ": "compiles nothing with this value of {}",
}
# The most specific come first: a linker's own message says more than "failed to link".
_CAUSES = (
    r"(undefined (?:symbol:|reference to) .*)",
    _ASSERTION,
    r"LLVM ERROR: (.*)",
    r"error: (.*)",
)
_PARTICULARS = (
    (r"\b(vector|tensor|memref)<.*>", r"\1<...>"),
    (r"(?<![\w>])/[\w./+-]+", "PATH"),
    (r"[@%][\w$.#]+|\b(k\d+|f)_dispatch\w*", "NAME"),
    (r"\b(0x[0-9a-fA-F]+|\d+)\b", "N"),
)


@dataclass(frozen=True)
class Diagnostics:
    """Reads what the tools of one kind of toolchain print when they fail."""

    compiler: str
    runner: str
    # Patterns, each with what it shows to be missing. Nothing else makes a failure `unsupported`.
    lacks: Mapping[str, str] = field(default_factory=dict)
    broken: Mapping[str, str] = field(default_factory=dict)  # the same for a broken installation
    causes: tuple[str, ...] = ()  # further patterns whose first group is a gist

    def _gist(self, stderr: str) -> str:
        for cause in (*_CAUSES, *self.causes):
            if found := re.search(cause, stderr):
                gist = found[1][:400]
                for particular, general in _PARTICULARS:
                    gist = re.sub(particular, general, gist)
                return gist[:160].strip()
        return ""

    def raise_if_machine_at_fault(self, finished: Finished, stage: Stage) -> None:
        said = " ".join((finished.stderr or finished.stdout).split())
        require_room(said)
        for evidence, cause in self.broken.items():
            if re.search(evidence, said):
                raise BrokenToolchain(f"the toolchain is broken: {cause}: {said[:300]}")
        if finished.code in _CANNOT_START:
            tool = self.compiler if stage is Stage.COMPILE else self.runner
            how = f"exit {finished.code} {said[:300]}".strip()
            raise BrokenToolchain(f"the toolchain is broken: {tool} cannot start: {how}")

    def fault_of(self, finished: Finished, stage: Stage) -> Fault:
        """Describe a step that gave no result. Raises CannotCheck if the machine is the cause."""
        who = "the compiler" if stage is Stage.COMPILE else "the kernel"
        stderr = finished.stderr or finished.stdout
        if finished.code is None:
            return Fault(Status.TIMEOUT, stage, f"{who} does not finish", stderr)
        if finished.signal == "SIGKILL" or re.search(_NO_MEMORY, stderr):
            return unsupported(f"{who} runs out of memory, or is killed", stage, stderr)
        for evidence, lack in {**_LACKS, **self.lacks}.items():
            if found := re.search(evidence, stderr):
                return unsupported(f"this toolchain {lack.format(*found.groups())}", stage, stderr)
        self.raise_if_machine_at_fault(finished, stage)
        if finished.signal:
            said = self._gist(stderr) if finished.signal == "SIGABRT" else ""
            # Not the stack's top frame: whether that has a name depends on the machine's tools.
            gist = f"{who} dies with {finished.signal}" + (f": {said}" if said else "")
            return Fault(Status.CRASH, stage, gist, stderr, bool(said))
        said = self._gist(stderr) if finished.code else ""
        silent = f"{who} exits {finished.code}" + ("" if finished.code else " without output")
        status = Status.COMPILE_ERROR if stage is Stage.COMPILE else Status.CRASH
        return Fault(status, stage, said or silent, stderr, bool(said))


def banner_of(tool: Path) -> str:
    """Give what a tool prints as its version. Raises CannotCheck if it cannot even do that."""
    finished = process.run([tool, "--version"], timeout=60)
    if finished.code != 0:
        how = finished.signal or ("no answer" if finished.code is None else f"exit {finished.code}")
        said = " ".join(finished.stderr.split())[:300]
        raise CannotCheck(f"the toolchain is broken: {tool} --version: {how} {said}".strip())
    return finished.stdout.strip()


def abridged(stderr: str, lines: int = 40, width: int = 300) -> str:
    """Shorten a diagnostic so that it can be kept for every kernel. Dumps of IR are cut first."""
    kept = [line[:width] for line in stderr.strip().splitlines()]
    if len(kept) > lines:
        kept = [line for line in kept if not re.match(r'\s*(%\S+ = )?"\w+\.\w|\s+[%^}]', line)]
    if len(kept) > lines:
        kept = [*kept[: lines * 3 // 4], "[...]", *kept[-lines // 4 :]]
    return "\n".join(kept)
