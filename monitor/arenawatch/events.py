"""The event, as subscribers receive it. docs/events.md describes each field."""

import time
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

Kind = Literal["behaviour", "camera"]
State = Literal["firing", "updated", "resolved"]
Cause = Literal["recovered", "source_ended", "model_changed"]


def rfc3339(since_1970_s: float) -> str:
    return datetime.fromtimestamp(since_1970_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Event(msgspec.Struct, frozen=True, kw_only=True):
    """A change in an incident. Detection leaves `monitor`, `seq` and `time` for `stamped` to fill."""

    schema: int = 1
    monitor: str = ""
    seq: int = 0
    time: str = ""
    incident: str
    camera: str
    arena: str | None = None
    kind: Kind
    state: State
    cause: Cause | None = None
    source_s: float
    onset_s: float
    score: float | None
    reason: str
    details: dict[str, Any] = {}

    def stamped(self, monitor: str, seq: int) -> "Event":
        return msgspec.structs.replace(self, monitor=monitor, seq=seq, time=rfc3339(time.time()))

    def to_json(self) -> bytes:
        """Return strict JSON: a number that is not finite becomes null."""
        return msgspec.json.encode(self)


def arenas_named(event: Event) -> list[str]:
    """Return the arenas that an event singles out: none, if it is about all of them together."""
    return [] if event.details.get("whole") else list(event.details.get("arenas", []))
