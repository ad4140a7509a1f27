"""A group's ticks, compared with one regime."""

from dataclasses import dataclass

import numpy as np

from arenawatch.behaviour.causes import CAUSES
from arenawatch.behaviour.fast.channels import signals
from arenawatch.behaviour.fast.counts import CountMonitor, Counts
from arenawatch.behaviour.fast.group import group_features
from arenawatch.behaviour.fast.regime import Regime
from arenawatch.behaviour.fast.residuals import Forecaster, Residuals
from arenawatch.behaviour.fast.ticks import Ticks
from arenawatch.core.arrays import Floats


@dataclass(frozen=True)
class Comparison:
    regime: Regime
    residuals: Residuals
    counts: Counts
    channels: Floats  # (ticks, arenas, channels) of scores; infinite where the regime does not apply
    holds: Floats  # the same, on the scale of what keeps an incident open

    def until(self, history: Floats, tick: int, arena: int) -> Floats:
        """Cut, from an array that begins with earlier ticks, the stretch that ends at this one."""
        return history[tick + 1 : len(history) - len(self.channels) + tick + 1, arena]

    def recent_mean(self, tick: int, arena: int, span: int) -> Floats:
        """Return each feature's mean over the ticks up to this one; NaN if it was not seen."""
        histories = self.residuals.deviations, self.residuals.weights
        total, weight = (self.until(history, tick, arena)[-span:].sum(axis=0) for history in histories)
        mean: Floats = self.regime.dynamics.centre + total / np.where(weight > 0, weight, np.nan)
        return mean


class Comparer:
    def __init__(self, regime: Regime, false_alarms_per_day: float, arenas: int) -> None:
        self._regime, self._arenas = regime, arenas
        settings, calibration = regime.settings, regime.calibration
        self._threshold = calibration.threshold(false_alarms_per_day / arenas)
        self.forecaster = Forecaster(regime.dynamics, arenas)
        self._counter = CountMonitor(regime.usual_count, settings, arenas)
        self._carried = calibration.windows >= np.searchsorted(settings.windows_s, settings.long_window_s)
        arranged = np.array([CAUSES[channel.cause].family == "arrangement" for channel in regime.channels])
        lasting = arranged & (calibration.windows == settings.lasting)
        self._placement = lasting / (settings.hold_deviations * calibration.scales)
        self._applied_s = -np.inf

    def restart(self) -> None:
        self.forecaster = Forecaster(self._regime.dynamics, self._arenas)

    def push(self, ticks: Ticks, scene: int | None) -> Comparison:
        regime, settings, calibration = self._regime, self._regime.settings, self._regime.calibration
        features, seen = group_features(ticks, regime.scales, settings)
        residuals = self.forecaster.push(features, np.minimum(seen / regime.usual_seen, 1), ticks.times_s)
        # Without a picture to vouch for it, an empty frame is no evidence that the objects have gone.
        counts = self._counter.push(ticks.counts, empty_is_unseen=scene is None)
        values = calibration.values(
            signals(residuals.values, residuals.rhythms, residuals.standstills, counts.changes)
        )
        ages = np.where(self._carried, residuals.gathered[..., None], residuals.ages[..., None])
        values *= ages >= calibration.ages
        channels = calibration.z_scores(values) / self._threshold
        holds = np.maximum(channels / settings.hold_score, values * self._placement)
        if scene is None or scene in regime.scenes:
            self._applied_s = ticks.times_s[-1]
        lapsed = ticks.times_s > self._applied_s + settings.handover_s
        channels[lapsed] = holds[lapsed] = np.inf
        return Comparison(regime, residuals, counts, channels, holds)


def nearest(comparisons: list[Comparison], tick: int, arena: int) -> Comparison:
    """Return the comparison with the regime that fits this tick best."""
    return min(comparisons, key=lambda comparison: float((comparison.channels[tick, arena] ** 2).sum()))
