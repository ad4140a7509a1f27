"""What came, less what the equation forecast, over each window."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arenawatch.arrays import Bools, Floats, Ints
from arenawatch.detection.dynamics import WINDOWS_S, Dynamics, window_ticks
from arenawatch.detection.figures import FIGURES, INDEX, SPEED_PAD
from arenawatch.detection.ticks import run_lengths, ticks_in

LASTING = len(WINDOWS_S)  # the last window again, against the usual state instead of a forecast
PERIODS = 14  # rhythms listened for, evenly spaced in log period
SHORTEST_PERIOD_S, LONGEST_PERIOD_S, RHYTHM_MEMORY_S = 1.0, 5.0, 7.0
STANDSTILL_SPEED = 0.01  # of the mean speed: less than a working camera's jitter
BLIND_S = 2.0  # after so long without a velocity, what went before is no basis for a short forecast
CARRY_S = 12.0  # the long windows carry their evidence across a gap of up to this


def periods_in_ticks(tick_s: float) -> Floats:
    return np.geomspace(
        max(3, ticks_in(SHORTEST_PERIOD_S, tick_s)), ticks_in(LONGEST_PERIOD_S, tick_s), PERIODS
    )


def motionless(figures: Floats) -> Bools:
    still: Bools = figures[:, INDEX["speed"]] < np.log(SPEED_PAD + STANDSTILL_SPEED)
    return still


def weighted(figures: Floats, coverage: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """Return each figure's weighted distance from `centre`, and the weight: the share of the group seen."""
    known = np.isfinite(figures)
    weights = known * coverage[:, None]
    return np.where(known, figures - centre, 0) * weights, weights


@dataclass(frozen=True)
class Residuals:
    """One row a tick. `deviations`, `weights` and `latents` begin with a longest window of earlier ticks."""

    values: Floats  # (ticks, windows + 1, figures); what was not seen counts as no difference
    forecasts: Floats  # the same shape, as distances from the centre
    rhythms: Floats  # (ticks, periods)
    standstills: Ints  # ticks since anything last moved at all
    ages: Ints  # ticks from regaining sight to the latest sighting; 0 while blind
    gathered: Ints  # the same, but counted across short gaps
    coverage: Floats  # the mean over the longest window
    deviations: Floats
    weights: Floats
    latents: Floats


class Forecaster:
    """Encodes ticks as they come. The results do not depend on how the ticks are grouped into calls."""

    def __init__(self, dynamics: Dynamics) -> None:
        self._dynamics = dynamics
        self._windows = window_ticks(dynamics.tick_s)
        self._blind_s, self._carry_s = (
            (ticks_in(span_s, dynamics.tick_s) + 0.5) * dynamics.tick_s for span_s in (BLIND_S, CARRY_S)
        )
        self._sighted_s = self._time_s = -np.inf
        past = self._windows[-1]
        lags = np.arange(past)[::-1, None]
        fade, turn = (
            1 / ticks_in(RHYTHM_MEMORY_S, dynamics.tick_s),
            2j * np.pi / periods_in_ticks(dynamics.tick_s),
        )
        self._resonators = np.exp(lags * (turn - fade)).view(np.float64)
        self._state: Floats | None = None
        self._deviations, self._weights = np.zeros((2, past, len(FIGURES)))
        self._latents: Floats = np.zeros((past, dynamics.equation.size))
        self._elapsed = self._gathered = self._unseen = self._standstill = 0

    def interrupt(self) -> None:
        """Note a cut in the footage, across which no short forecast reaches."""
        self._sighted_s -= self._blind_s

    def push(self, figures: Floats, coverage: Floats, times_s: Floats) -> Residuals:
        dynamics, size, past = self._dynamics, len(figures), len(self._latents)
        new = weighted(figures, coverage, dynamics.centre)
        latents, self._state = dynamics.encode(*new, self._state)
        deviations, weights = np.vstack([self._deviations, new[0]]), np.vstack([self._weights, new[1]])
        latents = np.vstack([self._latents, latents])
        self._deviations, self._weights, self._latents = deviations[size:], weights[size:], latents[size:]

        sums, seen = np.cumsum(deviations, axis=0), np.cumsum(weights, axis=0)
        values, forecasts = np.zeros((2, size, LASTING + 1, len(FIGURES)))
        for i, (window, forecast) in enumerate(zip(self._windows, dynamics.window_forecasts, strict=True)):
            starts = slice(past - window, -window)
            forecasts[:, i] = forecast(latents[starts])
            values[:, LASTING] = (sums[past:] - sums[starts]) / window  # the longest window's is kept
            values[:, i] = values[:, LASTING] - forecasts[:, i] * (seen[past:] - seen[starts]) / window
        # A window with holes has a smaller sum. This gives it back the scatter of a whole one.
        known = np.cumsum(weights > 0, axis=0)
        for i, window in enumerate([*self._windows, past]):
            values[:, i] *= np.sqrt(window / np.maximum(known[past:] - known[past - window : -window], 1))

        limit = 3 * dynamics.spread[INDEX["surge"]]  # one jolt is not a rhythm
        surges = sliding_window_view(np.clip(deviations[1:, INDEX["surge"]], -limit, limit), past)
        rhythms = np.abs((np.ascontiguousarray(surges) @ self._resonators).view(np.complex128))

        sighted = new[1][:, INDEX["speed"]] > 0
        shown_s = np.where(sighted, np.append(self._time_s, times_s[:-1]), -np.inf)  # the state lags a tick
        sighted_s, self._time_s = np.maximum.accumulate(np.append(self._sighted_s, shown_s)), times_s[-1]
        elapsed = run_lengths(times_s - sighted_s[1:] < self._blind_s, self._elapsed)
        gathered = run_lengths(times_s - sighted_s[1:] < self._carry_s, self._gathered)
        unseen = run_lengths(~sighted, self._unseen)
        self._sighted_s, self._gathered = sighted_s[-1], gathered[-1]
        standstills = run_lengths(motionless(figures), self._standstill)
        self._elapsed, self._unseen, self._standstill = elapsed[-1], unseen[-1], standstills[-1]
        ages = np.maximum(elapsed - unseen, 0)
        coverage = (seen[past:] - seen[:-past])[:, INDEX["speed"]] / past
        gathered = gathered * (ages > 0)
        return Residuals(
            values, forecasts, rhythms, standstills, ages, gathered, coverage, deviations, weights, latents
        )
