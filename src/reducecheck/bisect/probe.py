"""One step for a plain `git bisect run`, answered in git's exit codes."""

import sys
from enum import IntEnum
from pathlib import Path

from reducecheck.bisect.build import check_build, fresh_toolchain, run_build
from reducecheck.bisect.judge import Experiment, Mark, deciding_verdict
from reducecheck.errors import CannotCheck


class GitExit(IntEnum):
    OLD = 0
    NEW = 1
    SKIP = 125


def probe(
    experiment: Experiment, build: str | None, iree: str | None, fixed: bool
) -> tuple[GitExit, str]:
    """The exit code and its reason. Whatever is raised must stop git, and is left to the caller."""
    if build is not None:
        check_build(build, iree)
        if failure := run_build(build, Path.cwd(), sys.stderr.buffer):
            return GitExit.SKIP, f"{Mark.UNTESTABLE}: {failure}"
    try:
        toolchain = fresh_toolchain(iree)
    except CannotCheck as error:
        if build is None:
            raise
        return GitExit.SKIP, f"{Mark.UNTESTABLE}: {error}"  # this commit's compiler does not start
    verdicts = experiment.run(toolchain, experiment.sought)
    mark = experiment.sought.mark(verdicts)
    reason = f"{mark}: {deciding_verdict(verdicts, experiment.sought)}"
    if mark is Mark.UNTESTABLE:
        return GitExit.SKIP, reason
    return GitExit.NEW if (mark is Mark.BAD) != fixed else GitExit.OLD, reason
