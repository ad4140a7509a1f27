"""Each incident's events, gathered from the latest ones, and those among them that are news."""

from collections.abc import Sequence

from arenawatch.service.news import News, Told
from arenawatch.service.protocol import Published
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


def news_of(story: Sequence[Published]) -> dict[News, Published]:
    told = Told()
    return {news: event for event in story if (news := told.news_in(event))}
