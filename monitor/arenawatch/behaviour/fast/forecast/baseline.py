"""The slow state that the seconds are judged against: each feature's level over the last minutes.

It is a Kalman filter for a level that wanders. It learns once in every longest window, an epoch, and from
the epoch before the last, so that a change is noticed before any of it is learnt.
"""

from dataclasses import dataclass, field

import numpy as np

from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Bools, Floats


@dataclass
class Baseline:
    """Each array has a row for each arena. Levels are distances from the reference's centre."""

    levels: Floats  # (arenas, features)
    squares: Floats  # (arenas, channels): how widely each channel has scattered lately
    variances: Floats  # (arenas,): of the levels, as a share of how far they wandered in the reference
    time_s: float = np.inf  # of those variances
    waiting: list[Floats] = field(default_factory=list)  # the last epoch's sums, weights and squares

    def doubts(self, times_s: Floats, settings: Settings) -> Floats:
        """Return (ticks, arenas): by how much the levels are less certain than after steady watching."""
        steady = settings.level_noise * settings.epoch_s / settings.stretched(settings.level_s)
        return np.sqrt(np.maximum(self._grown(times_s[:, None], settings) - steady, 0))

    def learn(self, time_s: float, epoch: list[Floats], calm: Bools, settings: Settings) -> None:
        """Take an epoch's mean weighted features, mean weights and mean squares, where it was `calm`."""
        self.variances, self.time_s = self._grown(time_s, settings), time_s
        if self.waiting:
            totals, weights, squares = self.waiting
            gains = calm * self.variances / (self.variances + settings.level_noise)
            self.levels = self.levels + gains[:, None] * (totals - weights * self.levels)
            gains *= weights[:, 0] > 0
            self.squares = self.squares + gains[:, None] * (squares - self.squares)
            self.variances = self.variances * (1 - gains * weights[:, 0])
        self.waiting = [each * calm[:, None] for each in epoch]

    def _grown(self, time_s: float | Floats, settings: Settings) -> Floats:
        per_s = settings.level_noise * settings.epoch_s / settings.stretched(settings.level_s) ** 2
        return np.minimum(self.variances + per_s * np.maximum(time_s - self.time_s, 0), 1)
