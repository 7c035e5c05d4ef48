"""Results on disk as they finish, a line each, so that even a kill loses none."""

import json
from typing import Any

from reducecheck.core.report import Report, Result
from reducecheck.core.verdict import Status
from reducecheck.engine.job import Settings
from reducecheck.engine.stored import result_from_json
from reducecheck.errors import BadInput
from reducecheck.files import write_whole
from reducecheck.report.folder import OutFolder
from reducecheck.report.store import FORMAT, result_to_json

JOURNAL = "journal.jsonl"
PREVIOUS = "journal.previous.jsonl"
# Raise this when a change can alter the verdict on an existing id, and say in `_outdated` which.
REVISION = 2


def _outdated(result: Result, revision: int) -> bool:
    """Tell whether this reducecheck could judge a kernel otherwise than `revision` did."""
    # Revision 1 passed what failed only in a batch, and dropped the ratio test behind a cast.
    return revision < 2 and (bool(result.batch) or result.parameter("consumer") == "cast")


def _line(result: Result) -> str:
    return json.dumps({**result_to_json(result), "seconds": result.seconds}) + "\n"


class Journal:
    def __init__(self, out: OutFolder, report: Report, settings: Settings, device: str) -> None:
        self._out, self._path, self._settings = out, out.path / JOURNAL, settings
        self._must_match = {
            "format": FORMAT, "toolchain": report.toolchain.identity, "seed": settings.seed,
            "patterns": sorted(settings.patterns), "cpu": report.cpu, "device": device or None,
        }  # fmt: skip

    def _refusal(self, header: dict[str, Any]) -> str:
        if self._must_match["toolchain"] is None:
            return "a wrapper script cannot be proved to be the same toolchain"
        if header["revision"] > REVISION:
            return "a newer reducecheck wrote the journal"
        changed = (key for key, value in self._must_match.items() if header.get(key) != value)
        return next((f"the {key} changed" for key in changed), "")

    def _holds(self, result: Result, header: dict[str, Any]) -> bool:
        if result.status is Status.TIMEOUT and header["timeout"] < self._settings.timeout:
            return False
        # What was lacking, such as qemu, may have been installed since.
        return result.status is not Status.UNSUPPORTED and not _outdated(result, header["revision"])

    def recover(self) -> tuple[list[Result], str]:
        """Give the results that still hold, or why none do. A stale journal is set aside."""
        text = self._path.read_text("utf-8", "replace") if self._path.exists() else ""
        first, *lines = text.split("\n")
        try:
            unstated = {"revision": 1, "timeout": 0, "cpu": self._must_match["cpu"]}
            header = {**unstated, **json.loads(first)}
            refusal = self._refusal(header)
        except (ValueError, TypeError):
            return [], "there is nothing to resume"
        if refusal:
            self._path.replace(self._out.claim(PREVIOUS))
            return [], refusal
        results = []
        for line in lines:
            try:
                results.append(result_from_json(json.loads(line), self._settings.patterns))
            except (ValueError, KeyError, TypeError, BadInput):
                continue  # torn by a kill; that kernel runs again
        return [result for result in results if self._holds(result, header)], ""

    def begin(self, kept: list[Result]) -> None:
        header = {**self._must_match, "revision": REVISION, "timeout": self._settings.timeout}
        write_whole(self._out.claim(JOURNAL), json.dumps(header) + "\n" + "".join(map(_line, kept)))

    def append(self, result: Result) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(_line(result))
