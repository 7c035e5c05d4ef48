"""`reducecheck toolchains`."""

import click

from reducecheck.errors import require_one_of
from reducecheck.toolchain.releases.install import cache_folder, cached, remove
from reducecheck.toolchain.releases.published import published
from reducecheck.toolchain.releases.versions import as_release


@click.command()
@click.option("--remove", "doomed", multiple=True, metavar="RELEASE", help="Delete one, or `all`.")
@click.option("--published", "available", is_flag=True, help="List what can be installed instead.")
def toolchains(doomed: tuple[str, ...], available: bool) -> None:
    """List or remove the IREE releases in the cache."""
    entries, doomed = cached(), tuple(as_release(name) or name for name in doomed)
    for name in doomed:
        require_one_of("cached release", name, [*(entry.name for entry in entries), "all"])
    for entry in entries:
        if {"all", entry.name, entry.name.removesuffix("-aarch64")} & set(doomed):
            remove(entry)
            click.echo(f"removed {entry.name}")
        elif not doomed and not available:
            size = sum(file.stat().st_size for file in entry.rglob("*") if file.is_file())
            click.echo(f"{entry.name:<24}{size / 1e6:5.0f} MB  {entry}")
    if available:
        click.echo("\n".join(published()))
    elif not entries:
        click.echo(f"No release is cached in {cache_folder()}.", err=True)
