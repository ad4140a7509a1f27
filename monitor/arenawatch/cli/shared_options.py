"""Options that mean the same in every command."""

import click

from arenawatch.core.durations import FORMS, duration_s

overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace a video, or a file that is not an earlier output of this kind."
)


def length_s(text: str) -> float:
    """The type of an option that takes a length of time."""
    if not (seconds := duration_s(str(text))):
        raise click.BadParameter(f"{text!r} is not a length of time, such as {FORMS}.")
    return seconds
