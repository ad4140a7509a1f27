"""A group's ticks, compared with one regime."""

from dataclasses import dataclass

import numpy as np

from arenawatch.behaviour.causes import CAUSES
from arenawatch.behaviour.fast.channels import signals
from arenawatch.behaviour.fast.forecast.baseline import Baseline
from arenawatch.behaviour.fast.forecast.residuals import Forecaster, Residuals
from arenawatch.behaviour.fast.group.counts import CountMonitor, Counts
from arenawatch.behaviour.fast.group.jitter import JitterMeter
from arenawatch.behaviour.fast.group.state import group_features
from arenawatch.behaviour.fast.group.ticks import Ticks
from arenawatch.behaviour.fast.regime import Regime
from arenawatch.core.arrays import Bools, Floats, product


@dataclass(frozen=True)
class Comparison:
    regime: Regime
    residuals: Residuals
    counts: Counts
    centres: Floats  # (arenas, features): the slow state, from which the residuals' deviations are taken
    channels: Floats  # (ticks, arenas, channels) of scores; infinite where the regime does not apply
    holds: Floats  # the same, on the scale of what keeps an incident open
    lasting: Floats | None  # the same again, against the slow state from before a lasting change

    def until(self, history: Floats, tick: int, arena: int) -> Floats:
        """Cut, from an array that begins with earlier ticks, the stretch that ends at this one."""
        return history[tick + 1 : len(history) - len(self.channels) + tick + 1, arena]

    def recent_mean(self, tick: int, arena: int, span: int) -> Floats:
        """Return each feature's mean over the ticks up to this one; NaN if it was not seen."""
        histories = self.residuals.deviations, self.residuals.weights
        total, weight = (self.until(history, tick, arena)[-span:].sum(axis=0) for history in histories)
        mean: Floats = self.centres[arena] + total / np.where(weight > 0, weight, np.nan)
        return mean


class Comparer:
    """`anchors` are the levels from before a lasting change, and NaN in an arena that has none."""

    def __init__(self, regime: Regime, false_alarms_per_day: float) -> None:
        self._regime, self._arenas = regime, len(regime.usual_counts)
        settings, calibration, arenas = regime.settings, regime.calibration, self._arenas
        self._threshold = calibration.threshold(false_alarms_per_day / arenas)
        self.counter = CountMonitor(regime.usual_counts, settings)
        self._jitter = JitterMeter(regime.scales.speed, settings, arenas)
        self._carried = calibration.windows >= np.searchsorted(settings.windows_s, settings.long_window_s)
        self._lasting = (calibration.windows == settings.lasting) & (calibration.signals == "residual")
        self._placed = self._lasting & [
            CAUSES[each.cause].family == "arrangement" for each in regime.channels
        ]
        self._applied_s = -np.inf
        self._squares = np.zeros((arenas, len(regime.channels)))
        self.baseline = Baseline(regime.levels, self._squares, np.ones(arenas))
        self.anchors = np.full_like(regime.levels, np.nan)
        self.stopped = np.zeros(arenas, bool)  # whether that change is a stop
        self.restart()

    def restart(self) -> None:
        self.forecaster = Forecaster(self._regime.dynamics, self._arenas)

    @property
    def state(self) -> list[Floats]:
        """What must survive a restart."""
        kept = self.baseline
        return [
            kept.levels,
            kept.squares,
            kept.variances,
            np.array(kept.time_s),
            self.anchors,
            self.stopped * 1.0,
            self.counter.present,
        ]

    @state.setter
    def state(self, arrays: list[Floats]) -> None:
        if [each.shape for each in arrays] == [each.shape for each in self.state]:
            levels, squares, variances, time_s, self.anchors, stopped, self.counter.present = arrays
            self.stopped = stopped > 0
            self.baseline = Baseline(levels, squares, variances, float(time_s))

    def measure(self, ticks: Ticks, scene: int | None) -> tuple[Floats, Floats, Floats, Counts]:
        """Return the features, their coverage, what jitter has added to them, and the counts."""
        regime = self._regime
        features, seen = group_features(ticks, regime.scales, regime.settings)
        shifts = regime.jitter.at(self._jitter.push(ticks)) if regime.jitter else np.zeros_like(features)
        # Without a picture to vouch for it, an empty frame is no evidence that the objects have gone.
        counts = self.counter.push(ticks.counts, empty_is_unseen=scene is None)
        if scene is None or scene in regime.scenes:
            self._applied_s = ticks.times_s[-1]
        return features, np.minimum(seen / regime.usual_seen, 1), shifts, counts

    def compare(
        self,
        times_s: Floats,
        routine: Bools,
        features: Floats,
        coverage: Floats,
        shifts: Floats,
        counts: Counts,
    ) -> Comparison:
        """Compare ticks that lie within one epoch. At `routine` ticks, an abrupt change is usual."""
        regime, settings, calibration = self._regime, self._regime.settings, self._regime.calibration
        levels = self.baseline.levels
        residuals = self.forecaster.push(features - shifts, coverage, times_s, levels)
        values = calibration.values(
            signals(residuals.values, residuals.rhythms, residuals.standstills, counts.changes)
        )
        ages = np.where(self._carried, residuals.gathered[..., None], residuals.ages[..., None])
        values *= (ready := ages >= calibration.ages)
        (scales, doubtful), lasting = self._scales(times_s, routine, shifts), None
        self._squares = self._squares + np.einsum("tac,tac->ac", values, values)
        if not np.isnan(self.anchors).all():
            moved = np.nan_to_num(levels - self.anchors) @ calibration.response
            # A standstill is part of a lasting stop, and no further emergency.
            timed = (calibration.signals == "standstill") & self.stopped[:, None]
            since = settings.lasting_hold * (values + moved) * (ready & (self._lasting | timed))
            lasting = self._holds(since, doubtful, doubtful)[1]
            values = values * ~timed - np.maximum(-moved, 0)  # the way back is no new change
        channels, holds = self._holds(values, scales, doubtful)
        lapsed = times_s > self._applied_s + settings.handover_s
        channels[lapsed] = holds[lapsed] = np.inf
        return Comparison(
            regime, residuals, counts, regime.dynamics.centre + levels, channels, holds, lasting
        )

    def end_epoch(self, time_s: float, calm: Bools, moved: Bools) -> None:
        """Learn from the epoch where it was `calm`. Where the group has `moved` on, start afresh from it."""
        settings, before = self._regime.settings, self.baseline.levels
        totals, weights = self.forecaster.window_means()
        squares = self._squares * (self._regime.calibration.signals == "residual") / settings.windows[-1]
        self.baseline.learn(time_s, [totals + weights * before, weights, squares], calm & ~moved, settings)
        self.baseline.levels = self.baseline.levels + moved[:, None] * totals / np.maximum(weights, 0.1)
        self.forecaster.shift(self.baseline.levels - before)
        self._squares = np.zeros_like(squares)

    def _scales(self, times_s: Floats, routine: Bools, shifts: Floats) -> tuple[Floats, Floats]:
        """Return the scales, widened where the group has been restless; and again for doubt of its level."""
        settings, calibration = self._regime.settings, self._regime.calibration
        if not settings.adapts:
            return calibration.scales, calibration.scales
        usual = (
            np.where(routine[:, None, None], calibration.routine_scales, calibration.scales)
            if routine.any()
            else calibration.scales
        )
        variances = np.maximum(
            (usual * self._regime.own_scales) ** 2, settings.restless**2 * self.baseline.squares
        )
        if shifts.any():
            variances = variances + (settings.jitter_doubt * product(shifts, calibration.response)) ** 2
        doubts = self.baseline.doubts(times_s, settings)[..., None] * calibration.wanders
        return np.sqrt(variances), np.sqrt(variances + doubts * doubts)

    def _holds(self, values: Floats, scales: Floats, doubtful: Floats) -> tuple[Floats, Floats]:
        """Return the channels' scores, and the same on the scale of what keeps an incident open."""
        settings = self._regime.settings
        channels = self._regime.calibration.z_scores(values / doubtful) / self._threshold
        placed = values * (self._placed / settings.hold_deviations / scales)
        return channels, np.maximum(channels / settings.hold_score, placed)


def nearest(comparisons: list[Comparison], tick: int, arena: int) -> Comparison:
    """Return the comparison with the regime that fits this tick best."""
    return min(comparisons, key=lambda comparison: float((comparison.channels[tick, arena] ** 2).sum()))
