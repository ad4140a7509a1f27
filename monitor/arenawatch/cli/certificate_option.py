"""The option of the commands that open one camera, for trusting a self-signed one."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from arenawatch.sources.names import with_certificate

HELP = "Trust this PEM certificate of an rtsps or https camera; 'any' skips the check."


def certificate_option(command: Callable[..., None]) -> Callable[..., None]:
    """Add --certificate, and hand it to the command as part of its `source`."""

    @wraps(command)
    def trusting(source: str, certificate: str | None, **others: Any) -> None:
        command(source=with_certificate(source, certificate), **others)

    return click.option("--certificate", metavar="FILE", help=HELP)(trusting)
