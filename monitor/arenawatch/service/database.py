"""The journal's SQLite file: its format, and setting it aside when it is damaged."""

import logging
import sqlite3
import time
import uuid
from pathlib import Path

import msgspec

from arenawatch.errors import InputError
from arenawatch.service.protocol import Published

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
# An alert waits this long for another program's lock, and then goes out as not durable.
BUSY_TIMEOUT_S = 0.25
SCHEMA = f"""
BEGIN;
CREATE TABLE events (seq INTEGER PRIMARY KEY, event TEXT NOT NULL);
CREATE TABLE state (id INTEGER PRIMARY KEY CHECK (id = 1), state TEXT NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Mute(msgspec.Struct, frozen=True):
    duration_s: float
    until: float  # seconds since 1970
    reason: str


class CameraMemory(msgspec.Struct):
    """What a camera carries over a restart."""

    open: dict[str, Published] = {}  # the last event of each open incident, by its id
    model: str = ""
    source_s: float = 0.0
    mute: Mute | None = None


class State(msgspec.Struct):
    monitor: str = ""
    seq: int = 0
    cameras: dict[str, CameraMemory] = {}


def connect(path: Path) -> tuple[sqlite3.Connection, State]:
    """Open or create the journal. Raises sqlite3.Error or OSError if it cannot be used for now."""
    try:
        return _checked(path)
    except sqlite3.OperationalError:  # locked, full or read-only, which is not damage
        raise
    except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeError):
        aside = path.with_stem(f"damaged-{time.strftime('%Y%m%d')}-{uuid.uuid4().hex[:6]}")
        for suffix in ("-wal", "-shm", ""):
            if (part := Path(f"{path}{suffix}")).exists():
                part.replace(f"{aside}{suffix}")
        log.error("The journal is damaged. It is kept as %s; its events cannot be replayed.", aside)
        return _checked(path)


def _checked(path: Path) -> tuple[sqlite3.Connection, State]:
    connection = sqlite3.connect(path, BUSY_TIMEOUT_S, check_same_thread=False)
    try:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} was written by a newer Arenawatch; upgrade Arenawatch, or use another --state-dir."
            )
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        if version == 0:
            connection.executescript(SCHEMA)
        if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("the journal fails its integrity check")
        row = connection.execute("SELECT state FROM state").fetchone()
        return connection, msgspec.json.decode(row[0], type=State) if row else State()
    except BaseException:
        connection.close()
        raise
