"""Keeps the report of an earlier run from passing for that of a run that did not finish."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from reducecheck.core.report import Report, Run, ToolchainInfo
from reducecheck.engine.stored import load_report
from reducecheck.errors import BadInput, message_of
from reducecheck.limits import within_memory
from reducecheck.report.folder import OutFolder, out_folder
from reducecheck.report.store import to_json
from reducecheck.report.write import write_report

_UNFINISHED = "the run has not finished: it is still going, or it was stopped"


@contextlib.contextmanager
def no_stale_report(path: Path | None, command: str, at_once: bool = False) -> Iterator[None]:
    """If the block fails, the pages of an earlier run in `path` are made to say so.

    Otherwise a CI job would publish the last run's "Nothing new" as this one's. With `at_once`
    they are withdrawn before the block, in case the process is killed. That is not for a command
    that reads them.
    """
    if at_once:
        withdraw(path, command, _UNFINISHED)
    try:
        with within_memory():
            yield
    except Exception as error:
        withdraw(path, command, " ".join(message_of(error).split()) or "internal error")
        raise


def withdraw(path: Path | None, command: str, error: str) -> None:
    """report.json keeps the results that it has, but can no longer pass for a finished run."""
    with contextlib.suppress(BadInput, OSError):
        if path and OutFolder(path, command).wrote("summary.md"):
            with out_folder(path, (), command) as out:
                _mark_failed(out, error)


def _mark_failed(out: OutFolder, error: str) -> None:
    try:
        report = load_report(out.path)
    except BadInput:
        report = Report(ToolchainInfo("unknown"), Run(), ())
    if report.run.error != error:
        run = replace(report.run, complete=False, error=error)
        write_report(Report(ToolchainInfo("unknown"), run, ()), out)
        out.write("report.json", to_json(replace(report, run=run)))
