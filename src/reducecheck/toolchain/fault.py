"""A compiler or a kernel that gave no answer, and the gist of its diagnostic."""

import re

from reducecheck.core.verdict import Stage, Status, Symptom, Verdict
from reducecheck.toolchain.machine import raise_if_machine_at_fault
from reducecheck.toolchain.process import Finished


class Fault(Exception):
    """`gist` is the same for every kernel that fails for one reason: no names, sizes or paths."""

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
# What a tool says when it lacks something. Nothing else makes a failure `unsupported`.
_LACKS = {
    r"custom op '([\w.]+)' is unknown": "has no op {}",
    r"unregistered operation '([\w.]+)' found in dialect": "has no op {}",
    r"Unknown command line argument '(?!--iree-llvmcpu-target-cpu=)([^'=]+)": "has no flag {}",
    r"for the (-[\w-]+) option: ": "compiles nothing with this value of {}",
    r"No (?:Unix )?linker tool found": "finds no system linker",
    r"createTargetMachine\(([\w-]+)\) failed": "was built without the architecture of {}",
    r"no driver '([\w-]+)' registered": "has no driver {}",
}
# The most specific come first: the linker's own message says more than IREE's "failed to link".
_CAUSES = (
    r"(undefined (?:symbol:|reference to) .*)",
    _ASSERTION,
    r"LLVM ERROR: (.*)",
    r"error: (.*)",
    r"\b((?:[A-Z]+_)*[A-Z]{4,}; [^;\n]*)",  # a status of IREE's runtime
)
_PARTICULARS = (
    (r"\b(vector|tensor|memref)<.*>", r"\1<...>"),
    (r"(?<![\w>])/[\w./+-]+", "PATH"),
    (r"[@%][\w$.#]+|\b(k\d+|f)_dispatch\w*", "NAME"),
    (r"\b(0x[0-9a-fA-F]+|\d+)\b", "N"),
)


def gist_of(stderr: str) -> str:
    for cause in _CAUSES:
        if found := re.search(cause, stderr):
            gist = found[1][:400]
            for particular, general in _PARTICULARS:
                gist = re.sub(particular, general, gist)
            return gist[:160].strip()
    return ""


def fault_of(finished: Finished, stage: Stage) -> Fault:
    """Describe a step that did not produce what it should. Raises CannotCheck for the machine."""
    who = "the compiler" if stage is Stage.COMPILE else "the kernel"
    stderr = finished.stderr or finished.stdout
    if finished.code is None:
        return Fault(Status.TIMEOUT, stage, f"{who} does not finish", stderr)
    for evidence, lack in _LACKS.items():
        if found := re.search(evidence, stderr):
            return unsupported(f"this toolchain {lack.format(*found.groups())}", stage, stderr)
    raise_if_machine_at_fault(finished, stage)
    if finished.signal:
        said = gist_of(stderr) if finished.signal == "SIGABRT" else ""
        # Not the stack's top frame: whether that has a name depends on the machine's tools.
        gist = f"{who} dies with {finished.signal}" + (f": {said}" if said else "")
        return Fault(Status.CRASH, stage, gist, stderr, bool(said))
    said = gist_of(stderr) if finished.code else ""
    silent = f"{who} exits {finished.code}" + ("" if finished.code else " without output")
    status = Status.COMPILE_ERROR if stage is Stage.COMPILE else Status.CRASH
    return Fault(status, stage, said or silent, stderr, bool(said))


def abridged(stderr: str, lines: int = 40, width: int = 300) -> str:
    """Short enough to keep for every kernel. Dumps of IR go first, being most of it."""
    kept = [line[:width] for line in stderr.strip().splitlines()]
    if len(kept) > lines:
        kept = [line for line in kept if not re.match(r'\s*(%\S+ = )?"\w+\.\w|\s+[%^}]', line)]
    if len(kept) > lines:
        kept = [*kept[: lines * 3 // 4], "[...]", *kept[-lines // 4 :]]
    return "\n".join(kept)
