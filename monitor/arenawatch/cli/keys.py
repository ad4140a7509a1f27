"""`arenawatch keys`"""

from pathlib import Path

import click

PURPOSES = {
    ".secret": "the monitor's key; it stays with the monitor",
    "": "the token for the page and its JSON",
    ".key": "give it to that client, for `arenawatch alerts --key`",
    ".pub": "lets that client in; delete it to shut the client out",
}


@click.command()
@click.argument("folder", type=Path)
@click.argument("clients", nargs=-1, metavar="[CLIENT]...")
def command(folder: Path, clients: tuple[str, ...]) -> None:
    """Make the keys and the token for `arenawatch monitor --keys FOLDER`, and a key for each CLIENT.

    Run it again to add clients. It never replaces a key.
    """
    from arenawatch.service.delivery.keys import make_keys

    written = make_keys(folder, clients or ["client"])
    for path in written:
        click.echo(f"{path}: {PURPOSES[path.suffix]}")
    if not written:
        click.echo(f"{folder} already has these keys.")
