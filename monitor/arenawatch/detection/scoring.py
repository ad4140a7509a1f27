"""Positions in, one score a tick out. Raising alarms is left to `incidents`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from arenawatch.arrays import Bools, Floats
from arenawatch.detection.calibration import channel_values, check_budget
from arenawatch.detection.census import Census, Headcount
from arenawatch.detection.figures import CAUSES, COUNT
from arenawatch.detection.group import context_ticks, group_state
from arenawatch.detection.model import Model, Regime
from arenawatch.detection.residuals import LASTING, Forecaster, Residuals
from arenawatch.detection.ticks import Ticker, Ticks, run_lengths
from arenawatch.observations import Tracks

HANDOVER_S = 12.0  # after the look changes, the old look's behaviour stays normal for so long
# A cause that has alerted stays in force while its score is above this, which normal footage seldom is, or
# while the arrangement, of which a reference shows too little to score high, stays this many deviations off.
HOLD_SCORE, HOLD_DEVIATIONS = 0.65, 3.3
CARRIED_WINDOW = 3  # from this one on, a window's forecast is so near the usual state that it may span a gap
PASSAGE_MARGIN = 1.25  # on the shortest window, because an abrupt passage is a jolt in all regimes
LEAST_COVERAGE = 0.3  # with less of the group followed, a change in part of it would not show
PATIENCE = 3  # the short windows alone give verdicts for this many times as long as the long ones need


@dataclass(frozen=True)
class Comparison:
    """A run of ticks, compared with one regime."""

    regime: Regime
    residuals: Residuals
    headcount: Headcount
    coverage: Floats
    channels: Floats  # (ticks, channels) of scores; infinite where the regime does not apply
    holds: Floats  # the same, on the scale of what keeps an incident open


@dataclass(frozen=True)
class Verdicts:
    """One row a tick. A score of 1 is the alert threshold, and NaN is no verdict."""

    times_s: Floats
    scores: Floats
    causes: Floats  # (ticks, causes); 0 where nothing is known
    holds: Floats  # (ticks, causes); a cause is still in force at 1 or more
    channels: Floats
    counts: Floats
    blind: Bools  # no motion could be measured lately
    settled: Bools  # every window has filled since, so that a low score means that all is well
    comparisons: list[Comparison]

    def nearest(self, tick: int) -> Comparison:
        """Return the comparison with the regime that fits this tick best."""
        return min(self.comparisons, key=lambda comparison: float((comparison.channels[tick] ** 2).sum()))


class Scorer:
    """Scores frames as they come, from the past alone, however they are grouped into calls."""

    def __init__(self, model: Model, false_alarms_per_day: float | None = None) -> None:
        budget = (
            model.false_alarms_per_day if false_alarms_per_day is None else check_budget(false_alarms_per_day)
        )
        self._model = model
        self._thresholds = [regime.calibration.threshold(budget) for regime in model.regimes]
        self._censuses = [Census(regime.usual_count, model.tick_s) for regime in model.regimes]
        self._applied_s = [-np.inf] * len(model.regimes)
        layout = model.regimes[0].calibration
        self._jolts = np.flatnonzero(layout.windows[layout.mixture_channels] == 0)
        self._carried = layout.windows >= CARRIED_WINDOW
        self._unsettled = 0
        arrangement = np.array([cause.family == "arrangement" for cause in CAUSES.values()])
        self._placement = arrangement[layout.causes] & (layout.windows == LASTING)
        self._look: int | None = None
        self._forecast_ages = np.unique(layout.ages[layout.figures != COUNT])
        self._forecasters = [Forecaster(regime.dynamics) for regime in model.regimes]
        self.interrupt()

    def interrupt(self) -> None:
        """Forget where the objects were, at a cut in the footage. The long windows keep their evidence."""
        self._ticker = Ticker(self._model.tick_s, context_ticks(self._model.tick_s))
        for forecaster in self._forecasters:
            forecaster.interrupt()

    def push(self, tracks: Tracks, look: int | None = None) -> Iterator[Verdicts]:
        """Score the next frames. Without a picture to choose a `look`, every regime applies."""
        if look != self._look:  # the tracker finds the objects afresh, and a little differently
            self._look = look
            self._forecasters = [Forecaster(regime.dynamics) for regime in self._model.regimes]
            self.interrupt()
        for ticks in self._ticker.push(tracks):
            yield self._verdicts(ticks, look)

    def _verdicts(self, ticks: Ticks, look: int | None) -> Verdicts:
        comparisons = [self._compare(i, ticks, look) for i in range(len(self._model.regimes))]
        # A channel is one-sided, so what lies between two regimes, as in passing from one to the other,
        # is quiet in at least one of them.
        channels = np.min([comparison.channels for comparison in comparisons], axis=0)
        passing = np.sum([np.isfinite(comparison.channels[:, 0]) for comparison in comparisons], axis=0) > 1
        channels[np.ix_(passing, self._jolts)] /= PASSAGE_MARGIN
        holds = np.min([comparison.holds for comparison in comparisons], axis=0)
        causes, holds = map(self._model.regimes[0].calibration.by_cause, (channels, holds))
        ages = np.max([comparison.residuals.ages for comparison in comparisons], axis=0)
        top = causes.max(axis=1)
        first, longest = comparisons[0].residuals, self._forecast_ages.max()
        settled = (first.gathered >= longest) & (first.coverage >= LEAST_COVERAGE)
        judged = ages >= self._forecast_ages.min()  # the shortest window has filled
        unsettled = run_lengths(~settled, self._unsettled, judged)
        self._unsettled = unsettled[-1]
        scores = np.where((judged & (unsettled <= PATIENCE * longest)) | (top >= 1), top, np.nan)
        return Verdicts(
            ticks.times_s, scores, causes, holds, channels, ticks.counts, ages == 0, settled, comparisons
        )

    def _compare(self, index: int, ticks: Ticks, look: int | None) -> Comparison:
        regime = self._model.regimes[index]
        figures, seen = group_state(ticks, regime.scales, self._model.tick_s)
        coverage = np.minimum(seen / regime.usual_seen, 1)
        residuals = self._forecasters[index].push(figures, coverage, ticks.times_s)
        # Without a picture to vouch for it, an empty frame is no evidence that the objects have gone.
        headcount = self._censuses[index].push(ticks.counts, empty_is_unseen=look is None)
        calibration = regime.calibration
        values = channel_values(calibration.projection, residuals, headcount)
        ages = np.where(self._carried, residuals.gathered[:, None], residuals.ages[:, None])
        values = np.where((ages >= calibration.ages) & (values == values), values, 0)
        channels = calibration.surprise(values) / self._thresholds[index]
        lasting = self._placement / (HOLD_DEVIATIONS * calibration.scales)
        holds = np.maximum(channels / HOLD_SCORE, values * lasting)
        if look is None or look in regime.looks:
            self._applied_s[index] = ticks.times_s[-1]
        lapsed = ticks.times_s > self._applied_s[index] + HANDOVER_S
        channels[lapsed] = holds[lapsed] = np.inf
        return Comparison(regime, residuals, headcount, coverage, channels, holds)
