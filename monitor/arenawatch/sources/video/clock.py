"""Turning the timestamps that a source gives into a clock that starts at 0 and strictly rises."""

from collections import deque
from statistics import median

# A longer step is a break in the timestamps and not a pause in the filming. FFmpeg draws the same line.
LONGEST_STEP_S = 10.0
# In time-lapse footage every step is long, so a break must also dwarf the usual one.
LONGEST_STEP_FRAMES = 20
# How far a network can make a stream's step exceed the wait between two arrivals.
NETWORK_JITTER_S = 2.0
# No camera is this fast: such steps come from muxers that nudge a repeated timestamp by one tick.
SHORTEST_STEP_S = 2e-5
FALLBACK_RATE = 25.0
# Arrival times are fitted over about this many frames, and afresh after a delay this long.
ARRIVAL_MEMORY, ARRIVAL_PAUSE_S = 30, 0.5

# Stamps come in a burst if a step is under this share of the mean of so many, and under this time.
BURST_SHARE, BURST_MEMORY, BURST_STEP_S = 0.25, 90, 0.012
CATCH_UP = 0.98  # of the mean step: spaced frames slowly return to their stamps
MOST_LAG_S = 2.0


class _Spacer:
    """Spaces out frames that were filmed evenly but stamped on arrival, several at a time."""

    def __init__(self) -> None:
        self.lag_s = 0.0  # by how much the last frame was put after its stamp
        self._steps_s: deque[float] = deque(maxlen=BURST_MEMORY)

    def spaced(self, stamped_s: float, last_s: float) -> float:
        step_s, steps_s, time_s = stamped_s - last_s + self.lag_s, self._steps_s, stamped_s
        if step_s < MOST_LAG_S:
            steps_s.append(step_s)
        if (self.lag_s or step_s < BURST_STEP_S) and steps_s:
            mean_s = sum(steps_s) / len(steps_s)
            # One long step among short ones is a pause in fast footage.
            if self.lag_s or (step_s < BURST_SHARE * mean_s and sum(s > mean_s / 2 for s in steps_s) > 1):
                time_s = max(stamped_s, min(last_s + CATCH_UP * mean_s, stamped_s + MOST_LAG_S))
        self.lag_s = time_s - stamped_s
        return time_s


class Clock:
    """Follows timestamps while they make sense, and steps over one that is missing, repeats, resets or jumps.

    `rate` is the source's stated frame rate. With `fps`, timestamps are ignored and frames are counted.
    """

    def __init__(self, rate: float | None, fps: float | None = None) -> None:
        self.index = -1
        self.time_s = 0.0
        self._fps = fps
        self._stamp_s: float | None = None
        self._origin_s = 0.0
        self._steps_s = deque([1 / (rate or FALLBACK_RATE)], maxlen=15)
        self._spacer = _Spacer()

    def tick(self, stamp_s: float | None, waited_s: float | None = None) -> float:
        """Return the next frame's time. For a camera, `waited_s` is the real time since the last frame."""
        self.index += 1
        if self._fps:
            self.time_s = self.index / self._fps
            return self.time_s
        if stamp_s is not None and self._is_sound(stamp_s, waited_s):
            self.time_s = self._spacer.spaced(stamp_s - self._origin_s, self.time_s)
        else:
            self.time_s += self.usual_step_s if self.index else 0.0
            self._origin_s = (stamp_s or 0.0) - self.time_s + self._spacer.lag_s
        self._stamp_s = stamp_s
        return self.time_s

    def skip(self) -> None:
        """Count a frame that could not be decoded, unless it came before the first."""
        self.index += self.index >= 0

    @property
    def usual_step_s(self) -> float:
        return median(self._steps_s)

    def _is_sound(self, stamp_s: float, waited_s: float | None) -> bool:
        if self._stamp_s is None or (step_s := stamp_s - self._stamp_s) < SHORTEST_STEP_S:
            return False
        longest_s = LONGEST_STEP_S if waited_s is None else waited_s + NETWORK_JITTER_S
        sound = step_s <= longest_s or step_s <= LONGEST_STEP_FRAMES * self.usual_step_s
        if sound or self.index > 1:  # one early break must not become the usual step
            self._steps_s.append(step_s)
        return sound


class ArrivalStamps:
    """Timestamps for a stream that has none: arrival times, less the jitter that would read as speed."""

    def __init__(self) -> None:
        self._count = 0
        self._stamp_s = self._step_s = 0.0

    def __call__(self, arrived_s: float) -> float:
        expected_s = self._stamp_s + self._step_s
        late_s = arrived_s - expected_s
        paused = self._count > 1 and abs(late_s) > max(ARRIVAL_PAUSE_S, self._step_s)
        n = self._count = 1 if paused else min(self._count + 1, ARRIVAL_MEMORY)
        # These gains make the recursion a least-squares line through the last n arrivals.
        self._stamp_s = expected_s + late_s * 2 * (2 * n - 1) / (n * (n + 1))
        self._step_s = 0.0 if n == 1 else self._step_s + late_s * 6 / (n * (n + 1))
        return self._stamp_s
