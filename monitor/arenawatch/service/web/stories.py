"""Each incident's events, gathered from the latest ones, and those among them that are news."""

from collections.abc import Sequence

from arenawatch.events import Event
from arenawatch.service.protocol import Published, cause_of
from arenawatch.service.site import Site


def open_incidents(site: Site) -> dict[str, Published]:
    return {key: event for watch in site.watches for key, event in watch.memory.open.items()}


def stories(site: Site) -> dict[str, list[Published]]:
    """Return the events of each open or recent incident, oldest first."""
    by_seq = {event.seq: event for event in [*open_incidents(site).values(), *site.hub.recent()]}
    found: dict[str, list[Published]] = {}
    for _, event in sorted(by_seq.items()):
        found.setdefault(event.incident, []).append(event)
    return found


def first_of_each_cause(story: Sequence[Published]) -> dict[str, Event]:
    return {cause_of(event): event for event in reversed(story) if event.state != "resolved"}
