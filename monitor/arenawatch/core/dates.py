"""Dates as users type and read them, and as `local_s`: seconds since 1970 by the clock on the wall."""

import re
import time
from contextlib import suppress
from datetime import datetime
from typing import TypeAlias

from arenawatch.core.errors import InputError

Start: TypeAlias = str | datetime | None

EPOCH = datetime(1970, 1, 1)


def local_s_of(start: str | datetime) -> float:
    """Read a date and a time of day. A zone changes nothing: the time is the one that is written."""
    with suppress(ValueError, TypeError):
        # A date alone would pass for midnight.
        timed = isinstance(start, str) and re.search(r"\d[Tt ]\d", start)
        moment = datetime.fromisoformat(str(start).strip()) if timed else start
        if isinstance(moment, datetime) and 1900 < moment.year < 2200:
            return (moment.replace(tzinfo=None) - EPOCH).total_seconds()
    raise InputError(f"The start {str(start)[:40]!r} is not a date and time; write it like 2027-03-01T09:00.")


def local_s_at(utc_s: float) -> float:
    """Return what this computer's clock on the wall showed at a `time.time()`."""
    return utc_s + time.localtime(utc_s).tm_gmtoff
