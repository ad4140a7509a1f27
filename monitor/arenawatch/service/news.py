"""Which of an incident's events are news, and so get their own evidence and their own notification."""

from typing import NamedTuple

from arenawatch.events import Event, arenas_named
from arenawatch.service.protocol import cause_of

MOST_NAMED = 4  # arenas or animals in one piece of news
# A change that spreads over a plate, well by well, is news only so many times. A new cause always is.
MOST_SPREADS = 8


class News(NamedTuple):
    """What an event is about, as short texts. Those that do not apply are empty."""

    cause: str
    scale: str
    arena: str
    animal: str


class Told:
    """What the events of one incident have said so far."""

    def __init__(self) -> None:
        self._causes: set[str] = set()
        self._arenas: set[str] = set()
        self._ids: set[str] = set()
        self._spreads = 0

    def news_in(self, event: Event) -> News | None:
        """Take the next event. It is news if it adds a cause, an arena or an animal."""
        cause, arenas, ids = cause_of(event), arenas_named(event), event.details.get("ids", [])
        new_arenas = [arena for arena in arenas if arena not in self._arenas]
        new_ids = [each for each in ids if each not in self._ids]
        self._spreads += bool(new_arenas or new_ids)
        is_news = cause not in self._causes or ((new_arenas or new_ids) and self._spreads <= MOST_SPREADS)
        self._causes.add(cause)
        self._arenas.update(arenas)
        self._ids.update(ids)
        if not is_news or event.state == "resolved":
            return None
        arena = "all arenas" if event.details.get("whole") else _listed(new_arenas or arenas)
        return News(cause, event.details.get("scale", ""), arena, _listed(new_ids or ids))


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more
