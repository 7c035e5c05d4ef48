"""`reducecheck bisect`."""

import functools
from pathlib import Path
from typing import Any

import click

from reducecheck.bisect import checkout
from reducecheck.bisect.answer import JSON, MARKDOWN, Answer, to_text
from reducecheck.bisect.build import BuildCommand, ToolsOption
from reducecheck.bisect.commits import bisect_commits
from reducecheck.bisect.git import Repo
from reducecheck.bisect.git_bisect_run import probe
from reducecheck.bisect.judge import Experiment
from reducecheck.bisect.picks import PARTIAL_SETS, bisect_picks
from reducecheck.bisect.releases import bisect_releases
from reducecheck.bisect.search import PATIENCE
from reducecheck.cli.options import (
    PATH,
    Command,
    device_option,
    iree_option,
    jobs_option,
    mlir_option,
    seed_option,
    selection_options,
    timeout_option,
)
from reducecheck.core.verdict import Status
from reducecheck.errors import BadInput
from reducecheck.report.markup import printable
from reducecheck.toolchain.find import refuse_both
from reducecheck.triage.bundle.replay import load_test


def _experiment_options(command: Command) -> Command:
    """Adds TEST and how to run it, and passes them on as one `experiment`."""

    @click.argument("test")
    @click.option(
        "--symptom",
        type=click.Choice([str(status) for status in Status if status.failed]),
        help="The failure that counts as bad. Default: the bundle's, or the failing end's.",
    )
    @click.option(
        "--repeat",
        type=click.IntRange(min=1),
        default=1,
        metavar="N",
        help="For a flaky fault: a step is good only if it passes N times.",
    )
    @seed_option
    @timeout_option
    @device_option
    @functools.wraps(command)
    def gathered(
        test: str, symptom: str | None, repeat: int, seed: int, timeout: float, **rest: Any
    ) -> Any:
        status = Status(symptom) if symptom else None
        chosen = load_test(test, seed, on_upstream=rest.get("mlir") is not None)
        return command(
            experiment=Experiment(chosen, status, repeat, timeout, seed, rest.pop("device")), **rest
        )

    return gathered


def _tools(iree: str | None, mlir: str | None) -> ToolsOption:
    refuse_both(iree, mlir)
    return ToolsOption(iree) if mlir is None else ToolsOption(mlir, is_mlir=True)


def _build_options(command: Command) -> Command:
    """Adds where and how to build, and passes them on as one `recipe`."""

    @click.option("--repo", type=PATH, required=True, metavar="DIR", help="The git checkout.")
    @click.option("--build", required=True, metavar="CMD", help="A shell command, run in --repo.")
    @click.option("--iree", metavar="DIR", help="Where the build puts its tools.")
    @mlir_option
    @click.option(
        "--superproject",
        metavar="REV",
        help="If --repo is a submodule: hold the project around it at this commit.",
    )
    @functools.wraps(command)
    def gathered(
        repo: Path, build: str, iree: str | None, mlir: str | None, superproject: str | None,
        **rest: Any,
    ) -> Any:  # fmt: skip
        if iree is None and mlir is None:
            raise BadInput("pass --iree DIR or --mlir DIR: where the build puts its tools")
        return command(recipe=BuildCommand(repo, build, _tools(iree, mlir), superproject), **rest)

    return gathered


_out_option = click.option(
    "--out",
    type=PATH,
    default="reducecheck-bisect",
    show_default=True,
    metavar="DIR",
    help="Where the report and the build logs go.",
)
_patience_option = click.option(
    "--patience",
    type=click.IntRange(min=0),
    default=PATIENCE,
    show_default=True,
    metavar="N",
    help="How many steps to try inside an untestable stretch before giving the range.",
)


def _tell(answer: Answer, out: Path) -> int:
    click.echo(printable(f"{to_text(answer)}\n\nReport: {out / MARKDOWN} and {JSON}"))
    return answer.exit_code


@click.group()
def bisect() -> None:
    """Find the release, commit or cherry-pick that broke or fixed TEST, a kernel id or a bundle.

    Exit codes: 0 an answer; 1 the picks break something; 2 bad usage; 3 no answer.
    """


@bisect.command("releases")
@_experiment_options
@click.option("--from", "first", required=True, metavar="VERSION", help="The older end.")
@click.option("--to", "last", required=True, metavar="VERSION", help="The newer end.")
@click.option("--all", "every", is_flag=True, help="Test every release, and print the timeline.")
@click.option("--nightlies", is_flag=True, help="Include nightlies, from IREE's release links.")
@click.option(
    "--find-links",
    "links",
    multiple=True,
    metavar="URL|PATH",
    help="Take nightlies from this page or folder of wheels instead.",
)
@_patience_option
@_out_option
def _releases(experiment: Experiment, first: str, last: str, out: Path, **options: Any) -> int:
    """Search the published releases."""
    return _tell(bisect_releases(experiment, first, last, out, **options), out)


@bisect.command("commits")
@_experiment_options
@_build_options
@click.option("--from", "start", required=True, metavar="REV", help="The older end.")
@click.option("--to", "end", required=True, metavar="REV", help="The newer end.")
@click.option(
    "--path", "paths", multiple=True, help="Search the commits that touch this folder of --repo."
)
@click.option(
    "--upstream",
    metavar="REF",
    help="The submodule's upstream branch. Default: upstream/main, then origin/main.",
)
@_patience_option
@_out_option
def _commits(
    experiment: Experiment, recipe: BuildCommand, start: str, end: str, out: Path, **options: Any
) -> int:
    """Search a range of git commits, building each step."""
    return _tell(bisect_commits(experiment, recipe, start, end, out, **options), out)


@bisect.command("picks")
@_experiment_options
@_build_options
@click.option("--base", required=True, metavar="REV", help="What the picks are applied to.")
@click.option(
    "--pick",
    "picks",
    required=True,
    multiple=True,
    metavar="REV",
    help="A commit or a range A..B; revert:REV reverts it. Repeat it, in the order to apply.",
)
@click.option(
    "--patience",
    type=click.IntRange(min=0),
    default=PARTIAL_SETS,
    show_default=True,
    metavar="N",
    help="How many smaller sets to build if all the picks together fix nothing.",
)
@selection_options
@jobs_option
@_out_option
def _picks(
    experiment: Experiment,
    recipe: BuildCommand,
    base: str,
    picks: tuple[str, ...],
    out: Path,
    **options: Any,
) -> int:
    """Find the cherry-picks that are needed, then sweep to see whether they are safe."""
    return _tell(bisect_picks(experiment, recipe, base, picks, out, **options), out)


@bisect.command("probe")
@_experiment_options
@click.option("--build", metavar="CMD", help="A shell command, run first in the current folder.")
@iree_option
@mlir_option
@click.option("--fixed", is_flag=True, help="Look for the fix: 0 if it fails, 1 if it passes.")
def _probe(
    experiment: Experiment, build: str | None, iree: str | None, mlir: str | None, fixed: bool
) -> int:
    """The predicate for `git bisect run`: 0 good, 1 bad, 125 untestable, 128 an error.

    With a kernel id and no --symptom, any failure is bad.
    """
    code, reason = probe(experiment, build, _tools(iree, mlir), fixed)
    click.echo(printable(reason))
    return code


@bisect.command("reset")
@click.option("--repo", type=PATH, default=".", metavar="DIR", help="Default: the current folder.")
@click.option("--force", is_flag=True, help="Even if it was edited since; edits go into a patch.")
def _reset(repo: Path, force: bool) -> int:
    """Put a checkout back after a bisect was killed."""
    restored = checkout.reset(Repo.holding(repo), force)
    click.echo("The checkout is back where it was." if restored else "Nothing to put back.")
    return 0
