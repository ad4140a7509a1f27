"""Where the cameras' events meet: each is journalled, then published. Safe to share between threads."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable

from arenawatch.events import Event, rfc3339
from arenawatch.service.delivery.publisher import Publisher
from arenawatch.service.protocol import HEARTBEAT_EVERY_S, Heartbeat, Published, Replay
from arenawatch.service.storage.database import Remembered
from arenawatch.service.storage.journal import Journal

RECENT_EVENTS = 2000  # kept in memory for the page


class Hub:
    def __init__(self, journal: Journal, publisher: Publisher, on_event: Callable[[Event], None]) -> None:
        self.journal = journal
        self.fired: Counter[tuple[str, str]] = Counter()  # by camera and kind
        self._publisher, self._on_event = publisher, on_event
        self._lock = threading.Lock()
        self._recent = deque(journal.latest(RECENT_EVENTS), RECENT_EVENTS)
        self._seq_at_start = journal.seq
        self._started_at = time.monotonic()
        self._beat_at = 0.0

    def emit(self, event: Event) -> None:
        with self._lock:
            published = self.journal.append(event)
            self._publisher.publish(published)
            self.fired[event.camera, event.kind] += event.state == "firing"
            self._recent.append(published)
            self._on_event(published)

    def serve(self, states: dict[str, str], muted: list[str], *, beat_now: bool = False) -> None:
        """Answer subscribers, and send a heartbeat if one is due or someone has just subscribed."""
        with self._lock:
            now = time.monotonic()
            if self._publisher.serve(self.journal.replay) or beat_now or now >= self._beat_at:
                self._beat_at = now + HEARTBEAT_EVERY_S
                heartbeat = Heartbeat(
                    monitor=self.journal.monitor,
                    seq=self.journal.seq,
                    time=rfc3339(time.time()),
                    uptime_s=round(now - self._started_at, 3),
                    seq_at_start=self._seq_at_start,
                    durable=self.journal.writable,
                    cameras=states,
                    muted=muted,
                )
                self._publisher.beat(heartbeat)

    def save(self) -> bool:
        with self._lock:
            return self.journal.save()

    def remember(self, camera: str, remembered: Remembered) -> None:
        with self._lock:
            self.journal.remember(camera, remembered)

    def replay(self, after: int) -> Replay | None:
        with self._lock:
            return self.journal.replay(after)

    def recent(self) -> list[Published]:
        return list(self._recent.copy())  # without the lock, so that the page answers when the disk hangs
