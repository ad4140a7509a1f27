"""Options that mean the same in every command."""

from collections.abc import Callable
from typing import Any

import click

from arenawatch.core.dates import local_s_of
from arenawatch.core.durations import FORMS, duration_s

overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace a video, or a file that is not an earlier output of this kind."
)


def start_option(*words: str, more_help: str = "") -> Callable[[Any], Any]:
    """Add --start. A command may give it `words` with another meaning."""

    def checked(text: str) -> str:
        if text not in words:
            local_s_of(text)
        return text

    summary = "When each recording began, by the room's clock: 2027-03-01T09:00. It overrides stored dates."
    return click.option("--start", type=checked, metavar="DATE", help=f"{summary} {more_help}".strip())


def length_s(text: str) -> float:
    """The type of an option that takes a length of time."""
    if not (seconds := duration_s(str(text))):
        raise click.BadParameter(f"{text!r} is not a length of time, such as {FORMS}.")
    return seconds
