"""The start that `record` stores in its file.

A file's own creation_time is not used: cameras write it in any zone, and copies and edits reset it.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from arenawatch.core.dates import local_s_of
from arenawatch.core.errors import InputError

_PREFIX = "Recorded by Arenawatch from "


def start_tags(moment: datetime) -> dict[str, str]:
    return {"comment": _PREFIX + moment.astimezone().isoformat(timespec="milliseconds")}


def stored_start_s(tags: Mapping[str, str]) -> float | None:
    for text in tags.values():
        if text.startswith(_PREFIX):
            with suppress(InputError):
                return local_s_of(text.removeprefix(_PREFIX))
    return None
