"""`arenawatch alerts`"""

import re
import signal
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from arenawatch.core.durations import duration_s
from arenawatch.core.errors import InputError


@click.command()
@click.argument("endpoints", nargs=-1, metavar="[ENDPOINT]...")
@click.option(
    "--since",
    metavar="WHEN",
    help="Begin with earlier events: those after MONITOR:SEQ or a seq (0 for all), of the last while "
    "(90m, 2h, 7d), or from a time (2031-05-17T08:00, local unless it names a zone).",
)
@click.option("--key", type=Path, metavar="FILE", help="A client's key from `arenawatch keys`.")
def command(endpoints: tuple[str, ...], since: str | None, key: Path | None) -> None:
    """Print every event of the monitors at ENDPOINT once, in order, and say when one goes silent.

    The default ENDPOINT is tcp://127.0.0.1:5556.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        from arenawatch.cli.printing import print_event
        from arenawatch.service.delivery.subscriber import Subscriber

        seq, earliest = _start(since)
        with Subscriber(*endpoints, since=seq, key=key) as subscriber:
            for event in subscriber:
                if earliest is None or datetime.fromisoformat(event.time) >= earliest:
                    print_event(event)


def _start(since: str | None) -> tuple[int | str | None, datetime | None]:
    if since and re.fullmatch(r"[0-9a-f]{32}:[0-9]+", since):
        return since, None
    try:
        if since is None or since.isdecimal():
            return None if since is None else int(since), None
        # Here it needs a unit: a number is a seq, and 08:00 would be meant as a time of day.
        if since.strip()[-1:].isalpha() and (seconds := duration_s(since)) is not None:
            return 0, datetime.now(UTC) - timedelta(seconds=seconds)
        return 0, datetime.fromisoformat(since).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(
            f"Cannot read --since {since}; write MONITOR:SEQ, a seq, 2h, or 2031-05-17T08:00."
        ) from None
