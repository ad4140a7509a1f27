"""The time of day of what a caller pushes."""

import math
import time
from collections.abc import Callable

from arenawatch.core.dates import Start, local_s_at, local_s_of

# Times this near to one of the computer's clocks are taken to be readings of it. An error as large does not
# matter to a daily rhythm.
NEAR_S = 300.0


class RoomClock:
    """Goes by the caller's dates. Without any it goes by the computer's clock, but only for live times."""

    def __init__(self, start: Start) -> None:
        self._start_s = None if start is None else local_s_of(start)
        self._ahead_s: float | None = None  # of the caller's times
        self._clocks: list[Callable[[], float]] = [time.time, time.monotonic]  # those that have fitted so far

    def local_s(self, time_s: float, at_s: float | None, lasted_s: float = 0.0) -> float:
        """Return the local time at `time_s`, or NaN. What is pushed began then, and has `lasted_s`."""
        if at_s is not None:
            self._ahead_s = at_s - time_s
        elif self._ahead_s is None and self._start_s is not None:
            self._ahead_s = self._start_s - time_s
        if self._ahead_s is not None:
            return time_s + self._ahead_s
        near = [clock for clock in self._clocks if abs(clock() - lasted_s - time_s) < NEAR_S]
        # A recording's times, which begin near 0, pass any machine's uptime sooner or later.
        self._clocks = [clock for clock in self._clocks if clock in near or clock is time.time]
        return local_s_at(time.time() - (near[0]() - time_s)) if near else math.nan
