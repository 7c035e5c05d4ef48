"""Known failures: applied in this one place, after the results exist."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from reducecheck.core.report import Report, Result
from reducecheck.core.verdict import Status
from reducecheck.errors import BadInput, require_one_of
from reducecheck.files import read_toml, strings, tables
from reducecheck.generate.kernel import parse_id
from reducecheck.toolchain.versions import release_key


@dataclass(frozen=True)
class Entry:
    kernels: tuple[str, ...]  # ids, with * and ? as in a shell
    status: Status
    symptoms: tuple[str, ...]
    reason: str
    since: str = ""
    fixed_in: str = ""
    witness: str = ""  # the entry counts as fixed only in a run that has this kernel

    def holds_for(self, release: str | None) -> bool:
        """A source build counts as newer than every release."""
        if release is None:
            return not self.fixed_in
        at = release_key(release)
        # The wheels of X.Y.Z call themselves X.Y.ZrcDATE, and a wrapper shows no more.
        started = (
            not self.since
            or self.since == release.partition("rc")[0]
            or release_key(self.since) <= at
        )
        return started and (not self.fixed_in or at < release_key(self.fixed_in))

    def names(self, result: Result) -> bool:
        return any(fnmatchcase(result.kernel.id, glob) for glob in self.kernels)


def _entry(table: dict[str, Any]) -> Entry:
    for key in table:
        require_one_of("key", key, (field.name for field in fields(Entry)))
    for key in ("kernels", "status", "symptoms", "reason"):
        if not any(text.strip() for text in strings(table, key)):
            raise BadInput(f"{key} is missing")
    texts = {
        key: " ".join(strings(table, key)) for key in table if key not in ("kernels", "symptoms")
    }
    status = texts.pop("status")
    require_one_of("status", status, (s.value for s in Status if s.failed))
    entry = Entry(strings(table, "kernels"), Status(status), strings(table, "symptoms"), **texts)
    bounds = [release_key(release) for release in (entry.since, entry.fixed_in) if release]
    if bounds != sorted(set(bounds)):
        raise BadInput(f"since {entry.since} is not before fixed_in {entry.fixed_in}")
    if entry.witness:
        parse_id(entry.witness)
    return entry


def load_known(path: Path | None) -> list[Entry]:
    document = read_toml(path) if path else {}
    entries: list[Entry] = []
    try:
        for key in document:
            require_one_of("key", key, ["known"])
        for table in tables(document, "known"):
            entries.append(_entry(table))
    except BadInput as error:
        raise BadInput(f"{path}: entry {len(entries) + 1}: {error}") from None
    return entries


def apply_known(report: Report, entries: Sequence[Entry]) -> Report:
    """A failure is known only if every one of its symptoms is."""
    entries = [entry for entry in entries if entry.holds_for(report.toolchain.release)]
    used: set[Entry] = set()
    results = []
    for result in report.results:
        shown = {symptom.name for symptom in result.verdict.symptoms}
        own = [
            e
            for e in entries
            if e.status is result.status and shown & set(e.symptoms) and e.names(result)
        ]
        used.update(own)
        covered = own and shown <= {name for entry in own for name in entry.symptoms}
        results.append(replace(result, known=own[0].reason if covered else ""))

    passed = [result for result in results if result.status is Status.PASS]
    # In part of a run, what fails may just not have been tried.
    whole = report.run.complete and not report.run.shard
    fixed = [
        entry.reason
        for entry in entries
        if whole
        and entry not in used
        and any(r.kernel.id == entry.witness if entry.witness else entry.names(r) for r in passed)
    ]
    return replace(report, results=tuple(results), fixed=tuple(dict.fromkeys(fixed)))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def draft(report: Report) -> str:
    """Entries for the report's new findings, to be reviewed before they are used."""
    by_id = {result.kernel.id: result for result in report.results}
    blocks = [
        "# A draft. Keep an entry only once its bundle has shown the fault to be the compiler's."
    ]
    for finding in report.new:
        own = [by_id[name] for name in finding.kernels if name in by_id]
        symptoms = sorted({symptom.name for result in own for symptom in result.verdict.symptoms})
        lines = [
            "[[known]]",
            f"reason = {_quoted(finding.title)}",
            f"status = {_quoted(finding.status)}",
            f"symptoms = [{', '.join(map(_quoted, symptoms))}]",
            "kernels = [",
            *(f"    {_quoted(result.kernel.id)}," for result in own),
            "]",
        ]
        blocks += ["\n".join(lines)] if own else []
    return "\n\n".join(blocks) + "\n"
