"""What every form of the report says in the same words."""

import shlex
from collections import Counter
from pathlib import Path

from reducecheck.core.dtypes import DTYPES
from reducecheck.core.report import Finding, Report, Result, counted
from reducecheck.core.verdict import Status


def rerun_command(report: Report, test: str, verb: str = "replay") -> str:
    command = ["reducecheck", verb, test]
    command += [report.toolchain.option, report.toolchain.spec] * bool(report.toolchain.spec)
    command += ["--seed", str(report.run.seed)] * bool(report.run.seed)
    return shlex.join(command)


def totals(report: Report) -> str:
    noun = "kernel" if all(result.parameters for result in report.results) else "function"
    shard = " shard {}/{},".format(*report.run.shard) if report.run.shard else ""
    return (
        f"{report.toolchain.title}:{shard} {counted(len(report.results), noun)}, "
        f"{counted(report.checks, 'check')}, {report.run.seconds:.0f} s "
        f"({report.counts() or 'none ran'})"
    )


def _foreign(result: Result) -> str:
    """Name the front end, unless the kernel is written in linalg."""
    frontend = result.parameter("frontend")
    return "" if frontend in ("", "linalg") else f" ({frontend})"


def op_label(result: Result) -> str:
    return result.parameter("op") + _foreign(result)


def variant_label(result: Result) -> str:
    return result.parameter("variant") + _foreign(result)


def op_table(report: Report) -> list[list[str]]:
    """A heading, then a row for each op. A cell says how many kernels passed, or failed."""
    cells: dict[tuple[str, str], Counter[str]] = {}
    for r in (result for result in report.results if result.parameters):
        state = "known" if r.known else "FAIL" if r.status.failed else str(r.status)
        cells.setdefault((op_label(r), r.parameter("dtype")), Counter())[state] += 1
    present = {dtype for _, dtype in cells}
    dtypes = [name for name in DTYPES if name in present] + sorted(present - set(DTYPES))

    def cell(tally: Counter[str]) -> str:
        ran = tally.total() - tally[Status.UNSUPPORTED]
        for state in ("FAIL", "known"):
            if tally[state]:
                return f"{tally[state]}/{ran} {state}"
        return f"{ran} ok" if ran else "not run" if tally else ""

    ops = sorted({op for op, _ in cells})
    return [
        ["op", *dtypes],
        *([op, *(cell(cells.get((op, d), Counter())) for d in dtypes)] for op in ops),
    ]


def not_run(report: Report) -> list[str]:
    stages = {"run": "compiled but not run", "compile": "not compiled"}
    return [f"{count:,} {stages[stage]}: {reason}" for stage, reason, count in report.unsupported()]


def without_power(report: Report) -> list[str]:
    return [f"{result.id}: {result.verdict.weakness}" for result in report.weak]


def batch_only(report: Report) -> list[str]:
    """Only reports of release 6db2e46 count such a kernel as passed."""
    return [result.id for result in report.results if result.batch and not result.status.failed]


def shared_passes(report: Report) -> list[str]:
    """Say which of the new findings, by their numbers, have the same guilty pass."""
    numbers: dict[str, list[str]] = {}
    for number, finding in enumerate(report.new, 1):
        if len(finding.passes) == 1:
            numbers.setdefault(finding.passes[0], []).append(str(number))
    return [
        f"Findings {', '.join(own[:-1])} and {own[-1]} come from the same pass, {name}."
        for name, own in numbers.items()
        if len(own) > 1
    ]


def replay_command(report: Report, finding: Finding, out: Path = Path()) -> str:
    """A finding that no single kernel shows is replayed from its bundle."""
    test = finding.minimal or (str(out / finding.bundle) if finding.bundle else "")
    return rerun_command(report, test) if test else ""
