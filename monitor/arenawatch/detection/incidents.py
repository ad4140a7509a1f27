"""Hysteresis: one episode is one incident, however the score or the camera flickers."""

import math
import uuid
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from arenawatch.detection.figures import CAUSES, NAMES
from arenawatch.events import Cause, Event, Kind

if TYPE_CHECKING:
    from arenawatch.detection.reasons import Explanation

JOINING_HOLD = 1.15  # a cause that never alerted must clearly be in force to keep the incident open
JOINING_S = 20.0  # after an incident fires, the slowest windows take this long to show what came with it
# How long behaviour, and a camera, must be well before the incident resolves: at first, and after relapses.
# Behaviour's stays short, or a startle that comes every minute would be reported only once.
CALM_S, STEADY_S = (5.0, 20.0), (10.0, 300.0)
WORSE = 1.6  # a score so many times the last one reported is news
UPDATE_GAP_S = 4.0
RELAPSE_S = 120.0
FAMILIES = [cause.family for cause in CAUSES.values()]
SPECIFICITIES = [cause.specificity for cause in CAUSES.values()]
ENDINGS: dict[Cause, str] = {
    "recovered": "Back to normal.",
    "source_ended": "The source ended with the incident still open.",
    "model_changed": "The model was replaced with the incident still open.",
}


def resolved(event: Event, time_s: float, cause: Cause, score: float | None = None) -> Event:
    """Return the event that closes the incident of `event`."""
    when = max(round(time_s, 3), event.source_s)
    return replace(event, state="resolved", cause=cause, source_s=when, score=score, reason=ENDINGS[cause])


class _Incidents:
    """The one incident of a kind that a camera can have open."""

    def __init__(
        self, camera: str, kind: Kind, waits_s: tuple[float, float], open_event: Event | None
    ) -> None:
        self.open = open_event
        self._camera, self._kind = camera, kind
        self._first_wait_s, self._longest_wait_s = waits_s
        self._wait_s = self._first_wait_s
        self._resolved_s = -math.inf

    def finish(self, time_s: float, cause: Cause = "source_ended", score: float | None = None) -> list[Event]:
        events = [resolved(self.open, time_s, cause, score)] if self.open else []
        self.open, self._resolved_s = None, time_s
        return events

    def _relapse(self) -> None:
        self._wait_s = min(2 * self._wait_s, self._longest_wait_s)

    def _report(
        self, time_s: float, onset_s: float, score: float | None, reason: str, details: dict[str, Any]
    ) -> list[Event]:
        if not self.open and time_s - self._resolved_s < RELAPSE_S + self._wait_s:
            self._relapse()
        elif not self.open:
            self._wait_s = self._first_wait_s
        self.open = Event(
            incident=self.open.incident if self.open else uuid.uuid4().hex[:16],
            camera=self._camera,
            kind=self._kind,
            state="updated" if self.open else "firing",
            source_s=round(time_s, 3),
            onset_s=self.open.onset_s if self.open else round(onset_s, 3),
            score=score,
            reason=reason,
            details=details,
        )
        return [self.open]


class CameraIncidents(_Incidents):
    """Each relapse doubles the time for which sight must hold, so that a flapping camera is one incident."""

    def __init__(self, camera: str, open_event: Event | None = None) -> None:
        super().__init__(camera, "camera", STEADY_S, open_event)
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
        return self.finish(time_s, "recovered") if time_s - self._steady_since_s >= self._wait_s else []


class BlindTime:
    """Time without a verdict, less half the time with one since. Many short losses add up like one long one."""

    def __init__(self, limit_s: float, step_s: float) -> None:
        self._limit_s, self._step_s = limit_s, step_s
        self.clear()

    def clear(self) -> None:
        self.owed_s, self.since_s, self._time_s = 0.0, math.inf, math.inf

    @property
    def too_long(self) -> bool:
        return self.owed_s >= self._limit_s

    def add(self, time_s: float, judged: bool) -> None:
        """A verdict vouches for two steps, and makes up for half of one that had none."""
        if not self.owed_s:
            self.since_s = min(self._time_s, time_s)
        owed_s = self.owed_s + max(time_s - self._time_s - 2 * self._step_s * judged, 0)
        owed_s -= self._step_s / 2 * judged
        self.owed_s, self._time_s = min(max(owed_s, 0), self._limit_s), time_s


class BehaviourIncidents(_Incidents):
    """An incident lasts while any cause is in force: one that has alerted, or that arose along with it."""

    def __init__(self, camera: str, open_event: Event | None = None) -> None:
        super().__init__(camera, "behaviour", CALM_S, open_event)
        known = open_event.details.get("causes_reported", {}) if open_event else {}
        self._reported: dict[int, float] = {
            NAMES.index(n): score for n, score in known.items() if n in CAUSES
        }
        # When each cause was last in force. An incident that names none gets a stand-in, to hold it open.
        self._in_force = dict.fromkeys(self._reported or [0], math.inf)
        self._may_join = set(range(len(NAMES)))
        self._joining_until_s = math.inf

    def step(
        self,
        time_s: float,
        scores: Sequence[float],
        settled: bool,
        explain: Callable[[int], "Explanation"] | None,
        holds: Sequence[float] | None = None,
    ) -> list[Event]:
        """Take each cause's score. Nothing is reported without `explain`; nothing ends unless `settled`."""
        holds = scores if holds is None else holds
        if not self.open:
            self._reported, self._in_force = {}, {}
            self._may_join, self._joining_until_s = {c for c, hold in enumerate(holds) if hold < 1}, math.inf
        self._joining_until_s = min(self._joining_until_s, time_s + JOINING_S)
        for cause, (score, hold) in enumerate(zip(scores, holds, strict=True)):
            joins = hold >= JOINING_HOLD and cause in self._may_join and time_s <= self._joining_until_s
            if score >= 1 or joins or (cause in self._in_force and (hold >= 1 or not settled)):
                self._in_force[cause] = time_s
            elif cause in self._in_force:
                self._in_force[cause] = min(self._in_force[cause], time_s)
                if time_s - self._in_force[cause] >= self._wait_s:
                    del self._in_force[cause]
                    self._reported.pop(cause, None)
        if self.open and not self._in_force:
            return self.finish(time_s, "recovered", round(max(scores), 3))
        if explain is None or max(scores) < 1 or (self.open and time_s - self.open.source_s < UPDATE_GAP_S):
            return []
        if (lead := self._news(scores)) is None:
            return []
        self._in_force[lead] = time_s
        self._reported |= {
            c: round(max(score, 1), 3) for c, score in enumerate(scores) if score >= 1 or c == lead
        }
        why = explain(lead)
        details = why.details | {"causes_reported": {NAMES[cause]: s for cause, s in self._reported.items()}}
        return self._report(time_s, why.onset_s, round(max(scores), 3), why.reason, details)

    def _news(self, scores: Sequence[float]) -> int | None:
        """Return the first cause that leads its family and is new, or clearly worse than was reported."""
        ranked = sorted(range(len(scores)), key=lambda cause: -scores[cause] * SPECIFICITIES[cause])
        if not self.open:
            return ranked[0]
        leaders = {FAMILIES[cause]: cause for cause in reversed(ranked)}.values()
        news = (c for c in ranked if c in leaders and scores[c] >= max(1, WORSE * self._reported.get(c, 0)))
        return next(news, None)
