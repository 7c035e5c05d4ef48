"""Reads known failures, and applies them to a report. Nothing else looks at them before that."""

import fnmatch
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from glob import escape
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, field_validator, model_validator

from reducecheck.core.report import Finding, Report, Result
from reducecheck.core.verdict import Status, Symptom, Verdict
from reducecheck.errors import BadInput, require_one_of
from reducecheck.generate.ids import parse_id
from reducecheck.generate.patterns import PATTERNS
from reducecheck.generate.suite import known_patterns
from reducecheck.probes import PROBE
from reducecheck.tables import Several, Table
from reducecheck.toolchain.releases.versions import release_key, within
from reducecheck.triage.group.failing_ops import FailingPart, is_program, parts_of, with_parts
from reducecheck.triage.name.catalogue import catalogue

BUILTIN = "builtin"


def _failing_patterns(names: Sequence[str]) -> tuple[str, ...]:
    """Probes count as one more pattern."""
    return (*known_patterns([name for name in names if name != PROBE]), *[PROBE] * (PROBE in names))


def _filled(texts: tuple[str, ...]) -> tuple[str, ...]:
    if not any(text.strip() for text in texts):
        raise BadInput("it is empty")
    return texts


def _named_ops(globs: tuple[str, ...]) -> tuple[str, ...]:
    for glob in _filled(globs):
        if not re.match(r"[a-z_]+\.|--[a-z]", glob):
            raise BadInput(f"{glob!r} is too loose; valid: an op's dialect first, or a flag")
    return globs


def _catalogued(globs: tuple[str, ...]) -> tuple[str, ...]:
    for glob in _filled(globs):
        if not fnmatch.filter(catalogue(), glob):
            raise BadInput(f"{glob!r} names no fault; `reducecheck faults` lists them")
    return globs


class Entry(Table):
    # Ids, with * and ? as in a shell. A composed program is named only by its whole id.
    kernels: Annotated[Several[str], AfterValidator(_filled)] = ()
    # For composed programs: the summaries of the ops and flags that fail together, as globs.
    ops: Annotated[Several[str], AfterValidator(_named_ops)] = ()
    also: Annotated[Several[str], AfterValidator(_named_ops)] = ()  # ops that may be among them
    # Ids of the catalogue, as globs. An entry with these needs no other key.
    fault: Annotated[Several[str], AfterValidator(_catalogued)] = ()
    status: Status | None = None
    symptoms: Annotated[Several[str], AfterValidator(_filled)] = ()
    reason: str = ""
    patterns: Annotated[Several[str], AfterValidator(_failing_patterns)] = ()  # those that may fail
    since: str = ""
    fixed_in: str = ""
    witness: str = ""  # the entry counts as fixed only in a run that has this kernel

    @field_validator("status", mode="before")
    @classmethod
    def _a_failure(cls, status: object) -> object:
        require_one_of("status", str(status), (s.value for s in Status if s.failed))
        return status

    @field_validator("reason", mode="before")
    @classmethod
    def _joined(cls, reason: object) -> object:
        return " ".join(map(str, reason)) if isinstance(reason, list) else reason

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        needed = {
            "status": self.status, "symptoms": self.symptoms, "reason": self.reason.strip(),
            "kernels": self.kernels or self.ops,
        }  # fmt: skip
        if not self.fault and (missing := [key for key, value in needed.items() if not value]):
            raise BadInput(f"{missing[0]} is missing")
        if self.fault and (others := self.model_fields_set - {"fault", "reason"}):
            raise BadInput(f"fault takes the place of {min(others)}; give one of them")
        bounds = [release_key(release) for release in (self.since, self.fixed_in) if release]
        if bounds != sorted(set(bounds)):
            raise BadInput(f"since {self.since} is not before fixed_in {self.fixed_in}")
        if self.witness:
            parse_id(self.witness)
        return self

    def holds_for(self, release: str | None) -> bool:
        """A source build counts as newer than every release."""
        return within(release, self.since, self.fixed_in) if release else not self.fixed_in

    def names(self, result: Result) -> bool:
        if is_program(result):  # a glob would take in whatever else goes wrong in any of them
            return result.id in self.kernels
        return any(fnmatchcase(result.id, glob) for glob in self.kernels)

    def explains(self, part: FailingPart) -> bool:
        """A glob of `ops` must match as many ops as it is listed, and each op must match a glob."""
        verdict, allowed = part.verdict, self.ops + self.also

        def matches(glob: str) -> int:
            return sum(fnmatchcase(op, glob) for op in part.ops)

        return (
            bool(self.ops)
            and all(matches(glob) >= self.ops.count(glob) for glob in self.ops)
            and all(any(fnmatchcase(op, glob) for glob in allowed) for op in part.ops)
            and all(self.covers(verdict.status, symptom) for symptom in verdict.symptoms)
        )

    def covers(self, status: Status, symptom: Symptom) -> bool:
        pinned = not self.patterns or set(symptom.patterns) <= set(self.patterns)
        return status is self.status and symptom.name in self.symptoms and pinned


class _KnownFile(Table):
    known: tuple[Entry, ...] = ()


def load_known(*given: str | Path) -> tuple[Entry, ...]:
    """Read files of known failures. The word `builtin` stands for the whole catalogue."""
    each = (
        [Entry(fault=("*",))] if str(own).lower() == BUILTIN else _KnownFile.read(Path(own)).known
        for own in given
    )
    return tuple(entry for entries in each for entry in entries)


def known_faults(entries: Sequence[Entry]) -> dict[str, str]:
    """Map each catalogued fault that the entries name to its reason."""
    return {
        name: entry.reason or f"{name}: {catalogue()[name].summary}"
        for entry in entries
        for glob in entry.fault
        for name in fnmatch.filter(catalogue(), glob)
    }


def _no_longer_seen(report: Report, entries: Sequence[Entry]) -> list[str]:
    """List the reasons of the known faults that are fixed in this run's toolchain.

    A fault that should show is fixed if its witness passes. One that the catalogue has as fixed
    is listed only if an entry names it without a glob, because only that entry can be removed.
    """
    seen = {r.fault for r in report.results} | {
        p.fault for r in report.results for p in parts_of(r)
    }
    passed = {r.id for r in report.results if r.status is Status.PASS}
    product, release = report.toolchain.product, report.toolchain.release
    spelled_out = {name for entry in entries for name in entry.fault}

    def is_fixed(name: str) -> bool:
        fault = catalogue()[name]
        if fault.is_fixed_in(product, release):
            return name in spelled_out and bool(passed)
        return fault.is_live_in(product, release) and fault.witness_for(product) in passed

    return [
        why for name, why in known_faults(entries).items() if name not in seen and is_fixed(name)
    ]


def _asserting_for(
    result: Result, entries: Sequence[Entry], results: Sequence[Result]
) -> list[Entry]:
    """Find the entries whose fault a build with assertions may have stopped at.

    Where a wheel crashes or computes a wrong result, such a build can die on an assertion. If the
    same assertion also stops a kernel that the entry does not name, it is another fault.
    """
    alike = [
        r for r in results if r.verdict.assertion and r.verdict.symptom == result.verdict.symptom
    ]
    silent = (entry for entry in entries if entry.status in (Status.CRASH, Status.MISMATCH))
    return [entry for entry in silent if all(map(entry.names, alike))]


def apply_known(report: Report, entries: Sequence[Entry]) -> Report:
    """Mark a failure as known if every one of its symptoms is, on every pattern."""
    faults, release = known_faults(entries), report.toolchain.release
    gone = _no_longer_seen(report, entries)
    of_iree = report.toolchain.product == "IREE"  # the bounds of an entry are releases of IREE
    entries = [e for e in entries if not e.fault and e.holds_for(release if of_iree else None)]
    used: set[Entry] = set()
    results = []
    for result in report.results:
        symptoms = result.verdict.symptoms if result.status.failed else ()
        named = [entry for entry in entries if symptoms and entry.names(result)]
        own = [
            e
            for e in named
            if e.status is result.status and any(s.name in e.symptoms for s in symptoms)
        ]
        covered = own and all(any(e.covers(result.status, s) for e in own) for s in symptoms)
        if not own and result.verdict.assertion:
            covered = own = _asserting_for(result, named, report.results)
        used.update(own)
        reason = own[0].reason if covered else faults.get(result.fault, "")
        if parts := parts_of(result):
            each = [next((e for e in entries if e.explains(part)), None) for part in parts]
            used.update(filter(None, each))
            why = [
                e.reason if e else faults.get(p.fault, "") for p, e in zip(parts, each, strict=True)
            ]
            result = with_parts(
                result, [replace(p, known=bool(w)) for p, w in zip(parts, why, strict=True)]
            )
            if not reason or own[0].ops:  # such an entry does not vouch for its witness's rest
                reason = why[0] if all(why) else ""
        results.append(replace(result, known=reason))

    passed = [result for result in results if result.status is Status.PASS]
    # In part of a run, what fails may just not have been tried.
    whole = report.run.complete and not report.run.shard
    fixed = [
        entry.reason
        for entry in entries
        if whole
        and entry not in used
        and any(r.id == entry.witness if entry.witness else entry.names(r) for r in passed)
    ]
    fixed += gone * whole
    return replace(report, results=tuple(results), fixed=tuple(dict.fromkeys(fixed)))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _drafted(finding: Finding, verdicts: Sequence[Verdict], key: str, names: Iterable[str]) -> str:
    symptoms = sorted({symptom.name for verdict in verdicts for symptom in verdict.symptoms})
    failed = {name for verdict in verdicts for name in verdict.failed_patterns}
    patterns = sorted(failed) if failed <= {*PATTERNS, PROBE} else []
    lines = [
        "[[known]]",
        f"reason = {_quoted(finding.title)}",
        f"status = {_quoted(verdicts[0].status)}",
        f"symptoms = [{', '.join(map(_quoted, symptoms))}]",
        *([f"patterns = [{', '.join(map(_quoted, patterns))}]"] if patterns else []),
        f"{key} = [",
        *(f"    {_quoted(name)}," for name in names),
        "]",
    ]
    return "\n".join(lines)


def draft(report: Report) -> str:
    """Write entries for the report's new findings, to be reviewed before they are used."""
    by_id = {result.id: result for result in report.results}
    blocks = [
        "# A draft. Keep an entry only once its bundle has shown the fault to be the compiler's."
    ]
    for name in dict.fromkeys(filter(None, (finding.fault for finding in report.new))):
        blocks.append(f"[[known]]\nfault = {_quoted(name)}")
    for finding in (own for own in report.new if not own.fault):
        by_name: list[Result] = []
        by_ops: dict[tuple[Status, tuple[str, ...]], list[Verdict]] = {}
        for result in (by_id[name] for name in finding.kernels if name in by_id):
            parts = [part for part in parts_of(result) if not part.known]
            if not parts or not all(part.ops for part in parts):
                by_name.append(result)
                continue
            for part in parts:
                by_ops.setdefault((part.verdict.status, part.ops), []).append(part.verdict)
        if by_name:
            verdicts = [result.verdict for result in by_name]
            blocks.append(_drafted(finding, verdicts, "kernels", (r.id for r in by_name)))
        for (_, ops), verdicts in by_ops.items():
            blocks.append(_drafted(finding, verdicts, "ops", map(escape, ops)))
    return "\n\n".join(blocks) + "\n"
