"""Merges the reports of all the shards of one sweep into the report of that sweep."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from reducecheck.core.report import Finding, Report
from reducecheck.engine.stored import load_report
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.generate.ids import parse_id
from reducecheck.report.folder import OutFolder, out_folder
from reducecheck.report.write import FILES, write_report
from reducecheck.runs.sweep import concluded
from reducecheck.triage.bundle.document import bundle_name
from reducecheck.triage.changes import Change, compare, cpus_differ
from reducecheck.triage.group.findings import findings_of
from reducecheck.triage.name.known import Entry

Shards = Sequence[tuple[Path, Report]]
_MUST_AGREE: dict[str, Callable[[Report], object]] = {
    "toolchains": lambda r: f"{r.toolchain.version} ({(r.toolchain.identity or 'a wrapper')[:12]})",
    "seeds": lambda r: r.run.seed,
    "suites": lambda r: r.run.fingerprint,
    "shard counts": lambda r: (r.run.shard or (1, 1))[1],
}


def _check(shards: Shards) -> None:
    first, model = shards[0]
    for folder, report in shards:
        for what, of in _MUST_AGREE.items():
            if of(report) != of(model):
                raise CannotCheck(
                    f"different {what}: {first} has {of(model)} and {folder} has {of(report)}"
                )
        if not report.run.complete:
            how = f"failed: {report.run.error}" if report.run.error else "was interrupted"
            raise CannotCheck(f"the shard in {folder} {how}; finish it with --resume")
    count = (model.run.shard or (1, 1))[1]
    present = Counter((report.run.shard or (1, 1))[0] for _, report in shards)
    faults = {
        "repeated": [index for index in sorted(present) if present[index] > 1],
        "missing": [index for index in range(1, count + 1) if not present[index]],
    }
    said = [
        f"{word} shard {index}/{count}"
        for word, indices in faults.items()
        for index in indices[:20]
    ]
    if said:
        raise CannotCheck(", ".join(said))


def _with_bundle(index: int, finding: Finding, shards: Shards, out: OutFolder) -> Finding:
    """Take over the best minimal case that any shard made for these kernels."""
    own = set(finding.kernels)
    offers = [
        (folder / old.bundle, old)
        for folder, report in shards
        for old in report.findings
        if old.bundle and old.status is finding.status and own & set(old.kernels)
        and (folder / old.bundle).resolve().is_relative_to(folder.resolve())
        and (folder / old.bundle).is_dir()
    ]  # fmt: skip
    if not offers:
        return finding

    def rank(offer: tuple[Path, Finding]) -> tuple[object, ...]:
        old = offer[1]
        return (
            old.symptom != finding.symptom,
            not own >= set(old.kernels),
            not old.shrunk,
            parse_id(old.minimal).complexity() if old.minimal else (),
        )

    source, old = min(offers, key=rank)
    return replace(
        old,
        title=finding.title,
        symptom=finding.symptom,
        kernels=finding.kernels,
        known=finding.known,
        reason=finding.reason,
        evidence=finding.evidence,
        bundle=out.adopt(source, bundle_name(index, finding)),
    )


def merge(
    folders: Sequence[Path],
    into: Path,
    known: tuple[Entry, ...] | None,
    strict_known: bool = False,
    last: Report | None = None,
) -> Report:
    """With `known` None, failures stay known or new as the shards had them.

    Kernels that passed in `last` and can no longer be checked make the report red.
    """
    for folder in folders:
        if folder.resolve() == into.resolve():
            raise BadInput(f"--out {into} is one of the shards; valid: another folder")
        if not (folder / "report.json").exists():
            raise CannotCheck(f"missing shard: {folder} has no report.json")
    shards = [(folder, load_report(folder)) for folder in folders]
    _check(shards)
    # Two shards can explore the same random kernel.
    results = {r.id: r for _, report in shards for r in report.results}
    first = shards[0][1]
    run = replace(first.run, shard=None, seconds=round(sum(r.run.seconds for _, r in shards), 1))
    cpu = "; ".join(sorted({report.cpu for _, report in shards}))
    notes = tuple(dict.fromkeys(note for _, report in shards for note in report.notes))
    ordered = tuple(results[name] for name in sorted(results))
    report = Report(first.toolchain, run, ordered, cpu=cpu, notes=notes)
    if known is None:
        report = replace(report, findings=tuple(findings_of(report.results)))
    else:
        report = concluded(report, known)
    if last:
        lost = compare(last.results, report.results, cpus_differ(last, report))[Change.LOST]
        report = replace(report, lost=tuple(pair.id for pair in lost))
    with out_folder(into, FILES) as out:
        out.outdate()
        findings = tuple(_with_bundle(i, f, shards, out) for i, f in enumerate(report.findings))
        report = replace(report, findings=findings)
        write_report(report, out, strict_known)
        out.clear()
    return report
