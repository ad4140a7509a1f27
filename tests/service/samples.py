"""Events and a journal's contents, for tests of the parts that only pass them on."""

import json
import sqlite3
from contextlib import closing

from arenawatch.events import Event


def an_event(incident="a", state="firing", camera="tank"):
    return Event(
        incident=incident,
        camera=camera,
        kind="behaviour",
        state=state,
        source_s=12.0,
        onset_s=10.0,
        score=1.5,
        reason="Mean speed 0.3× expected.",
    )


def journalled(state):
    with closing(sqlite3.connect(state / "journal.sqlite")) as journal:
        return [json.loads(body) for (body,) in journal.execute("SELECT event FROM events ORDER BY seq")]


def locked(state):
    """Return a connection that keeps the journal from being written until it is closed."""
    journal = sqlite3.connect(state / "journal.sqlite", timeout=30, isolation_level=None)
    journal.execute("BEGIN EXCLUSIVE")
    return closing(journal)
