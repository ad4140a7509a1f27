"""The monitor's main process, which owns the state folder and the ports and supervises the cameras."""

import logging
import shutil
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from msgspec.structs import replace

from arenawatch.behaviour.incidents.incident import resolved
from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.events import Event
from arenawatch.service.addresses import Address, cannot_bind, parse_address
from arenawatch.service.config import Config
from arenawatch.service.delivery.hub import Hub
from arenawatch.service.delivery.keys import read_token
from arenawatch.service.delivery.publisher import Publisher
from arenawatch.service.site import Site
from arenawatch.service.storage import downtime
from arenawatch.service.storage.database import CameraMemory
from arenawatch.service.storage.evidence_folder import Storage
from arenawatch.service.storage.journal import Journal
from arenawatch.service.storage.state_folder import Claim, choose_folder
from arenawatch.service.workers.supervisor import Supervisor
from arenawatch.service.workers.watch import Watch

log = logging.getLogger(__name__)

TICK_S = 0.02  # how long a new subscriber or a replay request waits at most
# Time for which this process itself was held up beyond this is not held against the workers.
LONGEST_TICK_S = 1.0
UPKEEP_EVERY_S = 5.0
ANNOUNCE_WITHIN_S = 10.0
STOP_WITHIN_S = 7.0  # containers are killed 10 s after SIGTERM
# After the last event, subscribers that have missed some have this long to fetch them.
FAREWELL_S = 0.5


def addresses(config: Config) -> tuple[Address, Address]:
    """Return where ZeroMQ and HTTP are to listen, refusing what would be unsafe."""
    zmq, http = parse_address(config.zmq, "tcp").resolved(), parse_address(config.http, "http").resolved()
    if not (zmq.loopback or config.keys or config.plain_zmq):
        raise InputError(
            f"Anyone on the network could read events from {zmq}; make keys with `arenawatch keys DIR` "
            "and give --keys DIR, or allow it with --plain-zmq."
        )
    return zmq, http


def run(config: Config, on_event: Callable[[Event], None], stop_wanted: Callable[[], bool]) -> None:
    """Watch the cameras until `stop_wanted`, or until all are recordings that have ended."""
    zmq, http = addresses(config)
    token = read_token(config.keys_folder)
    with ExitStack() as stack:
        folder = choose_folder(config, stack)
        claim = stack.enter_context(closing(Claim(folder)))
        models_dir = folder / ".models-in-use"
        stack.callback(shutil.rmtree, models_dir, ignore_errors=True)
        listener = stack.enter_context(_listener(http))
        publisher = stack.enter_context(closing(Publisher(zmq, config.curve_keys)))
        storage = Storage(folder / "evidence", config.evidence_mb)
        names = {camera.name for camera in config.cameras}
        journal = stack.enter_context(closing(Journal(folder, storage.prune, names)))
        hub = Hub(journal, publisher, on_event)
        _close_leftovers(hub, names)
        storage.prune()
        evidence_dir, alone = storage.folder if config.evidence_mb else None, len(config.cameras) == 1
        watches = [
            Watch(each, journal.cameras.setdefault(each.name, CameraMemory())) for each in config.cameras
        ]
        supervisors = {
            each.camera.name: Supervisor(each, hub, evidence_dir, models_dir, alone) for each in watches
        }
        site = Site(hub, storage, supervisors)
        stack.callback(_stop, site)
        for supervisor in site.supervisors.values():
            supervisor.start()

        from arenawatch.service.web.server import serve  # imported while the workers start

        serve(site, listener, http.loopback, token)
        # Addresses are given once the cameras are under way, so that bad input gets its one line and no more.
        announce_at = time.monotonic() + ANNOUNCE_WITHIN_S
        if _supervise(site, claim, lambda: stop_wanted() or site.under_way or time.monotonic() > announce_at):
            log.info("Page: http://%s/", Address(http.host, listener.getsockname()[1]))
            log.info("Events: %s%s", publisher.endpoint, " (encrypted)" if config.curve_keys else "")
            log.info("State: %s", folder)
            if not http.loopback and not token:
                log.warning("Without a token, only /metrics and /healthz are served; see `arenawatch keys`.")
            _supervise(site, claim, stop_wanted)
    errors = [each.error for each in site.supervisors.values() if each.error]
    if errors:
        raise min(errors, key=lambda error: isinstance(error, EndedEarlyError))


def _supervise(site: Site, claim: Claim, until: Callable[[], bool]) -> bool:
    """Return False early if a camera is refused at its start, or if all have ended."""
    supervisors, upkeep_at = site.supervisors.values(), time.monotonic()
    while not until():
        if any(each.error and not each.watch.counts.frames for each in supervisors):
            return False
        if all(each.watch.ended for each in supervisors):
            return False
        if any(not each.is_alive() and not each.watch.ended for each in supervisors):
            raise OSError("A camera's supervisor failed; please report the lines above.")
        site.serve_subscribers()
        now = time.monotonic()
        elapsed_s, site.ticked_at = min(now - site.ticked_at, LONGEST_TICK_S), now
        for supervisor in supervisors:
            supervisor.tick(elapsed_s)
        if now >= upkeep_at:
            upkeep_at = now + UPKEEP_EVERY_S
            claim.renew()
            site.storage.prune()
            site.save()  # which also finds a journal that has failed, before an alert needs it
        time.sleep(TICK_S)
    return True


def _stop(site: Site) -> None:
    supervisors = site.supervisors.values()
    for supervisor in supervisors:
        supervisor.stop()
    deadline = time.monotonic() + STOP_WITHIN_S
    while any(each.is_alive() for each in supervisors) and time.monotonic() < deadline:
        site.serve_subscribers()
        time.sleep(TICK_S)
    for supervisor in filter(Supervisor.is_alive, supervisors):
        supervisor.kill()
        supervisor.join(1)
    site.storage.prune()
    site.save(stopped=True)
    site.serve_subscribers(beat_now=True)
    deadline = time.monotonic() + FAREWELL_S
    while site.hub.recent() and time.monotonic() < deadline:
        time.sleep(TICK_S)
        site.serve_subscribers()


def _close_leftovers(hub: Hub, names: set[str]) -> None:
    """Close the incidents that no worker will: a downtime, and those of cameras that have left the config."""
    for name, memory in sorted(hub.journal.cameras.items()):
        for event in memory.open.values():
            if event.details.get("fault") == downtime.FAULT:
                hub.emit(downtime.ended(event))
            elif name not in names:
                hub.emit(resolved(event, memory.source_s, "source_ended"))
        if name not in names and memory.clock:  # should it come back, the monitor was not down meanwhile
            memory.clock = replace(memory.clock, monitor="unknown")


def _listener(address: Address) -> socket.socket:
    try:
        family = socket.AF_INET6 if address.ipv6 else socket.AF_INET
        return socket.create_server((address.host, address.port), family=family)
    except OSError as error:
        raise cannot_bind(address, "--http", error.errno) from None
