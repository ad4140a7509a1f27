"""The journal's formats. Each step takes a journal from one format to the next, and a new one takes them all.

To change the format, add a step. Never change one that has been released.
"""

import json
import sqlite3
from datetime import datetime


def _to_format_1(journal: sqlite3.Connection) -> None:
    journal.execute("CREATE TABLE events (seq INTEGER PRIMARY KEY, event TEXT NOT NULL)")
    journal.execute("CREATE TABLE state (id INTEGER PRIMARY KEY CHECK (id = 1), state TEXT NOT NULL)")


def _to_format_2(journal: sqlite3.Connection) -> None:
    """Add what each pipeline remembers, and set each camera's clock by its last event."""
    journal.execute(
        "CREATE TABLE memories (camera TEXT PRIMARY KEY, model TEXT NOT NULL, data BLOB NOT NULL)"
    )
    events = (json.loads(body) for (body,) in journal.execute("SELECT event FROM events ORDER BY seq"))
    last_events = {event["camera"]: event for event in events}
    for (text,) in journal.execute("SELECT state FROM state").fetchall():
        state = json.loads(text)
        for name, camera in state["cameras"].items():
            if event := last_events.get(name):
                read_at = datetime.fromisoformat(event["time"]).timestamp()
                camera["clock"] = {"source_s": event["source_s"], "read_at": read_at, "monitor": "unknown"}
        journal.execute("UPDATE state SET state = ?", (json.dumps(state),))


STEPS = (_to_format_1, _to_format_2)
FORMAT_VERSION = len(STEPS)


def migrate(journal: sqlite3.Connection, version: int) -> None:
    """Bring a journal from `version` to the present format, wholly or not at all."""
    with journal:
        journal.execute("BEGIN IMMEDIATE")
        for step in STEPS[version:]:
            step(journal)
        journal.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
