"""From residuals to scores: how surprising each is, given the footage that the model was not fitted on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arenawatch.arrays import Bools, Floats, Ints, require
from arenawatch.detection.census import Headcount
from arenawatch.detection.figures import CAUSES, COUNT, FIGURES
from arenawatch.detection.residuals import LASTING, PERIODS, Residuals
from arenawatch.errors import InputError

DAY_S = 86400.0
# A mixture of figures counts for at most this many times the plain signs of its cause. Without any of them
# it has only found an unfamiliar combination, and the alert could not say what was wrong.
BACKING = 2.2
TALLIES = 3  # channels that need no forecast: a standstill, and a fall and a rise in the count
BUDGET_RANGE = (1e-4, 1000.0)  # false alarms a day; beyond this incidents would run into each other


def check_budget(false_alarms_per_day: float) -> float:
    if not BUDGET_RANGE[0] <= false_alarms_per_day <= BUDGET_RANGE[1]:
        raise InputError(
            f"False alarms per day must be between {BUDGET_RANGE[0]:g} and {BUDGET_RANGE[1]:g}; try 1."
        )
    return false_alarms_per_day


def channel_values(projection: Floats, residuals: Residuals, headcount: Headcount) -> Floats:
    """Return (ticks, channels): the mixtures of residuals, the rhythms, then the tallies."""
    mixtures = residuals.values.reshape(len(residuals.values), -1) @ projection
    return np.column_stack(
        [mixtures, residuals.rhythms, residuals.standstills, -headcount.changes, headcount.changes]
    )


@dataclass(frozen=True)
class Calibration:
    """A channel is one way in which the group can depart from the forecast: a figure, a window, a direction.

    Every array but `projection` has one entry a channel, in the order of `channel_values`.
    """

    projection: Floats  # ((windows + 1) × figures, mixtures)
    causes: Ints
    figures: Ints
    windows: Ints
    ages: Ints  # ticks of sight needed before the channel counts
    scales: Floats  # the standard deviation of a normal distribution with the same held-out tail
    freedom: Floats  # Student's degrees of freedom: how many independent looks that scale rests on
    weights: Floats  # below 1, a channel needs a wider margin
    rates_hz: Floats  # how often the channel rises through its median

    def __post_init__(self) -> None:
        require(self.projection.ndim == 2 and len(self.projection) == (LASTING + 1) * len(FIGURES))
        labels = {
            len(CAUSES): self.causes,
            COUNT + 1: self.figures,
            LASTING + 1: self.windows,
            10**6: self.ages,
        }
        amounts = self.scales, self.freedom, self.weights, self.rates_hz
        require(
            {a.shape for a in (*labels.values(), *amounts)}
            == {(self.projection.shape[1] + PERIODS + TALLIES,)}
        )
        require(all(a.dtype.kind == "i" and a.min() >= 0 and a.max() < top for top, a in labels.items()))
        require(all(a.min() > 0 for a in amounts) and len(set(self.causes.tolist())) == len(CAUSES))

    @property
    def mixture_channels(self) -> range:
        return range(self.projection.shape[1])

    @property
    def rhythm_channels(self) -> range:
        """One for each period, the shortest first."""
        return range(self.mixture_channels.stop, self.mixture_channels.stop + PERIODS)

    @property
    def standstill_channel(self) -> int:
        return self.rhythm_channels.stop

    @cached_property
    def plain(self) -> Bools:
        """Which channels watch a single figure, and so can be put into words."""
        return np.append(np.count_nonzero(self.projection, axis=0) == 1, np.ones(PERIODS + TALLIES, bool))

    @cached_property
    def _grouping(self) -> tuple[Ints, Ints]:
        """The channels in order of cause, and where among them each cause begins."""
        order = np.argsort(self.causes)
        return order, np.searchsorted(self.causes[order], np.arange(len(CAUSES)))

    def by_cause(self, channels: Floats) -> Floats:
        """Return (ticks, causes): the highest of each cause's channels."""
        order, starts = self._grouping
        return np.maximum.reduceat(channels[:, order], starts, axis=1)

    def surprise(self, values: Floats) -> Floats:
        """Return, for each of (ticks, channels) values, the weighted normal deviate that is as unlikely."""
        ratios = np.maximum(values, 0) / self.scales
        surprise: Floats = np.sqrt(self.freedom * np.log1p(ratios * ratios / self.freedom)) * self.weights
        return np.minimum(surprise, BACKING * self.by_cause(surprise * self.plain)[:, self.causes])

    def threshold(self, false_alarms_per_day: float) -> float:
        """Find the surprise that all channels together exceed so often, by Rice's formula for crossings."""
        levels = np.linspace(12, 1, 221)
        per_day = DAY_S * np.exp(-0.5 * (levels[:, None] / self.weights) ** 2) @ self.rates_hz
        return float(np.interp(np.log(false_alarms_per_day), np.log(per_day + 1e-300), levels))
