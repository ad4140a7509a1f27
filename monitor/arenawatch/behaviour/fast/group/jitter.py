"""The tracker's jitter, measured from frame to frame, and what more of it does to the features."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arenawatch.behaviour.fast.group.ticks import Ticks
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Floats, require

ADDED = np.array([0, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8])  # standard deviations, in steps of one tick
LEAST = 0.003  # of such a step; keeps the logarithm finite


@dataclass(frozen=True)
class JitterResponse:
    """How the features' means moved when the reference was replayed with each `ADDED` amount of jitter."""

    usual: float  # the most that the reference itself showed
    shifts: Floats  # (amounts, features)

    def __post_init__(self) -> None:
        require(self.usual >= 0 and self.shifts.ndim == 2 and len(self.shifts) == len(ADDED))

    def at(self, jitter: Floats) -> Floats:
        """Return (…, features): the shifts that so much jitter causes."""
        place = np.interp(np.sqrt(np.fmax(jitter**2 - self.usual**2, 0)), ADDED, np.arange(len(ADDED)))
        below = np.minimum(place.astype(int), len(ADDED) - 2)
        shifts: Floats = self.shifts[below] + (place - below)[..., None] * np.diff(self.shifts, axis=0)[below]
        return shifts


class JitterMeter:
    """Takes a geometric mean, which a few swaps or darting animals hardly move."""

    def __init__(self, speed: float, settings: Settings, arenas: int = 1) -> None:
        self._step = speed * settings.tick_s
        self._past = np.zeros((settings.ticks(settings.jitter_s) - 1, 2, arenas))

    def push(self, ticks: Ticks) -> Floats:
        """Return (ticks, arenas): the standard deviation in steps of one tick, or NaN if it is unknown."""
        logs = np.log(ticks.roughness / self._step**2 + LEAST**2)
        known = logs == logs
        new = np.stack([np.where(known, logs, 0).sum(axis=-1), known.sum(axis=-1)], axis=1)
        history = np.concatenate([self._past, new])
        totals, counts = sliding_window_view(history, len(self._past) + 1, axis=0).sum(axis=-1).swapaxes(0, 1)
        self._past = history[len(new) :]
        # The mean logarithm of a squared normal pair lies Euler's constant under that of its mean.
        jitter: Floats = np.exp((totals / np.where(counts > 0, counts, np.nan) + np.euler_gamma) / 2)
        return jitter
