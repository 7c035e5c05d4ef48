"""Makes an upstream test of a failing case, and claims it only after it has failed as IREE did."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reducecheck.core.verdict import Stage, Status, Verdict
from reducecheck.engine.execute import Engine
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.files import write_whole
from reducecheck.ir.model import Operation
from reducecheck.toolchain.fault import Fault
from reducecheck.toolchain.interface import LitTest, Phase, Toolchain
from reducecheck.toolchain.upstream.tools import FILLED_HEAP, MlirTools
from reducecheck.triage.upstream.attempt import Attempt, WholeAttempt
from reducecheck.triage.upstream.culprit import Culprit, Inexpressible
from reducecheck.triage.upstream.test import FOLDER, TEST
from reducecheck.triage.upstream.texts import render

_MOST_QUOTED = 20_000  # characters of the test in the issue


@dataclass(frozen=True)
class Reproducer:
    summary: str
    files: dict[str, str]  # by name: test.mlir, repro.sh and issue.md

    def write(self, bundle: Path) -> None:
        (bundle / FOLDER).mkdir(parents=True, exist_ok=True)
        for name, text in self.files.items():
            write_whole(bundle / FOLDER / name, text)
        (bundle / FOLDER / "repro.sh").chmod(0o755)


@dataclass(frozen=True)
class NotUpstream:
    summary: str
    tried: bool  # upstream's passes ran on the case; otherwise nothing is known of them


def _reductions_in(functions: Sequence[Operation]) -> list[str]:
    """Name the first vector reductions, masked ones first, for the title of the issue."""
    ops = [op for function in functions for op in function.walk()]
    masked = [inner for op in ops if op.name == "vector.mask" for inner in op.children()]
    names = (
        f"{'masked ' * (op in masked)}{op.name} <{op.get('kind').parameters[0]}>"
        for op in (*masked, *ops)
        if op.name in ("vector.reduction", "vector.multi_reduction")
    )
    return list(dict.fromkeys(names))[:2]


def _literal_part(verdict: Verdict) -> str:
    """Find the longest stretch of the diagnostic's gist that has no placeholder in it."""
    gist = verdict.symptom.partition("SIGABRT: ")[2] or verdict.symptom
    parts = re.split(r"\b(?:N|NAME|PATH)\b|<\.\.\.>", gist)
    return max(parts, key=len).strip() if verdict.diagnosed else ""


def _reproducer(attempt: Attempt, test: str) -> Reproducer:
    verdict, iree = attempt.culprit.verdict, attempt.engine.toolchain.version
    tool = f"MLIR {attempt.mlir.version}" if attempt.mlir else f"the MLIR in IREE {iree}"
    values = {
        "attempt": attempt, "culprit": attempt.culprit, "verdict": verdict, "tool": tool,
        "iree": iree, "crashes": verdict.status is Status.CRASH, "message": _literal_part(verdict),
        "reductions": _reductions_in(attempt.ops), "tunables": FILLED_HEAP["GLIBC_TUNABLES"],
        "test": test if len(test) <= _MOST_QUOTED else "",
    }  # fmt: skip
    files = {name: render(f"{name}.j2", **values) for name in ("repro.sh", "issue.md")}
    summary = f"Upstream passes alone show the fault, with {tool}: see {FOLDER}/."
    return Reproducer(summary, {TEST: test, **files})


def _shown_upstream(culprit: Culprit, attempt_at: Callable[[], Attempt]) -> Reproducer | None:
    verdict = culprit.verdict
    stops = verdict.stage is Stage.COMPILE and verdict.status in (
        Status.CRASH,
        Status.COMPILE_ERROR,
    )
    if verdict.status is not Status.MISMATCH and not stops:
        raise Inexpressible(f"a test cannot show this kind of failure, {verdict}")
    if verdict.example and verdict.example.argument is not None:
        raise Inexpressible("an overwritten argument is a matter of IREE's calling convention")
    attempt = attempt_at()
    test = attempt.failing_to_compile() if stops else attempt.giving_wrong_results()
    return _reproducer(attempt, test) if test else None


def _untried(culprit: Culprit, why: str) -> NotUpstream:
    whose = "IREE's own" if culprit.pass_is_irees else "not one of IREE's"
    return NotUpstream(
        f"{culprit.pass_name} is {whose}. No upstream test could be run: {why}.", False
    )


def reproduce(
    toolchain: Toolchain, culprit: Culprit, timeout: float, mlir: MlirTools | None = None
) -> Reproducer | NotUpstream:
    """Try to show a fault with upstream passes alone: those of `mlir`, or else the toolchain's."""
    name = culprit.pass_name
    try:
        shown = _shown_upstream(culprit, lambda: Attempt(culprit, Engine(toolchain, timeout), mlir))
    except (Inexpressible, Fault, BadInput, CannotCheck) as why:
        return _untried(culprit, str(why))
    except (LookupError, ValueError, TypeError, AttributeError, StopIteration) as error:
        # IREE's internal ops change from release to release, and that must not cost a finding.
        return _untried(culprit, f"the IR has a form that is not understood ({error!r})")
    if shown:
        return shown
    whose = "is IREE's own" if culprit.pass_is_irees else "goes wrong only inside IREE"
    return NotUpstream(f"{name} {whose}: upstream passes alone get this case right.", True)


def reproduce_whole(engine: Engine, culprit: Culprit, lit: LitTest) -> Reproducer | NotUpstream:
    """Write the lit test of a case that fails on upstream MLIR itself."""
    try:
        culprit = replace(culprit, before=engine.lowered(culprit.case.program, Phase.SOURCE))
        shown = _shown_upstream(culprit, lambda: WholeAttempt(culprit, engine, lit))
    except (Inexpressible, Fault, BadInput, CannotCheck) as why:
        return NotUpstream(f"no lit test could be written: {why}", False)
    return shown or NotUpstream("a lit test with its inputs as constants does not fail", True)
