"""From residuals to scores: how unlikely each is, given the footage that the model was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from arenawatch.behaviour.causes import CAUSES
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.core.arrays import Floats, product, require
from arenawatch.core.durations import DAY_S

NAMES = tuple(CAUSES)


@dataclass(frozen=True)
class Channel:
    """One way in which the group can depart from its forecast. Only positive values of it count.

    A `residual` mixes the features' residuals over the window `index`. A `rhythm` is the swing of speed at
    the period `index`. A `standstill` counts ticks without any movement or, at `index` 1, with all at rest.
    `count` is the change in number.
    """

    signal: Literal["residual", "rhythm", "standstill", "count"]
    index: int
    mixture: dict[str, float]  # weights by feature. Other signals have one, which gives their direction
    feature: str  # by which a reason describes it
    cause: str
    age: int  # ticks of sight needed before it counts
    scale: float  # the standard deviation of a normal distribution with the same held-out tail
    freedom: float  # Student's degrees of freedom: how many independent samples that scale rests on
    weight: float  # below 1, it needs a wider margin
    rate_hz: float  # how often it rises through its median
    wander: float = 0.0  # how far its slow state wandered in the reference
    routine_scale: float = 0.0  # in place of `scale`, if larger, at hours when abrupt changes are usual


def signals(values: Floats, rhythms: Floats, standstills: np.ndarray, count_changes: Floats) -> Floats:
    """Put side by side all that channels are mixed from."""
    residuals = values.reshape(*count_changes.shape, values.shape[-2] * values.shape[-1])
    return np.concatenate([residuals, rhythms, standstills, count_changes[..., None]], axis=-1)


class Calibration:
    """A model's channels as arrays, each with one entry a channel."""

    def __init__(self, channels: Sequence[Channel], settings: Settings) -> None:
        self.channels, self._backing, self._overlap = channels, settings.backing, settings.overlap
        features = len(settings.features)
        rhythms = (settings.lasting + 1) * features
        first = {"rhythm": rhythms, "standstill": rhythms + settings.rhythms, "count": -1}
        self.projection = np.zeros((rhythms + settings.rhythms + 3, len(channels)))
        for column, each in enumerate(channels):
            most = {"residual": settings.lasting, "rhythm": settings.rhythms - 1, "standstill": 1}.get(
                each.signal, 0
            )
            require(0 <= each.index <= most and 0 <= each.age < 10**6 and each.mixture)
            require(each.feature in settings.index or each.signal == "count")
            for feature, weight in each.mixture.items():
                mixed = each.signal == "residual"
                row = (
                    each.index * features + settings.index[feature]
                    if mixed
                    else first[each.signal] + each.index
                )
                self.projection[row, column] = weight
        self.signals = np.array([each.signal for each in channels])
        self.causes = np.array([NAMES.index(each.cause) for each in channels])
        self.ages = np.array([each.age for each in channels])
        self.windows = np.array(
            [{"residual": each.index, "rhythm": 0}.get(each.signal, settings.lasting) for each in channels]
        )
        amounts = np.array([(each.scale, each.freedom, each.weight, each.rate_hz) for each in channels]).T
        self.scales, self.freedom, self.weights, self.rates_hz = np.ascontiguousarray(amounts)
        self.wanders = np.array([each.wander for each in channels])
        self.routine_scales = np.maximum([each.routine_scale for each in channels], self.scales)
        # (features, channels): how each answers to a feature that is off in all windows
        self.response = self.projection[:rhythms].reshape(-1, features, len(channels)).sum(axis=0)
        self.plain = np.array([len(each.mixture) == 1 for each in channels])  # these can be put into words
        require(amounts.min() > 1e-12 and amounts.max() < 1e12 and self.ages.max() > 0)
        self._mixed = np.flatnonzero(~self.plain)
        self._order = np.argsort(self.causes)
        self._watched, self._starts = np.unique(self.causes[self._order], return_index=True)

    def values(self, all_signals: Floats) -> Floats:
        return product(all_signals, self.projection)

    def by_cause(self, channels: Floats) -> Floats:
        """Return (…, causes): the highest of each cause's channels."""
        highest = np.zeros((*channels.shape[:-1], len(NAMES)))
        highest[..., self._watched] = np.maximum.reduceat(channels[..., self._order], self._starts, axis=-1)
        return highest

    def z_scores(self, ratios: Floats) -> Floats:
        """Return, for (…, channels) values over their scales, an equally unlikely, weighted z-score."""
        z = np.maximum(ratios, 0, dtype=np.float32)  # in place from here on, since a plate has many
        z *= z
        z *= (1 / self.freedom).astype(np.float32)
        np.log1p(z, out=z)
        z *= (self.freedom * self.weights**2).astype(np.float32)
        np.sqrt(z, out=z)
        backed = self._backing * self.by_cause(z * self.plain)
        z[..., self._mixed] = np.minimum(z[..., self._mixed], backed[..., self.causes[self._mixed]])
        return np.asarray(z)

    def threshold(self, false_alarms_per_day: float) -> float:
        """Find the z-score that all channels together exceed so often, by Rice's formula for crossings."""
        levels = np.linspace(12, 1, 221)
        per_day = DAY_S * np.exp(-0.5 * (levels[:, None] / self.weights) ** 2) @ self.rates_hz / self._overlap
        return float(np.interp(np.log(false_alarms_per_day), np.log(per_day + 1e-300), levels))
