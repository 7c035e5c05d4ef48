"""A compiler or a kernel that gave no answer, and the gist of why."""

import re

from reducecheck.core.verdict import Status, Symptom, Verdict
from reducecheck.toolchain.process import Finished


class Fault(Exception):
    """`gist` is the same for every kernel that fails for one reason: no names, sizes or paths."""

    def __init__(self, status: Status, stage: str, gist: str, stderr: str = "") -> None:
        super().__init__(gist)
        self.status, self.stage, self.gist, self.stderr = status, stage, gist, stderr

    def verdict(self, checks: int = 0) -> Verdict:
        symptoms = (Symptom(self.gist),)
        return Verdict(self.status, checks, 0, symptoms, self.stage, abridged(self.stderr))


def unsupported(reason: str, stage: str = "compile", stderr: str = "") -> Fault:
    return Fault(Status.UNSUPPORTED, stage, reason, stderr)


_NO_SUCH_OP = re.compile(r"custom op '([\w.]+)' is unknown")
# Most telling first: the linker's own message says more than IREE's "failed to link".
_CAUSES = (
    r"(undefined (?:symbol:|reference to) .*)",
    r"(Assertion .* failed)",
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


def fault_of(finished: Finished, stage: str) -> Fault:
    """For a step that did not produce what it should. `stage` is `compile` or `run`."""
    who = "the compiler" if stage == "compile" else "the kernel"
    stderr = finished.stderr or finished.stdout
    if finished.code is None:
        return Fault(Status.TIMEOUT, stage, f"{who} does not finish", stderr)
    if finished.signal:
        said = gist_of(stderr) if finished.signal == "SIGABRT" else ""
        # Not the stack's top frame: whether that has a name depends on the machine's tools.
        detail = f": {said}" if said else ""
        return Fault(Status.CRASH, stage, f"{who} dies with {finished.signal}{detail}", stderr)
    if stage == "compile" and (missing := _NO_SUCH_OP.search(stderr)):
        return unsupported(f"this toolchain has no op {missing[1]}", stderr=stderr)
    gist = gist_of(stderr) if finished.code else f"{who} exits 0 without output"
    status = Status.COMPILE_ERROR if stage == "compile" else Status.CRASH
    return Fault(status, stage, gist or f"{who} exits {finished.code}", stderr)


def abridged(stderr: str, lines: int = 40, width: int = 300) -> str:
    """Short enough to keep for every kernel. Dumps of IR go first, being most of it."""
    kept = [line[:width] for line in stderr.strip().splitlines()]
    if len(kept) > lines:
        kept = [line for line in kept if not re.match(r'\s*(%\S+ = )?"\w+\.\w|\s+[%^}]', line)]
    if len(kept) > lines:
        kept = [*kept[: lines * 3 // 4], "[...]", *kept[-lines // 4 :]]
    return "\n".join(kept)
