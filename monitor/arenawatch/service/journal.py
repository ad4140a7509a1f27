"""Numbers each event and stores it before it is published. Not thread-safe."""

import logging
import sqlite3
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from arenawatch.events import Event
from arenawatch.service.database import CameraMemory, State, connect
from arenawatch.service.mark import Mark
from arenawatch.service.protocol import Published, Replay, gaps

log = logging.getLogger(__name__)

# Years of alerts at any bearable rate, in about 100 MB.
MAX_EVENTS = 100_000
# Small enough that serving a replay never holds up an alert.
REPLAY_BATCH = 200


class Journal:
    """`make_room` frees disk space if it is short, and says whether it did."""

    def __init__(self, folder: Path, make_room: Callable[[], bool] = lambda: False) -> None:
        self._path = folder / "journal.sqlite"
        self._make_room = make_room
        self._mark = Mark(folder)
        self._connection: sqlite3.Connection | None = None
        self._state = State()
        self.writable = True
        self.not_durable = 0
        if not self._load() and make_room():
            self._load()
        self._state.monitor = self._mark.monitor or self._state.monitor or uuid.uuid4().hex
        self._state.seq = max(self._state.seq, self._mark.seq)
        self.save()
        self._mark.move(self.monitor, self.seq)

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
        self._connection = None

    def _load(self) -> bool:
        try:
            self._connection, self._state = connect(self._path)
        except (sqlite3.Error, OSError):  # `save` reports it
            return False
        return True

    def _rows(self, query: str, *arguments: int) -> list[tuple[int, str]]:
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
                    connection.execute("DELETE FROM events WHERE seq <= ?", (event.seq - MAX_EVENTS,))
                state = msgspec.json.encode(self._state).decode()
                connection.execute("INSERT OR REPLACE INTO state VALUES (1, ?)", (state,))
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                self.close()  # so that the next attempt sets the file aside
            return error
        return None
