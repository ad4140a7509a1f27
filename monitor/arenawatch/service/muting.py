"""A request to mute a camera, and the durations that users type."""

import re
from typing import Annotated

import msgspec

# Muting is for chores. A camera that should stay quiet for longer belongs out of the config.
MAX_MUTE_S = 7 * 86400
MAX_REASON_LENGTH = 200
UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = re.compile(r"(\d+(?:\.\d+)?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)\s*")


class MuteRequest(msgspec.Struct, forbid_unknown_fields=True):
    seconds: Annotated[float, msgspec.Meta(ge=0, le=MAX_MUTE_S)]
    reason: Annotated[str, msgspec.Meta(max_length=MAX_REASON_LENGTH)] = ""


def duration_s(text: str) -> float | None:
    """Read a duration such as 90s, 20m or 1h30m. Return None if it is not one."""
    text = text.strip().lower()
    if not re.fullmatch(f"(?:{_PART.pattern})+", text):
        return None
    return sum(float(number) * UNITS_S[unit[0]] for number, unit in _PART.findall(text))
