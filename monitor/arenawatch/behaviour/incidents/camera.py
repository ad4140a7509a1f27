"""Incidents of a camera that cannot see."""

import math

from arenawatch.behaviour.incidents.incident import Incident, Rules
from arenawatch.events import Event


class CameraIncident(Incident):
    """Each relapse doubles the time for which sight must hold, so that a flapping camera is one incident."""

    kind = "camera"

    def __init__(self, camera: str, rules: Rules | None = None, open_event: Event | None = None) -> None:
        super().__init__(camera, rules or Rules(), open_event)
        self._faults = {open_event.details.get("fault")} if open_event else set()
        self._steady_since_s: float | None = None

    def lost(self, time_s: float, code: str, reason: str, onset_s: float | None = None) -> list[Event]:
        self.interrupt()
        if not self.open:
            self._faults.clear()
        if code in self._faults:
            return []
        self._faults.add(code)
        return self._report(time_s, time_s if onset_s is None else onset_s, None, reason, {"fault": code})

    def interrupt(self) -> None:
        """Note that sight was lost, perhaps too briefly to report."""
        if self.open and self._steady_since_s is not None:
            self._relapse()
        self._steady_since_s = None

    def seen(self, time_s: float) -> list[Event]:
        if not self.open:
            return []
        if self._steady_since_s is None:
            self._steady_since_s = time_s
        return self.finish(time_s, "recovered") if time_s - self._steady_since_s >= self.wait_s else []


class BlindTime:
    """Time without a verdict, less half the time with one since. Many short losses add up like a long one."""

    def __init__(self, limit_s: float, step_s: float) -> None:
        self._limit_s, self._step_s = limit_s, step_s
        self.clear()

    def clear(self) -> None:
        self._owed_s, self.since_s, self._time_s = 0.0, math.inf, math.inf

    @property
    def too_long(self) -> bool:
        return self._owed_s >= self._limit_s

    def add(self, time_s: float, judged: bool) -> None:
        """A verdict vouches for two steps, and makes up for half of one that had none."""
        if not self._owed_s:
            self.since_s = min(self._time_s, time_s)
        owed_s = self._owed_s + max(time_s - self._time_s - 2 * self._step_s * judged, 0)
        owed_s -= self._step_s / 2 * judged
        self._owed_s, self._time_s = min(max(owed_s, 0), self._limit_s), time_s
