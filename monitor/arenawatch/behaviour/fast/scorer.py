"""Positions in, one score a tick out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from arenawatch.behaviour.fast.adaptation import Adaptation, LastingChange
from arenawatch.behaviour.fast.channels import NAMES
from arenawatch.behaviour.fast.comparison import Comparer, Comparison, nearest
from arenawatch.behaviour.fast.features import Units
from arenawatch.behaviour.fast.group.ticks import Ticker, Ticks
from arenawatch.behaviour.fast.reasons import explain
from arenawatch.behaviour.fast.regime import Regime
from arenawatch.behaviour.memory import pack, unpack
from arenawatch.behaviour.scorer import Explanation, Subjects, Verdicts
from arenawatch.core.arrays import Bools, Floats, Ints, run_lengths
from arenawatch.observations import Activity, Tracks

Routine = Callable[[Floats], Bools]  # whether an abrupt change is usual at these local times


@dataclass(frozen=True, kw_only=True)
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

    def __init__(
        self,
        regimes: Sequence[Regime],
        false_alarms_per_day: float,
        routine: Routine | None = None,
        unit: str = "",
        per_unit: float = 1.0,
    ) -> None:
        """Reasons give lengths as `per_unit` times the positions', in `unit`."""
        self._units = Units(unit, per_unit)
        self._settings, self._layout, self._routine = regimes[0].settings, regimes[0].calibration, routine
        self._origins, self._arenas = regimes[0].origins, len(regimes[0].origins)
        self._comparers = [Comparer(regime, false_alarms_per_day) for regime in regimes]
        self._adaptation = Adaptation(self._comparers, self._settings, self._arenas)
        jolts = (self._layout.signals == "residual") & (self._layout.windows == 0)
        self._passage_margins = np.where(jolts, self._settings.passage_margin, 1)
        ages = self._layout.ages[self._layout.ages > 0]
        self._first_age, self._last_age = ages.min(), ages.max()
        self._unsettled: Ints = np.zeros(self._arenas, np.int64)
        self._scene: int | None = None
        self.interrupt()

    def interrupt(self) -> None:
        """Forget where the objects were, at a cut in the footage. The long windows keep their evidence."""
        self._ticker = Ticker(self._settings, self._origins)
        for comparer in self._comparers:
            comparer.forecaster.interrupt()

    def push(self, block: Tracks | Activity) -> Iterator[FastVerdicts]:
        if isinstance(block, Activity):
            return
        if block.scene != self._scene:  # the tracker finds the objects afresh, and a little differently
            self._scene = block.scene
            for comparer in self._comparers:
                comparer.restart()
            self.interrupt()
        for ticks in self._ticker.push(block):
            yield from self._epochs(ticks)

    def remember(self) -> bytes:
        return pack(([each.state for each in self._comparers], self._adaptation.lasting))

    def recall(self, memory: bytes) -> None:
        if found := unpack(memory, tuple[list[list[np.ndarray]], dict[int, LastingChange]]):
            states, self._adaptation.lasting = found
            for each, state in zip(self._comparers, states, strict=False):
                each.state = state

    def _epochs(self, ticks: Ticks) -> Iterator[FastVerdicts]:
        """Cut the ticks where the slow state is brought up to date."""
        measured, start = [each.measure(ticks, self._scene) for each in self._comparers], 0
        routine = self._routine(ticks.local_s) if self._routine else np.zeros(len(ticks.times_s), bool)
        emptied = (ticks.counts.sum(axis=1) == 0) & (self._scene is not None)
        while start < len(ticks.times_s):
            rows = slice(start, start + self._adaptation.ticks_left if self._settings.adapts else None)
            comparisons = [
                each.compare(ticks.times_s[rows], routine[rows], f[rows], c[rows], s[rows], counts.cut(rows))
                for each, (f, c, s, counts) in zip(self._comparers, measured, strict=True)
            ]
            yield self._verdicts(ticks.times_s[rows], comparisons, emptied[rows])
            start += len(emptied[rows])

    def _verdicts(self, times_s: Floats, comparisons: list[Comparison], emptied: Bools) -> FastVerdicts:
        settings, adaptation, residuals = self._settings, self._adaptation, comparisons[0].residuals
        channels, holds = comparisons[0].channels, comparisons[0].holds
        if len(comparisons) > 1:
            # A channel is one-sided, so what lies between two regimes, as in passing from one to the other,
            # is quiet in at least one of them.
            channels = np.min([each.channels for each in comparisons], axis=0)
            holds = np.min([each.holds for each in comparisons], axis=0)
            passing = np.sum([np.isfinite(each.channels[:, 0, 0]) for each in comparisons], axis=0) > 1
            channels[passing] /= self._passage_margins
        causes, holds = self._layout.by_cause(channels), self._layout.by_cause(holds)
        settled = (residuals.gathered >= self._last_age) & (residuals.coverage >= settings.least_coverage)
        changes, lasting, top = dict(adaptation.lasting), np.zeros_like(holds), causes.max(axis=-1)
        if changes:
            lasting = self._layout.by_cause(
                np.min([c.lasting for c in comparisons if c.lasting is not None], axis=0)
            )
            for arena, change in changes.items():
                top[:, arena] = np.maximum(
                    top[:, arena], lasting[:, arena, change.causes].max(axis=1) * settings.hold_score
                )

        judged = residuals.ages >= self._first_age  # the shortest window has filled
        unsettled = run_lengths(~settled, self._unsettled, judged)
        self._unsettled = unsettled[-1]
        scores = np.where(
            judged & (unsettled <= settings.patience * self._last_age) | (top >= 1), top, np.nan
        )

        def explained(tick: int, arena: int, cause: int, subject: str = "") -> Explanation:
            if subject:
                return changes[arena].why
            own = channels[tick, arena], causes[tick, arena], float(times_s[tick])
            return explain(nearest(comparisons, tick, arena), tick, arena, cause, *own, self._units)

        if settings.adapts:
            adaptation.push(times_s, causes)
            if not adaptation.ticks_left:
                last = partial(explained, len(times_s) - 1)
                adaptation.end_epoch(
                    float(times_s[-1]), comparisons, holds[-1], lasting[-1], settled[-1], last
                )
        subjects: Subjects = {
            (arena, NAMES.index(change.why.details["leading_cause"]), "lasting"): 1.0
            for arena, change in changes.items()
        }
        return FastVerdicts(
            times_s,
            scores,
            causes,
            holds,
            settled,
            explained,
            lambda _: subjects,
            comparisons=comparisons,
            emptied=emptied,
        )
