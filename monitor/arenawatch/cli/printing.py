"""Events on stdout."""

import sys

import click

from arenawatch.events import Event


def print_event(event: Event) -> None:
    """Write one JSON object a line, or a readable line on a terminal."""
    click.echo(readable(event) if sys.stdout.isatty() else event.to_json())


def readable(event: Event) -> str:
    colour = "green" if event.state == "resolved" else "red" if event.kind == "behaviour" else "yellow"
    state = click.style(f"{event.kind} {event.state}", fg=colour, bold=True)
    score = "" if event.score is None else f" (score {event.score:.2f})"
    return f"{event.time[:19]}Z  {event.camera}  at {event.source_s:.1f} s  {state}{score}: {event.reason}"
