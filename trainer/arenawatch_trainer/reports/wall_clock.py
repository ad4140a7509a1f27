"""The date and time of day of a recording's moments, where they are known."""

from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch.core.dates import EPOCH
from arenawatch.core.wording import clock
from arenawatch.observations import Activity, Tracks

STEP_S = 60.0  # a smaller change in the difference between the two clocks is not worth following


@dataclass
class WallClock:
    """From each of `times_s` on, the wall's clock is so far ahead of the source's. Summer time moves it."""

    times_s: list[float] = field(default_factory=list)
    ahead_s: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, *sources: Tracks | Activity) -> "WallClock":
        wall = cls()
        for source in sources:
            if source.local_s is not None:
                steps = np.round((source.local_s - source.times_s) / STEP_S)
                for row in np.flatnonzero(np.abs(np.diff(steps, prepend=np.inf)) > 0):
                    wall.note(float(source.times_s[row]), float(source.local_s[row]))
        return wall

    def note(self, time_s: float, local_s: float) -> None:
        if local_s == local_s and not (self and abs(local_s - time_s - self.ahead_s[-1]) < STEP_S):
            self.times_s.append(time_s)
            self.ahead_s.append(local_s - time_s)

    def __bool__(self) -> bool:
        return bool(self.times_s)

    def local_s(self, times_s: Floats | float) -> Floats:
        """Without dates, this is the source's own clock."""
        return np.asarray(times_s + self._ahead_s(self.times_s, times_s))

    def time_s(self, local_s: float) -> float:
        return float(local_s - self._ahead_s(np.add(self.times_s, self.ahead_s).tolist(), local_s))

    def text(self, time_s: float) -> str:
        return written(float(self.local_s(time_s)), "%-d %b %H:%M:%S") if self else clock(time_s)

    def _ahead_s(self, starts_s: list[float], at_s: Floats | float) -> Floats:
        return np.array(self.ahead_s or [0.0])[np.searchsorted(starts_s[1:], at_s, "right")]


def written(local_s: float, form: str) -> str:
    moment = EPOCH + timedelta(seconds=round(local_s, 2))
    return moment.strftime(form.replace("%-d", str(moment.day)))  # not every system knows %-d
