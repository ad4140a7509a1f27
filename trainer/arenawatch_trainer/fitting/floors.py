"""The smallest change in each feature that is worth noticing."""

from collections.abc import Sequence

import numpy as np

from arenawatch.core.arrays import Floats

# The least standard deviation that a feature's residual is given, in stored units. An alert takes about five,
# so these are a fifth of the smallest change worth one, however steady a short reference happened to be.
FLOOR = {
    "speed": 0.025,
    "slow_speed": 0.05,
    "fast_speed": 0.025,
    "cruising_speed": 0.025,
    "relative_speed": 0.025,
    "acceleration": 0.025,
    "effort": 0.025,
    "surge": 0.02,
    "unevenness": 0.005,
    "turning": 0.03,
    "still": 0.025,
    "progress": 0.08,
    "drift_x": 0.03,
    "drift_y": 0.03,
    "polarisation": 0.03,
    "rotation": 0.04,
    "inflow": 0.03,
    "spread": 0.05,
    "neighbour": 0.04,
    "centre_x": 0.08,
    "centre_y": 0.08,
    "outward": 0.035,
    "rarity": 0.06,
}


def floors_of(features: Sequence[str]) -> Floats:
    return np.array([FLOOR[name] for name in features])
