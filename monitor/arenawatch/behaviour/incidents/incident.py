"""The life of an incident: one `firing` event, any number of `updated`, and one `resolved`."""

import math
import uuid
from dataclasses import astuple, dataclass
from typing import Any

from msgspec.structs import replace

from arenawatch.events import Cause, Event, Kind

ENDINGS: dict[Cause, str] = {
    "recovered": "Back to normal.",
    "source_ended": "The source ended with the incident still open.",
    "model_changed": "The model was replaced with the incident still open.",
}


@dataclass(frozen=True)
class Rules:
    """When incidents open, change and close. A model stores its own."""

    # How long all must be well before an incident resolves. Each relapse doubles the wait, up to the longest.
    calm_s: float = 5.0
    longest_calm_s: float = 20.0  # short, or a startle that comes every minute would be reported only once
    steady_s: float = 10.0  # the same two for a camera
    longest_steady_s: float = 300.0
    relapse_s: float = 120.0  # an incident that opens so soon after the last is a relapse
    worse: float = 1.6  # a score so many times the last one reported is news
    update_gap_s: float = 4.0
    joining_s: float = (
        20.0  # after an incident fires, the slowest windows take so long to show what else came
    )
    joining_hold: float = 1.15  # a cause that never alerted must clearly be in force to keep an incident open
    together_s: float = 120.0  # animals whose trouble began this close together share an incident
    longest_lag_s: float = 3600.0  # the most by which two estimates of one change's onset differ
    sway: float = 0.1  # this share of the arenas is enough to move the features of the whole picture
    fault_s: float = 2.0  # a shorter fault, such as a passing hand, withholds the verdict without an incident

    def __post_init__(self) -> None:
        if min(astuple(self)) <= 0:
            raise ValueError("a rule of incidents is out of range")


def resolved(event: Event, time_s: float, cause: Cause, score: float | None = None) -> Event:
    """Return the event that closes the incident of `event`."""
    when = max(round(time_s, 3), event.source_s)
    return replace(event, state="resolved", cause=cause, source_s=when, score=score, reason=ENDINGS[cause])


class Incident:
    """A place for one incident at a time. `open` is the latest event of the present one."""

    kind: Kind

    def __init__(self, camera: str, rules: Rules, open_event: Event | None) -> None:
        self.open = open_event
        self._camera, self._rules = camera, rules
        self._first_wait_s, self._longest_wait_s = {
            "behaviour": (rules.calm_s, rules.longest_calm_s),
            "camera": (rules.steady_s, rules.longest_steady_s),
        }[self.kind]
        self.wait_s = self._first_wait_s
        self._resolved_s = -math.inf

    def finish(self, time_s: float, cause: Cause = "source_ended", score: float | None = None) -> list[Event]:
        events = [resolved(self.open, time_s, cause, score)] if self.open else []
        self.open, self._resolved_s = None, time_s
        return events

    def follow(self, earlier: "Incident") -> None:
        """Count as a relapse of an incident that has resolved, if it comes soon enough after it."""
        self.wait_s, self._resolved_s = earlier.wait_s, earlier._resolved_s

    def _relapse(self) -> None:
        self.wait_s = min(2 * self.wait_s, self._longest_wait_s)

    def _report(
        self,
        time_s: float,
        onset_s: float,
        score: float | None,
        reason: str,
        details: dict[str, Any],
        arena: str | None = None,
    ) -> list[Event]:
        if not self.open and time_s - self._resolved_s < self._rules.relapse_s + self.wait_s:
            self._relapse()
        elif not self.open:
            self.wait_s = self._first_wait_s
        self.open = Event(
            incident=self.open.incident if self.open else uuid.uuid4().hex[:16],
            camera=self._camera,
            arena=arena,
            kind=self.kind,
            state="updated" if self.open else "firing",
            source_s=round(time_s, 3),
            onset_s=self.open.onset_s if self.open else round(onset_s, 3),
            score=score,
            reason=reason,
            details=details,
        )
        return [self.open]
