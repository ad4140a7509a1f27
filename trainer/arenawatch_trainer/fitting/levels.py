"""The reference's features against their own slow state, as the monitor will see them."""

from dataclasses import replace

import numpy as np

from arenawatch.behaviour.fast.forecast.baseline import Baseline
from arenawatch.behaviour.fast.forecast.residuals import weighted
from arenawatch.core.arrays import Floats
from arenawatch_trainer.fitting.series import Series


def detrended(series: Series) -> tuple[Series, Floats, Floats]:
    """Return the series less its slow state, each arena's mean level, and each epoch's distance from that."""
    settings, size = series.settings, series.settings.windows[-1]
    values, weights = weighted(series.features, series.coverage, np.zeros(series.features.shape[1]))
    centre = values.sum(axis=0) / (weights.sum(axis=0) + 1e-9)
    values -= weights * centre
    features, means, wanders = series.features.copy(), np.zeros((series.arenas, len(centre))), []
    for arena in np.unique(series.arena).tolist():
        rows = np.flatnonzero(series.arena == arena)
        means[arena] = values[rows].sum(axis=0) / (weights[rows].sum(axis=0) + 1e-9)
        baseline, calm = Baseline(means[arena, None], np.zeros((1, 0)), np.ones(1)), np.ones(1, bool)
        for start in range(0, len(rows), size):
            epoch = rows[start : start + size]
            features[epoch] -= baseline.levels
            wanders.append(baseline.levels[0] - means[arena])
            sums = [each[epoch].sum(axis=0)[None] / size for each in (values, weights)]
            baseline.learn(start * settings.tick_s, [*sums, baseline.squares], calm, settings)
    return replace(series, features=features), means, np.array(wanders)
