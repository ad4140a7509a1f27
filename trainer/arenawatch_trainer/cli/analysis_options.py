"""Arguments and printing shared by `inspect`, `forecast` and the analyses of `paper`."""

from collections.abc import Sequence
from pathlib import Path

import click

from arenawatch_trainer.cli.numbers import NUMBER, POSITIVE

Outputs = tuple[Path, ...]

FILE = click.Path(path_type=Path)
model_argument = click.argument("model_path", metavar="MODEL", type=FILE)
outputs_option = click.option(
    "-o",
    "--output",
    "outputs",
    type=FILE,
    multiple=True,
    help="Write the numbers (.csv) or the figure (.png, .svg, .pdf); repeatable.",
)
fps_option = click.option("--fps", type=POSITIVE, metavar="RATE", help="In place of the source's own clock.")
from_option = click.option("--from", "from_s", type=NUMBER, metavar="SECONDS", help="Begin at this time.")
to_option = click.option("--to", "to_s", type=NUMBER, metavar="SECONDS", help="Stop before this time.")


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Line up a table, indented."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
