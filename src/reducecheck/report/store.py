"""Writes report.json, and converts our dataclasses to and from JSON values."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from reducecheck.core.report import Report, Result
from reducecheck.errors import BadInput
from reducecheck.files import read_text

FORMAT = 1
T = TypeVar("T")
_adapters: dict[type, TypeAdapter[Any]] = {}


def _adapter(kind: type[T]) -> TypeAdapter[T]:
    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(kind)
    return _adapters[kind]


def plain(value: object) -> Any:
    """A dataclass as JSON values."""
    return _adapter(type(value)).dump_python(value, mode="json")


def typed(kind: type[T], value: object) -> T:
    return _adapter(kind).validate_python(value)


def result_to_json(result: Result) -> dict[str, Any]:
    return {
        "id": result.id, **result.parameters, **plain(result.verdict),
        "failed_patterns": result.verdict.failed_patterns, "failed_extents": result.failed_extents,
        "batch_only": bool(result.batch), "batch": result.batch,
        "known": bool(result.known), "reason": result.known,
        "fault": result.fault, "fixed_fault": result.fixed_fault, "passes": result.passes,
        "patterns": result.patterns, "extents": result.extents,
    }  # fmt: skip


def to_json(report: Report) -> str:
    """A kernel to a line, so that the file suits grep and diff."""
    head = {
        "format": FORMAT,
        "toolchain": plain(report.toolchain),
        "cpu": report.cpu,
        "run": plain(report.run),
        "findings": [plain(finding) for finding in report.findings],
        "fixed": report.fixed,
        "lost": report.lost,
        "notes": report.notes,
        "dispatches": [plain(dispatch) for dispatch in report.dispatches],
    }
    lines = ",\n".join("  " + json.dumps(result_to_json(result)) for result in report.results)
    opening = json.dumps(head, indent=1, allow_nan=False).removesuffix("\n}")
    # Times are kept apart, so that two runs with equal verdicts have equal lines.
    seconds = json.dumps({result.id: result.seconds for result in report.results})
    return f'{opening},\n "kernels": [\n{lines}\n ],\n "seconds": {seconds}\n}}\n'


def read_json(path: Path) -> dict[str, Any]:
    """One of our JSON files, in a format that this release knows."""
    text = read_text(path)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON: {error}") from None
    if not isinstance(document, dict) or "format" not in document:
        raise BadInput(f"{path} was not written by reducecheck: it has no format")
    if document["format"] != FORMAT:
        raise BadInput(f"{path} has format {document['format']!r}; this reducecheck reads {FORMAT}")
    return document


def damaged(path: Path, error: Exception) -> BadInput:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return BadInput(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}")
    return BadInput(f"{path} is damaged: {'no ' if isinstance(error, KeyError) else ''}{error}")
