"""Reads stored results and reports. What an old release did not store is rebuilt from the ids."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from reducecheck.core.report import Finding, Report, Result, Run
from reducecheck.core.verdict import Status, Verdict
from reducecheck.errors import BadInput
from reducecheck.generate.ids import parse_id
from reducecheck.report.store import damaged, read_json, result_to_json, typed

_Findings = tuple[Finding, ...]
_NOT_PARAMETERS = {*result_to_json(Result("", Verdict(Status.PASS))), "seconds"}


def _completed(entry: dict[str, Any], patterns: Sequence[str]) -> dict[str, Any]:
    """Add what release 6db2e46 did not store. Its results are all of kernels."""
    source = parse_id(entry["id"])
    first: dict[str, str] = next(iter(entry.get("symptoms", ())), {})
    return {
        **source.parameters, **entry,
        "extents": source.extents(), "patterns": source.patterns(patterns),
        "batch": [source.id] if entry.get("batch_only") else [],
        "diagnosed": ": " in first.get("name", ""),
    }  # fmt: skip


def result_from_json(entry: dict[str, Any], patterns: Sequence[str] = ()) -> Result:
    """`patterns` are those that the run was limited to, if any."""
    entry = entry if "extents" in entry else _completed(entry, patterns)
    parameters = {key: value for key, value in entry.items() if key not in _NOT_PARAMETERS}
    known = entry.get("reason", "")
    return typed(Result, {**entry, "verdict": entry, "parameters": parameters, "known": known})


def load_report(where: Path) -> Report:
    """`where` is a report's folder, or its report.json."""
    path = where if where.is_file() else where / "report.json"
    document = read_json(path)
    try:
        run, seconds = typed(Run, document.get("run", {})), document.get("seconds", {})
        entries = ({**e, "seconds": seconds.get(e["id"], 0)} for e in document["kernels"])
        results = tuple(result_from_json(entry, run.patterns) for entry in entries)
        report = typed(Report, {**document, "run": run, "results": ()})
        return replace(report, results=results, findings=typed(_Findings, document["findings"]))
    except (KeyError, TypeError, ValueError, AttributeError, BadInput) as error:
        raise damaged(path, error) from None
