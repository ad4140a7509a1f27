"""The running service, as its HTTP server sees it."""

import time
from dataclasses import dataclass, field

from arenawatch.service.delivery.hub import Hub
from arenawatch.service.storage.evidence_folder import Storage
from arenawatch.service.workers.supervisor import Supervisor
from arenawatch.service.workers.watch import Watch

STUCK_AFTER_S = 10.0


@dataclass
class Site:
    hub: Hub
    storage: Storage
    supervisors: dict[str, Supervisor]
    ticked_at: float = field(default_factory=time.monotonic)

    @property
    def watches(self) -> list[Watch]:
        return [supervisor.watch for supervisor in self.supervisors.values()]

    @property
    def under_way(self) -> bool:
        return all(watch.has_reported for watch in self.watches)

    @property
    def stuck(self) -> bool:
        """The main loop takes the same lock as every event, so while it turns, events can be published."""
        return time.monotonic() - self.ticked_at > STUCK_AFTER_S

    def save(self, *, stopped: bool = False) -> None:
        """Store the cameras' state, with the time until which they were watched."""
        for watch in self.watches:
            watch.note_clock(stopped=stopped)
        self.hub.save()

    def serve_subscribers(self, *, beat_now: bool = False) -> None:
        states: dict[str, str] = {watch.camera.name: watch.reading.state for watch in self.watches}
        self.hub.serve(
            states, [watch.camera.name for watch in self.watches if watch.muted_s], beat_now=beat_now
        )
