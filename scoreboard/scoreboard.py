"""Sweep published releases, and draw which faults each has. See docs/scoreboard.md.

    python scoreboard/scoreboard.py

measured.json holds what has been measured. Only the faults that it lacks are measured, or all of
them if there is a new release. Finished sweeps are kept in reducecheck-scoreboard/ and reused.
The faults in faults.toml only label results: no sweep is told of them.
"""

import json
import re
import sys
import tomllib
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import jinja2
import numpy as np

from reducecheck.core.feed import Feed
from reducecheck.core.report import Report, Run
from reducecheck.engine.execute import Engine
from reducecheck.engine.job import Settings, job_for
from reducecheck.engine.pool import Pool, cores
from reducecheck.engine.run import describe, sweep
from reducecheck.engine.stored import load_report
from reducecheck.generate.ids import parse_id
from reducecheck.generate.kernel import is_row_kernel
from reducecheck.generate.parameters import possible
from reducecheck.generate.selection import Plan, Selection, plan
from reducecheck.report.store import to_json
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.releases.published import published
from reducecheck.triage.blame import FailedCall, blame
from reducecheck.triage.case import Case

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
PAGE = DOCS / "scoreboard.md"
TABLE = re.compile(r"\| Fault \| Found in \|.*?\n\n", re.DOTALL)
WORK = HERE.parent / "reducecheck-scoreboard"
MEASURED = HERE / "measured.json"
STATES = {"X": "found", ".": "absent", "?": "untestable"}  # a letter for each release
ALIGNMENT = 16
TARGET = "x86-64-v3"  # the minimal kernels have extents for 8 lanes
PLAIN_SEEDS = 5  # a long row gets one normal input a seed, which can pass by luck
WHOLE = "3.10.0"  # gets the whole wide suite: it has most of the faults that need a producer


def matches(text, globs):
    return any(fnmatchcase(text, glob) for glob in globs)


@dataclass(frozen=True)
class Fault:
    name: str
    kernels: list[str]  # globs of the ids in which it lives
    symptoms: list[str]  # globs
    wide: bool = False  # its kernels are taken from the nightly suite
    also: tuple[str, ...] = ()  # globs of other kernels that it can spoil
    follows: tuple[str, ...] = ()  # globs of other symptoms that it can cause
    blocked: tuple[str, ...] = ()  # globs of the errors of releases that cannot compile its kernels
    minimal: str = ""  # the kernel on which a wrong result is blamed
    input: tuple[float, ...] = ()  # the values for that, if the patterns will not do

    def lives_in(self, kernel):
        return matches(kernel.id, self.kernels)

    def shows_in(self, result):
        shown = result.verdict.symptoms if result.status.failed else ()
        return any(matches(symptom.name, self.symptoms) for symptom in shown)

    def explains(self, kernel, symptom):
        return matches(kernel.id, [*self.kernels, *self.also]) and matches(
            symptom.name, [*self.symptoms, *self.follows, *self.blocked]
        )

    def state(self, results):
        own = [result for result in results if self.lives_in(result)]
        if any(map(self.shows_in, own)):
            return "X"
        return "." if any(result.verdict.checks for result in own) else "?"


def kept(folder, fingerprint):
    report = load_report(folder) if (folder / "report.json").exists() else None
    return (
        report if report and report.run.complete and report.run.fingerprint == fingerprint else None
    )


def row_kernels(suite):
    return [kernel for kernel in plan(Selection(suite)).kernels if is_row_kernel(kernel)]


def sweep_of(kernels, release, name, patterns=(), seed=0):
    folder, fingerprint = WORK / release / name, Plan(tuple(kernels), patterns).fingerprint
    if not kept(folder, fingerprint):
        print(f"{release}: {name}, {len(kernels)} kernels", flush=True)
        toolchain = resolve(release)
        with Pool(min(cores(), -(-len(kernels) // 4))) as pool:
            results = tuple(sweep(toolchain, kernels, Settings(seed, patterns), pool))
        folder.mkdir(parents=True, exist_ok=True)
        report = Report(describe(toolchain), Run(fingerprint=fingerprint), results)
        (folder / "report.json").write_text(to_json(report))
    return load_report(folder).results


def aligned(kernel):
    """A row kernel at whole vectors. An operator keeps its shape, on which its windows depend."""
    if not is_row_kernel(kernel):
        return kernel
    shape = tuple(max(1, -(-n // ALIGNMENT)) * ALIGNMENT for n in kernel.shape)
    return possible(replace(kernel, shape=shape, many_extents=False))


def plain_would_find(fault, release, results):
    """The kernels that show it, at one aligned shape, on random-normal input alone."""
    showing = sorted(r.id for r in results if fault.lives_in(r) and fault.shows_in(r))
    kernels = list(filter(None, dict.fromkeys(aligned(parse_id(name)) for name in showing)))
    name = "plain-" + re.sub(r"\W+", "-", fault.name)
    return any(
        matches(symptom.name, [*fault.symptoms, *fault.follows])
        for seed in range(PLAIN_SEEDS)
        for result in sweep_of(kernels, release, f"{name}-{seed}", ("normal",), seed)
        for symptom in result.verdict.symptoms
    )


def guilty_pass(fault, release):
    """Give the table's cell for a wrong result: its pass, or how many candidates there are."""
    engine = Engine(resolve(release), Settings.timeout)
    job = job_for(parse_id(fault.minimal).on_target(TARGET), Settings())
    if fault.input:
        [tensor] = job.program.arguments
        values = tensor.dtype.cast(np.resize(fault.input, tensor.shape))
        job = job.on(Feed.single([values], "input"))
    outcome = engine.run(job)
    shown = [name for glob in fault.symptoms for name in outcome.witnesses if matches(name, [glob])]
    if not shown:
        sys.exit(f"{fault.minimal} does not show '{fault.name}' on {release}")
    seen = outcome.witnesses[shown[0]]
    found = blame(engine, FailedCall(Case.of(job, seen), outcome.verdict, seen.outputs))
    return f"`{found.passes[0]}`" if found.outcome == "found" else f"{len(found.passes)} candidates"


def spans(releases, states):
    runs, inside = [], False
    for release, state in zip(releases, states, strict=True):
        if state == "X" and inside:
            runs[-1][1:] = [release]
        elif state == "X":
            runs.append([release])
        inside = state == "X"
    return ", ".join(" to ".join(run) for run in runs)


def unexplained(faults, results):
    for result in results:
        for symptom in result.verdict.symptoms if result.status.failed else ():
            if not any(fault.explains(result, symptom) for fault in faults):
                yield f"{result.id}: {symptom.name}"


def sweeps(faults, releases):
    """Give each release's results. Only a fault of the default suite needs all of that suite."""
    nightly = plan(Selection("nightly")).kernels
    chosen = [k for k in nightly if any(f.wide and f.lives_in(k) for f in faults)]
    results = {release: sweep_of(chosen, release, "chosen") for release in releases}
    if not all(fault.wide for fault in faults):
        for release in releases:
            results[release] += sweep_of(row_kernels("default"), release, "default")
        results[WHOLE] += sweep_of(row_kernels("wide"), WHOLE, "wide")
    return results


def measure(fault, results):
    states = {release: fault.state(own) for release, own in results.items()}
    bad = [release for release, state in states.items() if state == "X"]
    plain = bool(bad) and plain_would_find(fault, bad[-1], results[bad[-1]])
    guilty = guilty_pass(fault, bad[-1]) if bad and fault.minimal else "-"
    return {"states": "".join(states.values()), "plain": plain, "pass": guilty}


def draw(faults, releases, measured):
    table = ["| Fault | Found in | Unaided, by | Plain input | Guilty pass |", "|---" * 5 + "|"]
    for fault in faults:
        own = measured[fault.name]
        found = spans(releases, own["states"])
        suite = "not found" if not found else "nightly" if fault.wide else "default"
        cells = fault.name, found, suite, "finds it" if own["plain"] else "misses it", own["pass"]
        table.append(f"| {' | '.join(cells)} |")
    PAGE.write_text(TABLE.sub(lambda _: "\n".join(table) + "\n\n", PAGE.read_text(), count=1))
    states = {f.name: [STATES[letter] for letter in measured[f.name]["states"]] for f in faults}
    picture = jinja2.Template(
        (HERE / "scoreboard.svg.j2").read_text(), autoescape=True, trim_blocks=True
    )
    (DOCS / "scoreboard.svg").write_text(picture.render(releases=releases, states=states) + "\n")


def main():
    listed = tomllib.loads((HERE / "faults.toml").read_text())["fault"]
    faults, releases = [Fault(**entry) for entry in listed], published()
    stored = json.loads(MEASURED.read_text()) if MEASURED.exists() else {}
    measured = stored["faults"] if stored.get("releases") == releases else {}
    if lacking := [fault for fault in faults if fault.name not in measured]:
        results = sweeps(lacking, releases)
        strangers = [f"{r}: {line}" for r in releases for line in unexplained(faults, results[r])]
        if strangers:
            sys.exit("\n".join(["Failures that no fault explains; look into each:", *strangers]))
        measured |= {fault.name: measure(fault, results) for fault in lacking}
    stored = {"releases": releases, "faults": {f.name: measured[f.name] for f in faults}}
    MEASURED.write_text(json.dumps(stored, indent=1, ensure_ascii=False) + "\n")
    draw(faults, releases, measured)


if __name__ == "__main__":
    main()
