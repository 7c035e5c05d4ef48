"""report.json, written and read."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from reducecheck.core.report import Finding, Report, Result, Run, ToolchainInfo
from reducecheck.core.verdict import Verdict
from reducecheck.errors import BadInput
from reducecheck.files import decode, read_bytes
from reducecheck.generate.kernel import parse_id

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
    k = result.kernel
    return {
        "id": k.id, "op": k.op, "variant": k.variant, "dtype": k.dtype, "shape": k.shape,
        "axes": k.axes, "dynamic": k.dynamic, "init": k.init, "producer": k.producer,
        "placement": k.placement, "consumer": k.consumer, "target": k.target, "profile": k.profile,
        "flags": k.flags, **plain(result.verdict),
        "failed_patterns": result.verdict.failed_patterns,
        "failed_extents": result.failed_extents, "batch_only": result.batch_only,
        "known": bool(result.known), "reason": result.known,
    }  # fmt: skip


def result_from_json(entry: dict[str, Any]) -> Result:
    return Result(
        parse_id(entry["id"]), typed(Verdict, entry), tuple(entry.get("failed_extents", ())),
        entry.get("batch_only", False), entry.get("reason", ""),
    )  # fmt: skip


def to_json(report: Report) -> str:
    """A kernel to a line, so that the file suits grep and diff."""
    head = {
        "format": FORMAT,
        "toolchain": plain(report.toolchain),
        "run": plain(report.run),
        "findings": [plain(finding) for finding in report.findings],
        "fixed": report.fixed,
    }
    lines = ",\n".join("  " + json.dumps(result_to_json(result)) for result in report.results)
    opening = json.dumps(head, indent=1, allow_nan=False).removesuffix("\n}")
    return f'{opening},\n "kernels": [\n{lines}\n ]\n}}\n'


def read_json(path: Path) -> dict[str, Any]:
    """One of our JSON files, in a format that this release knows."""
    try:
        document = json.loads(decode(read_bytes(path), path))
    except ValueError as error:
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


def load_report(where: Path) -> Report:
    """`where` is a report's folder, or its report.json."""
    path = where if where.is_file() else where / "report.json"
    document = read_json(path)
    try:
        return Report(
            typed(ToolchainInfo, document["toolchain"]),
            typed(Run, document.get("run", {})),
            tuple(map(result_from_json, document["kernels"])),
            tuple(typed(Finding, finding) for finding in document["findings"]),
            tuple(document.get("fixed", ())),
        )
    except (KeyError, TypeError, ValueError, AttributeError, BadInput) as error:
        raise damaged(path, error) from None
