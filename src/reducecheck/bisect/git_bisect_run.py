"""Takes one step for a plain `git bisect run`, and answers in git's exit codes."""

import sys
from enum import IntEnum
from pathlib import Path

from reducecheck.bisect.build import ToolsOption, check_build, run_build
from reducecheck.bisect.judge import Experiment, Mark, deciding_verdict
from reducecheck.errors import BrokenToolchain, CannotCheck


class GitExit(IntEnum):
    OLD = 0
    NEW = 1
    SKIP = 125


def probe(
    experiment: Experiment, build: str | None, tools: ToolsOption, fixed: bool
) -> tuple[GitExit, str]:
    """Return git's exit code and the reason. The caller must stop git on any error."""
    if build is not None:
        check_build(build, tools)
        if failure := run_build(build, Path.cwd(), sys.stderr.buffer):
            return GitExit.SKIP, f"{Mark.UNTESTABLE}: {failure}"
    built = None
    try:
        built = tools.fresh()
        verdicts = experiment.run(built, experiment.sought)
    except CannotCheck as error:
        # Tools that were built here and do not start are this commit's fault. A full disk is not.
        if build is None or (built and not isinstance(error, BrokenToolchain)):
            raise
        return GitExit.SKIP, f"{Mark.UNTESTABLE}: {error}"
    sought = experiment.sought.with_stand_in(verdicts)
    mark = sought.mark(verdicts)
    reason = f"{mark}: {deciding_verdict(verdicts, sought)}\n{sought.stand_in_note}".strip()
    if mark is Mark.UNTESTABLE:
        return GitExit.SKIP, reason
    return GitExit.NEW if (mark is Mark.BAD) != fixed else GitExit.OLD, reason
