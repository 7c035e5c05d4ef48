"""A bar on a terminal, and a plain line now and then in a log. All of it goes to stderr."""

import sys
import time

import rich.progress
from rich.console import Console

from reducecheck.core.report import counted
from reducecheck.report.markup import printable

_LOG_SECONDS = 15


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._bar: rich.progress.Progress | None = None
        self._total: int | None = None
        self._unit, self._done, self._failed, self._logged = "", 0, 0, 0.0

    def say(self, line: str) -> None:
        if not self._quiet:
            print(printable(line), file=sys.stderr, flush=True)

    def begin(self, what: str, total: int | None, unit: str) -> None:
        self.end()
        self._total, self._unit, self._done, self._failed = total, unit, 0, 0
        self._logged = time.monotonic()
        if total == 0 or self._quiet:
            return
        if not sys.stderr.isatty():
            self.say(f"{what}: {counted(total, unit)}" if total else what)
            return
        self._bar = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False), rich.progress.BarColumn(),
            rich.progress.TextColumn("{task.fields[state]}"), rich.progress.TimeRemainingColumn(),
            console=Console(stderr=True), transient=True,
        )  # fmt: skip
        self._task = self._bar.add_task(what, total=total, state=self._state())
        self._bar.start()

    def _state(self) -> str:
        of = f"/{self._total}" if self._total else ""
        return f"{self._done}{of} {self._unit}s" + (
            f", {self._failed} failing" if self._failed else ""
        )

    def advance(self, failed: bool = False) -> None:
        self._done += 1
        self._failed += failed
        if self._bar:
            self._bar.update(self._task, advance=1, state=self._state())
        elif time.monotonic() - self._logged > _LOG_SECONDS:
            self._logged = time.monotonic()
            self.say(f"  {self._state()}")

    def end(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
