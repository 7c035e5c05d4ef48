"""Results on disk as they finish, a line each, so that even a kill loses none."""

import hashlib
import json
from functools import cache
from pathlib import Path

from reducecheck.core.report import Result
from reducecheck.engine.checks import Settings
from reducecheck.errors import BadInput
from reducecheck.report.folder import OutFolder
from reducecheck.report.store import FORMAT, result_from_json, result_to_json
from reducecheck.resources import MLIR_CASES

JOURNAL = "journal.jsonl"
PREVIOUS = "journal.previous.jsonl"


@cache
def _checker_identity() -> str:
    """A new template, pattern or oracle makes old verdicts as stale as a new compiler does."""
    package, digest = Path(__file__).parent.parent, hashlib.sha256()
    files = [
        *MLIR_CASES.rglob("*.j2"),
        *package.glob("generate/*.py"),
        *package.glob("oracle/*.py"),
    ]
    for file in sorted(files, key=lambda file: (file.parent.name, file.name)):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


class Journal:
    def __init__(self, out: OutFolder, identity: str | None, settings: Settings) -> None:
        self._out, self._path = out, out.path / JOURNAL
        self._header = {
            "format": FORMAT, "toolchain": identity, "seed": settings.seed,
            "patterns": sorted(settings.patterns), "reducecheck": _checker_identity(),
        }  # fmt: skip

    def recover(self) -> tuple[list[Result], str]:
        """The results that still hold, or why none do. Those that do not are set aside."""
        lines = self._path.read_text(errors="replace").splitlines() if self._path.exists() else []
        try:
            header = dict(json.loads(lines[0]))
        except (IndexError, ValueError, TypeError):
            return [], "there is nothing to resume"
        changed = [key for key, value in self._header.items() if header.get(key) != value]
        if changed or self._header["toolchain"] is None:
            self._path.replace(self._out.claim(PREVIOUS))
            if self._header["toolchain"] is None:
                return [], "a wrapper script cannot be proved to be the same toolchain"
            return [], f"the {changed[0]} changed"
        results = []
        for line in lines[1:]:
            try:
                results.append(result_from_json(json.loads(line)))
            except (ValueError, KeyError, TypeError, BadInput):
                continue  # torn by a kill; that kernel runs again
        return results, ""

    def begin(self, kept: list[Result]) -> None:
        lines = [self._header, *map(result_to_json, kept)]
        self._out.write(JOURNAL, "".join(json.dumps(line) + "\n" for line in lines))

    def append(self, result: Result) -> None:
        with self._path.open("a") as file:
            file.write(json.dumps(result_to_json(result)) + "\n")
