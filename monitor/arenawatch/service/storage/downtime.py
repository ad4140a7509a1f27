"""The time for which a camera was not watched because the monitor was not running."""

import uuid

from msgspec.structs import replace

from arenawatch.behaviour.incidents.incident import resolved
from arenawatch.core.wording import duration
from arenawatch.events import Event, rfc3339
from arenawatch.service.storage.database import Clock

FAULT = "monitor_down"
WHY = {
    "stopped": "the monitor was stopped",
    "running": "the monitor ended without warning, as in a crash or a power cut",
}


def downtime(camera: str, last: Clock, now: Clock) -> list[Event]:
    """Return a whole incident, from the clock's `last` reading before a restart to its first after it."""
    if last.monitor not in WHY:
        return []
    down_s = now.read_at - last.read_at
    length = duration(down_s) if down_s >= 0 else "an unknown time (the computer's clock has gone back)"
    fired = Event(
        incident=uuid.uuid4().hex[:16],
        camera=camera,
        kind="camera",
        state="firing",
        source_s=round(now.source_s, 3),
        onset_s=round(last.source_s, 3),
        score=None,
        reason=f"Not watched for {length}: {WHY[last.monitor]}.",
        details={"fault": FAULT, "from": rfc3339(last.read_at), "until": rfc3339(now.read_at)},
    )
    return [fired, ended(fired)]


def ended(event: Event) -> Event:
    return replace(resolved(event, event.source_s, "recovered"), reason="The monitor is running again.")
