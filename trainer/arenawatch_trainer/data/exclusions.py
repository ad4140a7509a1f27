"""The stretches of a reference that the user leaves out."""

import math
import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from arenawatch.core.durations import span_s
from arenawatch.core.errors import InputError
from arenawatch.core.names import printable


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
        return cls(printable(name) if at else None, *span_s(span, f"--exclude {text}"))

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
