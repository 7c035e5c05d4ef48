"""The command line: `PYTHONPATH=tests python -m mutation --help`."""

import sys
import tempfile

import click

from mutation.score import USUAL, Compiler, Fate, Score, mutants, run


@click.command()
@click.argument("pattern", default="")
@click.option("--sample", type=click.IntRange(1), help="So many mutants for each command.")
@click.option("--seed", default=0, help="The seed of the sample.")
@click.option("--jobs", type=click.IntRange(1), default=1, help="Programs to work on at once.")
@click.option("--list", "only_list", is_flag=True, help="Print the names, and run nothing.")
@click.option(
    "--keep",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="A folder for compiled modules. Empty it when IREE changes.",
)
@click.option("--mlir", help="Plant the faults in this upstream MLIR, in place of IREE.")
@click.option("--target", default=USUAL.target, help="The target of IREE, such as vulkan.")
def main(pattern, sample, seed, jobs, only_list, keep, mlir, target):
    """Score the mutants whose names match PATTERN, a regular expression.

    The exit code is 1 unless all of them are rejected.
    """
    names, scores = mutants(pattern, sample, seed), {}
    if not names:
        raise click.UsageError(f"no mutant matches {pattern!r}; --list prints their names")
    if only_list:
        click.echo("\n".join(names))
        return
    with tempfile.TemporaryDirectory() as folder:
        for outcome in run(names, keep or folder, jobs, Compiler(mlir, target)):
            scores.setdefault(outcome.mutant.partition("/")[0], Score()).outcomes.append(outcome)
            if outcome.fate is not Fate.REJECTED:
                click.echo(outcome)
    for command, score in scores.items():
        click.echo(f"{command}: {score}")
    sys.exit(any(score.share < 1 for score in scores.values()))


if __name__ == "__main__":
    main()
