"""Sweep published releases, and draw which faults each has. See docs/scoreboard.md.

    python scoreboard/scoreboard.py [RELEASE...]

Finished sweeps are kept in reducecheck-scoreboard/ and reused; delete that folder to start afresh.
The faults in faults.toml only label results: no sweep is told of them.
"""

import re
import subprocess
import sys
import tomllib
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import jinja2
import passes

from reducecheck.core.report import Report, Run
from reducecheck.engine.job import Settings
from reducecheck.engine.pool import Pool, cores
from reducecheck.engine.run import describe, sweep
from reducecheck.generate.ids import parse_id
from reducecheck.generate.parameters import possible
from reducecheck.generate.selection import Plan, Selection, plan
from reducecheck.report.store import load_report, to_json
from reducecheck.toolchain.find import resolve
from reducecheck.toolchain.published import published

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
WORK = HERE.parent / "reducecheck-scoreboard"
ALIGNMENT = 16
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
    minimal: str = ""  # the kernel on which passes.py blames a wrong result
    input: tuple[float, ...] = ()  # the values for that, if the patterns will not do

    def lives_in(self, kernel):
        return matches(kernel.id, self.kernels)

    def shows_in(self, result):
        shown = result.verdict.symptoms if result.status.failed else ()
        return any(matches(symptom.name, self.symptoms) for symptom in shown)

    def explains(self, kernel, symptom):
        return matches(kernel.id, [*self.kernels, *self.also]) and matches(
            symptom.name, [*self.symptoms, *self.follows]
        )

    def state(self, results):
        own = [result for result in results if self.lives_in(result)]
        if any(map(self.shows_in, own)):
            return "found"
        return "absent" if any(result.verdict.checks for result in own) else "untestable"


def kept(folder, fingerprint):
    report = load_report(folder) if (folder / "report.json").exists() else None
    return (
        report if report and report.run.complete and report.run.fingerprint == fingerprint else None
    )


def suite_sweep(suite, release):
    folder, fingerprint = WORK / release / suite, plan(Selection(suite)).fingerprint
    if not kept(folder, fingerprint):
        command = [sys.executable, "-m", "reducecheck", "sweep", "--no-shrink", "--resume"]
        command += ["--suite", suite, "--iree", release, "--out", folder]
        if subprocess.run(command).returncode not in (0, 1):
            sys.exit(f"the sweep of {release} failed")
    return load_report(folder).results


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


def plain_would_find(fault, release, results):
    """The kernels that show it, at one aligned shape, on random-normal input alone."""
    aligned = {}
    for result in sorted(results, key=lambda result: result.id):
        if fault.lives_in(result) and fault.shows_in(result):
            shape = tuple(max(1, -(-n // ALIGNMENT)) * ALIGNMENT for n in parse_id(result.id).shape)
            aligned[possible(replace(parse_id(result.id), shape=shape, many_extents=False))] = None
    name = "plain-" + re.sub(r"\W+", "-", fault.name)
    kernels = list(filter(None, aligned))
    return any(
        matches(symptom.name, [*fault.symptoms, *fault.follows])
        for seed in range(PLAIN_SEEDS)
        for result in sweep_of(kernels, release, f"{name}-{seed}", ("normal",), seed)
        for symptom in result.verdict.symptoms
    )


def spans(releases, states):
    runs, inside = [], False
    for release, state in zip(releases, states, strict=True):
        if state == "found" and inside:
            runs[-1][1:] = [release]
        elif state == "found":
            runs.append([release])
        inside = state == "found"
    return ", ".join(" to ".join(run) for run in runs)


def unexplained(faults, results):
    for result in results:
        for symptom in result.verdict.symptoms if result.status.failed else ():
            if not any(fault.explains(result, symptom) for fault in faults):
                yield f"{result.id}: {symptom.name}"


def main():
    faults = [
        Fault(**entry) for entry in tomllib.loads((HERE / "faults.toml").read_text())["fault"]
    ]
    releases = sys.argv[1:] or published()
    nightly = plan(Selection("nightly")).kernels
    chosen = [k for k in nightly if any(f.wide and f.lives_in(k) for f in faults)]
    results = {}
    for release in releases:
        results[release] = suite_sweep("default", release) + sweep_of(chosen, release, "chosen")
        results[release] += suite_sweep("wide", release) if release == WHOLE else ()

    table = ["| Fault | Found in | Unaided, by | Plain input |", "|---|---|---|---|"]
    states = {fault.name: [fault.state(results[r]) for r in releases] for fault in faults}
    for fault in faults:
        bad = [r for r, state in zip(releases, states[fault.name], strict=True) if state == "found"]
        plain = bad and plain_would_find(fault, bad[-1], results[bad[-1]])
        suite = "not found" if not bad else "nightly" if fault.wide else "default"
        cells = (
            fault.name,
            spans(releases, states[fault.name]),
            suite,
            "finds it" if plain else "misses it",
        )
        table.append(f"| {' | '.join(cells)} |")

    page = DOCS / "scoreboard.md"
    text = re.sub(
        r"\| Fault \|.*?\n\n",
        lambda _: "\n".join(table) + "\n\n",
        page.read_text(),
        count=1,
        flags=re.S,
    )
    page.write_text(text)
    picture = jinja2.Template(
        (HERE / "scoreboard.svg.j2").read_text(), autoescape=True, trim_blocks=True
    )
    (DOCS / "scoreboard.svg").write_text(picture.render(releases=releases, states=states) + "\n")
    print("\n".join(table))
    passes.main()
    strangers = [f"{r}: {line}" for r in releases for line in unexplained(faults, results[r])]
    if strangers:
        sys.exit("\n".join(["Failures that no fault explains; look into each:", *strangers]))


if __name__ == "__main__":
    main()
