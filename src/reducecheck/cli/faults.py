"""`reducecheck faults`."""

import click

from reducecheck.triage.name.catalogue import catalogue, fault_named
from reducecheck.triage.name.pages import described, page


@click.command()
@click.argument("name", required=False, metavar="[ID]")
@click.option("--markdown", is_flag=True, help="Print the whole catalogue as docs/faults.md.")
def faults(name: str | None, markdown: bool) -> None:
    """List the catalogue of known faults, or show one of them."""
    if name is not None:
        click.echo(described(name.strip().lower(), fault_named(name.strip().lower())))
    elif markdown:
        click.echo(page(), nl=False)
    else:
        width = max(map(len, catalogue()))
        for own, fault in catalogue().items():
            click.echo(f"{own:{width}}  {fault.kind:13}  {fault.summary}")
