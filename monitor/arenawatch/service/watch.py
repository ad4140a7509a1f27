"""What the service knows of one camera, for the metrics and the page. One thread writes; any may read."""

import time
from collections import deque

import msgspec

from arenawatch.service.config import Camera
from arenawatch.service.database import CameraMemory, Mute
from arenawatch.service.messages import REPORT_EVERY_S, Counts, Reading, Ready, Report

# Past this, a reading says nothing about the present.
STALE_AFTER_S = 5.0
HISTORY_S = 300


class Watch:
    def __init__(self, camera: Camera, memory: CameraMemory) -> None:
        self.camera, self.memory = camera, memory
        if not camera.live and not memory.open:  # nothing carries over, so a recording's clock starts afresh
            memory.source_s = 0.0
        self.ready: Ready | None = None
        self.counts = Counts()
        self.restarts = 0
        self.last_frame_time: float | None = None  # seconds since 1970
        self.ended = False
        self._reading = Reading(source_s=memory.source_s, state="warming_up")
        self._read_at: float | None = None
        # As JSON, which takes a tenth of the memory of the objects.
        self._history: deque[tuple[float, bytes]] = deque(maxlen=round(HISTORY_S / REPORT_EVERY_S))
        self._muted_until = 0.0  # time.monotonic, so that a step of the wall clock changes nothing
        if mute := memory.mute:
            self._muted_until = time.monotonic() + min(mute.until - time.time(), mute.duration_s)

    @property
    def reading(self) -> Reading:
        stale = self._read_at is not None and time.monotonic() - self._read_at > STALE_AFTER_S
        return Reading(source_s=self._reading.source_s, state="cannot_see") if stale else self._reading

    @property
    def has_reported(self) -> bool:
        return self._read_at is not None

    @property
    def clock_s(self) -> float:
        """The source's clock, run on since the last report."""
        since_s = 0.0 if self._read_at is None else time.monotonic() - self._read_at
        return max(self._reading.source_s + since_s, self.memory.source_s)

    @property
    def muted_s(self) -> float:
        """How much longer the camera is muted."""
        return max(0.0, self._muted_until - time.monotonic())

    def mute(self, duration_s: float, reason: str) -> None:
        self.memory.mute = Mute(duration_s, time.time() + duration_s, reason) if duration_s else None
        self._muted_until = time.monotonic() + duration_s

    def take(self, report: Report) -> None:
        reading = report.reading
        if reading.state == "cannot_see":
            reading = Reading(source_s=reading.source_s, state="cannot_see", look=reading.look)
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
