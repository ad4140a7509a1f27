"""Options that mean the same in every command."""

import click

overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace a video, or a file that is not an earlier output of this kind."
)
