"""What the service knows of one camera, for the metrics and the page. One thread writes; any may read."""

import time
from collections import deque
from collections.abc import Callable

import msgspec

from arenawatch.behaviour.status import ArenaStatus
from arenawatch.events import Event
from arenawatch.service.config import Camera
from arenawatch.service.storage.database import CameraMemory, Clock
from arenawatch.service.storage.downtime import downtime
from arenawatch.service.workers.course import SlowHistory
from arenawatch.service.workers.messages import REPORT_EVERY_S, Counts, Reading, Ready, Report
from arenawatch.service.workers.mutes import Mutes

# Past this, a reading says nothing about the present.
STALE_AFTER_S = 5.0
HISTORY_S = 300


class Watch:
    def __init__(self, camera: Camera, memory: CameraMemory) -> None:
        self.camera, self.memory = camera, memory
        self.once = not camera.live and not camera.loop  # a recording that is played once
        if self.once:
            memory.clock = None
            if not memory.open:  # nothing carries over, so its clock starts afresh
                memory.source_s = 0.0
        self._began_at, now = time.monotonic(), time.time()
        last = memory.clock
        start_s = max(memory.source_s, last.source_s + max(0, now - last.read_at) if last else 0)
        self._under_way = False
        self._downtime = downtime(camera.name, last, Clock(start_s, now, "running")) if last else []
        self.ready: Ready | None = None
        self.counts = Counts()
        self.restarts = 0
        self.last_frame_time: float | None = None  # seconds since 1970
        self.ended = False
        self._reading = Reading(source_s=start_s, state="warming_up")
        self._read_at: float | None = None
        # As JSON, which takes a tenth of the memory of the objects.
        self._history: deque[tuple[float, bytes]] = deque(maxlen=round(HISTORY_S / REPORT_EVERY_S))
        self.course = SlowHistory()
        self.notes: list[str] = []
        self.mutes = Mutes(memory)
        if self.muted_s:  # all the while that the monitor was down
            self._downtime = []

    @property
    def reading(self) -> Reading:
        stale = self._read_at is not None and time.monotonic() - self._read_at > STALE_AFTER_S
        return Reading(source_s=self._reading.source_s, state="cannot_see") if stale else self._reading

    @property
    def arenas(self) -> dict[str, ArenaStatus]:
        """While the camera has no verdict, each arena has the camera's state."""
        reading, names = self.reading, self.ready.arena_names if self.ready else []
        return reading.arenas or dict.fromkeys(names, ArenaStatus(reading.state))

    @property
    def has_reported(self) -> bool:
        return self._read_at is not None

    @property
    def clock_s(self) -> float:
        """The source's clock, run on since the last report."""
        since_s = time.monotonic() - (self._read_at or self._began_at)
        return max(self._reading.source_s + since_s, self.memory.source_s)

    @property
    def muted_s(self) -> float:
        """How much longer the camera is muted."""
        return self.mutes.left_s()

    def get_under_way(self, emit: Callable[[Event], None]) -> None:
        """End the downtime. Until then nothing is noted, so starts that fail are all part of one downtime."""
        if not self._under_way:
            self._under_way = True
            self.note_clock(stopped=False)
            for event in self._downtime:
                emit(event)

    def note_clock(self, *, stopped: bool) -> None:
        """Leave in the camera's memory that the monitor ran until now."""
        if self._under_way and not self.once:
            self.memory.clock = Clock(self.clock_s, time.time(), "stopped" if stopped else "running")

    def take(self, report: Report) -> None:
        reading = report.reading
        if reading.state == "cannot_see":
            reading = Reading(source_s=reading.source_s, state="cannot_see", scene=reading.scene)
        self._reading, self._read_at = reading, time.monotonic()
        self.counts += report.counts
        if report.counts.frames:
            self.last_frame_time = time.time()
        sample = {
            "source_s": round(reading.source_s, 3),
            "state": reading.state,
            "score": reading.score,
            "figures": {
                name: [float(f"{value:.4g}") for value in (each.observed, each.expected, each.low, each.high)]
                for name, each in reading.figures.items()
            },
        }
        self._history.append((round(reading.source_s, 3), msgspec.json.encode(sample)))
        while self._history[0][0] < reading.source_s - HISTORY_S:
            self._history.popleft()

    def lose_worker(self) -> None:
        self._reading = Reading(source_s=self._reading.source_s, state="cannot_see")

    def history(self, after_s: float) -> list[msgspec.Raw]:
        return [msgspec.Raw(sample) for time_s, sample in self._history.copy() if time_s > after_s]
