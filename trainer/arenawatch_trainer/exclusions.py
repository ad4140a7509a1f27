"""The stretches of a reference that the user leaves out."""

import math
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from arenawatch.errors import InputError
from arenawatch.names import printable

NUMBER = r"(?:\d+\.?\d*|\.\d+)"
UNITS_S = {"h": 3600, "m": 60, "s": 1}
CLOCK = re.compile(r"\d+(:[0-5]\d){1,2}(\.\d+)?")
AMOUNT = re.compile(rf"(?:(?P<h>{NUMBER})h)?(?:(?P<m>{NUMBER})m(?:in)?)?(?:(?P<s>{NUMBER})(?:s|sec)?)?")
LONGEST_SPAN = 100  # characters


@dataclass(frozen=True)
class Exclusion:
    """Seconds to leave out of the reference `name`, or of all of them."""

    name: str | None
    start_s: float
    end_s: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read [FILE@]START-END. A time is like 90, 90s, 1m30s or 1:30; either may be left out."""
        name, at, span = text.rpartition("@")
        ends = re.split(r"[-–—−]|\.\.|to", re.sub(r"\s+(?!\d)|(?<!\d)\s+", "", span.lower()))
        if len(ends) == 2 and any(ends) and len(span) <= LONGEST_SPAN:
            start_s = -math.inf if ends[0] in ("", "start") else _seconds(ends[0])
            end_s = math.inf if ends[1] in ("", "end", "inf") else _seconds(ends[1])
            # In 1-2m, the 1 could be seconds or minutes.
            if ends[0].strip("0.") and re.fullmatch(NUMBER, ends[0]) and re.search("[hm]", ends[1]):
                raise InputError(f"--exclude {text} gives a unit for one time only; give it for both.")
            if start_s < end_s:
                return cls(printable(name) if at else None, start_s, end_s)
            if start_s >= end_s:
                raise InputError(
                    f"--exclude {text} does not end after it starts; write the earlier time first."
                )
        advice = "use a decimal point, and one --exclude for each stretch" if "," in span else "write it"
        raise InputError(
            f"--exclude {text} is not [FILE@]START-END; {advice}, like 30-45.5 or day.mp4@1:30-2:00."
        )

    def among(self, names: Collection[str]) -> Self:
        """Return the exclusion with its reference's full name, which may lack its folder or its suffix."""
        if self.name is None:
            return self
        real = os.path.realpath(os.path.expanduser(self.name))  # noqa: PTH111 - never raises
        found = (
            [name for name in names if name == self.name or os.path.realpath(name) == real]
            or [name for name in names if Path(name).name == self.name]
            or [name for name in names if Path(name).stem == self.name]
        )
        if len(found) != 1:
            problem = f"could be {' or '.join(found)}" if found else "is not among the references"
            raise InputError(
                f"--exclude names {self.name or 'no file'}, which {problem}; give it as typed there."
            )
        return replace(self, name=found[0])

    def applies_to(self, name: str) -> bool:
        return self.name in (None, name)

    def check_overlap(self, spans_s: dict[str, tuple[float, float]]) -> None:
        """Refuse one that leaves nothing out: what the user meant by it would be learnt as normal."""
        own = {name: span for name, span in spans_s.items() if self.applies_to(name)}
        if own and not any(first <= self.end_s and self.start_s <= last for first, last in own.values()):
            name, (first, last) = max(own.items(), key=lambda item: item[1][1])
            raise InputError(
                f"--exclude {self} matches no time in the reference: {name} runs from {first:.1f} to "
                f"{last:.1f} s; give seconds on that clock, not frames or the time of day."
            )

    def __str__(self) -> str:
        start = "" if math.isinf(self.start_s) else f"{max(math.floor(10 * self.start_s), 0) / 10:.12g}"
        end = "" if math.isinf(self.end_s) else f"{math.ceil(10 * self.end_s) / 10:.12g}"
        return f"{start}-{end}" if self.name is None else f"{self.name}@{start}-{end}"


def _seconds(text: str) -> float:
    if CLOCK.fullmatch(text):
        return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))
    amount = AMOUNT.fullmatch(text)
    if not amount or (amount["h"] and amount["s"] and not amount["m"] and text[-1].isdigit()):  # as in 1h30
        return math.nan
    return sum(float(amount[unit] or 0) * unit_s for unit, unit_s in UNITS_S.items())
