"""What every form of the report says in the same words."""

import shlex
from collections import Counter

from reducecheck.core.dtypes import DTYPES
from reducecheck.core.report import Finding, Report, counted
from reducecheck.core.verdict import Status


def rerun_command(report: Report, test: str) -> str:
    command = ["reducecheck", "replay", test]
    command += ["--iree", report.toolchain.spec] * bool(report.toolchain.spec)
    command += ["--seed", str(report.run.seed)] * bool(report.run.seed)
    return shlex.join(command)


def totals(report: Report) -> str:
    shard = " shard {}/{},".format(*report.run.shard) if report.run.shard else ""
    return (
        f"IREE {report.toolchain.version}:{shard} {counted(len(report.results), 'kernel')}, "
        f"{counted(report.checks, 'check')}, {report.run.seconds:.0f} s "
        f"({report.counts() or 'none ran'})"
    )


def op_table(report: Report) -> list[list[str]]:
    """A heading, then a row for each op. A cell says how many kernels passed, or failed."""
    cells: dict[tuple[str, str], Counter[str]] = {}
    for r in report.results:
        state = "known" if r.known else "FAIL" if r.status.failed else str(r.status)
        cells.setdefault((r.kernel.op, r.kernel.dtype), Counter())[state] += 1
    dtypes = [name for name in DTYPES if any(dtype == name for _, dtype in cells)]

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


def facts(finding: Finding) -> list[str]:
    """The example first, then the evidence, the steadiness and the way out."""
    example = [f"example: {finding.example}"] if finding.example else []
    return [
        line for line in (*example, *finding.evidence, finding.steadiness, finding.remedy) if line
    ]


def not_run(report: Report) -> list[str]:
    stages = {"run": "compiled but not run", "compile": "not compiled"}
    return [f"{count:,} {stages[stage]}: {reason}" for stage, reason, count in report.unsupported()]


def batch_only(report: Report) -> list[str]:
    return [result.kernel.id for result in report.results if result.batch_only]
