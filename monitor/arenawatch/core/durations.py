"""Lengths of time as users type them, the same in every option."""

import math
import re

from arenawatch.core.errors import InputError

FORMS = "90 (seconds), 20m, 1h30m or 1:30 (minutes and seconds)"
DAY_S = 86400
UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": DAY_S}
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_PART = rf"({_NUMBER})\s*(sec(?:ond)?s?|s|min(?:ute)?s?|m|h(?:ou)?rs?|h|days?|d)\s*"


def duration_s(text: str) -> float | None:
    """Read one of FORMS. Return None for anything else, such as 1h30, whose 30 could be of any unit."""
    text = text.strip().lower()
    if re.fullmatch(r"\d+(:[0-5]\d){1,2}(\.\d+)?", text):
        parts = list(zip(reversed(text.split(":")), "smh", strict=False))
    else:
        text += "s" if re.fullmatch(rf"(.*m(in)?\s*)?{_NUMBER}", text) else ""
        parts = re.findall(_PART, text) if re.fullmatch(f"({_PART})+", text) else []
    total_s = sum(float(number) * UNITS_S[unit[0]] for number, unit in parts)
    return total_s if parts and math.isfinite(total_s) else None


def span_s(text: str, name: str) -> tuple[float, float]:
    """Read START-END, where an end that is left out is infinite. `name` is what to call it in messages."""
    ends = [end.strip() for end in re.split(r"[-–—−]|\.\.|to", text.lower())]
    start_s = -math.inf if ends[0] in ("", "start") else duration_s(ends[0])
    end_s = math.inf if ends[-1] in ("", "end", "inf") else duration_s(ends[-1])
    if len(ends) != 2 or not any(ends) or start_s is None or end_s is None:
        advice = "use a decimal point, and give each stretch on its own" if "," in text else "write it"
        raise InputError(f"{name} has no START-END; {advice}, like 30-45.5 or 1:30-2:00.")
    if start_s and re.fullmatch(_NUMBER, ends[0]) and re.search(r"[\d. ][dhm]", ends[1]):  # as in 1-2m
        raise InputError(f"{name} gives a unit for one time only; give it for both.")
    if start_s >= end_s:
        raise InputError(f"{name} does not end after it starts; write the earlier time first.")
    return start_s, end_s
