"""What came, less what the equation forecast, over each window."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arenawatch.behaviour.fast.features import SPEED_PAD
from arenawatch.behaviour.fast.forecast.dynamics import Dynamics
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Bools, Floats, Ints, product, run_lengths


def standstills(features: Floats, settings: Settings, before: int | Ints = 0) -> Ints:
    """Return (ticks, …, 2): for how long nothing has moved at all, and all have rested but for jitter."""
    speed, still = (features[..., settings.index[name]] for name in ("speed", "still"))
    frozen = speed < np.log(SPEED_PAD + settings.standstill_speed)
    unbroken, counted = (np.stack([frozen, still > share], axis=-1) for share in settings.all_still)
    return run_lengths(unbroken, before, counted)


def weighted(features: Floats, coverage: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """Return each feature's weighted distance from `centre`, and the weight: the share of the group seen."""
    known = np.isfinite(features)
    weights = known * coverage[..., None]
    return np.where(known, features - centre, 0) * weights, weights


@dataclass(frozen=True)
class Residuals:
    """Each array begins (ticks, arenas). The last three also hold a longest window of earlier ticks."""

    values: Floats  # (…, windows + 1, features); what was not seen counts as no difference
    forecasts: Floats  # the same shape, as distances from the centre
    rhythms: Floats  # (…, periods)
    standstills: Ints  # (…, 2): see that function
    ages: Ints  # ticks from regaining sight to the latest sighting; 0 while blind
    gathered: Ints  # the same, but counted across short gaps
    coverage: Floats  # the mean over the longest window
    deviations: Floats
    weights: Floats
    latents: Floats


class Forecaster:
    """Encodes ticks as they come. The results do not depend on how the ticks are grouped into calls."""

    def __init__(self, dynamics: Dynamics, arenas: int = 1) -> None:
        self._dynamics, self._settings = dynamics, (settings := dynamics.settings)
        past = settings.windows[-1]
        lags, fade = np.arange(past)[::-1, None], 1 / settings.ticks(settings.rhythm_memory_s)
        self._resonators = np.exp(lags * (2j * np.pi / settings.periods - fade)).view(np.float64)
        self._state: Floats | None = None
        self._deviations, self._weights = np.zeros((2, past, arenas, len(settings.features)))
        self._latents: Floats = np.zeros((past, arenas, dynamics.equation.size))
        self._blind_s, self._carry_s = (
            settings.stretched(span_s) + settings.tick_s / 2
            for span_s in (settings.blind_s, settings.carry_s)
        )
        self._time_s, self._sighted_s = -np.inf, np.full(arenas, -np.inf)
        self._runs: Ints = np.zeros((3, arenas), np.int64)
        self._standstills: Ints = np.zeros((arenas, 2), np.int64)

    def interrupt(self) -> None:
        """Note a cut in the footage, across which no short forecast reaches."""
        self._sighted_s = self._sighted_s - self._blind_s

    def window_means(self) -> tuple[Floats, Floats]:
        """Return the mean weighted deviations and the mean weights of the longest window."""
        return self._deviations.mean(axis=0), self._weights.mean(axis=0)

    def shift(self, change: Floats) -> None:
        """Restate the past for levels that have changed by so much."""
        self._deviations = self._deviations - self._weights * change

    def push(
        self, features: Floats, coverage: Floats, times_s: Floats, levels: Floats | float = 0
    ) -> Residuals:
        """Take (ticks, arenas, features), the share of each group that they rest on, and its slow state."""
        dynamics, settings, size, past = self._dynamics, self._settings, len(features), len(self._latents)
        new = weighted(features, coverage, dynamics.centre + levels)
        latents, self._state = dynamics.encode(*new, self._state)
        deviations, weights = np.vstack([self._deviations, new[0]]), np.vstack([self._weights, new[1]])
        latents = np.vstack([self._latents, latents])
        self._deviations, self._weights, self._latents = deviations[size:], weights[size:], latents[size:]

        sums, seen, known = (np.cumsum(each, axis=0) for each in (deviations, weights, np.sign(weights)))
        values, forecasts = np.zeros((2, *coverage.shape, settings.lasting + 1, len(settings.features)))
        for i, window in enumerate([*settings.windows, past]):
            starts = slice(past - window, -window)
            if i < settings.lasting:
                forecasts[:, :, i] = dynamics.window_forecasts[i](latents[starts])
            missed = sums[past:] - sums[starts] - forecasts[:, :, i] * (seen[past:] - seen[starts])
            # Dividing so gives a window with holes the same scatter as a whole one.
            values[:, :, i] = missed / np.sqrt(window * np.maximum(known[past:] - known[starts], 1))

        speed, surge = settings.index["speed"], settings.index["surge"]
        limit = 3 * dynamics.spread[surge]  # one jolt is not a rhythm
        surges = sliding_window_view(np.clip(deviations[1:, :, surge], -limit, limit), past, axis=0)
        rhythms = np.abs(product(np.ascontiguousarray(surges), self._resonators).view(np.complex128))

        halted = standstills(features, settings, self._standstills)
        self._standstills, counts = halted[-1], self._count_ticks(new[1][..., speed] > 0, times_s)
        coverage = (seen[past:] - seen[:-past])[..., speed] / past
        return Residuals(values, forecasts, rhythms, halted, *counts, coverage, deviations, weights, latents)

    def _count_ticks(self, sighted: Bools, times_s: Floats) -> tuple[Ints, Ints]:
        """Return the ages, and the ages across short gaps."""
        shown_s = np.append(self._time_s, times_s[:-1])[:, None]  # the features lag by a tick
        sighted_s = np.maximum.accumulate(np.where(sighted, shown_s, self._sighted_s))
        unseen_s = times_s[:, None] - sighted_s
        states = np.stack([~sighted, unseen_s < self._blind_s, unseen_s < self._carry_s], axis=1)
        runs = run_lengths(states, self._runs)
        self._time_s, self._sighted_s, self._runs = times_s[-1], sighted_s[-1], runs[-1]
        unseen, elapsed, gathered = runs.swapaxes(0, 1)
        ages = np.maximum(elapsed - unseen, 0)
        return ages, gathered * (ages > 0)
