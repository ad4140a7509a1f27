"""Positions in, one score a tick out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from arenawatch.behaviour.fast.channels import NAMES
from arenawatch.behaviour.fast.comparison import Comparer, Comparison, nearest
from arenawatch.behaviour.fast.reasons import explain
from arenawatch.behaviour.fast.regime import Regime
from arenawatch.behaviour.fast.ticks import Ticker, Ticks
from arenawatch.behaviour.scorer import Explanation, Verdicts
from arenawatch.core.arrays import Bools, Ints, run_lengths
from arenawatch.observations import Tracks


@dataclass(frozen=True)
class FastVerdicts(Verdicts):
    comparisons: list[Comparison]
    emptied: Bools  # (ticks,): under a good picture, nothing is there. That is a matter for the count

    @property
    def blind(self) -> Bools:
        return super().blind & ~self.emptied

    @property
    def measuring(self) -> bool:
        """Whether motion could be measured at the last tick, so that a verdict is on its way."""
        return bool(self.comparisons[0].residuals.ages[-1].any())

    def nearest(self, tick: int, arena: int = 0) -> Comparison:
        return nearest(self.comparisons, tick, arena)


class FastScorer:
    """See `Scorer`. All arenas are scored in one pass, and share the budget."""

    scale, causes = "fast", NAMES

    def __init__(self, regimes: Sequence[Regime], false_alarms_per_day: float, arenas: int = 1) -> None:
        self._settings, self._layout, self._arenas = regimes[0].settings, regimes[0].calibration, arenas
        self._comparers = [Comparer(regime, false_alarms_per_day, arenas) for regime in regimes]
        jolts = (self._layout.signals == "residual") & (self._layout.windows == 0)
        self._passage_margins = np.where(jolts, self._settings.passage_margin, 1)
        ages = self._layout.ages[self._layout.ages > 0]
        self._first_age, self._last_age = ages.min(), ages.max()
        self._unsettled: Ints = np.zeros(arenas, np.int64)
        self._scene: int | None = None
        self.interrupt()

    def interrupt(self) -> None:
        """Forget where the objects were, at a cut in the footage. The long windows keep their evidence."""
        self._ticker = Ticker(self._settings, self._arenas)
        for comparer in self._comparers:
            comparer.forecaster.interrupt()

    def push(self, block: Tracks) -> Iterator[FastVerdicts]:
        if block.scene != self._scene:  # the tracker finds the objects afresh, and a little differently
            self._scene = block.scene
            for comparer in self._comparers:
                comparer.restart()
            self.interrupt()
        return map(self._verdicts, self._ticker.push(block))

    def _verdicts(self, ticks: Ticks) -> FastVerdicts:
        settings, comparisons = self._settings, [each.push(ticks, self._scene) for each in self._comparers]
        channels, holds, residuals = comparisons[0].channels, comparisons[0].holds, comparisons[0].residuals
        if len(comparisons) > 1:
            # A channel is one-sided, so what lies between two regimes, as in passing from one to the other,
            # is quiet in at least one of them.
            channels = np.min([each.channels for each in comparisons], axis=0)
            holds = np.min([each.holds for each in comparisons], axis=0)
            passing = np.sum([np.isfinite(each.channels[:, 0, 0]) for each in comparisons], axis=0) > 1
            channels[passing] /= self._passage_margins
        causes, holds = self._layout.by_cause(channels), self._layout.by_cause(holds)

        settled = (residuals.gathered >= self._last_age) & (residuals.coverage >= settings.least_coverage)
        judged = residuals.ages >= self._first_age  # the shortest window has filled
        unsettled = run_lengths(~settled, self._unsettled, judged)
        self._unsettled, top = unsettled[-1], causes.max(axis=-1)
        judged &= unsettled <= settings.patience * self._last_age
        scores = np.where(judged | (top >= 1), top, np.nan)

        def explained(tick: int, arena: int, cause: int) -> Explanation:
            own = channels[tick, arena], causes[tick, arena], float(ticks.times_s[tick])
            return explain(nearest(comparisons, tick, arena), tick, arena, cause, *own)

        emptied = (ticks.counts.sum(axis=1) == 0) & (self._scene is not None)
        return FastVerdicts(ticks.times_s, scores, causes, holds, settled, explained, comparisons, emptied)
