"""The journal's SQLite file: what it holds, opening it, and setting it aside when it is damaged."""

import logging
import sqlite3
import time
import uuid
from pathlib import Path
from typing import Literal

import msgspec

from arenawatch.core.errors import InputError
from arenawatch.service.protocol import Published
from arenawatch.service.storage.mark import Stamp
from arenawatch.service.storage.migrations import FORMAT_VERSION, migrate

log = logging.getLogger(__name__)

# An alert waits this long for another program's lock, and then goes out as not durable.
BUSY_TIMEOUT_S = 0.25


class Mute(msgspec.Struct, frozen=True):
    duration_s: float
    until: float  # seconds since 1970
    reason: str


class Clock(msgspec.Struct, frozen=True):
    """A reading of a source's clock, from which it runs on while the monitor is down."""

    source_s: float
    read_at: float  # seconds since 1970
    monitor: Literal["running", "stopped", "unknown"]  # what the monitor did next, as far as it knew


class Remembered(msgspec.Struct, frozen=True, tag=True):
    """What a pipeline has gathered over hours, which only a pipeline with the same model can use."""

    model: str
    data: bytes


class CameraMemory(msgspec.Struct):
    """What a camera carries over a restart."""

    open: dict[str, Published] = {}  # the last event of each open incident, by its id
    model: str = ""
    source_s: float = 0.0  # of its last event
    clock: Clock | None = None
    mute: Mute | None = None
    arena_mutes: dict[str, Mute] = {}  # replaced, never changed in place, because other threads read it


class State(msgspec.Struct):
    monitor: str = ""
    seq: int = 0
    stamp: Stamp | None = None
    cameras: dict[str, CameraMemory] = {}


def connect(path: Path) -> tuple[sqlite3.Connection, State]:
    """Open or create the journal. Raises sqlite3.Error or OSError if it cannot be used for now."""
    try:
        return _checked(path)
    except sqlite3.OperationalError:  # locked, full or read-only, which is not damage
        raise
    except (sqlite3.DatabaseError, msgspec.DecodeError, ValueError, LookupError):
        aside = path.with_stem(f"damaged-{time.strftime('%Y%m%d')}-{uuid.uuid4().hex[:6]}")
        for suffix in ("-wal", "-shm", ""):
            if (part := Path(f"{path}{suffix}")).exists():
                part.replace(f"{aside}{suffix}")
        log.error("The journal is damaged. It is kept as %s; its events cannot be replayed.", aside)
        return _checked(path)


def _checked(path: Path) -> tuple[sqlite3.Connection, State]:
    connection = sqlite3.connect(path, timeout=BUSY_TIMEOUT_S, check_same_thread=False)
    try:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} was written by a newer Arenawatch; upgrade Arenawatch, or use another --state-dir."
            )
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")  # on macOS, a plain sync stops at the drive's cache
        if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("the journal fails its integrity check")
        if version < FORMAT_VERSION:
            migrate(connection, version)
        row = connection.execute("SELECT state FROM state").fetchone()
        return connection, msgspec.json.decode(row[0], type=State) if row else State()
    except BaseException:
        connection.close()
        raise
