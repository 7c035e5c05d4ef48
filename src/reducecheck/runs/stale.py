"""Keeps the report of an earlier run from passing for that of a run that failed."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from reducecheck.core.report import Report, Run, ToolchainInfo
from reducecheck.engine.stored import load_report
from reducecheck.errors import BadInput, CannotCheck
from reducecheck.report.folder import OutFolder, out_folder
from reducecheck.report.store import to_json
from reducecheck.report.write import write_report


@contextlib.contextmanager
def no_stale_report(path: Path | None, command: str) -> Iterator[None]:
    """If the block cannot check, the pages of an earlier run in `path` are made to say so.

    Otherwise a CI job would publish the last run's "Nothing new" as this one's.
    """
    try:
        yield
    except (CannotCheck, OSError) as error:
        if path and OutFolder(path, command).wrote("summary.md"):
            with contextlib.suppress(BadInput, OSError), out_folder(path, (), command) as out:
                _mark_failed(out, " ".join(str(error).split()))
        raise


def _mark_failed(out: OutFolder, error: str) -> None:
    """report.json keeps the results that it has, but can no longer pass for a finished run."""
    try:
        report = load_report(out.path)
    except BadInput:
        report = Report(ToolchainInfo("unknown"), Run(), ())
    if report.run.error != error:
        run = replace(report.run, complete=False, error=error)
        write_report(Report(ToolchainInfo("unknown"), run, ()), out)
        out.write("report.json", to_json(replace(report, run=run)))
