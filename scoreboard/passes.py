"""Blame each wrong result of the scoreboard on its last bad release. See docs/scoreboard.md.

    python scoreboard/passes.py

On its own it rewrites only the table's last column, and takes the releases from the table.
"""

import re
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from reducecheck.core.feed import Feed
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Settings, job_for
from reducecheck.generate.ids import parse_id
from reducecheck.toolchain.find import resolve
from reducecheck.triage.blame import FailedCall, blame
from reducecheck.triage.case import Case

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs/scoreboard.md"
TABLE = re.compile(r"\| Fault \| Found in \|.*?\n\n", re.DOTALL)
TARGET = "x86-64-v3"  # the minimal kernels have extents for 8 lanes


def guilty_pass(fault, release):
    """The cell for one fault: its pass, or how many candidates there are."""
    engine = Engine(resolve(release), Settings.timeout)
    job = job_for(parse_id(fault["minimal"]).on_target(TARGET), Settings())
    if "input" in fault:
        [tensor] = job.program.arguments
        values = tensor.dtype.cast(np.resize(fault["input"], tensor.shape))
        job = job.on(Feed.single([values], "input"))
    outcome = engine.run(job)
    symptoms = [
        name for glob in fault["symptoms"] for name in outcome.witnesses if fnmatchcase(name, glob)
    ]
    if not symptoms:
        raise SystemExit(f"{fault['minimal']} does not show '{fault['name']}' on {release}")
    seen = outcome.witnesses[symptoms[0]]
    found = blame(engine, FailedCall(Case.of(job, seen), outcome.verdict, seen.outputs))
    print(f"{fault['name']}, on {release}: {found.summary}", flush=True)
    return f"`{found.passes[0]}`" if found.outcome == "found" else f"{len(found.passes)} candidates"


def main():
    listed = tomllib.loads((HERE / "faults.toml").read_text())["fault"]
    faults = {fault["name"]: fault for fault in listed}
    text = PAGE.read_text()
    heading, _, *rows = (
        line.strip("| ").split(" | ")[:4] for line in TABLE.search(text)[0].strip().splitlines()
    )
    lines = [f"| {' | '.join(heading)} | Guilty pass |", "|---" * 5 + "|"]
    for row in rows:
        fault, releases = faults[row[0]], row[1].split()
        cell = guilty_pass(fault, releases[-1]) if "minimal" in fault and releases else "-"
        lines.append(f"| {' | '.join([*row, cell])} |")
    PAGE.write_text(TABLE.sub(lambda _: "\n".join(lines) + "\n\n", text, count=1))


if __name__ == "__main__":
    main()
