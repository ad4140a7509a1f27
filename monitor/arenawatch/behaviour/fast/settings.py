"""The numbers, besides the learnt ones, that decide the fast scorer's verdicts."""

from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np

from arenawatch.behaviour.fast.features import FEATURES
from arenawatch.core.arrays import Floats, require

SLOWEST_TICK_S = 0.4


@dataclass(frozen=True)
class Settings:
    """A model stores these, so a change to a default affects only the models that are trained after it."""

    tick_s: float
    features: tuple[str, ...] = tuple(FEATURES)
    # Forecasts start this long ago, and are compared with the mean of what came since.
    windows_s: tuple[float, ...] = (0.4, 1.2, 4.0, 8.0, 14.0)
    input_limit: float = 4.0  # standard deviations; the network has seen nothing further out

    still_s: float = 1.0  # net movement over these two spans is what jitter cannot imitate
    progress_s: float = 3.0
    still_speed: float = 0.08  # of the mean speed
    standstill_speed: float = 0.01  # of the mean speed: less than a working camera's jitter
    all_still: tuple[float, float] = (0.6, 0.8)  # shares still: a rest ends below, and counts above
    jump: float = 1.5  # sharp changes, beyond the neighbouring step's own length
    sprint: float = 2.0  # top speeds; a step counts for no more, so one missed jump cannot sway the group

    rhythms: int = 14  # periods that are listened for, evenly spaced in their logarithm
    shortest_period_s: float = 1.0
    longest_period_s: float = 5.0
    rhythm_memory_s: float = 7.0

    present_s: float = 4.0  # no object is missing if all were seen at once in this time
    brief_s: float = 16.0  # a change in the count must fill half of this, however large it is
    small_s: float = 40.0  # and a small change most of this

    blind_s: float = (
        2.0  # after so long without a velocity, what went before is no basis for a short forecast
    )
    carry_s: float = 12.0  # long windows carry their evidence across this; a longer gap is a camera incident
    long_window_s: float = 8.0  # from here on a forecast is so near the usual state that it may span a gap
    least_coverage: float = 0.3  # with less of the group followed, a change in part of it would not show
    patience: float = 3.0  # short windows alone give verdicts for so many times as long as the long ones need

    # A mixture of features counts for at most this many times the plain signs of its cause. Without any of
    # them it has only found an unfamiliar combination, and the alert could not say what was wrong.
    backing: float = 2.2
    # A cause that has alerted stays in force while its score is above this, which normal footage seldom is,
    hold_score: float = 0.6
    # or while the arrangement, of which a reference shows too little to score high, stays so far off.
    hold_deviations: float = 3.0
    handover_s: float = 12.0  # after the scene changes, the old scene's behaviour stays normal for so long
    passage_margin: float = 1.25  # on the shortest window: passing between regimes is a jolt in all of them

    adapts: bool = True  # whether the seconds are judged against the last minutes, or against the reference
    level_s: float = 180.0  # the memory of those minutes
    level_noise: float = 4.0  # the variance of an epoch's mean, in that of the level's wandering
    restless: float = 1.0  # a channel's scale is at least so many times its recent root mean square
    lasting_s: float = 240.0  # an alert that goes on for so long is a lasting change
    joining_hold: float = 1.15  # during an alert, a cause that is so clearly in force holds the level too
    lasting_hold: float = 1.4  # which is held by so much less, or noise would end it sooner or later
    jitter_s: float = 1.0  # over which the tracker's jitter is measured
    jitter_doubt: float = 0.08  # of what jitter is thought to have added to a feature

    def __post_init__(self) -> None:
        numbers = [
            *self.windows_s,
            *(value for value in astuple(self) if not isinstance(value, tuple | bool)),
        ]
        require(0.1 <= self.tick_s < 1e6 and all(1e-6 < n < 1e3 or n == self.tick_s for n in numbers))
        require(len(self.windows_s) > 2 and list(self.windows_s) == sorted(self.windows_s))
        require({"speed", "surge", "still"} <= set(self.features) <= set(FEATURES))
        require(self.blind_s <= self.carry_s and self.brief_s < self.small_s)

    def ticks(self, seconds: float) -> int:
        """Count the ticks in a span. For time-lapse footage every span stretches with the tick."""
        return max(1, round(seconds / min(self.tick_s, SLOWEST_TICK_S)))

    def stretched(self, seconds: float) -> float:
        return self.ticks(seconds) * self.tick_s

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.features)}

    @cached_property
    def windows(self) -> list[int]:
        return [self.ticks(window_s) for window_s in self.windows_s]

    @property
    def epoch_s(self) -> float:
        return self.windows[-1] * self.tick_s

    @property
    def lasting(self) -> int:
        """The window after the last: the longest again, against the usual state instead of a forecast."""
        return len(self.windows_s)

    @cached_property
    def periods(self) -> Floats:
        """Of the rhythms, in ticks."""
        shortest, longest = max(3, self.ticks(self.shortest_period_s)), self.ticks(self.longest_period_s)
        return np.geomspace(shortest, longest, self.rhythms)
