"""Numbers each event and stores it before it is published. Not thread-safe."""

import logging
import sqlite3
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from arenawatch.events import Event
from arenawatch.service.protocol import Published, Replay, gaps
from arenawatch.service.storage.database import CameraMemory, Remembered, State, connect
from arenawatch.service.storage.mark import Mark
from arenawatch.service.storage.open_notes import OpenNotes

log = logging.getLogger(__name__)

# Years of alerts at any bearable rate, in about 100 MB.
MAX_EVENTS = 100_000
# Small enough that serving a replay never holds up an alert.
REPLAY_BATCH = 200


class Journal:
    """`make_room` frees disk space if it is short, and says whether it did.

    `cameras` names those whose open incidents are to be found even if the journal has never held them.
    """

    def __init__(
        self, folder: Path, make_room: Callable[[], bool] = lambda: False, cameras: Iterable[str] = ()
    ) -> None:
        self._path = folder / "journal.sqlite"
        self._make_room = make_room
        self._mark, self._notes = Mark(folder), OpenNotes(folder)
        self._count: int | None = None  # of the stored events
        self._connection: sqlite3.Connection | None = None
        self._state = State()
        self.writable = True
        self.not_durable = 0
        if not self._load() and make_room():
            self._load()
        self._state.monitor = self._mark.monitor or self._state.monitor or uuid.uuid4().hex
        self._state.seq = max(self._state.seq, self._mark.seq)
        if self._state.stamp and not self._mark.vouches_for(self._state.stamp):
            self._skip_used_seqs()
        self._recover_open_incidents(cameras)
        self._mark.move(self.monitor, self.seq)
        self.save()

    @property
    def monitor(self) -> str:
        return self._state.monitor

    @property
    def seq(self) -> int:
        return self._state.seq

    @property
    def cameras(self) -> dict[str, CameraMemory]:
        """Changes to it are stored by the next `append` or `save`."""
        return self._state.cameras

    def append(self, event: Event) -> Published:
        self._state.seq += 1
        published = Published(**msgspec.structs.asdict(event.stamped(self.monitor, self.seq)))
        memory = self.cameras.setdefault(event.camera, CameraMemory())
        memory.source_s = event.source_s
        # Replaced, never changed in place, because other threads read it.
        still_open = {key: value for key, value in memory.open.items() if key != event.incident}
        memory.open = still_open if event.state == "resolved" else still_open | {event.incident: published}
        durable = self.save(published)
        self._notes.take(published)
        marked = self._mark.move(self.monitor, self.seq)
        if durable:
            return published
        self.not_durable += 1
        if marked:
            self._mark.flush()
        elif self.monitor == self._mark.monitor or not self._mark.monitor:
            # Nothing on disk shows that this seq is taken. Under a new identity it cannot be used twice.
            self._state.monitor = uuid.uuid4().hex
        return msgspec.structs.replace(published, monitor=self.monitor, durable=False)

    def save(self, event: Published | None = None) -> bool:
        """Store the cameras' state, with an event if given, and say whether that worked."""
        error = self._write(event)
        if error and self._make_room():
            error = self._write(event)
        if error and self.writable:
            log.error("The journal cannot be written (%s). Events are published, but not durable.", error)
        elif not error and not self.writable:
            log.warning("The journal can be written again.")
        self.writable = error is None
        return self.writable

    def remember(self, camera: str, remembered: Remembered) -> None:
        """A failure is left for `save` to report; the next try comes within a minute."""
        with suppress(sqlite3.Error, OSError), self._connected() as connection:
            row = camera, remembered.model, remembered.data
            connection.execute("INSERT OR REPLACE INTO memories VALUES (?, ?, ?)", row)

    def recall(self, camera: str) -> Remembered | None:
        with suppress(sqlite3.Error, OSError):
            for row in self._rows("SELECT model, data FROM memories WHERE camera = ?", camera):
                return Remembered(*row)
        return None

    def replay(self, after: int) -> Replay | None:
        """Return the next events above seq `after`, or None if the journal cannot be read for now."""
        try:
            rows = self._rows("SELECT * FROM events WHERE seq > ? ORDER BY seq LIMIT ?", after, REPLAY_BATCH)
        except (sqlite3.Error, OSError):
            self.close()
            return None
        through = rows[-1][0] if len(rows) == REPLAY_BATCH else max(after, self.seq)
        return Replay(
            monitor=self.monitor,
            after=after,
            through=through,
            events=[msgspec.Raw(body) for _, body in rows],
            missing=gaps(after, through, [seq for seq, _ in rows]),
        )

    def latest(self, count: int) -> list[Published]:
        try:
            rows = self._rows("SELECT * FROM events ORDER BY seq DESC LIMIT ?", count)
            return [msgspec.json.decode(body, type=Published) for _, body in reversed(rows)]
        except (sqlite3.Error, OSError, msgspec.DecodeError):
            return []

    def close(self) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.close()
        self._connection = self._count = None

    def _skip_used_seqs(self) -> None:
        """The original of a copy may have gone on, but not at one event a millisecond since 1970."""
        self._state.seq = max(self.seq, time.time_ns() // 10**6)
        log.warning(
            "The state folder has been restored or copied. So that no seq is used twice, they go on from %d.",
            self.seq + 1,
        )

    def _recover_open_incidents(self, cameras: Iterable[str]) -> None:
        for event in self._notes.events(self.monitor, {*cameras, *self.cameras}):
            memory = self.cameras.setdefault(event.camera, CameraMemory())
            if event.incident not in memory.open:
                memory.open = memory.open | {event.incident: event}
                memory.source_s = max(memory.source_s, event.source_s)
        for memory in self.cameras.values():
            for event in memory.open.values():
                self._notes.take(event)

    def _load(self) -> bool:
        try:
            self._connection, self._state = connect(self._path)
        except (sqlite3.Error, OSError):  # `save` reports it
            return False
        return True

    def _rows(self, query: str, *arguments: int | str) -> list[Any]:
        return self._connected().execute(query, arguments).fetchall()

    def _connected(self) -> sqlite3.Connection:
        if not self._path.exists():  # SQLite would go on writing to a deleted file
            self.close()
        if self._connection is None:
            self._connection, stored = connect(self._path)
            self._state.seq = max(self.seq, stored.seq)
        return self._connection

    def _write(self, event: Published | None) -> Exception | None:
        try:
            with self._connected() as connection:
                if event:
                    row = event.seq, event.to_json().decode()
                    connection.execute("INSERT INTO events VALUES (?, ?)", row)
                    self._drop_oldest(connection)
                self._state.stamp = self._mark.stamp
                state = msgspec.json.encode(self._state).decode()
                connection.execute("INSERT OR REPLACE INTO state VALUES (1, ?)", (state,))
        except (sqlite3.Error, OSError) as error:
            self._count = None
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                self.close()  # so that the next attempt sets the file aside
            return error
        return None

    def _drop_oldest(self, connection: sqlite3.Connection) -> None:
        """Call after each insert. It goes by their number, because seqs have gaps."""
        count = self._count + 1 if self._count else self._rows("SELECT count(*) FROM events")[0][0]
        oldest = "SELECT seq FROM events ORDER BY seq LIMIT ?"
        connection.execute(f"DELETE FROM events WHERE seq IN ({oldest})", (max(0, count - MAX_EVENTS),))
        self._count = min(count, MAX_EVENTS)
