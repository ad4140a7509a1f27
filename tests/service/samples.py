"""Events and a journal's contents, for tests of the parts that only pass them on."""

import json
import sqlite3
from contextlib import closing, contextmanager

from arenawatch.events import Event
from arenawatch.service.addresses import Address
from arenawatch.service.config import Camera
from arenawatch.service.delivery.hub import Hub
from arenawatch.service.delivery.publisher import Publisher
from arenawatch.service.site import Site
from arenawatch.service.storage.database import CameraMemory
from arenawatch.service.storage.evidence_folder import Storage
from arenawatch.service.storage.journal import Journal
from arenawatch.service.workers.supervisor import Supervisor
from arenawatch.service.workers.watch import Watch


def an_event(incident="a", state="firing", camera="tank", cause="slower", source_s=12.0):
    return Event(
        incident=incident,
        camera=camera,
        kind="behaviour",
        state=state,
        source_s=source_s,
        onset_s=10.0,
        score=1.5,
        reason="Mean speed 0.3× expected.",
        details={"leading_cause": cause},
    )


@contextmanager
def idle_site(folder, source="unused.csv", model="unused.model", **settings):
    """Yield a service with the one camera `tank`, whose supervisor has not been started."""
    camera = Camera(name="tank", source=str(source), model=str(model), **settings)
    with closing(Publisher(Address("127.0.0.1", 0), None)) as publisher, closing(Journal(folder)) as journal:
        hub = Hub(journal, publisher, lambda event: None)
        watch = Watch(camera, journal.cameras.setdefault("tank", CameraMemory()))
        supervisor = Supervisor(watch, hub, None, folder / "models", alone=False)
        try:
            yield Site(hub, Storage(folder / "evidence", 1), {"tank": supervisor})
        finally:
            supervisor.stop()
            if supervisor.is_alive():
                supervisor.join()


def journalled(state):
    with closing(sqlite3.connect(state / "journal.sqlite")) as journal:
        return [json.loads(body) for (body,) in journal.execute("SELECT event FROM events ORDER BY seq")]


def locked(state):
    """Return a connection that keeps the journal from being written until it is closed."""
    journal = sqlite3.connect(state / "journal.sqlite", timeout=30, isolation_level=None)
    journal.execute("BEGIN EXCLUSIVE")
    return closing(journal)
